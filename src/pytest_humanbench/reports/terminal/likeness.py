"""Likeness and the mean distance in words, and a run's studies by domain."""

from collections.abc import Sequence
from statistics import fmean

from pytest_humanbench.errors import listed
from pytest_humanbench.reports.text import percent
from pytest_humanbench.results.likeness import Likeness, MeanDistance, has_enough_valid, in_battery
from pytest_humanbench.results.runs import Results
from pytest_humanbench.stats.likeness import StudyTerms

NO_DOMAIN = "(none)"
_SCALE = (
    "Likeness and its parts (levels, effects, variants) are 0 for a mindless player, "
    "and 100 for people from another site."
)
# With fewer, resampling the families says little about others.
_ENOUGH_FAMILIES = 5


def points(value: float | None) -> str:
    return "-" if value is None else str(round(value))


def share_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def likeness_text(likeness: Likeness) -> str:
    return f"{points(likeness.value)} [{', '.join(map(points, likeness.interval))}]"


def distance_text(distance: MeanDistance) -> str:
    return f"{share_text(distance.value)} [{', '.join(map(share_text, distance.interval))}]"


def parts_text(likeness: Likeness) -> str:
    return f"levels {points(likeness.levels)}, effects {points(likeness.effects)}, variants {points(likeness.variants)}"


def yardsticks_text(distance: MeanDistance) -> str:
    """Where uniform play and other people lie."""
    known = distance.studies_with_sites
    where = "" if known == distance.studies else f" in {known} of {distance.studies} studies"
    sites = "" if distance.sites is None else f", other sites {share_text(distance.sites)}{where}"
    return f"uniform play {share_text(distance.uniform)}{sites}"


def headline_figure(results: Results) -> str:
    """Likeness with its parts, or else the mean distance with its yardsticks; empty if there is neither."""
    if likeness := results.likeness:
        return f"likeness {likeness_text(likeness)} ({parts_text(likeness)}; {_valid_text(likeness.valid_share)})"
    if distance := results.distance:
        valid = "" if has_enough_valid(distance.valid_share) else f"; {_valid_text(distance.valid_share)}"
        return f"distance from people {distance_text(distance)} ({yardsticks_text(distance)}{valid})"
    return f"recorded score {results.recorded_score.value:.0f}" if results.recorded_score else ""


def _valid_text(share: float) -> str:
    return f"{percent(share)} valid" + ("" if has_enough_valid(share) else ", too few to be ranked")


def roughness_notes(results: Results) -> list[str]:
    """What must stand beside the likeness of a small profile."""
    families = sum(each.family for each in in_battery(results.by_study).studies)
    if not results.likeness or families >= _ENOUGH_FAMILIES:
        return []
    return [f"This likeness is rough, and its interval too narrow: it has few families of variants ({families})."]


def likeness_notes(results: Results) -> list[str]:
    if not results.likeness:
        return [f"There is no likeness, since {results.no_likeness}."] if results.by_study else []
    notes = [_SCALE]
    if unanswered := [each.study for each in results.by_study if each.distance is None]:
        notes.append(f"No valid answer, and so no credit, in {listed(unanswered)}.")
    return [*notes, *roughness_notes(results)]


def domain_distances(studies: Sequence[StudyTerms], domain: str) -> tuple[float | None, float | None]:
    """The model's mean distance in the domain's answered studies, and that of uniform play."""
    own = [each for each in studies if each.domain == domain and each.distance is not None]
    if not own:
        return None, None
    return fmean(each.distance or 0 for each in own), fmean(each.uniform_distance or 0 for each in own)
