"""Calling a finding again on the further wordings, for its measures and no verdict."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from pytest_humanbench.evidence.comparisons import Comparison, Evidence
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Case, CellSource, Design
from pytest_humanbench.findings.judging import call_finding
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.base import Game
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.perturbations import Perturbation
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.people.anchors import Anchors


class _FurtherDesign(Design):
    def cell(self, model: str, game: Game, perturbation: Perturbation) -> Cell:
        return super().cell(model, game, perturbation).further


@dataclass(frozen=True)
class _OwnCells:
    """A contrast asks for its whole family, to correct its verdict. That would be played here for nothing."""

    source: CellSource
    ids: Collection[str]  # in the first look

    def check(self, cell: Cell) -> None:
        self.source.check(cell)
        if (cell.first_look or cell).id not in self.ids:
            raise NotApplicable("it has no second look")

    def sample(self, cell: Cell) -> Sample:
        return self.source.sample(cell)


def further_measures(case: Case, first: Judged, source: CellSource, anchors: Anchors) -> dict[str, Measure]:
    """The measures of each comparison that the finding makes in both looks, under their names in the first."""
    design = _FurtherDesign(case.design.settings, case.design.perturbations)
    further = call_finding(replace(case, design=design), _OwnCells(source, first.result.cells), anchors).evidence
    unmatched = [(_subject(further, each), further.arms(each)) for each in further.comparisons]
    measures: dict[str, Measure] = {}
    for comparison in first.evidence.comparisons:
        subject = _subject(first.evidence, comparison)
        place = next((place for place, (other, _) in enumerate(unmatched) if other == subject), None)
        if place is not None:
            measures |= zip(comparison.measures, unmatched.pop(place)[1], strict=True)
    return measures


def _subject(evidence: Evidence, comparison: Comparison) -> object:
    """What it compares. A measure's name does not tell, since equal measures share one."""
    return comparison.method, comparison.anchor, [(arm.cell, arm.key) for arm in evidence.arms(comparison)]
