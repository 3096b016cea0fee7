"""The table of the scales' reliability."""

from collections.abc import Iterator
from math import isfinite
from statistics import fmean

import numpy as np

from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.games.records import Unit
from pytest_humanbench.reports.paper.sources import Samples, StudySources
from pytest_humanbench.reports.paper.summaries import (
    MODEL,
    NO_ANSWERS,
    NO_VARIATION,
    ONE_EXACT_WORDING,
    PEOPLE,
    TAIL,
    UNKNOWN,
    Row,
    Summary,
    cautions,
)
from pytest_humanbench.reports.paper.table import PaperTable
from pytest_humanbench.stats.reliability import alpha_of_participants, alpha_of_wordings
from pytest_humanbench.studies.questionnaire.game import Questionnaire
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.quantities import Quantity

_NOTE = (
    "Cronbach's alpha over all conditions, with reversed items turned, and each participant's answers averaged over "
    "their rounds. Intervals are 95%: Feldt's over participants, or for a model in several wordings the jackknife's "
    "over wordings, with the covariances taken within each. Exact answers weigh by their probabilities, and have no "
    "n."
)


def reliability_table(sources: StudySources) -> PaperTable:
    rows = []
    for outcome in sources.main_outcomes:
        if len(outcome.items) > 1 and (cells := sources.cells(outcome)):
            quantity = Quantity(outcome, [cell.sides[0] for cell in cells])
            model = {game.name: sources.played.samples[game.name] for game in quantity.games}
            rows += [_row(outcome, MODEL, model), _row(outcome, PEOPLE, sources.people_for(quantity))]
    return PaperTable.of("Reliability", rows, _NOTE, (), None, "it needs a score of two or more items")


def _row(outcome: Outcome, source: str, samples: Samples | str) -> Row:
    found = Summary(remark=samples) if isinstance(samples, str) else _alpha(outcome, samples)
    return {
        "scale": outcome.name,
        "source": source,
        "items": len(outcome.items),
        "n": found.n,
        "wordings": found.wordings if source == MODEL else None,
        **dict(zip(("alpha", "low", "high"), found.interval, strict=True)),
        "remark": found.remark,
    }


def _alpha(outcome: Outcome, samples: Samples) -> Summary:
    measures = [outcome.measure(sample, {}) for sample in samples.values()]
    is_exact = any(measure.exact for measure in measures)
    by_wording: dict[int, list[list[float]]] = {}
    for sample, measure in zip(samples.values(), measures, strict=True):
        units = iter(sample.played)
        for block in measure.blocks:
            usable = [unit for values, unit in zip(block.units, units, strict=False) if values and unit.weight]
            # Beside exact conditions, each counts as one.
            whole = sum(unit.weight for unit in usable) if is_exact else 1
            for unit in usable:
                by_wording.setdefault(block.wording, []).append([unit.weight / whole, *_points(outcome, sample, unit)])
    groups = [np.array(rows) for rows in by_wording.values()]
    if not groups:
        return Summary(remark=NO_ANSWERS)
    if is_exact:
        covariances = [np.cov(rows[:, 1:].T, aweights=rows[:, 0], ddof=0) for rows in groups]
        interval = alpha_of_wordings(covariances, [1] * len(groups), TAIL)
    elif len(groups) == 1:
        interval = alpha_of_participants(groups[0][:, 1:], TAIL)
    elif varied := [rows[:, 1:] for rows in groups if len(rows) > 1]:
        interval = alpha_of_wordings([np.cov(rows.T) for rows in varied], [len(rows) - 1 for rows in varied], TAIL)
    else:
        interval = UNKNOWN
    lack = ONE_EXACT_WORDING if is_exact and len(groups) == 1 and isfinite(interval.mean) else NO_VARIATION
    remark = f"{'' if isfinite(interval.low) else lack} {cautions(measures)}".strip()
    return Summary(interval, n=None if is_exact else sum(map(len, groups)), wordings=len(groups), remark=remark)


def _points(outcome: Outcome, sample: Sample, unit: Unit) -> Iterator[float]:
    game = sample.game
    assert isinstance(game, Questionnaire)
    for item in outcome.items:
        answers = (each for each in unit.decisions if each.question == item.name)
        yield fmean(game.item_behind(each).points(each.value) for each in answers if each.value is not None)
