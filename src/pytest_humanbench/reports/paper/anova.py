"""The table of the analysis of variance."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import isfinite, nan
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.evidence.wordings import answered_wordings, is_worded
from pytest_humanbench.reports.paper.sources import Samples, StudySources
from pytest_humanbench.reports.paper.summaries import (
    MODEL,
    NO_ANSWERS,
    NO_VARIATION,
    ONE_EXACT_WORDING,
    PEOPLE,
    Row,
    anchor_sd,
    cautions,
)
from pytest_humanbench.reports.paper.table import PaperTable
from pytest_humanbench.stats.anova import AnovaTerm, CellSummary, factorial_anova
from pytest_humanbench.studies.questionnaire.design import Levels
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.studies.questionnaire.quantities import Quantity

_NOTE = (
    "Sums of squares are of type III. Where the unit is the participant, only those with a value in every cell within "
    "participants count. Where it is the wording, each wording's cell means are one repeated observation, so p asks "
    "whether the effect holds across wordings, and F cannot be set beside people's. Compare the RMS effect: the root "
    "mean square of what the term adds to the cell means, in the answer's own units. p is corrected by Greenhouse and "
    "Geisser's epsilon; the degrees of freedom are shown uncorrected. Nothing is corrected for the number of tests."
)
_NEEDS_CELLS = "It needs a table of people's answers, or an anchor with an SD for each cell of a design between people."


class _CellGrid(NamedTuple):
    """An outcome's cells: a row for each group of participants, and a column for each cell within them."""

    cells: list[list[Quantity]]
    between: Mapping[str, int]
    within: Mapping[str, int]

    def measures(self, samples: Samples) -> list[list[Measure]]:
        def measure(cell: Quantity) -> Measure:
            part = cell.sides[0].selection
            return cell.outcome.measure(samples[part.games[0].name], part.where)

        return [list(map(measure, row)) for row in self.cells]


class _Analysis(NamedTuple):
    terms: Sequence[AnovaTerm] = ()
    unit: str = ""
    n: int | None = None
    remark: str = ""


def anova_table(sources: StudySources) -> PaperTable:
    rows: list[Row] = []
    for outcome in sources.main_outcomes or sources.outcomes:
        if layout := _layout(sources, outcome):
            model = _analysed(layout, sources.played.samples)
            rows += _rows(outcome.key({}), layout, {MODEL: model, PEOPLE: _people(sources, layout)})
    reason = "it needs a study in TOML that asks one thing in two or more cells"
    return PaperTable.of("Analysis of variance", rows, _NOTE, ("measure",), None, reason)


def _layout(sources: StudySources, outcome: Outcome) -> _CellGrid | None:
    """Cells that are no full cross of their factors are the levels of one."""
    groups: dict[str, list[Quantity]] = {}
    for cell in sources.cells(outcome):
        groups.setdefault(cell.games[0].name, []).append(cell)
    rows = list(groups.values())
    wheres = [[_levels_within(cell) for cell in row] for row in rows]
    if sum(map(len, rows)) < 2 or any(each != wheres[0] for each in wheres):
        return None
    between, row_order = _crossed([row[0].games[0].group.levels for row in rows], CONDITION)
    within, column_order = _crossed(wheres[0], "cell within participants")
    return _CellGrid([[rows[row][column] for column in column_order] for row in row_order], between, within)


def _levels_within(cell: Quantity) -> Levels:
    return {name: str(values[0]) for name, values in cell.sides[0].selection.where.items()}


def _crossed(cells: Sequence[Levels], otherwise: str) -> tuple[dict[str, int], list[int]]:
    """The factors that vary with their numbers of levels, and the cells' places in the order of their cross."""
    levels = {name: list(dict.fromkeys(cell[name] for cell in cells)) for name in cells[0]}
    levels = {name: own for name, own in levels.items() if len(own) > 1}
    places = {tuple(cell[name] for name in levels): place for place, cell in enumerate(cells)}
    if len(places) == len(cells) == np.prod([len(own) for own in levels.values()]):
        return {name: len(own) for name, own in levels.items()}, [places[each] for each in product(*levels.values())]
    return {otherwise: len(cells)}, list(range(len(cells)))


