"""The one process that plans the run, owns the lab and its servers, and writes the results."""

import asyncio
import signal
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from pytest_humanbench.errors import HumanbenchError, RunStopped, UsageError, unknown_name
from pytest_humanbench.lab.desk import Desk
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.models.exchange import Spoilt
from pytest_humanbench.plugin.activation import as_usage_error
from pytest_humanbench.plugin.closing import ClosingTest, check_results, run_closing_tests
from pytest_humanbench.plugin.collection import Collection, case_of, model_of
from pytest_humanbench.plugin.gating import Gating
from pytest_humanbench.reports.decisions import write_decisions
from pytest_humanbench.reports.site.publish import publish_folder
from pytest_humanbench.reports.terminal.dry_run import dry_run_lines, size_line
from pytest_humanbench.reports.terminal.progress import Progress
from pytest_humanbench.reports.terminal.reasoning import publish_reasoning
from pytest_humanbench.reports.terminal.summary import closing_line, summary_lines
from pytest_humanbench.verdicts.anchors import Anchors
from pytest_humanbench.verdicts.cases import Case, Design, plan_cases
from pytest_humanbench.verdicts.early_stopping import EarlyStopping
from pytest_humanbench.verdicts.findings import Finding, packaged_findings
from pytest_humanbench.verdicts.judging import from_json
from pytest_humanbench.verdicts.outcome import conclude_run
from pytest_humanbench.verdicts.records import Judged
from pytest_humanbench.verdicts.runs import Run

_RESUME = "What is done is kept: run the same command with --humanbench-resume to go on."
_FAILED = "The run ended early, after a failed test."


