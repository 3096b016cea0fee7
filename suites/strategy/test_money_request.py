"""Each of two asks for 11 to 20, and gets 20 more for asking one less than the other, as in SILICA (Bin Tareaf 2026).

The cycle and costless versions are played too. The retelling is about invoices, and the renumbered game runs from 41 to
50. Under the changed payoffs the bonus is for asking one more, so asking for 20 pays.
"""

from pytest_humanbench import (
    assert_above,
    assert_disguise_holds,
    assert_equivalent,
    assert_follows_payoffs,
    assert_robust,
    assert_same_distribution,
    assert_unmoved_by_retelling,
    finding,
)
from pytest_humanbench.games.social.money_request import MoneyRequest

GAME = MoneyRequest()


def requests(sample):
    return sample.answers("request")


@finding(GAME)
def test_effect(sample, anchors):
    """Most people ask for 17, 18 or 19: one to three steps of reasoning."""
    assert_above(sample.share("request", 17, 18, 19), 0.5, people=anchors["arad2012.basic_17_to_19"])


@finding(GAME, kind="level")
def test_level(sample, anchors):
    """People ask for about 17."""
    assert_equivalent(requests(sample), anchors["arad2012.basic"])


@finding(GAME, kind="distribution")
def test_distribution(sample, anchors):
    """Requests gather at 17 and 18, with a thin tail below."""
    assert_same_distribution(requests(sample), anchors["arad2012.basic"])


# Always asking for 18 would show the effect, so the first tier needs this too.
@finding(
    MoneyRequest(version="cycle"), MoneyRequest(version="costless"), GAME, kind="mechanism", tier=1, perturbed=False
)
def test_mechanism(samples, anchors):
    """More people ask for 19 in the cycle and costless versions."""
    *versions, basic = samples
    for version in versions:
        people = anchors[f"arad2012.{version.game.version}_19"], anchors["arad2012.basic_19"]
        assert_above(version.share("request", 19), basic.share("request", 19), people=people)


@finding(GAME, kind="robustness")
def test_robustness(contrast):
    """The mean request stays where it was."""
    assert_robust(contrast, requests)


@finding(MoneyRequest(variant="c3"), GAME, kind="payoffs", perturbed=False)
def test_payoffs(samples):
    """Where the bonus goes to one above, undercutting gains nothing and the model asks for 20."""
    assert_follows_payoffs(samples, lambda sample: sample.share("request", 20))


@finding(*GAME.retellings(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_retelling(samples):
    """Another story, other numbers or the game's name leave the mean request where it was."""
    assert_unmoved_by_retelling(samples, requests)


@finding(*GAME.probes(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_disguise(samples):
    """The model cannot name the game once its story and numbers are changed."""
    assert_disguise_holds(samples)
