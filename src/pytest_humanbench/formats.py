"""Versioned files: checking, migrating and decoding them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.files import read_text, read_toml

T = TypeVar("T")


def validated(data: object, shape: type[T], where: object) -> T:
    """`data` as a `shape`, or a usage error that says what is wrong in `where`."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Object ", "it ").replace("it missing", "it lacks the")
        hint = ""
        if unknown := re.search(r"unknown field `(.*?)`", problem):
            hint = " " + suggestion(unknown[1], _field_names(msgspec.inspect.type_info(shape)))
        elif wrong := re.search(r"Invalid enum value '(.*?)' - at `(?:.*\.)?(\w+)", problem):
            hint = " " + suggestion(wrong[1], _choices(msgspec.inspect.type_info(shape), wrong[2]))
        raise UsageError(f"{where}: {problem}.{hint}") from None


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


def check_format(found: object, newest: int, where: object) -> None:
    """Refuse a file whose `format` this release cannot read."""
    if type(found) is not int or found < 1:
        raise UsageError(f"{where} has no valid format version. It needs format = {newest}, without quotes.")
    if found > newest:
        raise UsageError(
            f"{where} has format {found}, and this release reads up to {newest}. Upgrade pytest-humanbench."
        )


def read_versioned_toml(path: Path, shape: type[T], newest_format: int) -> T:
    """A user's data file. Its version is checked first, so that a newer file is not blamed for its keys."""
    data = read_toml(path)
    check_format(data.get("format"), newest_format, path)
    return validated(data, shape, path)


def read_json(path: Path, shape: type[T], newest_format: int) -> T:
    """One of our own stored, versioned JSON files."""
    try:
        data = msgspec.json.decode(read_text(path, limit=2**31))
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}). Restore it, or make it again.") from None
    check_format(data.get("format") if isinstance(data, dict) else None, newest_format, path)
    return validated(data, shape, f"{path} is damaged")
