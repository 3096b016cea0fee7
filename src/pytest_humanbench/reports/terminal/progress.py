"""Progress with the time left: a live line on a terminal, and a plain line now and then elsewhere."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.reports.text import one_line

LIVE_SECONDS, PLAIN_SECONDS = 0.25, 15.0
RATE_WINDOW_SECONDS = 120.0
# Make room below pytest's own line, draw there, and come back.
_BELOW = "\x1bD\x1b[A\x1b7\x1b[B\r\x1b[K{}\x1b8"
_ERASE = "\x1b[J"


class Progress:
    def __init__(self) -> None:
        # pytest captures descriptor 1 while a test waits.
        self._descriptor: int | None = os.dup(1)
        self._live = os.isatty(self._descriptor) and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._mid_line = False
        self._readings: deque[tuple[float, float]] = deque()

    def watch(self, lab: Lab) -> None:
        threading.Thread(target=self._show, args=(lab,), name="humanbench-progress", daemon=True).start()

    def notify(self, message: str) -> None:
        with self._lock:
            opening = (_ERASE if self._live else "") + ("\n" if self._mid_line else "")
            self._write(f"{opening}humanbench: {one_line(message)}\n")
            self._mid_line = False

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """While someone else writes to the terminal."""
        with self._lock:
            if self._live:
                self._write(_ERASE)
            yield
            self._mid_line = True

    def close(self) -> None:
        self._closed.set()
        with self.hidden():
            if self._descriptor is not None:
                os.close(self._descriptor)
            self._descriptor = None

    def _show(self, lab: Lab) -> None:
        while not self._closed.wait(LIVE_SECONDS if self._live else PLAIN_SECONDS):
            if not (status := self._status(lab)):
                continue
            if self._live:
                with self._lock:
                    self._write(_BELOW.format(one_line(status)[: self._columns() - 1]))
            else:
                self.notify(status)

    def _status(self, lab: Lab) -> str | None:
        runs = [run for run in lab.runs.values() if not run.stopped]
        cells = [(run.model.name, state) for run in runs for state in list(run.cells.values())]
        if not (unfinished := [name for name, state in cells if not state.played_units]):
            return None
        left = sum(state.decisions_left for _, state in cells)
        total = max(1, sum(state.planned.decisions[1] for _, state in cells))
        if not self._live and left == total and not lab.budget.calls:
            return None  # a server that is starting prints its own progress
        now = time.monotonic()
        if self._readings and self._readings[-1][1] == self._readings[0][1] == left:
            self._readings.clear()  # loading a model is not its speed
        self._readings.append((now, left))
        while len(self._readings) > 2 and now - self._readings[0][0] > RATE_WINDOW_SECONDS:
            self._readings.popleft()
        then, left_then = self._readings[0]
        rate = (left_then - left) / (now - then) if now > then else 0
        time_left = f"about {duration(left / rate)} left" if rate > 0 else "estimating the time left"
        done = f"{len(cells) - len(unfinished)}/{len(cells)} cells, {lab.budget.calls:,} calls"
        return f"{1 - left / total:.0%}, {time_left}; {done}; {unfinished[0]}"

    def _columns(self) -> int:
        """Of the terminal itself: a line that wraps would push the cursor's saved place out of step."""
        with suppress(OSError):
            if self._descriptor is not None:
                return os.get_terminal_size(self._descriptor).columns or 80
        return 80

    def _write(self, text: str) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.write(self._descriptor, text.encode())


def duration(seconds: float) -> str:
    for size, name in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {name}"
    return f"{seconds:.0f} s"
