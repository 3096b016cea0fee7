"""What a resumed run had stored before, which a narrower selection must not take away."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pytest_humanbench.errors import UsageError
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.lab.folders import RunFolder
from pytest_humanbench.lab.manifest import PlannedSizes
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.results.runs import RESULTS, CellRecord, read_run
from pytest_humanbench.results.second_look import FurtherCase
from pytest_humanbench.results.tiers import Unjudged


@dataclass(frozen=True)
class EarlierResults:
    is_complete: bool = False
    cases: list[Judged] = field(default_factory=list)
    cells: list[CellRecord] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)
    anchors: dict[str, Anchor] = field(default_factory=dict)
    studies: dict[str, int] = field(default_factory=dict)
    release: str | None = None
    further_cells: list[CellRecord] = field(default_factory=list)
    further_cases: list[FurtherCase] = field(default_factory=list)

    def cases_outside(self, keys: Collection[tuple[str, str]]) -> list[Judged]:
        return [case for case in self.cases if case.key[1:] not in keys]

    def second_look_at(self, cases: Iterable[Judged]) -> list[FurtherCase]:
        """What is stored of it for those cases that measure today just what they did then."""
        before = {case.key[1:]: case.evidence.measures for case in self.cases}
        now = {case.key[1:]: case.evidence.measures for case in cases}
        return [each for each in self.further_cases if each.key in now and now[each.key] == before.get(each.key)]


def earlier_results(folder: RunFolder) -> EarlierResults:
    """Nothing for a new run, or for one that goes on at other sizes."""
    sizes = folder.manifest.sizes
    if sizes and folder.resumed == folder.path and (folder.path / RESULTS).is_file():
        # Resuming is also how damaged results are made again.
        with suppress(UsageError):
            run = read_run(folder.path)
            results, evidence = run.results, run.evidence
            if PlannedSizes(results.profile, results.units, results.planned_wordings, results.budget_share) == sizes:
                is_complete = results.status == "complete"
                return EarlierResults(
                    is_complete,
                    run.cases(),
                    results.cells,
                    evidence.unjudged,
                    evidence.anchors,
                    results.studies,
                    results.release,
                    results.further_cells,
                    run.second_look.cases,
                )
    return EarlierResults()
