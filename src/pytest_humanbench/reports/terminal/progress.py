"""Progress with the time left: a live line in a terminal or a notebook, and a plain line now and then elsewhere."""

import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from rich.cells import set_cell_size
from rich.console import Console
from rich.control import Control
from rich.segment import ControlType

from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.output import Passing
from pytest_humanbench.reports.terminal.pace import Pace, work_of
from pytest_humanbench.reports.terminal.screen import ENDLESS, Screen
from pytest_humanbench.reports.text import one_line, percent

LIVE_SECONDS, PLAIN_SECONDS = 0.25, 15.0
SILENT_SECONDS = 540.0  # some CI services end a job that prints nothing for ten minutes
_LOG_STEPS = 2
_ERASE_TO_END = Control((ControlType.ERASE_IN_LINE, 0))


class Progress:
    """Shows how far a lab has come, on standard output. Any thread may notify.

    `column` tells how wide the line is that someone else, such as pytest, has begun in the terminal. Without it,
    the live line ends any line that was begun under `hidden`.
    """

    def __init__(self, column: Callable[[], int] | None = None) -> None:
        self._screen = _screen(column)
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._pace = Pace()
        self._is_brief = False
        self._passing: str | None = None
        self._last_line = time.monotonic()
        self._step_told = -1
        self._is_second_look = False
        self.between_cells: str | None = None  # the status while no cell is in play

    @property
    def lines(self) -> int:
        """How many it has left on the screen."""
        return self._screen.lines

    def fit(self, width: int, is_brief: bool) -> None:
        """Fold what is said to this width. A brief log gets a status only at each step, and after a long silence."""
        self._screen.space, self._is_brief = Screen(width), is_brief

    def watch(self, lab: Lab) -> None:
        """Show the lab's status until `close`."""
        self._screen.open()
        self._thread = threading.Thread(target=self._follow, args=(lab,), name="humanbench-progress", daemon=True)
        self._thread.start()

    def notify(self, message: str) -> None:
        """Print a line that stays, unless it is `Passing`."""
        with self._lock:
            self._passing = message if isinstance(message, Passing) and self._thread else None
            if not (self._passing or self._closed.is_set()):
                self._screen.say(one_line(message))
                self._last_line = time.monotonic()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Keep the live line away while someone else writes to the terminal."""
        with self._lock:
            self._screen.make_way()
            yield

    def close(self) -> None:
        """Remove the live line and stop its thread. Nothing is shown after this."""
        with self._lock:
            if not self._closed.is_set():
                self._closed.set()
                self._screen.close()
        if self._thread:
            self._thread.join()

    def _follow(self, lab: Lab) -> None:
        while not self._closed.wait(LIVE_SECONDS if self._screen.live else PLAIN_SECONDS):
            status = self._passing or self._status(lab)
            with self._lock:
                if status and self._is_due() and not self._closed.is_set():
                    self._screen.show(one_line(status))
                    self._last_line, self._step_told = time.monotonic(), max(self._step_told, self._step)

    @property
    def _step(self) -> int:
        """-1 until the time left is known, and then how many of the log's steps are done."""
        return -1 if self._pace.seconds_left is None else min(int(self._pace.done * _LOG_STEPS), _LOG_STEPS - 1)

    def _is_due(self) -> bool:
        is_overdue = time.monotonic() - self._last_line > SILENT_SECONDS
        return self._screen.live or not self._is_brief or is_overdue or self._step > self._step_told

    def _status(self, lab: Lab) -> str | None:
        """The share done, the time left, the counts and the model in play. None while there is nothing to tell."""
        runs = [run for run in lab.runs.values() if not run.stopped]
        cells = [(run.model.name, state) for run in runs for state in list(run.cells.values())]
        further = [(name, state) for name, state in cells if state.planned.cell.first_look]
        if further and not self._is_second_look:
            self._is_second_look, self._step_told = True, -1
        cells = further or cells
        unfinished = [name for name, state in cells if not state.played_units]
        if not unfinished:
            return self.between_cells
        left = sum(state.decisions_left * work_of(state.planned) for _, state in cells)
        total = max(1, sum(state.planned.decisions[1] * work_of(state.planned) for _, state in cells))
        if not self._screen.live and left == total and not lab.budget.calls:
            return None  # a server that is starting prints its own progress
        self._pace.note(left, total, time.monotonic())
        seconds = self._pace.seconds_left
        time_left = "estimating the time left" if seconds is None else f"about {duration(seconds)} left"
        done = f"{len(cells) - len(unfinished)}/{len(cells)} cells, {lab.budget.calls:,} calls"
        share = percent(min(self._pace.done, 0.99))  # a cell is stored after its last answer
        return f"{'second look: ' if further else ''}{share}, {time_left}; {done}; {unfinished[0]}"


