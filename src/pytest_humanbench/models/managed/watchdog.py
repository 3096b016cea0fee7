"""A program that runs a server and leaves none of its processes behind.

Usage: python watchdog.py OWNER_PID COMMAND...

It ends the server's whole tree when the server exits, when it is told to stop, or when its owner is gone,
however that came about. Its standard input is a pipe from the owner, which the kernel closes even after
SIGKILL. It exits with the server's code, or 128 plus the signal that killed the server.

The server writes to a pipe, which this program cleans and passes on, so that no key is ever in the log.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from pytest_humanbench.models.managed.relay import relay

GRACE_SECONDS = 10.0  # vLLM needs about 3 to leave by itself
KILL_SECONDS = 20.0  # a process inside a GPU driver call cannot die until the call returns
CANNOT_RUN = 127

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def is_alive(process: psutil.Process) -> bool:
    """Whether the process runs. False too for a zombie, and for a stranger that was given the same id."""
    try:
        # A zombie's other threads may still hold its memory and its port.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


class Descendants:
    """Every process seen below `root`, remembered after it has lost its parent."""

    def __init__(self, root: psutil.Process) -> None:
        self._root = root
        self._seen: set[psutil.Process] = set()

    def alive(self) -> set[psutil.Process]:
        with suppress(psutil.Error):
            self._seen.update(self._root.children(recursive=True))
        self._seen = set(filter(is_alive, self._seen))
        return set(self._seen)

    def send(self, number: int) -> None:
        for process in self.alive():
            with suppress(psutil.Error):
                process.send_signal(number)


def _adopt_orphans() -> None:
    """On Linux, an orphan becomes our child and not init's, so that none slips out between two looks."""
    _set_on_linux(_PR_SET_CHILD_SUBREAPER, 1)


def _stop_with_parent() -> None:
    """On Linux, the server is asked to stop even if its owner and this program are killed at once."""
    _set_on_linux(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _set_on_linux(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _end(server: "subprocess.Popen[bytes]", tree: Descendants) -> None:
    """End the server and all below it: by asking, and then by force."""
    # The server is asked first, so that it can release shared memory and any workers on other nodes.
    tree.alive()
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_SECONDS)
    # Helpers that outlast the server get a moment too: Python's resource tracker cleans up last.
    for number, seconds in ((signal.SIGTERM, 1.0), (signal.SIGKILL, KILL_SECONDS)):
        deadline = time.monotonic() + seconds
        while tree.alive() and time.monotonic() < deadline:
            tree.send(number)
            time.sleep(0.05)
    server.poll()
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def main(owner: int, command: list[str]) -> int:
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: stop_signals.append(received))
    _adopt_orphans()
    try:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=_stop_with_parent,
        )
    except OSError as error:
        print(f"error: Cannot run {command[0]}: {error.strerror}. Install it again.", flush=True)
        return CANNOT_RUN
    log = os.fdopen(sys.stdout.fileno(), "wb", buffering=0, closefd=False)
    relaying = threading.Thread(target=relay, args=(server.stdout, log), daemon=True)
    relaying.start()
    tree = Descendants(psutil.Process())
    next_look = 0.0
    try:
        # A fork of the owner would hold the pipe open, so the owner's id is watched as well.
        while server.poll() is None and not stop_signals and os.getppid() == owner:
            if select.select([sys.stdin], [], [], 0.1)[0]:
                break
            if time.monotonic() > next_look:
                tree.alive()
                next_look = time.monotonic() + 1
    finally:
        _end(server, tree)
        relaying.join(3)  # the last lines hold the cause
    code = -signal.SIGKILL if server.returncode is None else server.returncode
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
