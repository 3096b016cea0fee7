"""A cell's two append-only files: every call, and every finished unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import file_name, write_file, writing
from pytest_humanbench.formats import check_format
from pytest_humanbench.games.records import Unit
from pytest_humanbench.models.exchange import Reply

T = TypeVar("T")

FORMAT = 1


class Header(Struct):
    """The first line of both files."""

    format: int
    cell: str
    prompts: str
    sampling: dict[str, Any]


class Call(Struct, omit_defaults=True, gc=False):
    unit: int
    seat: int
    turn: int
    attempt: int
    round: int | None
    question: str
    checksum: int  # of the prompt: a stored reply answers that prompt only
    request: dict[str, Any]
    reply: Reply
    judge: str | None = None
    cost: float | None = None

    @property
    def key(self) -> tuple[int, ...]:
        return self.unit, self.seat, self.turn, self.attempt, self.checksum


class _Numbered(Struct):
    number: int


@dataclass
class Usage:
    calls: int = 0
    decisions: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None

    def add(self, call: Call) -> None:
        self.calls += 1
        self.decisions += call.attempt == 1
        self.prompt_tokens += call.reply.prompt_tokens
        self.completion_tokens += call.reply.completion_tokens
        if call.cost is not None:
            self.cost = (self.cost or 0.0) + call.cost


def plain(value: object) -> object:
    """What JSON cannot hold as it is: an option's key, or a NumPy number."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be stored; use numbers, text or lists of them")


_encode = msgspec.json.Encoder(enc_hook=plain).encode


def units_path(folder: Path, cell: str) -> Path:
    return folder / "units" / f"{file_name(cell)}.jsonl"


def transcript_path(folder: Path, cell: str) -> Path:
    return folder / "transcripts" / f"{file_name(cell)}.jsonl"


def read_header(path: Path) -> Header | None:
    if not path.exists():
        return None
    try:
        with path.open("rb") as file:
            data = msgspec.json.decode(file.readline())
        check_format(data.get("format") if isinstance(data, dict) else None, FORMAT, path)
        return msgspec.convert(data, Header)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Move it away, and its cell is played again.") from None


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    """The records after the header. A torn line is passed over, so its call is made again."""
    if read_header(path) is None:
        return
    decode = msgspec.json.Decoder(shape).decode
    with path.open("rb") as file:
        file.readline()
        for line in file:
            try:
                yield decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue


def read_units(folder: Path, cell: str, count: int) -> list[Unit]:
    """Those of the first `count` units that are finished, in order."""
    units = {unit.number: unit for unit in read_lines(units_path(folder, cell), Unit) if unit.number <= count}
    return [units[number] for number in sorted(units)]


class _Journal:
    """Unbuffered, so that a killed run loses only the requests in flight."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self._header = header
        self._file: FileIO | None = None

    def append(self, record: object) -> None:
        line = _encode(record) + b"\n"
        with writing(self.path):
            if self._file is None:
                if not self.path.exists():
                    write_file(self.path, _encode(self._header) + b"\n")
                self._file = FileIO(self.path, "a+")
                self._file.seek(-1, 2)
                if self._file.read(1) != b"\n":
                    line = b"\n" + line
            while line:
                line = line[self._file.write(line) :]

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


class CellLog:
    """What is stored of one cell, and the only writer of it."""

    def __init__(self, folder: Path, header: Header) -> None:
        self._calls = _Journal(transcript_path(folder, header.cell), header)
        self._units = _Journal(units_path(folder, header.cell), header)
        self.first_request: dict[str, Any] = {}
        self.reload()

    def reload(self) -> None:
        self.finished = {unit.number for unit in read_lines(self._units.path, _Numbered)}
        self.usage = Usage()
        self.replies: dict[tuple[int, ...], Reply] = {}  # of unfinished units, to replay
        for call in read_lines(self._calls.path, Call):
            self._count(call)
            if call.unit not in self.finished:
                self.replies[call.key] = call.reply

    def add_call(self, call: Call) -> None:
        self._calls.append(call)
        self._count(call)

    def add_unit(self, unit: Unit) -> None:
        self._units.append(unit)
        self.finished.add(unit.number)

    def close(self) -> None:
        self.replies = {}
        self._calls.close()
        self._units.close()

    def _count(self, call: Call) -> None:
        self.usage.add(call)
        if not self.first_request and call.judge is None:
            self.first_request = call.request
