"""Baselines in a run: refusals before any model loads, then the gate, and the baseline to save."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pytest_humanbench.errors import HumanbenchError, UsageError
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.findings.cases import Case
from pytest_humanbench.games.generator import FIRST_LOOK
from pytest_humanbench.gate.baseline import Baseline
from pytest_humanbench.gate.baseline_file import check_destination, read_baseline, save_baseline
from pytest_humanbench.gate.candidate import check_server, check_stored_answers
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.gate.waiver_file import read_waivers
from pytest_humanbench.lab.manifest import resumed_folder
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.models.http.bodies import UnfitMode, check_answers
from pytest_humanbench.options import flag_of
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.reports.gate_summary import write_gate_summary
from pytest_humanbench.reports.terminal.gate import game_tests
from pytest_humanbench.results.runs import Run, read_run
from pytest_humanbench.results.second_look import CaseKey
from pytest_humanbench.runner.earlier import earlier_results
from pytest_humanbench.runner.outcome import Requirement, RunOutcome
from pytest_humanbench.runner.session import Session
from pytest_humanbench.runner.shortfall import shortfall_lines
from pytest_humanbench.settings import Settings


class Gating:
    def __init__(self, session: Session) -> None:
        settings = session.settings
        _check_options(settings)
        self._session = session
        self._destination = Path(settings.save_baseline) if settings.save_baseline else None
        self._gate: Gate | None = None
        self.requirements: dict[str, list[Requirement]] = {}  # of each model that was judged
        if self._destination:
            check_destination(self._destination)
        if settings.baseline:
            path = Path(settings.baseline)
            self._gate = make_gate(read_baseline(path), path.name, session.anchors, settings)
            session.lab.check_server = partial(check_server, self._gate.baseline)

    async def check(self, cases: Sequence[Case], plan: Sequence[PlannedCell]) -> None:
        """Refuse a plan that cannot be compared with the baseline."""
        gate, notify = self._gate, self._session.progress.notify
        if gate is None or not cases:
            return
        kept = (case for run in self._session.lab.runs.values() for case in earlier_results(run.folder).cases)
        selected = {case.key[1:] for case in cases} | {case.key[1:] for case in kept}
        settings = self._session.settings
        if settings.part and not any(case.key in selected for case in gate.baseline.cases):
            return  # a domain that is new since the baseline
        for name, model in self._session.roster.models.items():
            if model.mode != gate.baseline.answers and not model.player:
                try:
                    check_answers(model.entry, gate.baseline.answers)
                except UnfitMode as error:
                    raise with_baseline_advice(error, settings) from None
            gated = [each for each in plan if each.cell.model == name and each.cell.id in gate.baseline.prompts]
            prompts = {each.cell.id: await self._fingerprint(each, gate) for each in gated}
            gate.check(model.mode, prompts, selected)
        waived = {waiver.study for waiver in gate.waivers if waiver.change == "missing"}
        absent = sum(case.key not in selected and case.game not in waived for case in gate.baseline.cases)
        if absent and not (gate.matching_only or settings.part):
            notify(
                f"The gate will fail: this run leaves out {absent} of the baseline's cases. "
                "To gate part of a baseline on purpose, add --humanbench-gate-matching."
            )
        if gate.require_green and (doubt := _doubt_of_green(gate.baseline, settings)):
            notify(f"Green is required, and {doubt}.")

    def needs_second_look(self, run: Run) -> set[CaseKey]:
        """All cases of a baseline to be, since its model may be gone when they are needed; else the uncleared."""
        if self._destination and not (run.results.errors or run.results.unanswered):
            return {(case.id, case.perturbation) for case in run.evidence.cases}
        return self._gate.uncleared(run) if self._gate else set()

    def judge(self, run: Run, outcome: RunOutcome) -> None:
        """Gate a stored run, and save it as a baseline unless it regressed."""
        if run.results.status != "complete":
            return
        model, passed = run.results.model, True
        requirements = self.requirements[model] = []
        if self._gate and not self._session.lab.runs[model].is_current:
            check_stored_answers(self._gate.baseline, run)
        if self._gate and self._session.settings.part:
            outcome.baseline_notes.append(
                f"{model}: this part was not gated. Join the parts with `humanbench merge`, then run `humanbench gate`."
            )
        elif self._gate:
            report = outcome.gates[model] = self._gate.judge(run)
            passed = report.passed
            outcome.notes += write_gate_summary(report, run.folder)
            requirements += [Requirement(*test) for test in game_tests(report, run.folder)]
        if self._destination and passed:
            try:
                outcome.baseline_notes.append(save_baseline(run, self._destination))
                outcome.baseline_notes += shortfall_lines(run, self._destination)
            except UsageError as error:
                requirements.append(Requirement(f"baseline[{model}]", str(error)))
        elif self._destination:
            outcome.baseline_notes.append(
                "No baseline was written, since the gate failed. "
                f"To accept the change: humanbench accept {run.folder} {self._destination}"
            )

    async def _fingerprint(self, planned: PlannedCell, gate: Gate) -> Fingerprint:
        """The cell's, with its units only if the baseline has theirs, since they take time."""
        if gate.baseline.prompts[planned.cell.id].units:
            return await self._session.lab.planner.fingerprint(planned)
        return planned.opening


