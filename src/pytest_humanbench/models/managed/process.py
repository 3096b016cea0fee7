"""A server's process tree, run under a watchdog, and its log."""

import asyncio
import os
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
from pytest_humanbench.models.services import SERVICES

_READ_BYTES = 2**18


class ServerProcess:
    """One start of a server. Whatever happens to this process, the watchdog ends that one's tree."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str | None], log: Path) -> None:
        """`environment` adds to our own; None takes a variable away."""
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
                    env=_server_environment(environment),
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

    def note_descendants(self) -> set[psutil.Process]:
        """The tree as it is now. It is remembered, in case the watchdog itself is killed."""
        return self._tree.alive()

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
        """The latest whole lines of what this start printed, as the watchdog cleaned them."""
        try:
            with self._log.open("rb") as log:
                start = max(self._log_start, log.seek(0, os.SEEK_END) - _READ_BYTES)
                log.seek(start)
                if start > self._log_start:
                    log.readline()
                return log.read().decode(errors="replace")
        except OSError:
            return ""


def _server_environment(changes: Mapping[str, str | None]) -> dict[str, str]:
    """Our environment with these changes, and without the keys of other services."""
    other_keys = dict.fromkeys(service.key_variable for service in SERVICES.values())
    environment = {**os.environ, **other_keys, "PYTHONUNBUFFERED": "1", **changes}
    return {name: value for name, value in environment.items() if value is not None}
