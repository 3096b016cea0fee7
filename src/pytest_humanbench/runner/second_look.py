"""The gate's second look in a run: wordings 12 to 47, played once the first 12 are judged."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_humanbench.errors import HumanbenchError, RunStopped, counted
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.cases import Case, CellSource
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.findings.further import further_measures
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.generator import ALL_WORDINGS, FIRST_LOOK
from pytest_humanbench.lab.budget import missing_budget
from pytest_humanbench.lab.calls import ModelRun
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell
from pytest_humanbench.results.second_look import FurtherCase, Sequels
from pytest_humanbench.runner.desk import Desk, cells_in_process
from pytest_humanbench.runner.session import Session
from pytest_humanbench.studies.loader import fault_in
from pytest_humanbench.studies.replacing import is_packaged


@dataclass(frozen=True)
class SecondLooking:
    """The findings are called in this process, since pytest has finished with its tests and its workers."""

    session: Session
    in_need_of_pytest: Collection[Finding]

    def take(self, played: ModelRun, due: Mapping[Case, Judged]) -> list[FurtherCase]:
        """A record for each case. If the model stops, those of the cases before."""
        obstacles = {case: self._obstacle(played, case, first) for case, first in due.items()}
        # Cases that read the same cells follow each other, so that those are read once.
        cases = sorted((case for case in due if not obstacles[case]), key=lambda case: due[case].result.cells)
        found, sequels = [], Sequels()
        try:
            if cases:
                source = self._start(played, cases, {cell for case in cases for cell in due[case].result.cells})
            for case in cases:
                first = due[case]
                is_known = all(map(sequels.of, _compared(first).values()))
                found.append(_record(first, sequels, "" if is_known else self._call(case, first, source, sequels)))
        except RunStopped as stop:
            played.stop(stop)  # unless it has a cause already
        return found + [_record(due[case], sequels, reason) for case, reason in obstacles.items() if reason]

    def _obstacle(self, played: ModelRun, case: Case, first: Judged) -> str:
        finding = case.finding
        for planned in (played.cells[cell].planned for cell in first.result.cells):
            if not planned.further:
                return f"{planned.cell.id} plays {counted(planned.wordings, 'wording')}, and not {FIRST_LOOK}"
        if finding.fixtures:
            return f"it takes the pytest fixture {finding.fixtures[0]}, which is gone once its test has run"
        if finding in self.in_need_of_pytest and not (finding.study_file or is_packaged(finding)):
            return "a mark or an automatic fixture prepares its test, so only pytest can call it"
        return ""

    def _start(self, played: ModelRun, cases: Sequence[Case], cells: Collection[str]) -> CellSource:
        session = self.session
        first_look = [state.planned for state in played.cells.values()]
        plan = session.lab.planner.in_order(
            further for each in first_look if each.cell.id in cells and (further := each.further)
        )
        if reason := missing_budget([*first_look, *plan], session.roster, session.settings):
            raise RunStopped(f"The gate needs a second look. {reason}")
        session.progress.notify(self._announcement(played.model.name, cases, plan))
        known = {cell.further.key: cell.further for case in cases for cell in case.possible_cells()}
        return cells_in_process(Desk(session.lab, plan, known), session.thread)

    def _announcement(self, model: str, cases: Sequence[Case], plan: Sequence[PlannedCell]) -> str:
        studies = len({case.finding.game for case in cases})
        which = "for the baseline" if self.session.settings.save_baseline else "not yet cleared"
        return (
            f"{model}: a second look at {studies} {'study' if studies == 1 else 'studies'} {which}, in wordings "
            f"{FIRST_LOOK} to {ALL_WORDINGS - 1}: up to {sum(each.decisions[1] for each in plan):,} decisions"
        )

    def _call(self, case: Case, first: Judged, source: CellSource, sequels: Sequels) -> str:
        """Add what the finding measures to `sequels`, and return why any of it would be lacking."""
        try:
            measures = further_measures(case, first, source, self.session.anchors)
        except (KeyboardInterrupt, RunStopped):
            raise
        except (HumanbenchError, NotApplicable) as error:
            return f"it failed in the further wordings: {error}"
        except BaseException as error:  # pytest.fail and pytest.skip raise no Exception
            file = Path(inspect.getfile(inspect.unwrap(case.finding.function)))
            return f"it failed in the further wordings: {fault_in(file, error)}"
        for name, measure in measures.items():
            sequels.keep(first.evidence.measures[name], measure)
        return "it measures other things in the further wordings"


def _compared(first: Judged) -> dict[str, Measure]:
    evidence = first.evidence
    return {name: evidence.measures[name] for each in evidence.comparisons for name in each.measures}


def _record(first: Judged, sequels: Sequels, why_lacking: str) -> FurtherCase:
    """The case's further measures, whichever finding took them."""
    compared = _compared(first)
    measures = {name: sequel for name, measure in compared.items() if (sequel := sequels.of(measure))}
    return FurtherCase(*first.key[1:], measures, why_lacking if len(measures) < len(compared) else "")
