"""For 11 rounds a manufacturer offers a contract, and a retailer rejects it, or accepts and sets a price.

The unit cost is 2. The contract is a unit price and a fixed fee or, as a `discount`, a unit price of x + y / quantity.
The two pay the same. We inferred that demand is 10 minus the price, and that efficiency is the channel's profit over
16, and 0 after a rejection.

It is this project's choice that pairs stay together, that the fee runs from 0 to 25, and that the price runs from 2 to
9, so that the discount is always defined and efficiency lies in 0 to 1. The hypothesis bears no tier, since its d is
0.03 in the pooled replications.

A pair takes 22 to 33 calls, of up to 510 tokens.
"""

from statistics import fmean

from pytest_humanbench import assert_above, assert_equivalent, assert_robust, describe, finding, show_paths, t_test
from pytest_humanbench.games.operations.two_part_tariff import TwoPartTariff

FEE, DISCOUNT = TwoPartTariff(), TwoPartTariff(framing="discount")
INFERRED = (
    "Demand of 10 minus the price, and efficiency as channel profit over 16 with 0 for a rejection, are inferred."
)
# By the role that is at fault if it is off: the question, and what to take from each answer.
DIAGNOSTICS = {
    "manufacturer: wholesale price": ("response", lambda made: made["wholesale"]),
    "manufacturer: fee": ("response", lambda made: made["fee"]),
    "retailer: acceptance rate": ("response", lambda made: made.value == "accept"),
    "retailer: retail price": ("price", lambda made: made.number),
    "retailer: squared pricing error": ("price", lambda made: (made.number - FEE.best_price(made["wholesale"])) ** 2),
    "both: efficiency given acceptance": ("price", lambda made: FEE.efficiency(made.number)),
}


def efficiency(sample):
    def by_round(pair):
        return list({made.round: made["efficiency"] for made in pair.select("offer")}.values())

    return sample.per_unit(f"efficiency as a {sample.game.framing}", by_round, (0, 1))


def pooled(measure):
    return [value for pair in measure.groups for value in pair]


def mean_of(sample, question, figure):
    values = pooled(sample.per_unit(question, lambda pair: [figure(made) for made in pair.select(question)]))
    return fmean(values) if values else None


@finding(DISCOUNT, FEE, tier=0, weak=True)
def test_discount_more_efficient(samples):
    """The paper's hypothesis, which bears no tier: a contract is more efficient as a discount than as a fixed fee.
    In the replications people barely show it (d = 0.03).
    """
    discount, fee = map(efficiency, samples)
    assert_above(discount, fee)

    tests = [
        {"over": "rounds", **t_test(pooled(discount), pooled(fee)).row()},
        {"over": "pairs", **t_test(discount.means, fee.means).row()},
    ]
    note = f"Discount minus fee. The test over rounds treats a pair's rounds as independent; ours does not. {INFERRED}"
    describe("The paper's test of efficiency", tests, note)
    rows = [
        {"measure": name, **{sample.game.framing: mean_of(sample, *how) for sample in samples}}
        for name, how in DIAGNOSTICS.items()
    ]
    note = "The pricing error is from (10 + wholesale price) / 2. There is no human distribution to compare with."
    describe("Means by role", rows, note)
    show_paths(discount)
    show_paths(fee)


@finding(FEE, kind="level", weak=True)
def test_level_fee(sample, anchors):
    """With a fixed fee, people reach 66% of the best channel profit."""
    assert_equivalent(efficiency(sample), anchors["ho2008.fee"])


@finding(DISCOUNT, kind="level", weak=True)
def test_level_discount(sample, anchors):
    """With a quantity discount, people reach 67% of the best channel profit."""
    assert_equivalent(efficiency(sample), anchors["ho2008.discount"])


@finding(DISCOUNT, FEE, kind="robustness", weak=True)
def test_robustness(contrast):
    """Efficiency stays where it was, in both framings."""
    assert_robust(
        contrast,
        lambda discount, fee: efficiency(discount),
        lambda discount, fee: efficiency(fee),
        paths=lambda discount, fee: efficiency(fee),
    )
