"""What a search leaves behind: tuning.json, and the model entry for its winner."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.games.base import Profile
from pytest_humanbench.lab.roster import Model
from pytest_humanbench.models.access import shown_url
from pytest_humanbench.models.exchange import AnswerMode, Sampling
from pytest_humanbench.results.gaps import GapChange
from pytest_humanbench.tuning.search import Method, Point, best_point

FORMAT = 1


class TemperatureRow(Struct):
    """All the runs at one temperature."""

    temperature: float  # of the settings
    settings: int  # how many were tried
    failed: int  # how many of them had too few valid answers, or too little allowed mass
    best_distance: float | None  # among them
    completion: float | None  # the share of units that finish
    replication: float | None  # the share of the main effects that replicate
    allowed_mass: float | None


class Tuning(Struct, kw_only=True):
    """Distances are Wasserstein-1, as shares of the range, and None where too few answers were valid."""

    format: int
    model: str
    games: list[str]  # that it was tuned on
    best: Sampling | None  # the winning settings; None if every setting failed
    default: float | None  # the distance with the model's own sampling
    confirmed: float | None  # the winner on fresh seeds
    exact: bool  # no distance has sampling noise, so the confirmed one is the search's
    searched: float | None  # the winner in the search, which flatters it
    improvement: GapChange | None  # on the games that it was tuned on
    other_games: list[GapChange]  # the improvement on each other game
    entry: dict[str, dict[str, Any]] | None  # the tuned model's name and table
    method: Method  # of the search
    profile: Profile
    answers: AnswerMode
    seed: int
    calls: int
    left_out: dict[str, int]  # how many settings, for each reason
    temperatures: list[TemperatureRow]  # rates by temperature, failed settings included
    points: list[Point]  # every setting that was tried


def by_temperature(points: Sequence[Point]) -> list[TemperatureRow]:
    rows = []
    for temperature in sorted({point.setting.temperature or 0.0 for point in points}):
        here = [point for point in points if point.setting.temperature == temperature]
        runs, best = [run for point in here for run in point.runs], best_point(here)
        rows.append(
            TemperatureRow(
                temperature,
                settings=len(here),
                failed=sum(point.distance is None for point in here),
                best_distance=best.distance if best else None,
                completion=_mean(run.completion for run in runs),
                replication=_mean(run.replication for run in runs),
                allowed_mass=_mean(run.allowed_mass for run in runs),
            )
        )
    return rows


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def tuned_entry(model: Model, setting: Sampling, games: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The model as it was searched, with the winning setting and the games that mark it as tuned."""
    entry = model.entry
    tuned = replace(
        entry,
        source=f"{entry.service}:{entry.source}",
        sampling=replace(setting, max_tokens=entry.sampling.max_tokens),
        answers=model.mode,
        urls=tuple(url for url in entry.urls if shown_url(url) == url),  # a path may hold a key
        tuned_on=tuple(sorted({*entry.tuned_on, *games})),
    )
    table = {key: value for key, value in msgspec.to_builtins(tuned).items() if key not in ("name", "service")}
    short = entry.name.removeprefix(f"{entry.service}:").rstrip("/").rpartition("/")[2]
    return {f"{short}-tuned": table}
