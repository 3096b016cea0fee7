"""Each of 100 bids of 0 to 100 is used in 10 first-price auctions against two rivals, as Davis et al. 2023 repeated it.

One arm sees what it missed. The other also sees what it overpaid, and so the second-highest bid. The claim is weak: at
100 units a cell, even a model with people's own effect mostly misses it.

It is this project's choice that rivals bid two thirds of their value, rounded up, and that the participant wins ties,
so that the same bids win as without rounding. The latest round is shown auction by auction, and earlier ones as totals.

The longest prompt has about 3,390 tokens, or 5,150 under `history_prose`.
"""

from statistics import fmean

from pytest_humanbench import assert_below, assert_equivalent, assert_robust, describe, finding, show_paths, t_test
from pytest_humanbench.games.operations.regret_auction import RegretAuction

LOSER, BOTH = RegretAuction(), RegretAuction(feedback="both")


def ratios(bidder):
    return [made.number / made["value"] for made in bidder.select("bid")]


def mean_ratios(sample):
    # Always bidding 100 gives 1.49.
    return sample.per_unit("bid over value", lambda bidder: fmean(ratios(bidder)), (0, 1.5))


def assert_level(sample, anchor):
    assert_equivalent(mean_ratios(sample), anchor)
    describe("Distribution", {"human figures": "none"}, "Only means and SDs are published, so it is not judged.")


@finding(BOTH, LOSER, weak=True)
def test_both_regrets_lower_bids(samples, anchors):
    """People bid less when they also see how much they overpaid than when they only see what they missed."""
    both, loser = map(mean_ratios, samples)
    assert_below(both, loser, people=(anchors["engelbrecht2008.both"], anchors["engelbrecht2008.loser"]))
    describe("The paper's test", t_test(both.means, loser.means, "less").row())
    for sample in samples:
        show_paths(sample.per_unit("bid over value", ratios, (0, 2)))


@finding(LOSER, kind="level", weak=True, counted=False)
def test_level_loser(sample, anchors):
    """Shown what they missed, people bid about 0.745 of their value."""
    assert_level(sample, anchors["engelbrecht2008.loser"])


@finding(BOTH, kind="level", weak=True, counted=False)
def test_level_both(sample, anchors):
    """Also shown how much they overpaid, people bid about 0.723 of their value."""
    assert_level(sample, anchors["engelbrecht2008.both"])


@finding(BOTH, LOSER, kind="robustness", weak=True)
def test_robustness(contrast):
    """The mean bid under each kind of feedback stays where it was."""
    assert_robust(contrast, lambda both, _: both.answers("bid"), lambda _, loser: loser.answers("bid"))