class _PlainScreen:
    """A pipe, a file or a CI log, where each status is a line of its own."""

    live = False

    def __init__(self, stream: TextIO, column: Callable[[], int] | None = None) -> None:
        self._stream, self._column = stream, column
        self._mid_line = False
        self.space = ENDLESS
        self.lines = 0

    def open(self) -> None:
        pass

    def show(self, status: str) -> None:
        self.say(status)

    def say(self, message: str) -> None:
        self._end_line()
        lines = self.space.fold([f"humanbench: {message}"])
        self.lines += len(lines)
        self._write(*(f"{line}\n" for line in lines))

    def make_way(self) -> None:
        self._mid_line = True

    def close(self) -> None:
        if isinstance(self._stream, _StdoutCopy):
            with suppress(OSError):
                self._stream.close()

    def _end_line(self) -> None:
        if self._mid_line and (self._column is None or self._column()):
            self.lines += 1
            self._write("\n")
        self._mid_line = False

    def _write(self, *parts: str | Control) -> None:
        # A reader that has gone must not end the run, as it would in rich's own console.
        with suppress(OSError, ValueError):
            self._stream.write("".join(map(str, parts)))
            self._stream.flush()


class _TerminalScreen(_PlainScreen):
    """The status stands on the line below the cursor.

    rich's `Live` takes the cursor's own line, where pytest is still adding dots.
    """

    live = True

    def __init__(self, stream: TextIO, column: Callable[[], int] | None) -> None:
        super().__init__(stream, column)
        self._drawn = False

    def show(self, status: str) -> None:
        if self._column is None:
            self._end_line()
        # A line that wraps would take the cursor one line too far.
        self._drawn = self._write_below(set_cell_size(status, self._width() - 1).rstrip())

    def say(self, message: str) -> None:
        self._erase()
        self._end_line()
        # Whoever began the line above goes on from the same column, so that its own count stays right.
        column = self._cursor() or 0
        self._write(Control.move(x=-column))
        super().say(message)
        self._write(Control.move(x=column))

    def make_way(self) -> None:
        self._erase()
        super().make_way()

    def close(self) -> None:
        self._erase()
        super().close()

    def _erase(self) -> None:
        if self._drawn:
            self._write_below("")
        self._drawn = False

    def _write_below(self, text: str) -> bool:
        """Whether `text` replaced the line below the cursor, which takes knowing the way back."""
        column = self._cursor()
        if column is None:
            return False
        # A print may have moved the cursor onto an old status, so its own line is cleared too.
        self._write(_ERASE_TO_END, "\n", text, _ERASE_TO_END, Control.move_to_column(column, y=-1))
        return True

    def _cursor(self) -> int | None:
        """The cursor's column. None if the line has no known width, or ends just where the terminal wraps."""
        written = self._column() if self._column else 0
        column = written % self._width()
        return None if written < 0 or (written and not column) else column

    def _width(self) -> int:
        """The terminal's columns. rich would ask the standard descriptors, which pytest captures."""
        with suppress(OSError, ValueError):
            return os.get_terminal_size(self._stream.fileno()).columns or 80
        return 80


class _NotebookScreen(_PlainScreen):
    """The status is one output of the cell, updated in place. rich's `Live` would need ipywidgets."""

    live = True

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._output: Any = None

    def open(self) -> None:
        from IPython.display import display

        # Made in the cell's thread, the output belongs to that cell whichever thread updates it.
        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, status: str) -> None:
        if self._output:
            self._output.update({"text/plain": status}, raw=True)

    def close(self) -> None:
        self.show("")


class _StdoutCopy(io.TextIOWrapper):
    """Standard output under a descriptor of its own, since pytest captures descriptor 1 while a test waits."""

    def __init__(self) -> None:
        sys.stdout.flush()
        super().__init__(os.fdopen(os.dup(1), "wb"), sys.stdout.encoding, errors="backslashreplace")


def _screen(column: Callable[[], int] | None) -> _PlainScreen:
    """The screen that suits where standard output goes."""
    console = Console()
    if console.is_jupyter:
        return _NotebookScreen(sys.stdout)
    try:
        stream = _StdoutCopy() if sys.stdout.fileno() == 1 else None
    except (AttributeError, OSError, ValueError):  # it has no descriptor
        stream = None
    if stream is None:
        return _PlainScreen(sys.stdout or io.StringIO(), column)
    if stream.isatty() and not console.is_dumb_terminal and not os.environ.get("CI"):
        return _TerminalScreen(stream, column)
    return _PlainScreen(stream, column)


def duration(seconds: float) -> str:
    """A rounded length of time, such as `40 s` or `3 h`."""
    for size, name in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {name}"
    return f"{seconds:.0f} s"
