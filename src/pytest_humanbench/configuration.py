"""A project's configuration: humanbench.toml, and [tool.humanbench] in pyproject.toml."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_toml
from pytest_humanbench.options import OPTIONS, OWN_FILE, configuration_candidates

# A model's entry has these too.
_IN_ENTRIES = {"answers", "concurrency"}


@dataclass(frozen=True)
class Configuration:
    """The files of one folder, and their settings together."""

    files: tuple[Path, ...]
    values: dict[str, Any]

    @property
    def root(self) -> Path:
        return self.files[0].parent

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))


def configurations(start: Path) -> Iterator[Configuration]:
    """Those at and above `start`, the nearest first."""
    for _, paths in groupby(configuration_candidates(start), lambda path: path.parent):
        if tables := [(path, *table) for path in paths for table in _tables(path)]:
            values: dict[str, Any] = {}
            places: dict[str, str] = {}
            for _, place, table in tables:
                _join(values, places, table, place)
            yield Configuration(tuple(dict.fromkeys(path for path, _, _ in tables)), values)


def _tables(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each place in the file that holds our settings, and those settings."""
    document = read_toml(path)
    tools = document.pop("tool", {})
    if not isinstance(tools, dict) or not isinstance(tools.get("humanbench", {}), dict):
        raise UsageError(f"{path}: tool.humanbench must be a table, written [tool.humanbench].")
    stray = [f"tool.{name}" for name in tools if name != "humanbench" and _looks_like_ours(name)]
    stray += [name for name, table in document.items() if _looks_like_ours(name) and isinstance(table, dict)]
    if stray:
        raise UsageError(f"{path}: nothing reads [{stray[0]}]. Write [tool.humanbench].")
    if path.name == OWN_FILE:
        yield str(path), document
    if "humanbench" in tools:
        yield f"[tool.humanbench] of {path}", tools["humanbench"]


def _looks_like_ours(name: str) -> bool:
    return "".join(filter(str.isalpha, name.lower())).removeprefix("pytest") == "humanbench"


def _join(values: dict[str, Any], places: dict[str, str], table: dict[str, Any], place: str) -> None:
    """Add a table's settings, unless another place gave them other values."""

    def add(into: dict[str, Any], key: str, value: Any, name: str) -> None:
        if key in into and into[key] != value:
            raise UsageError(f"{name} is set twice, in {places[name]} and in {place}. Remove one.")
        into[key], places[name] = value, place

    for key, value in table.items():
        name = key.replace("-", "_")
        if name == "models" and isinstance(value, dict) and isinstance(values.setdefault(name, {}), dict):
            for model, entry in value.items():
                _check_entry(model, entry, place)
                add(values[name], model, entry, f"models.{model}")
        else:
            is_one_of_many = isinstance(value, str) and OPTIONS.get(name, {}).get("action") == "append"
            add(values, name, [value] if is_one_of_many else value, name)


def _check_entry(model: str, entry: object, place: str) -> None:
    """A line that is added at the file's end lands in the last entry, which a run may never read."""
    for key in entry if isinstance(entry, dict) else ():
        if key.replace("-", "_") in OPTIONS.keys() - _IN_ENTRIES - {"url", "model"}:
            raise UsageError(
                f"{place}: {key} is an option of the run, and stands in the entry of the model {model!r}. "
                "Move it above the models' tables."
            )
