"""Versioned files. One is read as plain data, brought to today's format, and only then decoded."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import msgspec
import msgspec.inspect

from pytest_humanbench.errors import NewerFormat, UsageError, suggestion
from pytest_humanbench.files import read_bytes, read_toml

T = TypeVar("T")
Plain: TypeAlias = dict[str, Any]
# A migration uses no struct: those change with later formats, and it must not.
Migration: TypeAlias = Callable[[Plain], Plain]

MAX_JSON_BYTES = 2**31


@dataclass(frozen=True)
class Format(Generic[T]):
    """A kind of file: its shape today, and the steps that lead there from format 1."""

    shape: type[T]
    migrations: Sequence[Migration] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def read_toml(self, path: Path) -> T:
        """A user's data file."""
        return validated(self.migrated(read_toml(path), path), self.shape, path)

    def read_json(self, path: Path) -> T:
        """A file that we stored. One of today's format is decoded in one step, which is several times as fast."""
        with suppress(ValueError, RecursionError):
            found = msgspec.json.decode(read_bytes(path, MAX_JSON_BYTES), type=self.shape)
            if getattr(found, "format", None) == self.version:
                return found
        return self.decode(read_plain_json(path), path)

    def decode(self, data: Plain, path: Path) -> T:
        """The plain content of a file that we stored, as today's shape."""
        return validated(self.migrated(data, path), self.shape, f"{path} is damaged")

    def migrated(self, data: Plain, path: Path) -> Plain:
        """`data` in today's format. Its version is checked first, so that a newer file is not blamed for its keys."""
        written_in = check_format(data.get("format"), self.version, path)
        try:
            for migration in self.migrations[written_in - 1 :]:
                data = migration(data)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise damaged(path, f"it does not fit format {written_in}: {error!r}") from None
        return {**data, "format": self.version}


def check_format(found: object, newest: int, where: object) -> int:
    """A file's `format`, if this release can read it."""
    if type(found) is not int or found < 1:
        raise UsageError(f"{where} has no valid format version. It needs format = {newest}, without quotes.")
    if found > newest:
        raise NewerFormat(
            f"{where} has format {found}, and this release reads up to {newest}. Upgrade pytest-humanbench."
        )
    return found


def read_plain_json(path: Path, parse_float: Callable[[str], float] = float) -> Plain:
    try:
        data = json.loads(read_bytes(path, MAX_JSON_BYTES), parse_float=parse_float)
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None
    if not isinstance(data, dict):
        raise damaged(path, "it holds no JSON object")
    return data


def damaged(path: Path, cause: object) -> UsageError:
    return UsageError(f"{path} is damaged ({cause}). Restore it, or make it again.")


def validated(data: object, shape: type[T], where: object) -> T:
    """`data` as a `shape`, or a usage error that says what is wrong in `where`."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Object ", "it ").replace("it missing", "it lacks the")
        hint = ""
        if unknown := re.search(r"unknown field `(.*?)`", problem):
            hint = " " + _hint_for_field(unknown[1], msgspec.inspect.type_info(shape))
        elif wrong := re.search(r"Invalid enum value '(.*?)' - at `(?:.*\.)?(\w+)", problem):
            hint = " " + suggestion(wrong[1], _choices(msgspec.inspect.type_info(shape), wrong[2]))
        raise UsageError(f"{where}: {problem}.{hint}") from None


def _hint_for_field(name: str, info: object) -> str:
    """A name that is known in another table is misplaced, not misspelt."""
    known = _field_names(info)
    if name not in known:
        return suggestion(name, known)
    fields = getattr(info, "fields", ())
    places = ["at the top level" for field in fields if field.encode_name == name]
    places += [f"under {field.encode_name}" for field in fields if name in _field_names(field.type)]
    return f"It belongs {' or '.join(places) or 'elsewhere'}."


def _parts(info: object) -> Iterator[Any]:
    """Every field and type inside a msgspec type description."""
    yield info
    single = (getattr(info, name, None) for name in ("type", "item_type", "value_type"))
    for inner in (*getattr(info, "fields", ()), *getattr(info, "types", ()), *filter(None, single)):
        yield from _parts(inner)


def _field_names(info: object) -> set[str]:
    return {part.encode_name for part in _parts(info) if isinstance(part, msgspec.inspect.Field)}


def _choices(info: object, name: str) -> set[str]:
    fields = (part for part in _parts(info) if getattr(part, "encode_name", None) == name)
    return {str(value) for field in fields for part in _parts(field) for value in getattr(part, "values", ())}
