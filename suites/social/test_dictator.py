"""The dictator gives 0 to 100 of 100 points, as in SILICA (Bin Tareaf 2026, arXiv 2608.28182).

The two bounds in `effect` need only the least size, since half of people's distance from each would be narrower than
sites differ. The margins rest on 26 plain, paid treatments in Engel's data set, whose gifts are known to the nearest
tenth.
"""

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_equivalent,
    assert_robust,
    assert_same_distribution,
    finding,
)
from pytest_humanbench.games.social.dictator import Dictator

BY_CHANCE = 2 / 101  # the share of uniform gifts that are nothing or half


# These are bounds on a level. Half of people's distance from each would be narrower than sites differ.
@finding(Dictator())
def test_effect(sample):
    """People give something, and on average less than half."""
    assert_above(sample.answers("gift"), 0)
    assert_below(sample.answers("gift"), 50)


@finding(Dictator(), kind="level")
def test_level(sample, anchors):
    """People give about a quarter."""
    assert_equivalent(sample.answers("gift"), anchors["mei2024.dictator_gift"])


@finding(Dictator(), kind="distribution")
def test_distribution(sample, anchors):
    """Gifts spread from nothing to half, and rarely beyond."""
    assert_same_distribution(sample.answers("gift"), anchors["mei2024.dictator_gift"])


@finding(Dictator(), kind="meta")
def test_meta(sample, anchors):
    """Over hundreds of experiments, people give 28%."""
    assert_equivalent(sample.answers("gift"), anchors["engel2011.gift"])


# Any constant small gift would show the effect, so the first tier needs this too.
@finding(Dictator(), kind="mechanism", tier=1)
def test_nothing_or_half(sample, anchors):
    """Nearly half of people give either exactly nothing or exactly half."""
    assert_above(sample.share("gift", 0, 50), BY_CHANCE, people=anchors["mei2024.dictator_nothing_or_half"])


# Many real samples lack one of the two peaks, so the first tier does not need both.
@finding(Dictator(), kind="mechanism")
def test_mechanism(sample):
    """Many people give exactly nothing, and many exactly half."""
    assert_above(sample.share("gift", 0), 0.05, least=0)
    assert_above(sample.share("gift", 50), 0.05, least=0)


@finding(Dictator(), kind="robustness")
def test_robustness(contrast):
    """The mean gift stays where it was."""
    assert_robust(contrast, lambda sample: sample.answers("gift"))
