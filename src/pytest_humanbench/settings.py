"""The options of a run, from the command line over the project's configuration."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_toml
from pytest_humanbench.formats import Format, validated
from pytest_humanbench.options import OPTIONS, find_configuration

Positive = Annotated[int, Meta(ge=1)]
_PATHS = ("out", "baseline", "save_baseline", "system_prompt", "dictionary")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: tuple[str, ...] = ()
    url: tuple[str, ...] = ()
    profile: Literal["quick", "standard", "paper"] = "standard"
    game: tuple[str, ...] = ()
    perturbation: tuple[str, ...] = ()
    units: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    seed: int = 0
    answers: Literal["marker", "json", "scored"] | None = None
    judge: tuple[str, ...] = ()
    system_prompt: tuple[str, ...] = ()
    dictionary: str | None = None
    concurrency: Positive | None = None
    max_calls: Positive | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    out: str = "reports"
    resume: bool = False
    dry_run: bool = False
    sequential: bool = False
    save_baseline: str | None = None
    baseline: str | None = None
    gate_matching: bool = False
    strict: bool = False
    require_tier: Annotated[int, Meta(ge=0, le=3)] | None = None
    models: dict[str, dict[str, Any]] = {}
    # The project's folder, which may hold anchors/ and perturbations/ of its own.
    root: str = "."


CONFIGURATION = Format(Settings)


def load_settings(options: Mapping[str, Any], start: Path, defaults: Mapping[str, Any] | None = None) -> Settings:
    """The options, over the configuration, over `defaults`.

    Paths are made absolute: an option's from `start`, the configuration's from its own folder.
    """
    path = find_configuration(start)
    root = path.parent if path else start
    configured = _anchored(_read_configuration(path), root) if path else {}
    for name, value in options.items():
        validated({name: value}, Settings, f"--humanbench-{name.replace('_', '-')}")
    merged = {"out": str(root / "reports"), **(defaults or {}), **configured, **_anchored(options, start)}
    for name, value in merged.items():
        if isinstance(value, list):
            merged[name] = list(dict.fromkeys(value))
    return validated({**merged, "root": str(root)}, Settings, "The options")


def _read_configuration(path: Path) -> dict[str, Any]:
    document = read_toml(path)
    plain_keys = {} if path.name == "pyproject.toml" else document
    table = document.get("tool", {}).get("humanbench", plain_keys)
    if not isinstance(table, dict):
        raise UsageError(f"{path}: tool.humanbench must be a table, written [tool.humanbench].")
    table = {key.replace("-", "_"): value for key, value in table.items()}
    table = CONFIGURATION.migrated({"format": 1, **table}, path)
    del table["format"]
    for name, value in table.items():
        if isinstance(value, str) and OPTIONS.get(name, {}).get("action") == "append":
            table[name] = [value]
    validated(table, Settings, path)
    return table


def _anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def absolute(value: Any) -> Any:
        return [*map(absolute, value)] if isinstance(value, list | tuple) else str(folder / Path(value).expanduser())

    return {name: absolute(value) if name in _PATHS else value for name, value in values.items()}
