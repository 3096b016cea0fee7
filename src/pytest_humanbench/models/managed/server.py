"""The lifetime of a server that a run starts itself: vLLM, or the local engine."""

import asyncio
import secrets
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

import aiohttp

from pytest_humanbench.errors import HumanbenchError, RunFailure
from pytest_humanbench.files import file_name
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import flags, logs, weights
from pytest_humanbench.models.managed.process import ServerProcess

MAX_RESTARTS = 3
PROGRESS_SECONDS = 15.0
HEALTH_SECONDS = 20.0  # a server that is silent for this long counts as dead

_POLL_SECONDS = 0.05
_FIRST_START_ATTEMPTS = 3


class Launcher(Protocol):
    """How one program is started. It is a module, which the service's row names."""

    def check(self, entry: ModelEntry) -> None:
        """Refuse the entry's fields that the program would ignore."""

    def command(self, entry: ModelEntry, source: str, adapter: str | None, port: int, served_name: str) -> list[str]:
        """The command line, whose flags start at its fourth word."""

    def environment(self, entry: ModelEntry, key: str) -> dict[str, str]:
        """The variables to add. The key goes here, since a command line is public."""


def _launcher(entry: ModelEntry) -> Launcher:
    module = entry.served_by.launcher
    assert module, f"a run does not start {entry.service}"
    return cast(Launcher, import_module(module))


def check_entry(entry: ModelEntry) -> None:
    """Refuse what a managed entry's server would ignore, and flags that would open it to others."""
    flags.refuse_reserved_flags(entry)
    if entry.managed:
        _launcher(entry).check(entry)