def _analysed(layout: _CellGrid, samples: Samples) -> _Analysis:
    grid = layout.measures(samples)
    measures = [measure for row in grid for measure in row]
    if not all(map(answered_wordings, measures)):
        return _Analysis(remark=NO_ANSWERS)
    if is_worded(*measures):
        found = _over_wordings(layout, measures)
    elif any(measure.exact for measure in measures):
        cells = CellSummary(np.array([[measure.mean for measure in row] for row in grid]))
        found = _Analysis(list(factorial_anova(cells, layout.between, layout.within)), remark=ONE_EXACT_WORDING)
    else:
        found = _over_participants(layout, grid)
    return found._replace(remark=f"{found.remark} {cautions(measures)}".strip())


def _over_wordings(layout: _CellGrid, measures: Sequence[Measure]) -> _Analysis:
    shared = sorted(set.intersection(*map(answered_wordings, measures)))
    if not shared:
        return _Analysis(remark="No wording has usable answers in every cell.")
    means = [{block.wording: block.mean for block in measure.blocks} for measure in measures]
    cells = CellSummary.of([np.array([[cell[wording] for cell in means] for wording in shared], float)])
    return _Analysis(list(factorial_anova(cells, {}, {**layout.between, **layout.within})), "wording", len(shared))


def _over_participants(layout: _CellGrid, grid: Sequence[Sequence[Measure]]) -> _Analysis:
    units = (zip(*(measure.units for measure in row), strict=True) for row in grid)
    groups = [np.array([[fmean(each or ()) for each in unit] for unit in group if all(unit)]) for group in units]
    if not all(map(len, groups)):
        return _Analysis(remark="In some condition nobody has a value in every cell.")
    terms = factorial_anova(CellSummary.of(groups), layout.between, layout.within)
    return _Analysis(list(terms), "participant", sum(map(len, groups)))


def _people(sources: StudySources, layout: _CellGrid) -> _Analysis:
    cells = [cell for row in layout.cells for cell in row]
    if sources.rows is not None:
        samples = sources.people_for(Quantity(cells[0].outcome, [cell.sides[0] for cell in cells]))
        return _Analysis(remark=samples) if isinstance(samples, str) else _analysed(layout, samples)
    anchors = [each for each in map(sources.anchor_for, cells) if each and each.has_level and not each.constant]
    sizes, sds = np.array([each.n for each in anchors], float), np.array(list(map(anchor_sd, anchors)))
    if layout.within or len({anchor.id for anchor in anchors}) < len(cells) or not np.isfinite(sds).all():
        return _Analysis(remark=_NEEDS_CELLS)
    means, scatter = np.array([[each.level().mean] for each in anchors]), np.array([[(sizes - 1) @ sds**2]])
    terms = factorial_anova(CellSummary(means, sizes, scatter), layout.between, {})
    return _Analysis(list(terms), "participant", int(sizes.sum()), "From the anchors' means, SDs and sizes.")


def _rows(measure: str, layout: _CellGrid, sides: Mapping[str, _Analysis]) -> Iterator[Row]:
    blank = CellSummary(np.full((len(layout.cells), len(layout.cells[0])), nan))
    for place, empty in enumerate(factorial_anova(blank, layout.between, layout.within)):
        for source, side in sides.items():
            term = side.terms[place] if side.terms else empty
            is_tested = isfinite(term.f)
            yield {
                "measure": measure,
                "term": " × ".join(term.factors),
                "source": source,
                "unit": side.unit,
                "n": side.n,
                "rms_effect": term.rms_effect,
                "df": term.df if is_tested else None,
                "error_df": int(term.error_df) if is_tested else None,
                "F": term.f,
                "epsilon": term.epsilon,
                "p": term.p,
                "partial_eta_squared": term.partial_eta_squared if side.unit == "participant" else nan,
                "remark": side.remark or ("" if is_tested else NO_VARIATION),
            }
