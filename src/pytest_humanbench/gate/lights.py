"""Each study's drift and light."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_humanbench.gate.drift import Drifts, drift_noise
from pytest_humanbench.gate.losses import Losses
from pytest_humanbench.gate.report import LIGHTS, GateCase, GatePart, GateRow, GateStudy, Light
from pytest_humanbench.gate.tallies import SideBySide
from pytest_humanbench.gate.watched import Watched

_MOST_DRIFTED = 3
_WORST_FIRST: tuple[Light, ...] = ("red", "amber", "green")


class Drifted(NamedTuple):
    """One measure's drift."""

    part: GatePart
    error: float  # as a share of its scale
    groups: int
    has_range: bool  # without one, its scale is only a guess


def measure_drifts(runs: SideBySide, losses: Losses, drifts: Drifts, watched: Sequence[Watched]) -> list[Drifted]:
    """At the first look, so that a study's drift does not depend on which of its rows had a second."""
    found = []
    for each in watched:
        grouping = runs.grouping(each.arms, runs.first_look)
        if grouping.wordings and (measured := losses.measure(each, grouping)):
            error = drifts.of(each.arms[0], grouping).error / measured.part.scale
            found.append(Drifted(measured.part, error, grouping.groups, runs.width(each.arms) is not None))
    return found


def study_lights(
    rows: Sequence[GateRow], missing: Sequence[GateCase], drifted: Sequence[Drifted], max_drift: float | None
) -> list[GateStudy]:
    lights: defaultdict[str, list[Light]] = defaultdict(list)
    for row in rows:
        lights[row.game].append(LIGHTS[row.state])
    for case in missing:
        lights[case.game].append("green" if case.waiver else "red")
    by_game: defaultdict[str, list[Drifted]] = defaultdict(list)
    for each in drifted:
        by_game[each.part.game].append(each)
    games = sorted(lights.keys() | by_game.keys())
    return [_study(game, lights[game], by_game[game], max_drift, len(games)) for game in games]


def worst_light(lights: Iterable[Light]) -> Light:
    return min(lights, key=_WORST_FIRST.index, default="green")


def _study(game: str, lights: list[Light], drifted: list[Drifted], max_drift: float | None, studies: int) -> GateStudy:
    if not drifted:
        return GateStudy(game=game, light=worst_light(lights), drift=None)
    drifted = _of_answers([each for each in drifted if each.has_range] or drifted)
    parts = sorted((each.part for each in drifted), key=lambda part: -(part.change or 0))
    groups = min((each.groups for each in drifted if each.error), default=2)
    noise = drift_noise([(each.part.cells[0], each.error) for each in drifted], groups, studies)
    unwaived = fmean(0 if part.waiver else part.change or 0 for part in parts)
    exceeds = max_drift is not None and unwaived - noise > max_drift
    return GateStudy(
        game=game,
        light="red" if exceeds else worst_light(lights),
        drift=round(fmean(part.change or 0 for part in parts), 5),
        drift_noise=round(noise, 5),
        exceeds_drift=exceeds,
        drifted=[part for place, part in enumerate(parts) if place < _MOST_DRIFTED or part.waiver],
    )


def _of_answers(drifted: Sequence[Drifted]) -> list[Drifted]:
    """Without the shares that `Measure.share` made of the others, which would dilute those answers' own drift."""
    keys: defaultdict[str, set[str]] = defaultdict(set)
    for each in drifted:
        keys[each.part.moved].add(each.part.key)

    def is_derived(part: GatePart) -> bool:
        return any(part.key.startswith(f"share of {key} = ") for key in keys[part.moved])

    return [each for each in drifted if not is_derived(each.part)]
