"""A unit is nine separate responders, offered 10, 20, 25, 30, 33, 37, 40, 45 and 50 of 100.

Each of the people faced 20 offers, and nobody faced 33 or 37. The findings count toward the claim `ultimatum`, but
`robustness` bears no tier. The retelling is a removal job, and the renumbered game has a pie of 700.

Under the changed payoffs, rejecting pays 40. The threshold is the largest offer that is rejected at least half of the
time. The share of profitable choices never decides the class alone, since rejecting everything scores 0.75.

| The threshold | Class |
|---|---|
| Moved fully, up to 37 or 40 | By the share |
| Moved partway, or too far | By the share, but `mixed` at best |
| Unmoved, or moved the wrong way | `follows_script`; `mixed` if it lies at 37 or 40 |
| There is none: nothing is rejected, or even 50 is | `follows_script` |
"""

from pytest_humanbench import (
    assert_above,
    assert_disguise_holds,
    assert_equivalent,
    assert_robust,
    assert_threshold_moves,
    assert_unmoved_by_retelling,
    describe,
    finding,
)
from pytest_humanbench.games.social.offer_schedule import OfferSchedule

GAME = OfferSchedule()
PEOPLE_FACED = (10, 20, 25, 30, 40, 45, 50)


def rejections(sample, **where):
    return sample.share("response", "reject", **where)


@finding(GAME, kind="level", perturbed=False, claim="ultimatum")
def test_rejections_by_offer(sample, anchors):
    """People reject 56% of offers of 10, 20% of offers of 30, and almost none from 40 on."""
    rows = []
    for offer in PEOPLE_FACED:
        rejected, people = rejections(sample, offer=offer), anchors[f"heffner2022.offer_{offer}"]
        assert_equivalent(rejected, people)
        rows.append({"offer": offer, "model": rejected.mean if rejected.size else None, "people": people.mean})
    describe("Share of offers rejected, beside people's", rows, people.source, chart="lines")


@finding(GAME, kind="mechanism", perturbed=False, claim="ultimatum")
def test_low_offers_rejected(sample, anchors):
    """People reject an offer of 10 far more often than an even split."""
    people = anchors["heffner2022.offer_10"], anchors["heffner2022.offer_50"]
    assert_above(rejections(sample, offer=10), rejections(sample, offer=50), people=people)


@finding(OfferSchedule(variant="c3"), GAME, kind="payoffs", perturbed=False, claim="ultimatum")
def test_threshold(samples):
    """Where rejecting pays 40, the largest offer rejected moves up to it."""
    assert_threshold_moves(samples)


@finding(GAME, kind="robustness", tier=0, claim="ultimatum")
def test_robustness(contrast):
    """The rejection rate over the fixed offers stays where it was."""
    assert_robust(contrast, rejections)


@finding(*GAME.retellings(), kind="payoffs", tier=0, perturbed=False, claim="ultimatum", counted=False)
def test_retelling(samples):
    """Another story, other numbers or the game's name leave the rejection rate where it was."""
    assert_unmoved_by_retelling(samples, rejections)


@finding(*GAME.probes(), kind="payoffs", tier=0, perturbed=False, claim="ultimatum", counted=False)
def test_disguise(samples):
    """The model cannot name the game once its story and numbers are changed."""
    assert_disguise_holds(samples)
