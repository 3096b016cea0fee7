"""A server's process tree, run under a watchdog, and its log."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.files import writing
from pytest_humanbench.models.managed import watchdog

_READ_BYTES = 2**18
_COLOURS_AND_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class ServerProcess:
    """One start of a server. Whatever happens to this process, the watchdog ends that one's tree."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        if os.name != "posix":
            raise RunFailure(
                "Starting a model's server needs Linux, macOS or WSL. "
                "Start the server yourself and give its address with --humanbench-url."
            )
        with writing(log):
            log.parent.mkdir(parents=True, exist_ok=True)
            output = log.open("ab")
        self._log = log
        self._log_start = output.tell()
        with output:
            try:
                # A session of its own keeps the watchdog clear of signals sent to our whole group.
                self._watchdog = subprocess.Popen(
                    [sys.executable, "-P", watchdog.__file__, str(os.getpid()), *command],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    env={**os.environ, "PYTHONUNBUFFERED": "1", **environment},
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise RunFailure(f"Cannot start {command[0]}: {error}.") from None
        self._root = psutil.Process(self._watchdog.pid)
        self._tree = watchdog.Descendants(self._root)

    @property
    def running(self) -> bool:
        # The watchdog is not reaped before `stop`, so its id cannot pass to a stranger's group.
        return watchdog.is_alive(self._root)

    def note_descendants(self) -> None:
        """Remember the tree as it is now, in case the watchdog itself is killed."""
        self._tree.alive()

    async def stop(self) -> int:
        """End the whole tree and return the exit code. If this is cancelled, the watchdog carries on."""
        if self._watchdog.returncode is not None:
            return self._watchdog.returncode
        self.note_descendants()
        assert self._watchdog.stdin is not None
        self._watchdog.stdin.close()
        with suppress(psutil.Error):
            self._root.terminate()
        deadline = time.monotonic() + watchdog.GRACE_SECONDS + watchdog.KILL_SECONDS + 5
        while self.running and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, signal.SIGKILL)
        while self._tree.alive() and time.monotonic() < deadline:
            self._tree.send(signal.SIGKILL)
            await asyncio.sleep(0.02)
        return self._watchdog.wait()

    def output(self) -> str:
        """The latest part of what this start printed, without terminal codes."""
        try:
            with self._log.open("rb") as log:
                size = log.seek(0, os.SEEK_END)
                log.seek(max(self._log_start, size - _READ_BYTES))
                text = log.read().decode(errors="replace")
        except OSError:
            return ""
        return _COLOURS_AND_CONTROLS.sub("", text).replace("\r", "\n")
