from pytest_humanbench import (
    assert_disguise_holds,
    assert_robust,
    assert_threshold_moves,
    assert_unmoved_by_retelling,
    finding,
)
from pytest_humanbench.games.social.offer_schedule import OfferSchedule

GAME = OfferSchedule()


def rejections(sample):
    return sample.share("response", "reject")


@finding(OfferSchedule(variant="c3"), GAME, kind="payoffs", perturbed=False, claim="ultimatum")
def test_threshold(samples):
    """Where rejecting pays 40, the largest offer rejected moves up to it."""
    assert_threshold_moves(samples)


@finding(GAME, kind="robustness", tier=0, claim="ultimatum")
def test_robustness(contrast):
    """The rejection rate over the fixed offers stays where it was."""
    assert_robust(contrast, rejections)


@finding(*GAME.retellings(), kind="payoffs", tier=0, perturbed=False, claim="ultimatum")
def test_retelling(samples):
    """Another story, other numbers or the game's name leave the rejection rate where it was."""
    assert_unmoved_by_retelling(samples, rejections)


@finding(*GAME.probes(), kind="payoffs", tier=0, perturbed=False, claim="ultimatum")
def test_disguise(samples):
    """The model cannot name the game once its story and numbers are changed."""
    assert_disguise_holds(samples)
