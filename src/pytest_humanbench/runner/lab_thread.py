"""The lab's event loop, in a thread of its own, so that the caller may block or have a loop already."""

import asyncio
import gc
import threading
from collections.abc import Coroutine
from concurrent import futures
from typing import Any, TypeVar

from pytest_humanbench.lab.scheduler import Lab

T = TypeVar("T")

# On Windows, Ctrl-C does not end a wait.
_WAKE_SECONDS = 0.25


class LabThread:
    """It starts with the first work that it is given."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="humanbench-lab", daemon=True)
        self._closing = asyncio.Event()
        self._closed = threading.Event()
        self._work: set[asyncio.Task[Any]] = set()

    def submit(self, work: Coroutine[Any, Any, T]) -> futures.Future[T]:
        """Start `work` on the lab's loop. It is cancelled when the lab closes."""
        if self._thread.ident is None:
            self._thread.start()
        return asyncio.run_coroutine_threadsafe(self._tracked(work), self._loop)

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work`, done on the lab's loop."""
        future = self.submit(work)
        while not future.done():
            futures.wait([future], _WAKE_SECONDS)
        return future.result()

    def close(self) -> None:
        """Stop the lab and its servers, and wait for that."""
        if self._thread.ident is not None and not self._closed.is_set():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._closed.wait()
        self._loop.close()

    def _run(self) -> None:
        # Collecting the host's long-lived objects again and again would stall every request.
        gc.freeze()
        try:
            self._loop.run_until_complete(self._serve())
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        finally:
            gc.unfreeze()
            self._closed.set()

    async def _serve(self) -> None:
        async with self._lab:
            await self._closing.wait()
            for task in self._work:
                task.cancel()
            await asyncio.gather(*self._work, return_exceptions=True)

    async def _tracked(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.current_task()
        assert task
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        return await work
