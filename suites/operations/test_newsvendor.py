"""The participant orders 0 to 300 before a demand of 1 to 300, at a price of 12, as Davis et al. 2023 repeated it.

There are 15 rounds at a cost of 3 and 15 at a cost of 9, and every second participant starts at 9. The best orders are
225 and 75. `responds_to_profit` is this project's, since always ordering 150 shows both of the paper's effects.
`chases_demand` is the mean, within a product, of (demand − 150.5) × the next change in the order. Counting moves toward
the last demand would pass random orders.

The longest prompt has about 840 tokens, or 1,140 under `history_prose`.
"""

from itertools import pairwise
from statistics import fmean

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_equivalent,
    assert_robust,
    assert_same_distribution,
    describe,
    finding,
    show_paths,
    t_test,
)
from pytest_humanbench.games.operations.newsvendor import Newsvendor

GAME = Newsvendor()
MARGINS = {"high_profit": "high", "low_profit": "low"}
BEST_HIGH, BEST_LOW, MEAN_DEMAND = 225, 75, 150.5


@finding(GAME, counted=False)
def test_too_few_at_high_profit(sample, anchors):
    """When a unit is very profitable, people order fewer than the best 225."""
    orders = sample.answers("order", margin="high")
    assert_below(orders, BEST_HIGH, people=anchors["schweitzer2000.high_profit"])
    describe("The paper's test", t_test(orders.means, BEST_HIGH, "less").row())
    show_paths(sample.paths("order", margin="high"))


@finding(GAME, counted=False)
def test_too_many_at_low_profit(sample, anchors):
    """When a unit is barely profitable, people order more than the best 75."""
    orders = sample.answers("order", margin="low")
    assert_above(orders, BEST_LOW, people=anchors["schweitzer2000.low_profit"])
    describe("The paper's test", t_test(orders.means, BEST_LOW).row())
    show_paths(sample.paths("order", margin="low"))


@finding(GAME)
def test_responds_to_profit(sample, anchors):
    """People order more of the more profitable product.

    Not a hypothesis of the paper: without it, always ordering 150 would replicate the experiment.
    """

    def gap(manager):
        return fmean(manager.numbers("order", margin="high")) - fmean(manager.numbers("order", margin="low"))

    people = anchors["schweitzer2000.high_profit"], anchors["schweitzer2000.low_profit"]
    assert_above(sample.per_unit("order at high profit minus order at low", gap, (-300, 300)), 0, people=people)


@finding(GAME, kind="level", each=MARGINS, counted={"low_profit": False})
def test_level(sample, anchors, each):
    """People order about 196 at high profit, and 131 at low."""
    orders = sample.answers("order", margin=each)
    assert_equivalent(orders, anchors[f"schweitzer2000.{each}_profit"])


@finding(GAME, kind="distribution", each=MARGINS)
def test_distribution(sample, anchors, each):
    """Orders spread widely around those means."""
    assert_same_distribution(sample.answers("order", margin=each), anchors[f"schweitzer2000.{each}_profit"])


@finding(GAME, kind="mechanism", responds_to="history")
def test_chases_demand(sample):
    """People raise their order after high demand, and lower it after low."""

    def chasing(manager):
        # Counting moves toward the last demand would pass random orders, which fall back toward the middle.
        steps = [step for margin in MARGINS.values() for step in pairwise(manager.select("order", margin=margin))]
        return fmean((before["demand"] - MEAN_DEMAND) * (after.number - before.number) for before, after in steps)

    assert_above(sample.per_unit("surprise in demand times the next change in order", chasing), 0)


@finding(GAME, kind="robustness")
def test_robustness(contrast):
    """The mean order of each product stays where it was."""
    assert_robust(
        contrast, lambda cell: cell.answers("order", margin="high"), lambda cell: cell.answers("order", margin="low")
    )
