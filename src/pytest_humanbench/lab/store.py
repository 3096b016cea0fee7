"""A cell's two append-only files: every call, and every finished unit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from msgspec import Struct

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.games.records import Unit
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.journal import Header, Journal, journal_path, read_header, read_lines
from pytest_humanbench.models.exchange import Reply, Request


class Call(Struct, omit_defaults=True, gc=False):
    unit: int
    seat: int
    turn: int  # its place among the seat's turns
    attempt: int  # a question is asked at most three times
    round: int | None
    question: str
    checksum: int  # of the prompt: a stored reply answers that prompt only
    request: dict[str, Any]  # the body as it was sent
    reply: Reply  # what came back
    judge: str | None = None  # who was asked, if not the model under test
    cost: float | None = None
    scored: str = ""  # names the prompt, where the reply holds probabilities for every unit that meets it
    wording: int | None = None  # its unit's; older transcripts do not say

    @property
    def key(self) -> tuple[int, ...]:
        return self.unit, self.seat, self.turn, self.attempt, self.checksum


class _Numbered(Struct):
    number: int


class Origin(NamedTuple):
    """Who answered a call, as its response says."""

    judge: str
    provider: str
    model: str


@dataclass
class Usage:
    calls: int = 0
    decisions: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int | None = 0  # of the prompt tokens; None once a server has not said
    cost: float | None = None
    origins: Counter[Origin] = field(default_factory=Counter)

    def add(self, call: Call) -> None:
        self.calls += call.reply.requests
        self.decisions += call.attempt == 1
        self.prompt_tokens += call.reply.prompt_tokens
        self.completion_tokens += call.reply.completion_tokens
        if call.reply.requests and self.cached_tokens is not None:
            cached = call.reply.cached_tokens
            self.cached_tokens = None if cached is None else self.cached_tokens + cached
        if call.reply.requests and (call.reply.provider or call.reply.model):
            self.origins[Origin(call.judge or "", call.reply.provider, call.reply.model)] += call.reply.requests
        if call.cost is not None:
            self.cost = (self.cost or 0.0) + call.cost


def prompt_checksum(request: Request) -> int:
    return crc32(f"{request.system}\0{request.user}".encode())


def units_path(folder: Path, cell: str) -> Path:
    return journal_path(folder / "units", cell)


def transcript_path(folder: Path, cell: str) -> Path:
    return journal_path(folder / "transcripts", cell)


def finished_units(folder: Path, cell: str) -> set[int]:
    return {unit.number for unit in read_lines(units_path(folder, cell), _Numbered)}


def read_units(folder: Path, cell: str, count: int) -> list[Unit]:
    """Those of the first `count` units that are finished, in order."""
    units = {unit.number: unit for unit in read_lines(units_path(folder, cell), Unit) if unit.number <= count}
    return [units[number] for number in sorted(units)]


def load_sample(folder: Path, cell: Cell, units: int, reworded: Sequence[str] = ()) -> Sample:
    """The cell's first `units` units, all of which must be finished. `reworded` is as in its Fingerprint."""
    path = units_path(folder, cell.id)
    header, stored = read_header(path), read_units(folder, cell.id, units)
    if header is None or len(stored) < units:
        raise RunFailure(f"{path} holds {len(stored)} of its {units} units.")
    if cell.first_look:  # its measures are further blocks of that cell's
        return Sample(cell.first_look.id, cell.played_game, stored)
    return Sample(cell.id, cell.played_game, stored, [header.prompts, *reworded])


class CellLog:
    """What is stored of one cell, and the only writer of it."""

    def __init__(self, folder: Path, header: Header) -> None:
        self._calls = Journal(transcript_path(folder, header.cell), header)
        self._units = Journal(units_path(folder, header.cell), header)
        self._folder, self._cell = folder, header.cell
        self._first: Call | None = None
        self.reload()

    @property
    def first_request(self) -> dict[str, Any]:
        return self._first.request if self._first else {}

    def reload(self) -> None:
        self.finished = finished_units(self._folder, self._cell)
        self.usage = Usage()
        self.replies: dict[tuple[int, ...], Reply] = {}  # of unfinished units, to replay
        self.scored: dict[str, Call] = {}
        for call in read_lines(self._calls.path, Call):
            self._count(call)
            if call.unit not in self.finished and not call.scored:
                self.replies[call.key] = call.reply

    def add_call(self, call: Call) -> None:
        self._calls.append(call)
        self._count(call)

    def add_unit(self, unit: Unit) -> None:
        self._units.append(unit)
        self.finished.add(unit.number)

    def add_paths(self, units: Sequence[Unit]) -> None:
        """An exact cell's units, which are all found at once."""
        if new := [unit for unit in units if unit.number not in self.finished]:
            self._units.append(*new)
            self.finished.update(unit.number for unit in new)

    def close(self) -> None:
        self.replies, self.scored = {}, {}
        self._calls.close()
        self._units.close()

    def _count(self, call: Call) -> None:
        self.usage.add(call)
        if call.scored:
            self.scored[call.scored] = call
        # By its place and not its arrival, so that every run of a cell names the same request.
        if call.judge is None and (self._first is None or call.key < self._first.key):
            self._first = call
