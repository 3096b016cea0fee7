"""Models take turns, so that one managed server at a time holds the GPUs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_humanbench.errors import HumanbenchError
from pytest_humanbench.lab.budget import Budget
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.models.managed.window import ContextDemand

if TYPE_CHECKING:
    from pytest_humanbench.models.http.client import Client


class Servers:
    def __init__(
        self,
        concurrency: int | None,
        notify: Callable[[str], None],
        on_connect: Callable[[ModelEntry, "Client"], Awaitable[None]],
        budget: Budget,
        answers: Callable[[ModelEntry], AnswerMode | None],  # None: the preflight chooses
        demand: Callable[[ModelEntry], ContextDemand],
    ) -> None:
        self._demand = demand
        self.budget = budget
        self._answers = answers
        self._concurrency = concurrency
        self._notify = notify
        self._on_connect = on_connect
        self._limits: dict[str | None, asyncio.Semaphore] = {}
        self._clients: dict[str, Client] = {}
        self._set_aside: dict[str, Client] = {}
        self._connections: dict[str, tuple[ModelEntry, AsyncExitStack]] = {}
        self._failures: dict[str, HumanbenchError] = {}
        self._connecting = asyncio.Lock()
        self._current: str | None = None
        self._holders = 0
        self._free = asyncio.Event()

    def concurrency(self, entry: ModelEntry) -> int:
        return self._concurrency or entry.default_concurrency

    def limit(self, entry: ModelEntry) -> asyncio.Semaphore:
        """Bounds the requests in flight: over all models and judges, if the user set the bound."""
        key = None if self._concurrency else entry.name
        if key not in self._limits:
            self._limits[key] = asyncio.Semaphore(self.concurrency(entry))
        return self._limits[key]

    @asynccontextmanager
    async def turn(self, entry: ModelEntry) -> AsyncIterator[None]:
        """Hold the turn, together with all others who want the same model."""
        while self._holders and self._current != entry.name:
            await self._free.wait()
        self._current = entry.name
        self._holders += 1
        self._free.clear()
        try:
            yield
        finally:
            self._holders -= 1
            if not self._holders:
                self._free.set()

    def is_available(self, entry: ModelEntry) -> bool:
        return not entry.managed or self._current == entry.name

    async def client(self, entry: ModelEntry, log_folder: Path) -> "Client":
        """The model's client. Its server starts on first need, so a finished run loads nothing."""
        if entry.name not in self._clients:
            async with self._connecting:
                if entry.name in self._failures:
                    raise self._failures[entry.name].with_traceback(None)
                if entry.name not in self._clients:
                    await self._connect(entry, log_folder)
        return self._clients[entry.name]

    def set_aside(self, name: str) -> None:
        """Keep the connection, but treat it as a new one when it is next needed."""
        self._set_aside[name] = self._clients.pop(name)

    async def _connect(self, entry: ModelEntry, log_folder: Path) -> None:
        try:
            client = self._set_aside.pop(entry.name, None) or await self._new_client(entry, log_folder)
            await self._on_connect(entry, client)
        except HumanbenchError as error:
            self._failures[entry.name] = error
            raise
        self._clients[entry.name] = client

    async def _new_client(self, entry: ModelEntry, log_folder: Path) -> "Client":
        from pytest_humanbench.models.http.client import connect

        for other, _ in list(self._connections.values()):
            if other.managed and entry.managed:
                await self._disconnect(other.name)
        stack = AsyncExitStack()
        self._connections[entry.name] = entry, stack
        connection = connect(
            entry,
            concurrency=self.concurrency(entry),
            log_folder=log_folder,
            notify=self._notify,
            budget=self.budget,
            answers=self._answers(entry),
            demand=self._demand(entry),
        )
        return await stack.enter_async_context(connection)

    async def _disconnect(self, name: str) -> None:
        self._clients.pop(name, None)
        self._set_aside.pop(name, None)
        await self._connections.pop(name)[1].aclose()

    async def close(self) -> None:
        for name in list(self._connections):
            await self._disconnect(name)