def make_gate(baseline: Baseline, name: str, anchors: Anchors, settings: Settings) -> Gate:
    """The gate that the options ask for, in a run and in `humanbench gate` alike."""
    waivers = read_waivers(Path(settings.waivers), baseline.measure_keys) if settings.waivers else ()
    return Gate(baseline, name, anchors, settings.gate_matching, settings.max_drift, settings.require_green, waivers)


def with_baseline_advice(error: HumanbenchError, settings: Settings) -> HumanbenchError:
    """The error, without advice to use an answer mode that the gate would refuse."""
    if not isinstance(error, UnfitMode) or error.mode != settings.baseline_answers:
        return error
    return UsageError(
        f"{error.cause}. The baseline holds {error.mode} answers, and no other kind can be compared with them. "
        f"{f'{error.fix}, or run' if error.fix else 'Run'} the baseline's model again, with --humanbench-answers "
        "marker and --humanbench-save-baseline FILE, and gate against that."
    )


def _doubt_of_green(baseline: Baseline, settings: Settings) -> str:
    """Why even an unchanged model would be amber, which is best known before the run is paid for."""
    if min(baseline.wordings, settings.planned_wordings) < FIRST_LOOK:
        return f"it needs {FIRST_LOOK} wordings in both runs, so the gate will fail"
    if baseline.answers != "exact" and not settings.units:
        return "a profile's sampled units seldom clear every study. Give both runs more with --humanbench-units"
    return ""


def _check_options(settings: Settings) -> None:
    baseline, destination = settings.baseline, settings.save_baseline
    for name in ("max_drift", "require_green", "waivers", "part"):
        if name in settings.given and getattr(settings, name) and not baseline:
            raise UsageError(
                f"{flag_of(name)} has no effect without a baseline. Add --humanbench-baseline FILE, or leave it out."
            )
    if settings.part and destination:
        raise UsageError(
            "A part is not gated, so it cannot be saved as the new baseline. "
            "Leave out --humanbench-save-baseline, and use `humanbench accept` on the merged run."
        )
    if settings.part and settings.default_seed:
        raise UsageError(
            "The parts of a run must share their seed, and a gated run takes a random one. "
            "Give each part the same --humanbench-seed, and another for the next candidate."
        )
    if destination and len(settings.model) > 1:
        raise UsageError(
            "A baseline holds one model's run, and several are named. Run them without --humanbench-save-baseline, "
            "then write each one's with `humanbench accept DIR/MODEL FILE`."
        )
    if (
        baseline
        and destination
        and Path(baseline).resolve() == Path(destination).resolve()
        and not _completes(settings)
    ):
        raise UsageError(
            "--humanbench-save-baseline names the baseline that is gated against. If every run replaced it, small "
            "drifts would add up unseen. Gate first, then replace it on purpose with `humanbench accept DIR FILE`."
        )


def _completes(settings: Settings) -> bool:
    """Whether the run resumes the one that its baseline was made from, as it does to add the further wordings."""
    with suppress(UsageError):
        if settings.baseline and (folder := resumed_folder(settings, settings.model[0])):
            return read_baseline(Path(settings.baseline)).was_made_from(read_run(folder).results)
    return False
