"""The lifetime of a server that a run starts itself: vLLM, or the local engine."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pytest_humanbench.errors import HumanbenchError, RunFailure, UsageError
from pytest_humanbench.files import file_name
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import flags, hub, logs, weights, window
from pytest_humanbench.models.managed.address import HEALTH_SECONDS, ServerAddress, free_port
from pytest_humanbench.models.managed.headway import Headway
from pytest_humanbench.models.managed.launchers import check_entry, launcher_of
from pytest_humanbench.models.managed.process import ServerProcess
from pytest_humanbench.models.managed.window import ContextDemand
from pytest_humanbench.models.secrets import scrub
from pytest_humanbench.output import Passing

MAX_RESTARTS = 3
PROGRESS_SECONDS = 15.0

_POLL_SECONDS = 0.05
_LOOK_SECONDS = 0.5
_ATTEMPTS = 5  # each has a command that the one before showed to be better


class _ExitedEarly(RunFailure):
    """A server ended before it was ready."""


class ManagedServer:
    """A running server. Its `url`, `key` and `served_name` stay the same over restarts."""

    def __init__(
        self, entry: ModelEntry, log_folder: Path, notify: Callable[[str], None], demand: ContextDemand
    ) -> None:
        check_entry(entry)
        self.key = secrets.token_urlsafe(32)
        self.served_name = f"{file_name(entry.name).replace('=', '-')}-{secrets.token_hex(4)}"
        self.info: dict[str, Any] = {}
        self.log_path = log_folder / f"{file_name(entry.name)}.log"
        self.restarts = 0
        self.context_tokens: int | None = None
        self.longest_context: int | None = None  # that it can grow to; None if the model does not say
        self._demand = demand
        self._failed_starts: list[logs.FailedStart] = []
        self._entry = entry
        self._launcher = launcher_of(entry)
        self._notify = notify
        self._source = weights.locate(entry.source, "model")
        self._adapter = weights.locate(entry.lora, "adapter") if entry.lora else None
        self._address = ServerAddress(free_port(), self.key, self.served_name)
        self._command: list[str] = []
        self._process: ServerProcess | None = None
        self._revival: asyncio.Task[None] | None = None
        self._failure: str | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._address.port}/v1"

    def log_tail(self) -> str:
        return logs.tail(self._output())

    async def revive(self) -> None:
        """Return once the server is healthy. Callers share one check, and one restart if it needs one."""
        await self._shared(self._restart_if_dead)

    def would_grow_for(self, tokens: int) -> bool:
        """Whether the context is too short for a request of `tokens`, and can be made longer."""
        context = self.context_tokens
        return context is not None and context < min(tokens, self.longest_context or tokens)

    async def grow(self, tokens: int) -> None:
        """Start the server again, with as much of a context of `tokens` as the model has."""
        await self._shared(lambda: self._restart_with_room(tokens))

    async def _shared(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Wait for the restart that is under way, or else for `work`. A failure is kept for every later caller."""

        async def keeping_failure() -> None:
            try:
                await work()
            except HumanbenchError as error:
                self._failure = str(error)

        if self._failure is None:
            if self._revival is None or self._revival.done():
                self._revival = asyncio.create_task(keeping_failure())
            # Unlike awaiting the task, this lets a caller be cancelled without cancelling the restart.
            revival = self._revival
            await asyncio.wait([revival])
            if not revival.cancelled():
                revival.result()
        if self._failure is not None:
            raise RunFailure(self._failure)

    async def _start(self) -> None:
        """Start the server for the first time, and fill `info`."""
        name = self._entry.name
        self._notify(f"{name}: starting its server (log: {self.log_path})")
        began = time.monotonic()
        before = await self._read_weights_aloud()
        await self._launch_best()
        loaded = await weights.read_weights(self._entry)
        if not weights.same_files(before, loaded):
            raise RunFailure(
                f"The files of {name} changed while its server loaded them. "
                "Wait until they are written, or use a folder that nothing writes to."
            )
        versions = await self._address.get("/version") or {}
        self.info = {
            **{scrub(field, self.key): self._told(value) for field, value in versions.items()},
            "engine": self._entry.service,
            "flags": self._command[3:],
            "context_tokens": self.context_tokens,
            "weights": loaded,
        }
        self._notify(f"{name}: ready after {time.monotonic() - began:.0f} s")

    def _told(self, value: object) -> int | str:
        """What the server says of itself: a count, or a text without the key."""
        return value if isinstance(value, int) else scrub(str(value), self.key)

    async def _read_weights_aloud(self) -> str:
        """The weights' identity, with a line of progress if a large checkpoint has to be read."""
        note = f"{self._entry.name}: hashing its files, once for each checkpoint"
        reminder = asyncio.get_running_loop().call_later(PROGRESS_SECONDS, self._notify, note)
        try:
            return await weights.read_weights(self._entry)
        finally:
            reminder.cancel()

    async def _stop(self) -> None:
        self._failure = f"The server of {self._entry.name} has been stopped."
        try:
            if self._revival is not None and self._revival.cancel():
                await asyncio.wait([self._revival])
        finally:
            if self._process is not None:
                await self._process.stop()

    def _plan(self) -> list[str]:
        """The best command for what is known by now."""
        entry = self._entry
        if self._sizes_context():
            size = window.context_size(self._demand, self._config(), self._failed_starts)
            entry = msgspec.structs.replace(entry, context_length=size)
        return self._launcher.command(
            entry, self._source, self._adapter, self._address.port, self.served_name, self._failed_starts
        )

    def _sizes_context(self) -> bool:
        return bool(self._demand.planned or self._demand.wished) and self._launcher.sizes_context(self._entry)

    def _config(self) -> dict[str, Any]:
        # What these flags make of the model's own config is vLLM's to say.
        if flags.flag_value(self._entry.server_flags, "--hf-overrides", "--hf-config-path"):
            return {}
        return weights.model_config(self._source, flags.revision(self._entry))

    async def _launch_best(self) -> None:
        """Start the server, and again for as long as a start shows a better command.

        A hub model's shape is unknown until a start has fetched it, and only a start shows what fits in memory.
        """
        self._command = await asyncio.to_thread(self._plan)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                card = await self._launch(may_replan=attempts_left > 0)
            except _ExitedEarly:
                log = self._output()
                self._failed_starts.append(logs.FailedStart(self._command, log))
                has_clients = bool(self.info)
                if logs.PORT_TAKEN.casefold() in log.casefold() and not has_clients:
                    self._address = replace(self._address, port=free_port())
                if not (attempts_left and await self._plan_again()):
                    raise
            else:
                if card is not None:
                    self._note_context(card)
                    return
            self._notify(f"{self._entry.name}: starting again, with settings that suit the model and this machine")

    async def _plan_again(self) -> bool:
        """Whether there is a better command than the last."""
        last = self._command
        self._command = await asyncio.to_thread(self._plan)
        return self._command != last

    def _note_context(self, card: dict[str, Any]) -> None:
        limits = [limit for limit in (card.get("max_model_len"), self._entry.context_length) if limit]
        context = self.longest_context = self.context_tokens = min(limits, default=None)
        if context is None:
            return
        so_far, config = self._demand.so_far, self._config()
        if so_far and window.changes_answers(so_far, context, config):
            raise UsageError(
                f"The stored answers of {self._entry.name} were given in a context of {so_far:,} tokens, and vLLM "
                f"computes this model differently in one of {context:,}. Set context_length = {so_far}, "
                "or leave out --humanbench-resume to start a new run."
            )
        self._demand = replace(self._demand, so_far=context)
        # A wrapper around the program may have set a context of its own.
        if self._sizes_context() and flags.flag_value(self._command, "--max-model-len") == str(context):
            self.longest_context = window.longest_context(self._demand, config, self._failed_starts)

    async def _launch(self, may_replan: bool = False) -> dict[str, Any] | None:
        """Run the command, and return the model's card once it is served.

        With `may_replan`, returns None if the server was stopped because the config that it fetched asks for another.
        """
        entry, began = self._entry, time.monotonic()
        awaits_config = may_replan and not self._config()
        headway = await asyncio.to_thread(Headway, self._downloads())
        process = ServerProcess(self._command, self._launcher.environment(entry, self.key), self.log_path)
        self._process = process
        shown_stage, shown_at = logs.stage(""), began
        looked_at = 0.0
        while process.running:
            card = await self._address.card(min(entry.start_timeout, HEALTH_SECONDS))
            now = time.monotonic()
            if card or now - looked_at > min(_LOOK_SECONDS, entry.start_timeout / 4):
                looked_at = now
                output = self._output()
                await asyncio.to_thread(headway.look, output, process.note_descendants())
                if awaits_config and self._config():
                    awaits_config = False
                    if await self._plan_again():
                        await process.stop()
                        return None
                if card:
                    return card
                if headway.idle_seconds >= entry.start_timeout:
                    raise await self._stuck(logs.stage(output))
                stage = logs.stage(output)
                if stage != shown_stage or now - shown_at >= PROGRESS_SECONDS:
                    shown_stage, shown_at = stage, now
                    fetched = f", {headway.fetched_bytes / 1e9:.1f} GB fetched" if headway.fetched_bytes > 1e8 else ""
                    self._notify(Passing(f"{entry.name}: {stage} ({now - began:.0f} s{fetched})"))
            await asyncio.sleep(_POLL_SECONDS)
        cause = await self._cause_of_exit()
        raise _ExitedEarly(self._explained(f"did not start. {cause}"))

    def _downloads(self) -> list[Path]:
        """The folders that grow while the model is fetched."""
        own = flags.flag_value(self._entry.server_flags, "--download-dir")
        hub_ids = [each for each in (self._source, self._adapter) if each and not Path(each).is_absolute()]
        return [*map(hub.cache_folder, hub_ids), *([Path(own)] if own else [])]

    async def _stuck(self, stage: str) -> RunFailure:
        """Stop a start that gets nowhere, and say so."""
        assert self._process is not None
        problem = self._explained(
            f"is not ready, and has made no progress for {self._entry.start_timeout:g} s while {stage}. "
            "Check the network and the GPUs. If it only works in silence, raise start_timeout in the model's entry."
        )
        await self._process.stop()
        return RunFailure(problem)

    async def _restart_if_dead(self) -> None:
        """Restart the server unless it answers."""
        assert self._process is not None
        for _ in range(2):  # one dropped connection is not worth minutes of loading
            if self._process.running and await self._address.card(HEALTH_SECONDS / 2):
                return
            await asyncio.sleep(_POLL_SECONDS)
        cause = await self._cause_of_exit()
        if self.restarts == MAX_RESTARTS:
            raise RunFailure(self._explained(f"died again after {MAX_RESTARTS} restarts. {cause}"))
        self.restarts += 1
        self._notify(f"{self._entry.name}: its server died; restart {self.restarts} of {MAX_RESTARTS}")
        began = time.monotonic()
        await self._launch()
        await self._check_restarted(began)

    async def _restart_with_room(self, tokens: int) -> None:
        assert self._process is not None
        self._notify(f"{self._entry.name}: a request needs {tokens:,} tokens; restarting with a longer context")
        began, before = time.monotonic(), self.context_tokens
        await self._process.stop()
        self._demand = replace(self._demand, planned=tokens)
        await self._launch_best()
        if self.context_tokens == before:
            self.longest_context = before
        await self._check_restarted(began)

    async def _check_restarted(self, began: float) -> None:
        """Refuse a restarted server that has other weights than the first."""
        assert self._process is not None
        if not weights.same_weights(self.info["weights"], await weights.read_weights(self._entry)):
            await self._process.stop()
            raise RunFailure(
                f"The weights of {self._entry.name} changed during the run, so its restarted server was "
                "stopped. Pin a revision, or use a folder that nothing writes to, and start a new run."
            )
        self._notify(f"{self._entry.name}: ready again after {time.monotonic() - began:.0f} s")

    def _output(self) -> str:
        return self._process.output() if self._process else ""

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
    entry: ModelEntry,
    log_folder: Path,
    notify: Callable[[str], None],
    demand: ContextDemand = ContextDemand(),  # noqa: B008 (frozen)
) -> AsyncIterator[ManagedServer]:
    """Start the entry's server, and leave none of its processes behind. `notify` gets lines of progress."""
    server = ManagedServer(entry, log_folder, notify, demand)
    try:
        await server._start()
        yield server
    finally:
        await server._stop()
