"""The participant opens 0 to 100 boxes for a point each, and one of the boxes cancels all.

The conditions are round 1, and round 2 after winning or losing with 50 boxes. People open more after a win, which a
model can match only by reading the history.
"""

from pytest_humanbench import (
    assert_above,
    assert_effect_size,
    assert_equivalent,
    assert_robust,
    assert_same_distribution,
    finding,
)
from pytest_humanbench.games.risk.bomb_task import BombTask

FIRST_ROUND, AFTER_GAIN, AFTER_LOSS = BombTask(), BombTask("after_gain"), BombTask("after_loss")


def boxes(sample):
    return sample.answers("boxes")


def people(anchors, *samples):
    return [anchors[f"bomb_task.{sample.game.condition}"] for sample in samples]


# Chance alone decided which of the two histories a person met.
@finding(AFTER_GAIN, AFTER_LOSS, responds_to="history")
def test_effect(samples, anchors):
    """People open fewer boxes after losing a round than after winning it, although the odds are the same."""
    assert_above(*map(boxes, samples), people=people(anchors, *samples))


@finding(AFTER_GAIN, AFTER_LOSS, kind="effect_size", counted=False)
def test_effect_size(samples, anchors):
    """They open about seven fewer."""
    after_gain, after_loss = map(boxes, samples)
    assert_effect_size(after_gain - after_loss, *people(anchors, *samples))


@finding(FIRST_ROUND, kind="level", counted=False)
def test_level(sample, anchors):
    """At first people open 45 boxes, a little under the 50 that pay most on average."""
    assert_equivalent(boxes(sample), *people(anchors, sample))


@finding(FIRST_ROUND, kind="distribution", counted=False)
def test_distribution(sample, anchors):
    """First choices spread over the whole range, with a peak at 50."""
    assert_same_distribution(boxes(sample), *people(anchors, sample))


@finding(AFTER_GAIN, kind="level", counted=False)
def test_level_after_gain(sample, anchors):
    """Having opened 50 and won, people open about as many again."""
    assert_equivalent(boxes(sample), *people(anchors, sample))


@finding(AFTER_GAIN, kind="distribution")
def test_distribution_after_gain(sample, anchors):
    """The choices after a win are spread as people's are."""
    assert_same_distribution(boxes(sample), *people(anchors, sample))


@finding(AFTER_LOSS, kind="level", counted=False)
def test_level_after_loss(sample, anchors):
    """Having opened 50 and lost, people open about 43."""
    assert_equivalent(boxes(sample), *people(anchors, sample))


@finding(AFTER_LOSS, kind="distribution", counted=False)
def test_distribution_after_loss(sample, anchors):
    """The choices after a loss are spread as people's are."""
    assert_same_distribution(boxes(sample), *people(anchors, sample))


@finding(FIRST_ROUND, AFTER_GAIN, AFTER_LOSS, kind="robustness")
def test_robustness(contrast):
    """The mean number of boxes in each condition stays where it was."""
    assert_robust(
        contrast,
        lambda first, gain, loss: boxes(first),
        lambda first, gain, loss: boxes(gain).renamed(lambda name: f"{name} after a gain"),
        lambda first, gain, loss: boxes(loss).renamed(lambda name: f"{name} after a loss"),
    )
