"""The desk: the lab runs in a thread of one process, and tests in any process ask it for cells.

A request is one line of JSON on a loopback connection. A lease lasts as long as its connection, so a
crashed worker gives it back, and a worker notices at once when the lab is gone.
"""

import asyncio
import gc
import json
import secrets
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pytest_humanbench.errors import HumanbenchError, RunStopped
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell, Unchanged
from pytest_humanbench.lab.sample import Sample, load_sample
from pytest_humanbench.lab.scheduler import Lab

# A lease outlasts its test a little, so that the next test finds the same model loaded.
LINGER_SECONDS = 1.0
_RAISED = {kind.__name__: kind for kind in (Unchanged, NotApplicable, RunStopped)}


class Address(NamedTuple):
    port: int
    token: str


class Desk:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.address = Address(self._socket.getsockname()[1], secrets.token_hex(16))
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._visits: set[asyncio.Task[Any]] = set()

    def open(self, plan: Sequence[PlannedCell], known: Mapping[tuple[str, str], Cell]) -> None:
        """`plan` is played from the first request on; other `known` cells only if a test asks for them."""
        self._plan, self._known = list(plan), known
        self._thread = threading.Thread(target=self._run, name="humanbench-lab", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop the lab and its servers, and wait for that."""
        if self._thread and not self._closed.is_set():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._closed.wait()
        self._socket.close()
        self._loop.close()

    def _run(self) -> None:
        # Collecting pytest's own long-lived objects again and again would stall every request.
        gc.freeze()
        try:
            self._loop.run_until_complete(self._serve())
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        finally:
            gc.unfreeze()
            self._closed.set()

    async def _serve(self) -> None:
        async with self._lab:
            server = await asyncio.start_server(self._visit, sock=self._socket)
            await self._closing.wait()
            server.close()
            for visit in self._visits:
                visit.cancel()
            await asyncio.gather(*self._visits, return_exceptions=True)

    async def _visit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def answer(**content: object) -> None:
            writer.write(json.dumps(content).encode() + b"\n")

        self._visits.add(visit := asyncio.current_task())  # type: ignore[arg-type]
        try:
            token, _, line = (await reader.readline()).partition(b" ")
            if not secrets.compare_digest(token, self.address.token.encode()):
                return
            action, key = json.loads(line)
            while self._plan:
                self._lab.start(self._plan.pop(0))
            if action == "lease":
                async with self._lab.lease(key) as client:
                    answer(url=client.url, key=client.key, model=client.served_name)
                    with suppress(ConnectionError):
                        await reader.read()
                    await asyncio.sleep(LINGER_SECONDS)
            elif action == "plan":
                await self._lab.planner.plan(self._known[tuple(key)])
                answer()
            else:
                cell = self._known[tuple(key)]
                answer(units=await self._lab.play(cell), folder=str(self._lab.runs[cell.model].folder.path))
        except NotApplicable as reason:
            answer(raises=type(reason).__name__, message=str(reason))
        except HumanbenchError as error:
            # The test is skipped, so the run must carry the cause, also of a cell that was planned only now.
            self._lab.runs[key if action == "lease" else key[0]].stop(error)
            answer(raises="RunStopped", message="the run stopped first")
        except asyncio.CancelledError:
            answer(raises="RunStopped", message="the run stopped first")
        except Exception as error:
            answer(raises="", message=f"The lab failed: {error!r}")
        finally:
            self._visits.discard(visit)
            writer.close()


class Visitor:
    """A test's side of the desk."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._load = lru_cache(maxsize=6)(self._load_by_key)
        self._cells: dict[tuple[str, str], Cell] = {}

    def check(self, cell: Cell) -> None:
        with self._ask("plan", cell.key):
            pass

    def sample(self, cell: Cell) -> Sample:
        self._cells[cell.key] = cell
        return self._load(cell.key)

    @contextmanager
    def lease(self, model: str) -> Iterator[dict[str, Any]]:
        with self._ask("lease", model) as server:
            yield server

    def _load_by_key(self, key: tuple[str, str]) -> Sample:
        with self._ask("play", key) as played:
            return load_sample(Path(played["folder"]), self._cells[key], played["units"])

    @contextmanager
    def _ask(self, action: str, key: object) -> Iterator[dict[str, Any]]:
        with socket.socket() as connection:
            line = b""
            with suppress(ConnectionError), connection.makefile("rb") as replies:
                connection.connect(("127.0.0.1", self._address.port))
                connection.sendall(f"{self._address.token} {json.dumps([action, key])}\n".encode())
                line = replies.readline()
            answer = json.loads(line) if line else {"raises": "RunStopped", "message": "the lab is gone"}
            if "raises" in answer:
                raise _RAISED.get(answer["raises"], RuntimeError)(answer["message"])
            yield answer
