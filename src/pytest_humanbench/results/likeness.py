"""The two figures that rank a run: its likeness, if it played a whole profile, and its mean distance from people."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean

from msgspec import Struct

from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.results.closeness import MeasuredStudy
from pytest_humanbench.stats.closeness import Influences
from pytest_humanbench.stats.likeness import StudyTerms, WeighedStudies
from pytest_humanbench.studies.battery import packaged_studies


class DomainLikeness(Struct, frozen=True):
    """A part is None where the domain has no study for it, or other sites earn too little there to divide by."""

    value: float | None  # the domain's likeness
    levels: float | None  # its Levels part
    effects: float | None  # its Effects part
    variants: float | None  # its Variants part
    studies: int  # how many it rests on


class Likeness(Struct, frozen=True, kw_only=True):
    """It and its parts are 0 for a mindless player, and 100 for people from another site. Nothing is clipped."""

    value: float  # the likeness
    interval: tuple[float, float]  # 90%, over studies
    levels: float  # how close the answers' distributions are to people's
    effects: float  # how far the answers differ between conditions as people's do
    variants: float  # the same over the problems of families
    variants_interval: tuple[float, float]  # 90%
    valid_share: float
    domains: dict[str, DomainLikeness]  # by domain

    @property
    def follows_variants(self) -> bool:
        """Whether the model is shown to respond to problems that no text recites."""
        return self.variants_interval[0] > 1e-6 and has_enough_valid(self.valid_share)


class MeanDistance(Struct, frozen=True, kw_only=True):
    """Wasserstein-1 as a share of the range, averaged within each answered study and then over them."""

    value: float  # the model's distance from people
    interval: tuple[float, float]  # 90%, over the model's units and wordings
    uniform: float  # the distance of uniform play
    sites: float | None  # between two human sites, in the studies for which that is known
    studies: int  # how many it rests on
    studies_with_sites: int  # in how many of those `sites` is known
    valid_share: float


class RecordedScore(Struct, frozen=True):
    """The number that a format 1 run was given. Uniform play got about 50, so it ranks nothing."""

    value: float
    interval: tuple[float, float]
    by_game: dict[str, float]


def has_enough_valid(share: float) -> bool:
    return share >= FEWEST_VALID - 1e-9


def in_battery(studies: Sequence[StudyTerms]) -> WeighedStudies:
    """A user's own studies have no part in likeness, and nor has one that was played beyond the profile."""
    return WeighedStudies([each for each in studies if each.study in packaged_studies() and not each.extra])


def why_no_likeness(studies: Sequence[StudyTerms], gap: str = "") -> str:
    """What the studies lack for a likeness; empty if nothing. `gap` is what they lack of their profile."""
    battery = in_battery(studies)
    families = [each for each in battery.studies if each.family]
    if not families:
        return "no family of variants was played"
    if gap:
        return gap
    if all(each.distance is None for each in battery.studies):
        return "no answer was valid"
    if undrawn := [each.study for each in families if not each.effects]:
        return f"{undrawn[0]} has too few units: each of its problems must be drawn at least twice"
    return "its studies leave no room between people and mindless play" if None in battery.parts() else ""


def likeness_of(studies: Sequence[StudyTerms]) -> Likeness | None:
    """From the studies of a whole profile."""
    if why_no_likeness(studies):
        return None
    battery = in_battery(studies)
    levels, effects, variants = (part or 0.0 for part in battery.parts())
    return Likeness(
        value=min((levels + effects) / 2, variants),
        interval=battery.interval(),
        levels=levels,
        effects=effects,
        variants=variants,
        variants_interval=battery.variants_interval(),
        valid_share=fmean(each.valid_share for each in battery.studies),
        domains={name: _of_domain(name, battery.studies) for name in sorted({each.domain for each in battery.studies})},
    )


def _of_domain(domain: str, studies: Sequence[StudyTerms]) -> DomainLikeness:
    own = [each for each in studies if each.domain == domain]
    parts = WeighedStudies(own).parts()
    return DomainLikeness(parts.value, *parts, len(own))


def mean_distance(measured: Sequence[MeasuredStudy]) -> MeanDistance | None:
    """None if no study with people's answers got a valid one."""
    answered = [each for each in measured if each.terms.distance is not None]
    if not answered:
        return None
    value = fmean(each.terms.distance or 0 for each in answered)
    # A few units hide their noise, so such a study's distance could be any.
    reach = _reach(answered) + fmean(each.has_few_units for each in answered)
    sites = [each.terms.site_distance for each in answered if each.terms.site_distance is not None]
    return MeanDistance(
        value=value,
        interval=(max(0.0, value - reach), min(1.0, value + reach)),
        uniform=fmean(each.terms.uniform_distance or 0 for each in answered),
        sites=fmean(sites) if sites else None,
        studies=len(answered),
        studies_with_sites=len(sites),
        valid_share=fmean(each.terms.valid_share for each in measured),
    )


def _reach(measured: Sequence[MeasuredStudy]) -> float:
    """Half of Student's interval. Studies share their wordings, so what one does to all of them is summed first."""
    from scipy.special import ndtri, stdtrit

    sources, amounts = Influences.summed([each.influences for each in measured])
    wordings = int((sources >= 0).sum())
    quantile = stdtrit(wordings - 1, 0.95) if wordings > 1 else ndtri(0.95)
    return float(quantile) * sqrt(amounts @ amounts) / len(measured)
