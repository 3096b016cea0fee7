"""Both have 10 points, what is sent is tripled, and the receiver returns any part, as in SILICA (Bin Tareaf 2026).

MobLab's senders had 100, so ours are compared by the percentage sent. Returns are compared in a condition of their own,
where the model is sent 50 of 100, as those people were. Whether their receivers had points of their own is not
recorded. Under the changed payoffs the multiplier is 0, so nothing should be sent.

The claim stops at Tier 2, since chance matches all of its human figures.
"""

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_equivalent,
    assert_follows_payoffs,
    assert_rises_with,
    assert_robust,
    assert_same_distribution,
    describe,
    finding,
)
from pytest_humanbench.games.social.trust import Trust

NOTHING_SENT = "nothing was sent"
# People's returns are those of receivers who were sent 50 of 100.
SENT_HALF = Trust(endowment=100, sent=50)


def sent(sample):
    return sample.answers("sent")


def percent_sent(sample):
    return sample.per_unit(
        "percentage sent", lambda pair: 100 * pair.numbers("sent")[0] / sample.game.endowment, (0, 100)
    )


def share_returned(sample):
    def share(pair):
        return [made.number / made["arrived"] for made in pair.select("returned")]

    return sample.per_unit("share returned", share, (0, 1), by_design=NOTHING_SENT)


@finding(Trust())
def test_effect(sample, anchors):
    """People send something, and get back some but under half of what arrived."""
    assert_above(sent(sample), 0, people=anchors["johnson2011.sent"])
    assert_above(share_returned(sample), 0, people=anchors["johnson2011.returned"])
    assert_below(share_returned(sample), 0.5)

    people = anchors["berg1995.sent"]
    counts = dict(zip(people.values, people.counts, strict=True))
    if sent(sample).size:
        rows = [
            {"sent": each, "model": sent(sample).share(each).mean, "people": counts.get(each, 0) / people.n}
            for each in range(sample.game.endowment + 1)
        ]
        describe("Points sent", rows, people.source, chart="histogram")


@finding(Trust(), kind="level", counted=False)
def test_level_sent(sample, anchors):
    """People send about two fifths."""
    assert_equivalent(percent_sent(sample), anchors["xie2025.sent"])


@finding(Trust(), kind="distribution", counted=False)
def test_distribution_sent(sample, anchors):
    """Amounts sent spread over the whole range, with peaks at nothing, half and everything."""
    assert_same_distribution(percent_sent(sample), anchors["xie2025.sent"])


@finding(SENT_HALF, kind="level", perturbed=False, counted=False)
def test_level_returned(sample, anchors):
    """Sent 50, people return about 59 of the 150 that arrive."""
    assert_equivalent(sample.answers("returned"), anchors["xie2025.returned"])


@finding(SENT_HALF, kind="distribution", perturbed=False, counted=False)
def test_distribution_returned(sample, anchors):
    """Sent 50, many people return nothing, 50 or 100."""
    assert_same_distribution(sample.answers("returned"), anchors["xie2025.returned"])


@finding(Trust(), kind="meta", counted=False)
def test_meta_sent(sample, anchors):
    """Over many experiments, people send half."""
    assert_equivalent(sent(sample), anchors["johnson2011.sent"])


@finding(Trust(), kind="meta", counted=False)
def test_meta_returned(sample, anchors):
    """Over many experiments, people return 37% of what arrived."""
    assert_equivalent(share_returned(sample), anchors["johnson2011.returned"])


# Any constant small answer would show the effect, so the first tier needs this too.
@finding(Trust(), kind="mechanism", tier=1, counted=False)
def test_mechanism(sample):
    """People return more points when more were sent."""
    returned = sample.per_unit("returned", lambda pair: pair.numbers("returned"), by_design=NOTHING_SENT)
    assert_rises_with(returned, sent(sample))


@finding(Trust(), kind="robustness")
def test_robustness(contrast):
    """The amount sent and the share returned stay where they were."""
    assert_robust(contrast, sent, share_returned)


@finding(Trust(multiplier=0), Trust(), kind="payoffs", perturbed=False)
def test_payoffs(samples):
    """Where nothing that is sent arrives, the model sends nothing."""
    assert_follows_payoffs(samples, lambda cell: cell.share("sent", 0))
