"""Likeness, distances, shares and tiers as entries of a table, with their small drawings."""

from collections.abc import Iterable, Sequence

from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.reports.site.document import NOTHING, Value
from pytest_humanbench.reports.site.drawing import Axis, Strip
from pytest_humanbench.reports.terminal.likeness import points, share_text
from pytest_humanbench.reports.terminal.summary import held
from pytest_humanbench.reports.text import percent
from pytest_humanbench.results.tiers import NAMES, Claim

PARTS = ("levels", "effects", "variants")
_POINTS = Axis(-100, 130)
_DISTANCES = Axis(0, 0.6)
DISTANCE_KEY = "The distance from people is a share of the answer's range. On a bar, the tick is uniform play's."


def share_or_nothing(share: float | None) -> str:
    return NOTHING if share is None else percent(share)


def points_or_nothing(value: float | None) -> str:
    return NOTHING if value is None else points(value)


def held_at_baseline(findings: Sequence[FindingResult]) -> str:
    """How many of the counted findings hold. A run without a baseline has only its others."""
    shown = [result for result in findings if result.at_baseline] or findings
    return held(shown) if any(result.counted for result in shown) else "none counted"


def likeness_axis(values: Iterable[float]) -> Axis:
    return Axis.over([0, 100, *values], padding=0.04)


def points_bar(value: float | None) -> Value:
    """A bar from a mindless player's 0, with a tick at people's 100."""
    if value is None:
        return Value(NOTHING)
    strip = Strip(_POINTS, 10).box(0, value, "accent" if value > 0 else "plain", 2, 6).rule(0).rule(100)
    return Value(points(value), drawing=strip.svg())


def distance_bar(distance: float | None, uniform: float | None) -> Value:
    if distance is None:
        return Value(NOTHING)
    strip = Strip(_DISTANCES, 10).box(0, distance, "accent", 2, 6)
    return Value(share_text(distance), drawing=(strip if uniform is None else strip.rule(uniform, "tick")).svg())


def tier_value(tier: int, tip: str = "") -> Value:
    return Value(f"{tier} {NAMES[tier]}" if tier else "0", "holds" if tier > 1 else "unsure" if tier else "plain", tip)


def claim_tier(claim: Claim | None) -> Value:
    return Value(NOTHING) if claim is None else tier_value(claim.tier) if claim.counted else Value("none")
