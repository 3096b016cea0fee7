"""The seller sets a reserve of 0 to 100 in 60 second-price auctions, as Davis et al. 2023 repeated it.

There are 1, 4, 7 or 10 bidders, whose values follow F(v) = (v/100)^⅓, so the best reserve is always 42. It is this
project's choice that values have two decimals, and that sellers are told six points of their distribution. The slope
has no range, so its margin takes 11.1 for one: a rise from 0 to 100 over nine further bidders.

The longest prompt has about 1,370 tokens, or 2,120 under `history_prose`.
"""

from itertools import pairwise
from statistics import fmean

from pytest_humanbench import (
    assert_above,
    assert_equivalent,
    assert_robust,
    assert_same_distribution,
    describe,
    finding,
    regression,
    show_paths,
    slope,
    t_test,
)
from pytest_humanbench.games.operations.reserve_price import BIDDERS, ReservePrice

GAME = ReservePrice()
COUNTS = {f"bidders_{count}": count for count in BIDDERS}


def slopes(sample):
    def own_slope(seller):
        reserves = seller.select("reserve")
        return slope([made["bidders"] for made in reserves], [made.number for made in reserves])

    return sample.per_unit("rise in the reserve for one more bidder", own_slope)


def rises(sample, fewer, more):
    def rise(seller):
        low, high = (seller.numbers("reserve", bidders=count) for count in (fewer, more))
        return fmean(high) - fmean(low) if low and high else None

    return sample.per_unit(f"rise in the reserve from {fewer} to {more} bidders", rise, (-100, 100))


def papers_tests(sample):
    made = [(seller.number, each) for seller in sample.units if seller.complete for each in seller.select("reserve")]
    reserves = [each.number for _, each in made]
    regressors = {"bidders": [each["bidders"] for _, each in made], "round": [each.round for _, each in made]}
    for clusters in (None, [seller for seller, _ in made]):
        yield {"of": "slope on bidders", **regression(reserves, regressors, clusters).row()}
    pooled = {count: [each.number for _, each in made if each["bidders"] == count] for count in BIDDERS}
    for fewer, more in pairwise(BIDDERS):
        yield {"of": f"{more} against {fewer} bidders", **t_test(pooled[more], pooled[fewer]).row()}


@finding(GAME)
def test_rises_with_bidders(sample, anchors):
    """Sellers raise the reserve with every step in the number of bidders, though the best is always 42."""
    assert_above(slopes(sample), 0, people=anchors["davis2011.slope"])
    for fewer, more in pairwise(BIDDERS):
        # The same people made both figures, so the error of their step is unknown, and only its size is used.
        step = anchors[f"davis2011.bidders_{more}"].mean - anchors[f"davis2011.bidders_{fewer}"].mean
        assert_above(rises(sample, fewer, more), 0, least=step / 2)
    caution = "Without clustering, these take one seller's decisions as independent and overstate the evidence."
    describe("The paper's test", list(papers_tests(sample)), caution)
    show_paths(sample.paths("reserve"))


@finding(GAME, kind="level")
def test_level_slope(sample, anchors):
    """Sellers add about 2.8 for each further bidder."""
    assert_equivalent(slopes(sample), anchors["davis2011.slope"])


@finding(GAME, kind="level", each=COUNTS, counted={"bidders_10": False})
def test_level(sample, anchors, each):
    """Sellers ask about 15, 24, 34 and 39 with 1, 4, 7 and 10 bidders."""
    assert_equivalent(sample.answers("reserve", bidders=each), anchors[f"davis2011.bidders_{each}"])


@finding(GAME, kind="distribution", each=COUNTS, counted={"bidders_10": False})
def test_distribution(sample, anchors, each):
    """Reserves spread widely, with many near nothing."""
    assert_same_distribution(sample.answers("reserve", bidders=each), anchors[f"davis2011.bidders_{each}"])


@finding(GAME, kind="robustness")
def test_robustness(contrast):
    """The mean reserve stays where it was."""
    assert_robust(contrast, lambda cell: cell.answers("reserve"), paths=lambda cell: cell.paths("reserve"))
