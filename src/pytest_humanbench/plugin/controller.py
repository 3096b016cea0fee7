"""The one pytest process that drives the runner, and shows its outcome."""

from collections.abc import Generator
from contextlib import nullcontext
from typing import Any

import msgspec
import pytest

from pytest_humanbench.errors import RunStopped, UsageError
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.options import HOW_TO_RESUME
from pytest_humanbench.plugin.activation import as_usage_error, check_projects_of
from pytest_humanbench.plugin.closing import run_closing_tests
from pytest_humanbench.plugin.collection import Collection, case_of, in_need_of_pytest, model_of
from pytest_humanbench.plugin.display import Display
from pytest_humanbench.plugin.remote import BLOCKED, DeskServer
from pytest_humanbench.runner.outcome import Requirement, RunOutcome
from pytest_humanbench.runner.runner import Runner

_UNBLOCK = (
    "A plugin or a conftest.py blocks sockets, so no finding can reach the model. "
    "Let tests with the marker enable_socket use them."
)


class Controller:
    def __init__(self, config: pytest.Config, runner: Runner, collection: Collection) -> None:
        self._config, self._runner, self._collection = config, runner, collection
        self._session = runner.session
        self.server = DeskServer()
        config.add_cleanup(self.server.close)
        config.add_cleanup(runner.close)
        self._plans_only = self._session.settings.dry_run
        self._reported: set[str] = set()
        self._outcome = RunOutcome()
        self._display: Display | None = None
        self._is_concluded = False
        self._blocked: UsageError | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            self._display = Display(terminal, self._session.progress)
            self._config.pluginmanager.register(self._display, "humanbench-display")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["humanbench_desk"] = tuple(self.server.address)
        node.workerinput["humanbench_settings"] = msgspec.json.encode(self._session.settings)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Collect here too under xdist: the lab needs users' own games, and usage errors must come first."""
        session.perform_collect()
        if not session.testsfailed:
            cases = [case for item in session.items if (case := case_of(item))]
            # This option calls no test, so there would be nothing to judge.
            self._plans_only |= bool(cases and self._config.getoption("setuponly", False))
            check_projects_of((item.path for item in session.items if case_of(item)), self._config)
            with as_usage_error():
                self._collection.check()
                self._runner.plan(
                    self._collection.declared, cases, not self._only_looks, in_need_of_pytest(session.items)
                )
            own_tests = [item for item in session.items if "vllm_server" in getattr(item, "fixturenames", ())]
            self._session.lab.planner.contexts.share_with_tests(filter(None, map(model_of, own_tests)))
        return True

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtestloop")
    def pytest_runtestloop_or_nothing(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            # pytest would exit 2, which here means that the run can be resumed.
            raise pytest.UsageError("A study or a test file could not be loaded, so nothing was played.")
        return True if self._plans_only else None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if self._only_looks or session.testsfailed:
            return (yield)
        has_work = any(map(model_of, session.items))
        if has_work:
            self._session.thread.submit(self.server.serve(self._runner.start()))
        try:
            with self._session.playing() if has_work else nullcontext():
                returned = yield
                self._runner.look_again()
        except BaseException as error:
            self._conclude_early(session, error)
            raise
        self._outcome = self._runner.conclude(self._blocked)
        self._is_concluded = True
        run_closing_tests(session, [*(self._unreported(session) if has_work else ()), *self._outcome.requirements])
        return returned

    def exit_code(self) -> int:
        """What the run comes to, whatever became of its tests."""
        is_unchecked = self._session.settings.has_demands and not (self._is_concluded or self._only_looks)
        return self._outcome.exit_code or int(is_unchecked)

    @property
    def _only_looks(self) -> bool:
        """Whether pytest was asked to show something, and to run no test."""
        options = ("collectonly", "showfixtures", "show_fixtures_per_test", "markers", "cacheshow")
        return self._plans_only or any(self._config.getoption(name, False) for name in options)

    def _conclude_early(self, session: pytest.Session, error: BaseException) -> None:
        # xdist reports -x as an interruption, which would hide the failure behind exit code 2.
        if not session.shouldfail or type(error) is KeyboardInterrupt:
            self._outcome = self._runner.conclude(RunStopped("The run was interrupted."))
            return
        failed = RunStopped("The run ended early, after a failed test.")
        self._outcome = self._runner.conclude(failed)
        self._outcome.stops = {model: stop for model, stop in self._outcome.stops.items() if stop is not failed}
        if isinstance(error, KeyboardInterrupt):
            raise session.Failed(session.shouldfail) from None

    def _unreported(self, session: pytest.Session) -> list[Requirement]:
        silent = len(session.items) - len(self._reported)
        if silent <= 0 or self._outcome.stops:
            return []
        return [Requirement("reported", f"{silent} of the collected tests never reported.")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off, since pytest keeps every report.
        if text := vars(report).pop("humanbench", None):
            self._runner.add(Judged.from_json(text))
        if report.skipped and BLOCKED in str(report.longrepr):
            self._blocked = UsageError(_UNBLOCK)
        self._reported.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if stop := self._outcome.worst_stop:
            session.exitstatus = stop.exit_code

    def pytest_terminal_summary(self) -> None:
        if not self._display:
            return
        verbose = self._config.option.verbose > 0
        if self._plans_only:
            self._display.section(self._runner.dry_run_lines(verbose))
        else:
            self._display.section(self._outcome.summary_lines(verbose, self._display.screen))

    def pytest_unconfigure(self) -> None:
        """Write the last lines, after pytest's own."""
        if self._display:
            self._display.write(self._outcome.closing_lines(), bold=True)
            self._display.write(self._outcome.stop_lines(), red=True)
            self._display.write([HOW_TO_RESUME] if self._outcome.is_resumable else [])
        self._outcome.runs.clear()  # pytest now collects garbage several times, and would go through all the evidence
