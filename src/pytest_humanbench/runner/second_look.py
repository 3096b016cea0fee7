"""The gate's second look in a run: wordings 12 to 47, played once the first 12 are judged."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_humanbench.errors import HumanbenchError, RunStopped, counted
from pytest_humanbench.findings.cases import Case, CellSource
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.findings.further import further_measures
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.generator import ALL_WORDINGS, FIRST_LOOK
from pytest_humanbench.lab.budget import missing_budget
from pytest_humanbench.lab.calls import ModelRun
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell
from pytest_humanbench.results.second_look import FurtherCase
from pytest_humanbench.runner.desk import Desk, DeskCells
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
        found = [FurtherCase(*case.key[1:], reason=reason) for case, reason in obstacles.items() if reason]
        cases = [case for case, reason in obstacles.items() if not reason]
        if not cases:
            return found
        try:
            source = self._start(played, cases, {cell for case in cases for cell in due[case].result.cells})
            for case in cases:
                found.append(self._look_at(case, due[case], source))
        except RunStopped as stop:
            played.stop(stop)  # unless it has a cause already
        return found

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
        session, wait = self.session, self.session.thread.wait
        first_look = [state.planned for state in played.cells.values()]
        plan = session.lab.planner.in_order(
            further for each in first_look if each.cell.id in cells and (further := each.further)
        )
        if reason := missing_budget([*first_look, *plan], session.roster, session.settings):
            raise RunStopped(f"The gate needs a second look. {reason}")
        session.progress.notify(self._announcement(played.model.name, cases, plan))
        known = {cell.further.key: cell.further for case in cases for cell in case.possible_cells()}
        desk = Desk(session.lab, plan, known)
        return DeskCells(check=lambda key: wait(desk.check(key)), play=lambda key: wait(desk.play(key)))

    def _announcement(self, model: str, cases: Sequence[Case], plan: Sequence[PlannedCell]) -> str:
        studies = len({case.finding.game for case in cases})
        which = "for the baseline" if self.session.settings.save_baseline else "not yet cleared"
        return (
            f"{model}: a second look at {studies} {'study' if studies == 1 else 'studies'} {which}, in wordings "
            f"{FIRST_LOOK} to {ALL_WORDINGS - 1}: up to {sum(each.decisions[1] for each in plan):,} decisions"
        )

    def _look_at(self, case: Case, first: Judged, source: CellSource) -> FurtherCase:
        try:
            measures = further_measures(case, first, source, self.session.anchors)
        except (KeyboardInterrupt, RunStopped):
            raise
        except (HumanbenchError, NotApplicable) as error:
            return FurtherCase(*case.key[1:], reason=f"it failed in the further wordings: {error}")
        except BaseException as error:  # pytest.fail and pytest.skip raise no Exception
            fault = fault_in(Path(inspect.getfile(inspect.unwrap(case.finding.function))), error)
            return FurtherCase(*case.key[1:], reason=f"it failed in the further wordings: {fault}")
        is_whole = all(name in measures for each in first.evidence.comparisons for name in each.measures)
        return FurtherCase(*case.key[1:], measures, "" if is_whole else "it measures other things in further wordings")
