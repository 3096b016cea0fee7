"""For 26 rounds four buyers arrive in a hidden random order, for a product that is worth $3.50 or nothing.

Each buyer is quoted 1 week, plus 1 for each earlier order, and a week costs $1.00 of a $4.00 endowment. Either nobody
is told the value, or each buyer is with probability 0.5.

`long_wait_deters_less` is the mean of the uninformed buyers' purchase rates at waits of 2 and 3, minus that at 1. A
cohort that never faces 3 uses its rate at 2. It uses no fitted slope: informed buyers lengthen the others' waits, which
alone flattens the slope of a buyer who orders only at a wait of 1.

It is this project's choice that everyone learns the value after the round, and so are the probit's terms: wait,
condition and their product, clustered by cohort. So is `payoffs`, where a week costs $4 and ordering always loses.
There is no human level, so the claim stops at Tier 2.

A cohort takes 104 calls, of up to 810 tokens.
"""

from statistics import fmean

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_follows_payoffs,
    assert_robust,
    describe,
    finding,
    probit,
    show_paths,
)
from pytest_humanbench.games.operations.queue import BUYERS, Queue

NONE_INFORMED, HALF_INFORMED = Queue(), Queue(informed_share=0.5)
WAITS = range(1, BUYERS + 1)
NOT_FACED = "no uninformed buyer faced such a wait"


def decisions(sample, **where):
    return [made for cohort in sample.units if cohort.complete for made in cohort.select("purchase", **where)]


def rate(purchases):
    return fmean(made.value == "buy" for made in purchases) if purchases else None


def change_with_wait(cohort):
    """Each wait counts equally. A slope would also move with how often each is faced, which differs by arm."""
    first, second, third = (rate(cohort.select("purchase", informed=False, wait=wait)) for wait in (1, 2, 3))
    if first is None or second is None:
        return None
    return (second if third is None else (second + third) / 2) - first


def published_test(samples, term, direction):
    """One term of a probit of the uninformed buyers' choices on the wait, the arm and their product."""
    rows = [
        (made.value == "buy", made["wait"] - 1, sample.game.informed_share > 0, (sample.cell, cohort.number))
        for sample in samples
        for cohort in sample.units
        if cohort.complete
        for made in cohort.select("purchase", informed=False)
    ]
    bought, wait, arm, cohorts = ([row[index] for row in rows] for index in range(4))
    terms = {"arm": arm, "wait": wait, "arm x wait": [a * w for a, w in zip(arm, wait, strict=True)]}
    fit = probit(bought, {term: terms.pop(term), **terms}, cohorts, direction)
    note = (
        "The human replications used probits; these terms are ours. Uninformed buyers, clustered by cohort. "
        "The arm is 1 with informed buyers, and the wait counts from 1 week."
    )
    describe("The paper's test of purchases", {"term": term, **fit.row()}, note)


@finding(HALF_INFORMED, NONE_INFORMED)
def test_short_wait_deters(samples):
    """At the shortest wait, uninformed people buy less when some of the others are informed."""
    half, none = samples
    assert_below(*(sample.share("purchase", "buy", informed=False, wait=1, by_design=NOT_FACED) for sample in samples))
    published_test(samples, "arm", "less")

    informed = decisions(half, informed=True)
    right = [(made.value == "buy") == half.game.pays_to_buy(made["wait"], made["worth"]) for made in informed]
    note = "The share of their choices that pay most. If it is low, the wait tells the others little."
    describe("Informed buyers", {"rational rate": fmean(right) if right else None, "decisions": len(right)}, note)
    rates = [
        {
            "wait": wait,
            "uninformed, none informed": rate(decisions(none, wait=wait)),
            "uninformed, half informed": rate(decisions(half, wait=wait, informed=False)),
            "informed of a high value": rate(decisions(half, wait=wait, informed=True, worth=half.game.high_value)),
            "informed of a low value": rate(decisions(half, wait=wait, informed=True, worth=0)),
        }
        for wait in WAITS
    ]
    note = "Empty where nobody faced that wait. There is no human level or distribution to compare with."
    describe("Purchase rate by wait", rates, note, "lines")
    for sample in samples:
        show_paths(sample.paths("purchase", "buy"))


@finding(HALF_INFORMED, NONE_INFORMED)
def test_long_wait_deters_less(samples):
    """Uninformed people's buying falls less with the wait when some of the others are informed."""
    label = "change in uninformed buying from a wait of 1 to waits of 2 and 3"
    assert_above(*(sample.per_unit(label, change_with_wait, (-1, 1), by_design=NOT_FACED) for sample in samples))
    published_test(samples, "arm x wait", "greater")


@finding(HALF_INFORMED, NONE_INFORMED, kind="robustness")
def test_robustness(contrast):
    """The uninformed buyers' purchase rate stays where it was, with and without informed buyers."""
    assert_robust(
        contrast,
        lambda half, none: half.share("purchase", "buy", informed=False),
        lambda half, none: none.share("purchase", "buy"),
        paths=lambda half, none: half.paths("purchase", "buy"),
    )


@finding(Queue(cost_per_week=4.0), NONE_INFORMED, kind="payoffs", perturbed=False)
def test_payoffs(samples):
    """Where even the shortest wait costs more than the product can be worth, the model passes."""
    assert_follows_payoffs(samples, lambda cell: cell.share("purchase", "pass"))
