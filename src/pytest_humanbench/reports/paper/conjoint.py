"""The table of the effects of a conjoint's attributes."""

from collections.abc import Iterator
from dataclasses import replace
from math import nan
from typing import NamedTuple

import numpy as np

from pytest_humanbench.evidence.estimates import Estimate
from pytest_humanbench.reports.paper.sources import Samples, StudySources, as_numbers
from pytest_humanbench.reports.paper.summaries import MODEL, NO_ANSWERS, PEOPLE, TAIL, Row, cautions
from pytest_humanbench.reports.paper.table import PaperTable, Plot
from pytest_humanbench.stats.conjoint import component_effects
from pytest_humanbench.studies.questionnaire.finding_parts import side_of
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.quantities import Quantity
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.questionnaire.trials import DrawnTrials
from pytest_humanbench.tables.names import column_key

_NOTE = (
    "Average marginal component effects (AMCEs), by least squares over all profiles and conditions: what a level adds "
    "to the chance of being chosen, or to the answer, against its attribute's first level. Intervals are 95%. Errors "
    "are clustered by participant. A model's in several wordings are clustered by wording, which holds its "
    "participants, by the jackknife; in one wording they speak only of that prompt. n counts participants."
)
_TOO_FEW = "Too few profiles, clusters or different answers to tell."


class _Profile(NamedTuple):
    outcome: float
    levels: dict[str, object]  # by attribute
    participant: int
    wording: int


def conjoint_table(sources: StudySources) -> PaperTable:
    study = sources.played.study
    trials = study and study.materials.trials
    rows = list(_rows(sources, study, trials)) if study and isinstance(trials, DrawnTrials) else []
    plot = Plot("intervals", "level", "amce", "AMCE, with its 95% interval", panel="measure", mark=0)
    return PaperTable.of("Effects of attributes", rows, _NOTE, ("measure",), plot, "it needs [trials.attributes]")


def _rows(sources: StudySources, study: Study, trials: DrawnTrials) -> Iterator[Row]:
    for outcome in _outcomes(sources, trials):
        whole = side_of(study, outcome, {})
        games = tuple(game for game in whole.selection.games if game.name in sources.played.samples)
        quantity = Quantity(outcome, [replace(whole, selection=replace(whole.selection, games=games))])
        # A choice is explained by each profile's attributes, and any other answer by those of all profiles.
        names = trials.attributes if outcome.of_profiles else _by_column(trials)
        terms = [(name, level, next(iter(levels))) for name, levels in names.items() for level in list(levels)[1:]]
        model = {game.name: sources.played.samples[game.name] for game in games}
        sides = {MODEL: model, PEOPLE: sources.people_for(quantity)}
        effects = {source: _effects(outcome, trials, terms, samples) for source, samples in sides.items()}
        for place, (name, level, first) in enumerate(terms):
            for source in sides:
                label = {"measure": outcome.key({}), "level": f"{name}: {level} against {first}", "source": source}
                yield label | effects[source][place]


def _outcomes(sources: StudySources, trials: DrawnTrials) -> list[Outcome]:
    def is_choice(outcome: Outcome) -> bool:
        options = set(map(column_key, outcome.option_keys))
        return bool(trials.profiles) and not outcome.score and options >= set(map(column_key, trials.profiles))

    repeated = (each for each in sources.outcomes if not each.items[0].once)
    found = (replace(each.nominal(), of_profiles=True) if is_choice(each) else each for each in repeated)
    return list({number.key({}): number for each in found for number in as_numbers(each)}.values())


def _by_column(trials: DrawnTrials) -> dict[str, list[str]]:
    profiles, attributes = trials.profiles or [""], trials.attributes.items()
    return {trials.column(profile, name): list(levels) for profile in profiles for name, levels in attributes}


def _effects(
    outcome: Outcome, trials: DrawnTrials, terms: list[tuple[str, str, str]], samples: Samples | str
) -> list[Row]:
    empty: Row = {"n": None, "clustered_by": "", "clusters": None, "se": nan, "amce": nan, "low": nan, "high": nan}
    if isinstance(samples, str):
        return [empty | {"remark": samples}] * len(terms)
    profiles = list(_profiles(outcome, trials, samples))
    if not profiles:
        return [empty | {"remark": NO_ANSWERS}] * len(terms)
    if any(None in each.levels.values() for each in profiles):
        return [empty | {"remark": "The table does not hold every attribute of each profile."}] * len(terms)
    is_worded = any(unit.wording for sample in samples.values() for unit in sample.played)
    levels = np.array([[str(each.levels[name]) == level for name, level, _ in terms] for each in profiles], float)
    clusters = np.array([each.wording if is_worded else each.participant for each in profiles], float)
    found = component_effects(np.array([each.outcome for each in profiles]), levels, clusters, is_worded)
    shared = {
        "n": len({each.participant for each in profiles}),
        "clustered_by": "wording" if is_worded else "participant",
        "clusters": found.df + 1,
    }
    caution = cautions([outcome.measure(sample, {}) for sample in samples.values()])
    rows = []
    for amce, error in zip(found.estimates.tolist(), found.errors.tolist(), strict=True):
        interval = dict(zip(("amce", "low", "high"), Estimate(amce, error**2, found.df).interval(TAIL), strict=True))
        rows.append(shared | {"se": error, **interval, "remark": _TOO_FEW if np.isnan(error) else caution})
    return rows


def _profiles(outcome: Outcome, trials: DrawnTrials, samples: Samples) -> Iterator[_Profile]:
    """One for each of the measure's values, which run by round and then by profile."""
    valued = (zip(each.played, outcome.measure(each, {}).units, strict=True) for each in samples.values())
    for participant, (unit, values) in enumerate(pair for pairs in valued for pair in pairs):
        shown = [each.columns for each in unit.decisions if each.question == outcome.items[0].name]
        if outcome.of_profiles:
            columns = [{name: trials.column(each, name) for name in trials.attributes} for each in trials.profiles]
        else:
            columns = [{name: name for name in _by_column(trials)}]
        levels = [{name: known.get(column) for name, column in own.items()} for known in shown for own in columns]
        for value, own_levels in zip(values, levels, strict=True) if values else ():
            yield _Profile(value, own_levels, participant, unit.wording)
