"""An append-only file of JSON lines under a versioned header, which survives being cut off at any byte."""

import mmap
from collections.abc import Callable, Iterator, Sequence
from io import FileIO
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import replacing, write_file, writing
from pytest_humanbench.formats import check_format

T = TypeVar("T")
# Each with its number in the file.
Lines: TypeAlias = Iterator[tuple[int, bytes]]


def _lines_1_to_2(lines: Lines) -> Lines:
    """Format 1 left a line that was cut off in place, and went on below it."""
    return ((number, line) for number, line in lines if _is_json(line))


_MIGRATIONS: Sequence[Callable[[Lines], Lines]] = (_lines_1_to_2,)
FORMAT = len(_MIGRATIONS) + 1


class Header(Struct):
    """The first line."""

    format: int
    cell: str
    prompts: str  # the fingerprint of the opening prompts
    sampling: dict[str, Any]


def plain(value: object) -> object:
    """What JSON cannot hold as it is: an option's key, or a NumPy number."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be stored; use numbers, text or lists of them")


_encode = msgspec.json.Encoder(enc_hook=plain).encode


def read_header(path: Path) -> Header | None:
    """The header, with the format that the file was written in; None if there is no file."""
    if not path.exists():
        return None
    try:
        with path.open("rb") as file:
            data = msgspec.json.decode(file.readline())
        check_format(data.get("format") if isinstance(data, dict) else None, FORMAT, path)
        return msgspec.convert(data, Header)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Move it away, and its cell is played again.") from None


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    """The records after the header. A line that does not fit is an error, unless it is the last and was cut off."""
    decode = msgspec.json.Decoder(shape).decode
    for number, line in _migrated_lines(path):
        try:
            yield decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(
                f"{path}, line {number} is damaged ({error}). Restore the file, or delete that line and resume "
                "the run, which asks again for what it held."
            ) from None


class Journal:
    """The one writer of a file. It is unbuffered, so that a killed run loses only the requests in flight."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self._header = header
        self._file: FileIO | None = None

    def append(self, record: object) -> None:
        line = _encode(record) + b"\n"
        with writing(self.path):
            try:
                self._file = self._file or self._open()
                while line:
                    line = line[self._file.write(line) :]
            except OSError:
                # Opening it again takes off the part that was written.
                self.close()
                raise

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _open(self) -> FileIO:
        header = _encode(self._header) + b"\n"
        stored = read_header(self.path)
        if stored is None:
            write_file(self.path, header)
        elif stored.format < FORMAT:
            with replacing(self.path) as draft, draft.open("wb") as file:
                file.write(header)
                file.writelines(line for _, line in _migrated_lines(self.path))
        _end_on_a_whole_line(self.path)
        return FileIO(self.path, "a")


def _migrated_lines(path: Path) -> Lines:
    header = read_header(path)
    if header is None:
        return
    with path.open("rb") as file:
        file.readline()
        lines: Lines = ((number, line) for number, line in enumerate(file, 2) if not _is_cut_off(line))
        for migration in _MIGRATIONS[header.format - 1 :]:
            lines = migration(lines)
        yield from lines


def _end_on_a_whole_line(path: Path) -> None:
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.rfind(b"\n") + 1
            last = content[start:]
        if _is_cut_off(last):
            file.truncate(start)
        else:
            file.seek(0, 2)
            file.write(b"\n")


def _is_cut_off(line: bytes) -> bool:
    return not line.endswith(b"\n") and not _is_json(line)


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except msgspec.DecodeError:
        return False
    return True