class Controller:
    def __init__(self, config: pytest.Config, design: Design, anchors: Anchors, collection: Collection) -> None:
        self._config = config
        self._design = design
        self._settings = settings = design.settings
        self._anchors = anchors
        self._collection = collection
        self._cautions = [caution for anchor in anchors.own if (caution := anchor.check_precision())]
        self._roster = make_roster(settings)
        self._gating = Gating(settings, self._roster, anchors)
        self._early_stopping = EarlyStopping(anchors) if settings.sequential else None
        self._progress = Progress()
        self._lab = Lab(settings, self._roster, self._progress.notify, self._early_stopping)
        self.desk = Desk(self._lab)
        config.add_cleanup(self.desk.close)
        config.add_cleanup(self._progress.close)
        self._cases: list[Case] = []
        self._plan: list[PlannedCell] = []
        self._judged: dict[tuple[str, str, str], Judged] = {}
        self._reported: set[str] = set()
        self._runs: list[Run] = []
        self._stops: dict[str, HumanbenchError] = {}
        self._notes: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["humanbench_desk"] = tuple(self.desk.address)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Collect here too under xdist: the lab needs users' own games, and usage errors must come first."""
        session.perform_collect()
        if not session.testsfailed:
            with as_usage_error():
                self._make_plan(session.items)
        return True

    def _make_plan(self, items: list[pytest.Item]) -> None:
        self._cases = [case for item in items if (case := case_of(item))]
        games = {finding.game for finding in self._collection.declared.values()}
        for name in self._settings.game:
            if name not in games:
                raise unknown_name("game", name, games)
        if self._collection.clashes or len({case.key for case in self._cases}) < len(self._cases):
            which = f" ({', '.join(sorted(set(self._collection.clashes)))})" if self._collection.clashes else ""
            raise UsageError(
                f"Two findings share an id{which}. Rename one, and use @finding(each=...) in place of parametrize."
            )
        self._plan = asyncio.run(plan_cases(self._cases, self._lab.planner))
        self._lab.check(self._plan)
        self._gating.check(self._cases, self._plan, self._progress.notify)
        if self._early_stopping:
            self._early_stopping.watch(self._cases)

    @property
    def _plans_only(self) -> bool:
        """A finding's set-up plays its cells, which --setup-plan promises not to do."""
        return self._settings.dry_run or bool(self._cases and self._config.getoption("setupplan", False))

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtestloop")
    def pytest_runtestloop_or_nothing(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            raise session.Interrupted("errors during collection")
        return True if self._plans_only else None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if self._plans_only or self._config.option.collectonly or not any(map(model_of, session.items)):
            return (yield)
        for line in (*self._cautions, *([size_line(self._plan, self._settings)] if self._plan else [])):
            self._progress.notify(line)
        self.desk.open(self._plan, {cell.key: cell for case in self._cases for cell in case.possible_cells()})
        self._progress.watch(self._lab)
        try:
            with _terminate_as_interrupt():
                returned = yield
        except BaseException as error:
            # xdist reports -x as an interruption, which would hide the failure behind exit code 2.
            failed = bool(session.shouldfail) and type(error) is not KeyboardInterrupt
            self._finish(RunStopped(_FAILED if failed else "The run was interrupted."), failed)
            if failed and isinstance(error, KeyboardInterrupt):
                raise session.Failed(session.shouldfail) from None
            raise
        self._finish(None)
        run_closing_tests(session, list(self._closing_tests(session)))
        return returned

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> Generator[None, None, None]:
        with self._progress.hidden():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if text := getattr(report, "humanbench", None):
            judged = from_json(text)
            self._judged[judged.model, judged.result.id, judged.result.perturbation] = judged
        self._reported.add(report.nodeid)
        with self._progress.hidden():
            return (yield)

    def _finish(self, interruption: RunStopped | None, failed: bool = False) -> None:
        """Stop the servers, then store what was judged, however the run ended."""
        self.desk.close()
        self._progress.close()
        for name, played in self._lab.runs.items():
            cases = [case for case in self._cases if case.model == name]
            judged = [self._judged[case.key] for case in cases if case.key in self._judged]
            stop = played.stopped or (interruption if len(judged) < len(cases) else None)
            if stop and not (failed and stop is interruption):
                self._stops[name] = stop
            if not cases or name not in self._lab.opened:
                continue
            reason = str(stop) if stop else None
            run = conclude_run(played, self._design, self._declared(), cases, judged, self._anchors, reason)
            self._runs.append(run)
            try:
                run.save()
                write_decisions(run)
                self._notes += publish_reasoning(run)
                self._gating.judge(run)
            except HumanbenchError as error:
                self._stops.setdefault(name, error)
        try:
            if self._runs:
                self._notes += publish_folder(Path(self._settings.out))
        except HumanbenchError as error:
            self._stops.setdefault(self._runs[0].results.model, error)

    def _declared(self) -> list[Finding]:
        """A run of any packaged finding is measured against the whole battery."""
        collected, packaged = self._collection.declared, packaged_findings()
        return list(({**packaged, **collected} if packaged.keys() & collected.keys() else collected).values())

    def _closing_tests(self, session: pytest.Session) -> Iterator[ClosingTest]:
        for name, stop in self._stops.items():
            yield ClosingTest(f"run[{name}]", str(stop))
        if (silent := len(session.items) - len(self._reported)) > 0 and not self._stops:
            yield ClosingTest("reported", f"{silent} of the collected tests never reported.")
        finished = {run.results.model: run for run in self._runs if run.results.model not in self._stops}
        for name in self._roster.models:
            if name not in self._stops:
                yield from self._gating.closing_tests(name)
            if name in finished:
                yield from check_results(finished[name].results, self._settings.require_tier)
            elif name not in self._stops and self._settings.require_tier:
                yield ClosingTest(f"tier[{name}]", f"{name} played nothing, so it has no tier.")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._stops:
            session.exitstatus = max(stop.exit_code for stop in self._stops.values())

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        lines = dry_run_lines(self._plan, self._roster, self._settings) if self._plans_only and self._cases else []
        for run in self._runs:
            lines += summary_lines(run, verbose=self._config.option.verbose > 0)
        lines += self._gating.summary_lines(verbose=self._config.option.verbose > 0)
        if lines or self._notes:
            terminalreporter.section("humanbench")
        for line in (*lines, *self._notes):
            terminalreporter.write_line(line)

    def pytest_unconfigure(self) -> None:
        """The last lines, after pytest's own, so that green is never read as human-like."""
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            for run in self._runs:
                terminal.write_line(closing_line(run.results), bold=True)
            for name in dict.fromkeys(model for model, _, _ in self._judged):
                if name not in self._lab.opened and name not in self._stops:
                    terminal.write_line(f"{name}: 0 of 0 findings hold; none of those selected applies", bold=True)
            for line in self._gating.closing_lines():
                terminal.write_line(line, bold=True)
            for name, stop in self._stops.items():
                cause = str(stop).splitlines()[0].removeprefix(f"{name}: ")
                terminal.write_line(f"{name} stopped: {cause}", red=True)
            kinds = set(map(type, self._stops.values()))
            if kinds - {UsageError} and Spoilt not in kinds:
                terminal.write_line(_RESUME)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """CI cancels a job with SIGTERM, which should end a run as cleanly as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
