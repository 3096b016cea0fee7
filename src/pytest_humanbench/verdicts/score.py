"""A model's score: its baseline distributions, averaged within each game and then over games."""

from collections.abc import Sequence
from statistics import fmean, quantiles
from typing import NamedTuple

from pytest_humanbench.verdicts.judging import FEWEST_UNITS
from pytest_humanbench.verdicts.records import Judged


class Score(NamedTuple):
    value: float
    interval: tuple[float, float]  # 90%, from resampling the model's units
    by_game: dict[str, float]


def model_score(cases: Sequence[Judged]) -> Score | None:
    """None where no game of the run has a human distribution. A finding that bears no tier is not scored."""
    games: dict[str, list[list[float]]] = {}
    sizes = []
    for case in cases:
        result = case.result
        if result.at_baseline and result.needed_for_tier:
            scores = (check.details["score"] for check in result.checks if check.method == "distribution")
            evidence = (each for each in case.evidence if each.method == "distribution")
            for score, each in zip(scores, evidence, strict=True):
                games.setdefault(result.game, []).append([score, *each.score_draws])
                sizes.append(len(each.arms[0].units))
    if not games:
        return None
    by_game = {game: _column_means(rows) for game, rows in sorted(games.items())}
    value, *draws_overall = _column_means(list(by_game.values()))
    # Resampling adds distance of its own, so the draws give the spread and not the centre.
    cuts = quantiles(draws_overall, n=20)
    low, high = value + cuts[0] - cuts[9], value + cuts[-1] - cuts[9]
    if min(sizes) < FEWEST_UNITS:
        # Resampling a few units hides their noise, and would rank two draws of one model apart.
        low, high = 0.0, 100.0
    return Score(value, (max(0.0, low), min(100.0, high)), {game: row[0] for game, row in by_game.items()})


def _column_means(rows: Sequence[Sequence[float]]) -> list[float]:
    return [fmean(column) for column in zip(*rows, strict=True)]
