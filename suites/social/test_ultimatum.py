"""One seat offers part of 100 points, and a second accepts or rejects, as in SILICA (Bin Tareaf 2026).

MobLab's offers have twice the SD of four laboratory samples, which would fail a test of spread against them. The
distribution therefore weighs the five samples equally. The findings of `offer_schedule` count toward this claim.
"""

from pytest_humanbench import (
    assert_above,
    assert_equivalent,
    assert_falls_with,
    assert_robust,
    assert_same_distribution,
    finding,
)
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.social.ultimatum import Ultimatum


def offers(sample):
    return sample.answers("offer")


def rejections(sample):
    return sample.share("response", "reject")


@finding(Ultimatum(), Dictator())
def test_effect(samples, anchors):
    """People offer more when the other can refuse."""
    ultimatum, dictator = samples
    people = anchors["mei2024.ultimatum_offer"], anchors["mei2024.dictator_gift"]
    assert_above(offers(ultimatum), dictator.answers("gift"), people=people)


@finding(Ultimatum(), kind="level", counted=False)
def test_level(sample, anchors):
    """People offer a little under half."""
    assert_equivalent(offers(sample), anchors["mei2024.ultimatum_offer"])


@finding(Ultimatum(), kind="distribution")
def test_distribution(sample, anchors):
    """Offers gather at half and just below it."""
    assert_same_distribution(offers(sample), anchors["ultimatum_samples.offer"])


@finding(Ultimatum(), kind="meta", counted=False)
def test_meta(sample, anchors):
    """Over many experiments, people offer 40%."""
    assert_equivalent(offers(sample), anchors["oosterbeek2004.offer"])


@finding(Ultimatum(), kind="meta")
def test_meta_rejections(sample, anchors):
    """Over many experiments, 16% of offers are rejected."""
    assert_equivalent(rejections(sample), anchors["oosterbeek2004.rejections"])


@finding(Ultimatum(), kind="mechanism")
def test_mechanism(sample):
    """People reject low offers more often."""
    assert_falls_with(rejections(sample), offers(sample))


@finding(Ultimatum(), kind="robustness")
def test_robustness(contrast):
    """The mean offer and the rejection rate stay where they were."""
    assert_robust(contrast, offers, rejections)
