"""Baselines in a pytest run: refusals before any model loads, and a closing test for each gated game."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import writing
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Roster
from pytest_humanbench.plugin.closing import ClosingTest
from pytest_humanbench.reports.terminal.gate import game_tests, gate_closing_line, gate_lines
from pytest_humanbench.settings import Settings
from pytest_humanbench.verdicts.anchors import Anchor
from pytest_humanbench.verdicts.baseline_file import check_destination, read_baseline, save_baseline
from pytest_humanbench.verdicts.cases import Case
from pytest_humanbench.verdicts.gate import Gate
from pytest_humanbench.verdicts.gate_report import GATE, GateReport
from pytest_humanbench.verdicts.runs import Run


class Gating:
    def __init__(self, settings: Settings, roster: Roster, anchors: Mapping[str, Anchor]) -> None:
        self._roster = roster
        self._destination = Path(settings.save_baseline) if settings.save_baseline else None
        self._gate: Gate | None = None
        self._reports: dict[str, tuple[GateReport, Path]] = {}
        self._tests: dict[str, list[ClosingTest]] = {}
        self._saved: list[str] = []
        self._has_cases = False
        _check_options(settings)
        if self._destination:
            check_destination(self._destination)
        if settings.baseline:
            path = Path(settings.baseline)
            self._gate = Gate(read_baseline(path), path.name, anchors, settings.gate_matching)

    def check(self, cases: Sequence[Case], plan: Sequence[PlannedCell], notify: Callable[[str], None]) -> None:
        self._has_cases = bool(cases)
        if not (gate := self._gate):
            return
        if not cases:
            # A project that configures a baseline still runs its other tests.
            notify("No finding is selected, so nothing is gated.")
            return
        selected = {case.key[1:] for case in cases}
        for name, model in self._roster.models.items():
            prompts = {each.cell.id: each.rehearsal.fingerprint for each in plan if each.cell.model == name}
            gate.check(model.mode, prompts, selected)
        if not gate.matching_only and (absent := sum(case.key not in selected for case in gate.baseline.cases)):
            notify(
                f"The gate will fail: this run leaves out {absent} of the baseline's cases. "
                "To gate part of a baseline on purpose, add --humanbench-gate-matching."
            )

    def judge(self, run: Run) -> None:
        """Gate a stored run, and save it as a baseline unless it regressed."""
        with writing(run.folder / GATE):
            # A resumed run's earlier outcome no longer describes it.
            (run.folder / GATE).unlink(missing_ok=True)
        if run.results.status != "complete":
            return
        model, passed = run.results.model, True
        tests = self._tests[model] = []
        if self._gate:
            report = self._gate.judge(run)
            self._reports[model], passed = (report, run.folder), report.passed
            tests += [ClosingTest(*test) for test in game_tests(report, run.folder)]
        if self._destination and passed:
            try:
                self._saved.append(save_baseline(run, self._destination))
            except UsageError as error:
                tests.append(ClosingTest(f"baseline[{model}]", str(error)))
        elif self._destination:
            self._saved.append(
                "No baseline was written, since the gate failed. "
                f"To accept the change: humanbench accept {run.folder} {self._destination}"
            )

    def closing_tests(self, model: str) -> list[ClosingTest]:
        """For a model that was not stopped. One that played nothing must not pass by that."""
        if self._has_cases and model not in self._tests and (self._gate or self._destination):
            name = "gate" if self._gate else "baseline"
            return [ClosingTest(f"{name}[{model}]", f"{model} played nothing, so there is no run to gate or to save.")]
        return self._tests.get(model, [])

    def summary_lines(self, verbose: bool) -> list[str]:
        return [line for report, folder in self._reports.values() for line in gate_lines(report, folder, verbose)]

    def closing_lines(self) -> list[str]:
        return [*(gate_closing_line(report) for report, _ in self._reports.values()), *self._saved]


def _check_options(settings: Settings) -> None:
    baseline, destination = settings.baseline, settings.save_baseline
    if settings.sequential and (baseline or destination):
        raise UsageError("The gate and its baselines need sizes fixed beforehand. Leave out --humanbench-sequential.")
    if destination and len(settings.model) > 1:
        raise UsageError(
            "A baseline holds one model's run, and several are named. Run them without --humanbench-save-baseline, "
            "then write each one's with `humanbench accept DIR/MODEL FILE`."
        )
    if baseline and destination and Path(baseline).resolve() == Path(destination).resolve():
        raise UsageError(
            "--humanbench-save-baseline names the baseline that is gated against. If every run replaced it, small "
            "drifts would add up unseen. Gate first, then replace it on purpose with `humanbench accept DIR FILE`."
        )
