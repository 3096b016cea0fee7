"""The rule of `--humanbench-sequential`: a cell stops once all the levels judged on it are decided."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Case
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.stats.sequential import LOOKS

# The four looks stand in for a fixed design of this size or more. A smaller cell keeps its size.
FULL_DESIGN = 100


@dataclass(frozen=True)
class _Look:
    taken: Sample

    def check(self, cell: Cell) -> None:
        """The cell is being played, so it applies."""

    def sample(self, cell: Cell) -> Sample:
        return self.taken


class EarlyStopping:
    def __init__(self, anchors: Anchors) -> None:
        self._anchors = anchors
        self._levels: dict[tuple[str, str], list[Case]] = {}

    def watch(self, cases: Iterable[Case]) -> None:
        for case in cases:
            # A finding with fixtures cannot be called between looks, so it lets no cell stop.
            if case.finding.kind in ("level", "meta") and len(case.finding.games) == 1 and not case.finding.fixtures:
                cell = case.design.cell(case.model, case.finding.games[0], case.perturbation)
                self._levels.setdefault(cell.key, []).append(case)

    def looks(self, cell: Cell) -> Sequence[int]:
        if cell.key not in self._levels:
            return [cell.units]
        last = LOOKS[-1][0] if cell.units >= FULL_DESIGN else cell.units
        return [*(units for units, _ in LOOKS if units < last), last]

    def settles(self, cell: Cell, sample: Sample) -> bool:
        try:
            results = [judge(case, _Look(sample), self._anchors).result for case in self._levels.get(cell.key, ())]
        except Exception:
            # The finding's own test will report it.
            return False
        return all(result.verdict in ("equivalent", "different") for result in results)
