"""Whether a starting server is getting anywhere."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_DISK_BYTES = 2**18  # between two looks; an idle server's own logging stays far below this
# What differs between two printings of the same line: dates, times, a progress bar's pace, ids and addresses.
_NO_NEWS = re.compile(r"\[[\d:]+<[^\]]*\]|(\d+-)*\d+[ T]\d+:\d\d:\d\d[.,\d]*|\d+:\d\d[:.,\d]*|pid=\d+|[\d.]+:\d{4,5}")
_WAITING = re.compile(r"\b(waiting|retrying|No available shared memory broadcast block)\b", re.IGNORECASE)


class Headway:
    """Signs of work: a new line in the log, a download that grows, or traffic to a disk.

    vLLM prints nothing while it downloads. Processor time is no sign, since a deadlocked worker spins.
    """

    def __init__(self, downloads: Iterable[Path]) -> None:
        self._downloads = list(downloads)
        self._lines: set[str] = set()
        self._log = ""
        self._traffic: dict[psutil.Process, int] = {}
        self._at_first = self._on_disk = _bytes_in(self._downloads)
        self._last_sign = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self._last_sign

    @property
    def fetched_bytes(self) -> int:
        return self._on_disk - self._at_first

    def look(self, log: str, processes: Iterable[psutil.Process]) -> None:
        """Note any sign of work since the last look."""
        signs = [self._has_news(log), self._has_fetched(), self._has_used_a_disk(processes)]
        if any(signs):
            self._last_sign = time.monotonic()

    def _has_news(self, log: str) -> bool:
        if log == self._log:
            return False
        self._log = log
        known = len(self._lines)
        self._lines.update(_NO_NEWS.sub("", line) for line in log.splitlines() if not _WAITING.search(line))
        return len(self._lines) > known

    def _has_fetched(self) -> bool:
        before, self._on_disk = self._on_disk, _bytes_in(self._downloads)
        return self._on_disk != before

    def _has_used_a_disk(self, processes: Iterable[psutil.Process]) -> bool:
        moved = 0
        for process in processes:
            with suppress(psutil.Error, AttributeError, RuntimeError, ValueError):  # not every system counts
                counters = process.io_counters()
                total = counters.read_bytes + counters.write_bytes
                moved += total - self._traffic.get(process, 0)
                self._traffic[process] = total
        return moved >= _DISK_BYTES


def _bytes_in(folders: Iterable[Path]) -> int:
    """How much the files below these folders hold."""
    total = 0
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    status = os.lstat(os.path.join(parent, name))
                    # A file that is fetched in parallel has its full length long before it is filled.
                    total += min(status.st_size, status.st_blocks * 512 or status.st_size)
    return total