class ManagedServer:
    """A running server. Its `url`, `key` and `served_name` stay the same over restarts."""

    def __init__(self, entry: ModelEntry, log_folder: Path, notify: Callable[[str], None]) -> None:
        check_entry(entry)
        self.key = secrets.token_urlsafe(32)
        self.served_name = f"{file_name(entry.name).replace('=', '-')}-{secrets.token_hex(4)}"
        self.info: dict[str, Any] = {}
        self.log_path = log_folder / f"{file_name(entry.name)}.log"
        self.restarts = 0
        self._entry = entry
        self._launcher = _launcher(entry)
        self._notify = notify
        self._source = weights.locate(entry.source, "model")
        self._adapter = weights.locate(entry.lora, "adapter") if entry.lora else None
        self._port = _free_port()
        self._command: list[str] = []
        self._process: ServerProcess | None = None
        self._revival: asyncio.Task[None] | None = None
        self._failure: str | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}/v1"

    def log_tail(self) -> str:
        return logs.tail(self._output())

    async def revive(self) -> None:
        """Return once the server is healthy. Callers share one check, and one restart if it needs one."""
        if self._failure is None:
            if self._revival is None or self._revival.done():
                self._revival = asyncio.create_task(self._restart_if_dead())
            # Unlike awaiting the task, this lets a caller be cancelled without cancelling the restart.
            revival = self._revival
            await asyncio.wait([revival])
            if not revival.cancelled():
                revival.result()
        if self._failure is not None:
            raise RunFailure(self._failure)

    async def _start(self) -> None:
        """Start the server for the first time, and fill `info`."""
        self._notify(f"{self._entry.name}: starting its server (log: {self.log_path})")
        began = time.monotonic()
        self._command = await asyncio.to_thread(self._plan)
        for attempts_left in reversed(range(_FIRST_START_ATTEMPTS)):
            try:
                card = await self._launch(began)
                break
            except RunFailure:
                late = time.monotonic() - began >= self._entry.start_timeout
                if late or not attempts_left or not await self._plan_again():
                    raise
        limits = [limit for limit in (card.get("max_model_len"), self._entry.context_length) if limit]
        versions = await self._get("/version")
        self.info = {
            **(versions or {}),
            "engine": self._entry.service,
            "flags": self._command[3:],
            "context_tokens": min(limits, default=None),
            "weights": await asyncio.to_thread(self._weights),
        }
        self._notify(f"{self._entry.name}: ready after {time.monotonic() - began:.0f} s")

    async def _stop(self) -> None:
        self._failure = f"The server of {self._entry.name} has been stopped."
        try:
            if self._revival is not None and self._revival.cancel():
                await asyncio.wait([self._revival])
        finally:
            if self._process is not None:
                await self._process.stop()

    def _plan(self) -> list[str]:
        return self._launcher.command(self._entry, self._source, self._adapter, self._port, self.served_name)

    async def _plan_again(self) -> bool:
        """Whether a failed start taught us a better command: a free port, or the model's fetched shape."""
        log, failed = self._output(), self._command
        if logs.PORT_TAKEN.casefold() in log.casefold():
            self._port = _free_port()
        self._command = await asyncio.to_thread(self._plan)
        return self._command != failed

    async def _launch(self, began: float) -> dict[str, Any]:
        """Run the command, and return the model's card once it is served."""
        entry = self._entry
        process = ServerProcess(self._command, self._launcher.environment(entry, self.key), self.log_path)
        self._process = process
        shown_stage = logs.stage("")
        shown_at = time.monotonic()
        looked_at = 0.0
        while process.running:
            left = began + entry.start_timeout - time.monotonic()
            if left <= 0:
                problem = self._explained(
                    f"was not ready after {entry.start_timeout:g} s. If it was still fetching or loading "
                    "the model, raise start_timeout in the model's entry."
                )
                await process.stop()
                raise RunFailure(problem)
            if card := await self._served_card(min(left, HEALTH_SECONDS)):
                process.note_descendants()
                return card
            now = time.monotonic()
            if now - looked_at > 0.5:
                looked_at = now
                process.note_descendants()
                stage = logs.stage(self._output())
                if stage != shown_stage or now - shown_at >= PROGRESS_SECONDS:
                    shown_stage, shown_at = stage, now
                    self._notify(f"{entry.name}: {stage} ({now - began:.0f} s)")
            await asyncio.sleep(_POLL_SECONDS)
        cause = await self._cause_of_exit()
        raise RunFailure(self._explained(f"did not start. {cause}"))

    async def _restart_if_dead(self) -> None:
        """Restart the server unless it answers. A failure is kept for every later caller."""
        assert self._process is not None
        for _ in range(2):  # one dropped connection is not worth minutes of loading
            if self._process.running and await self._served_card(HEALTH_SECONDS / 2):
                return
            await asyncio.sleep(_POLL_SECONDS)
        try:
            await self._restart()
        except HumanbenchError as error:
            self._failure = str(error)

    async def _restart(self) -> None:
        cause = await self._cause_of_exit()
        if self.restarts == MAX_RESTARTS:
            raise RunFailure(self._explained(f"died again after {MAX_RESTARTS} restarts. {cause}"))
        self.restarts += 1
        self._notify(f"{self._entry.name}: its server died; restart {self.restarts} of {MAX_RESTARTS}")
        began = time.monotonic()
        await self._launch(began)
        if await asyncio.to_thread(self._weights) != self.info["weights"]:
            assert self._process is not None
            await self._process.stop()
            raise RunFailure(
                f"The weights of {self._entry.name} changed during the run, so its restarted server was "
                "stopped. Pin a revision, or use a folder that nothing writes to, and start a new run."
            )
        self._notify(f"{self._entry.name}: ready again after {time.monotonic() - began:.0f} s")

    async def _served_card(self, seconds: float) -> dict[str, Any] | None:
        """The model's card, if the server on our port is healthy and is ours."""
        if await self._get("/health", seconds) is None:
            return None
        listing = await self._get("/v1/models", seconds) or {}
        listed = listing.get("data")
        cards = [card for card in listed if isinstance(card, dict)] if isinstance(listed, list) else []
        if not any(card.get("id") == self.served_name for card in cards):
            return None
        # An adapter's card has no context length; its base model's does.
        return max(cards, key=lambda card: card.get("max_model_len") or 0)

    async def _get(self, path: str, seconds: float = HEALTH_SECONDS) -> dict[str, Any] | None:
        """The JSON object in a 200 reply, which is empty if there is none. None for any other outcome."""
        headers = {"Authorization": f"Bearer {self.key}"}
        with suppress(aiohttp.ClientError, OSError):
            async with (
                aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(seconds)) as session,
                session.get(self.url.removesuffix("/v1") + path, allow_redirects=False) as reply,
            ):
                if reply.status == 200:
                    with suppress(ValueError):
                        body = await reply.json(content_type=None)
                        if isinstance(body, dict):
                            return body
                    return {}
        return None

    def _weights(self) -> str:
        """The identity of what is served: the model, and any adapter."""
        model = weights.identity(self._source, flags.revision(self._entry))
        return f"{model} + {weights.identity(self._adapter)}" if self._adapter else model

    def _output(self) -> str:
        return self._process.output().replace(self.key, "[key]") if self._process else ""

    async def _cause_of_exit(self) -> str:
        """Stop what is left of the server, and say why it failed."""
        assert self._process is not None
        exited = not self._process.running
        code = await self._process.stop()
        return logs.cause(self._output(), code if exited else None, self._entry.source, self._entry.service)

    def _explained(self, problem: str) -> str:
        tail = self.log_tail() or "(it printed nothing)"
        return f"The server of {self._entry.name} {problem}\n\nThe end of {self.log_path}:\n{tail}"


@asynccontextmanager
async def managed_server(
    entry: ModelEntry, log_folder: Path, notify: Callable[[str], None]
) -> AsyncIterator[ManagedServer]:
    """Start the entry's server, and leave none of its processes behind. `notify` gets lines of progress."""
    server = ManagedServer(entry, log_folder, notify)
    try:
        await server._start()
        yield server
    finally:
        await server._stop()


def _free_port() -> int:
    """A port below those that outgoing connections get, so that none takes it while the server loads."""
    problem = None
    for _ in range(100):
        port = 20_000 + secrets.randbelow(12_000)
        try:
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
            return port
        except OSError as error:
            problem = error.strerror
    raise RunFailure(f"Cannot listen on 127.0.0.1: {problem}. Allow this process to open loopback ports.")
