"""What pytest prints of a run, kept to one screen. With -v, and for users' other tests, pytest prints as always."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO, cast

import pytest

from pytest_humanbench.output import Outlet
from pytest_humanbench.plugin.closing import CLOSING
from pytest_humanbench.plugin.collection import case_of
from pytest_humanbench.reports.terminal.progress import Progress
from pytest_humanbench.reports.terminal.screen import SCREEN_LINES, Screen

# With more files or tests than these, our progress line stands in for the findings' dots.
_MOST_FILES, _MOST_DOTS = 3, 150
# However much a user's other tests have printed, the outcome gets this many lines.
_ROOM_BESIDE_OTHERS = 40
_GATE_TESTS = f"{CLOSING}gate["


class _CountingOutlet(Outlet):
    lines = 0

    def write(self, text: str) -> int:
        self.lines += text.count("\n")
        return super().write(text)


class Display:
    def __init__(self, terminal: "pytest.TerminalReporter", progress: Progress) -> None:
        self._terminal, self._progress = terminal, progress
        self._is_brief = terminal.verbosity <= 0
        self._undotted: set[str] = set()
        self._least_room = self._finished = 0
        writer = terminal.config.get_terminal_writer()
        self._outlet, self._width = _CountingOutlet(writer._file), writer.fullwidth
        writer._file = cast(TextIO, self._outlet)
        progress.fit(self._width, self._is_brief)

    @property
    def screen(self) -> Screen:
        """What is left for the outcome, beside its title and pytest's totals."""
        if not self._is_brief:
            return Screen(self._width)
        return Screen(self._width, max(SCREEN_LINES - self._outlet.lines - self._progress.lines - 2, self._least_room))

    def section(self, lines: Sequence[str]) -> None:
        if lines:
            self._terminal.section("humanbench")
        self.write(lines)

    def write(self, lines: Iterable[str], **markup: bool) -> None:
        for line in Screen(self._width).fold(lines):
            self._terminal.write_line(line, **markup)
        self._terminal.flush()

    @pytest.hookimpl(wrapper=True)
    def pytest_report_header(self) -> Generator[None, list[str | Sequence[str]], list[str | Sequence[str]]]:
        parts = yield
        if not self._is_brief:
            return parts
        return [list(map(Screen(self._width).cut, [part] if isinstance(part, str) else part)) for part in parts]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        findings = [item for item in session.items if case_of(item)]
        if self._is_brief and (len(findings) > _MOST_DOTS or len({item.path for item in findings}) > _MOST_FILES):
            self._undotted = {item.nodeid for item in findings}
        if len(findings) < len(session.items):
            self._least_room = _ROOM_BESIDE_OTHERS

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self, nodeid: str) -> Generator[None, None, None]:
        shows_path = self._terminal.showfspath
        self._terminal.showfspath = shows_path and not self._is_undotted(nodeid)
        try:
            with self._progress.hidden():
                return (yield)
        finally:
            self._terminal.showfspath = shows_path

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self) -> Generator[None, None, None]:
        with self._progress.hidden():
            return (yield)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self._undotted:
            self._finished += 1
            self._progress.between_cells = f"{self._finished:,} of {len(self._undotted):,} findings judged"

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, tuple, tuple]:  # type: ignore[type-arg]
        category, letter, word = yield
        return category, "" if self._is_undotted(report.nodeid) else letter, word

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Generator[None, None, None]:
        if self._undotted:
            self._terminal.stats.pop("deselected", None)  # the header has them, and the totals must fit one line
        with self._without_gate_failures():
            return (yield)

    def _is_undotted(self, nodeid: str) -> bool:
        return nodeid in self._undotted or bool(self._undotted and nodeid.startswith(CLOSING))

    @contextmanager
    def _without_gate_failures(self) -> Iterator[None]:
        """The gate's own lines tell each cause once, where pytest would twice for each study."""
        failed = self._terminal.stats.get("failed", [])
        every = list(failed)
        if self._is_brief:
            failed[:] = [report for report in every if not report.nodeid.startswith(_GATE_TESTS)]
        try:
            yield
        finally:
            failed[:] = every
