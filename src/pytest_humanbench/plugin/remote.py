"""The runner's desk over a loopback socket, so that tests in any process can reach it.

A request is one line of JSON. A lease lasts as long as its connection, so a crashed worker gives it back, and a
worker notices at once when the lab is gone.
"""

import asyncio
import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from pytest_humanbench.errors import RunStopped
from pytest_humanbench.lab.plan import NotApplicable, Unchanged
from pytest_humanbench.runner.desk import STOPPED, CellKey, Desk, Lease, PlayedCell

# A lease outlasts its test a little, so that the next test finds the same model loaded.
LINGER_SECONDS = 1.0
BLOCKED = "sockets are blocked"
_RAISED = {kind.__name__: kind for kind in (Unchanged, NotApplicable, RunStopped)}


class Address(NamedTuple):
    port: int
    token: str


class DeskServer:
    """It has its address from the start, since workers are told it before there is a plan."""

    def __init__(self) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.address = Address(self._socket.getsockname()[1], secrets.token_hex(16))

    async def serve(self, desk: Desk) -> None:
        """Answer visitors until this is cancelled."""
        visits: set[asyncio.Task[None]] = set()

        def arrive(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            visit = asyncio.create_task(self._visit(desk, reader, writer))
            visits.add(visit)
            visit.add_done_callback(visits.discard)

        server = await asyncio.start_server(arrive, sock=self._socket)
        try:
            await asyncio.Future()
        finally:
            server.close()
            for visit in visits:
                visit.cancel()
            await asyncio.gather(*visits, return_exceptions=True)

    def close(self) -> None:
        self._socket.close()

    async def _visit(self, desk: Desk, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def answer(**content: object) -> None:
            writer.write(json.dumps(content).encode() + b"\n")

        try:
            token, _, line = (await reader.readline()).partition(b" ")
            if not secrets.compare_digest(token, self.address.token.encode()):
                return
            action, key, *more = json.loads(line)
            if action == "lease":
                async with desk.lease(key) as lease:
                    answer(value=lease)
                    with suppress(ConnectionError):
                        await reader.read()
                    await asyncio.sleep(LINGER_SECONDS)
            elif action == "play":
                answer(value=await desk.play(tuple(key), *more))
            else:
                await desk.check(tuple(key))
                answer(value=None)
        except (NotApplicable, RunStopped) as reason:
            answer(raises=type(reason).__name__, message=str(reason))
        except asyncio.CancelledError:
            answer(raises=RunStopped.__name__, message=STOPPED)
        except Exception as error:
            answer(raises="", message=f"The lab failed: {error!r}")
        finally:
            writer.close()


class Visitor:
    """A test's side of the desk."""

    def __init__(self, address: Address) -> None:
        self._address = address

    def check(self, key: CellKey) -> None:
        with self._ask("check", key):
            pass

    def play(self, key: CellKey, known: int) -> list[PlayedCell]:
        with self._ask("play", key, known) as played:
            return [PlayedCell(*each) for each in played]

    @contextmanager
    def lease(self, model: str) -> Iterator[Lease]:
        with self._ask("lease", model) as lease:
            yield Lease(*lease)

    @contextmanager
    def _ask(self, action: str, *arguments: object) -> Iterator[Any]:
        with ExitStack() as stack:
            line = b""
            try:
                connection = stack.enter_context(socket.socket())
                connection.connect(("127.0.0.1", self._address.port))
                connection.sendall(f"{self._address.token} {json.dumps([action, *arguments])}\n".encode())
                line = stack.enter_context(connection.makefile("rb")).readline()
            except ConnectionError:
                pass
            except (RuntimeError, PermissionError):
                raise RunStopped(BLOCKED) from None
            if not line:
                raise RunStopped("the lab is gone")
            answer = json.loads(line)
            if "raises" in answer:
                raise _RAISED.get(answer["raises"], RuntimeError)(answer["message"])
            yield answer["value"]
