"""An append-only, compressed file of JSON lines under a versioned header, which survives being cut at any byte."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO, FileIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import file_name, replacing, writing
from pytest_humanbench.formats import check_format
from pytest_humanbench.lab.compression import SUFFIX, Damaged, Packer, unpacked

T = TypeVar("T")
# Each with its number in the file.
Lines: TypeAlias = Iterator[tuple[int, bytes]]

_FIX = (
    "Restore the file, or move the cell's two files out of units/ and transcripts/ and resume the run, "
    "which plays the cell again."
)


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


_encode_lines = msgspec.json.Encoder(enc_hook=plain).encode_lines


def journal_path(folder: Path, cell: str) -> Path:
    """The cell's file. A plain one, of format 1 or unpacked by its owner, serves where there is no other."""
    unpacked_path = folder / f"{file_name(cell)}.jsonl"
    packed_path = _packed(unpacked_path)
    return unpacked_path if unpacked_path.exists() and not packed_path.exists() else packed_path


def read_header(path: Path) -> Header | None:
    """The header, with the format that the file was written in; None if there is no file, or it was cut off there."""
    if not path.exists():
        return None
    for _, line in _lines(path):
        try:
            data = msgspec.json.decode(line)
            check_format(data.get("format") if isinstance(data, dict) else None, FORMAT, path)
            return msgspec.convert(data, Header)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"{path} is damaged ({error}). {_FIX}") from None
    return None


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    """The records after the header. A line that does not fit is an error, unless it is the last and was cut off."""
    decode = msgspec.json.Decoder(shape).decode
    for number, line in _migrated_lines(path):
        try:
            yield decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"{path}, line {number} is damaged ({error}). {_FIX}") from None


class Journal:
    """The one writer of a file. It is unbuffered, so that a killed run loses only the requests in flight."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self._header = header
        self._output: _Output | None = None

    def append(self, *records: object) -> None:
        lines = _encode_lines(records)
        with writing(self.path):
            # Given up if the write fails, since opening the file again takes off the part that was written.
            output, self._output = self._output or self._open(), None
            output.write(output.packer.pack(lines))
            self._output = output

    def close(self) -> None:
        output, self._output = self._output, None
        if output:
            with suppress(OSError), output.file:  # every record can be read without the ending
                output.write(output.packer.end())

    def _open(self) -> "_Output":
        """Write the file anew with the whole records that it holds, since a compressed stream cannot be taken up."""
        stored, path, packer = self.path, _packed(self.path), Packer()
        with replacing(path) as draft, draft.open("wb") as file:
            file.write(packer.pack(_encode_lines([self._header])))
            file.writelines(packer.pack(line.rstrip() + b"\n") for _, line in _migrated_lines(stored))
            if stored.exists():
                file.flush()
                os.fsync(file.fileno())
        self.path = path
        if stored != path:
            stored.unlink(missing_ok=True)
        return _Output(FileIO(path, "a"), packer)


class _Output(NamedTuple):
    file: FileIO
    packer: Packer

    def write(self, data: bytes) -> None:
        try:
            while data:
                data = data[self.file.write(data) :]
        except OSError:
            self.file.close()
            raise


def _packed(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(SUFFIX) + SUFFIX)


def _migrated_lines(path: Path) -> Lines:
    header = read_header(path)
    if header is None:
        return
    lines: Lines = islice(_lines(path), 1, None)
    for migration in _MIGRATIONS[header.format - 1 :]:
        lines = migration(lines)
    yield from lines


def _lines(path: Path) -> Lines:
    """Every line, but for a last one that was cut off."""
    number, parts = 1, []
    try:
        for piece in unpacked(path):
            for part in BytesIO(piece):
                parts.append(part)
                if part.endswith(b"\n"):
                    yield number, b"".join(parts)
                    number, parts = number + 1, []
    except Damaged as error:
        raise UsageError(f"{path} is damaged ({error}). {_FIX}") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if _is_json(last := b"".join(parts)):
        yield number, last


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except msgspec.DecodeError:
        return False
    return True
