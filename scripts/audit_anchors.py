"""Check the packaged human figures against the reference data, or write the files that are generated from them.

HUMANBENCH_REFERENCE_DATA=FOLDER python scripts/audit_anchors.py [--write] [SOURCE ...]

Counts must be equal, and other figures agree to three digits. It also names each figure that it cannot check: the
constants that are quoted from meta-analyses and surveys, and a few sizes and SDs whose rows the reference data lack. To
bring more figures under it, add a module to anchor_sources.
"""

import argparse
import os
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import zip_longest
from math import isclose
from numbers import Real
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

import msgspec

import anchor_sources
from anchor_sources.reference import ROOT
from pytest_humanbench.people.anchors import Anchor, read_anchors

# What an anchor says of people. Its other fields are the project's choices, or follow from these.
FIGURES = (
    "n", "mean", "sd", "se", "successes", "answer_sd", "options", "values", "counts", "decision_sd", "units",
    "path", "path_sd", "paths", "site_means", "sites",
)  # fmt: skip
# Figures are written to four digits, or to three decimals.
RELATIVE, ABSOLUTE = 1e-3, 5e-4


@dataclass
class Audit:
    differences: list[str] = field(default_factory=list)
    checked: set[str] = field(default_factory=set)  # anchors' ids
    files: list[str] = field(default_factory=list)
    unchecked: dict[str, list[str]] = field(default_factory=dict)  # by anchor, the figures that have no source


def sources(names: Sequence[str] = ()) -> list[ModuleType]:
    found = (import_module(f"anchor_sources.{each.name}") for each in iter_modules(anchor_sources.__path__))
    known = {each.__name__.partition(".")[2]: each for each in found if {"figures", "files"} & vars(each).keys()}
    for name in set(names) - set(known):
        sys.exit(f"Unknown source {name!r}. Choose from {', '.join(known)}.")
    return [known[name] for name in names or known]


def generated(reference: Path, modules: Sequence[ModuleType]) -> dict[str, str]:
    return {path: text for each in modules if hasattr(each, "files") for path, text in each.files(reference).items()}


def stated(reference: Path, modules: Sequence[ModuleType]) -> dict[str, dict[str, Any]]:
    by_anchor: dict[str, dict[str, Any]] = {}
    for module in modules:
        for id, own in module.figures(reference).items() if hasattr(module, "figures") else ():
            by_anchor.setdefault(id, {}).update(own)
    return by_anchor


def audit(root: Path, files: Mapping[str, str], figures: Mapping[str, Mapping[str, Any]]) -> Audit:
    """The project at `root` against the `files` that it should hold, and the `figures` of its other anchors."""
    found = Audit(files=list(files))
    for path, text in files.items():
        found.differences += _file_differences(root / path, path, text)
    anchors = {each.id: each for path in sorted((root / "anchors").glob("*.toml")) for each in read_anchors(path)}
    found.differences += [f"{id}: it has a source, but is not packaged" for id in figures if id not in anchors]
    for id, anchor in anchors.items():
        if f"anchors/{id.partition('.')[0]}.toml" not in files:
            own, known = _figures_of(anchor), figures.get(id, {})
            for name, figure in known.items():
                found.differences += _differences(f"{id}: {name}", _plain(getattr(anchor, name)), _plain(figure))
            if lacking := [name for name in own if name not in known]:
                found.unchecked[id] = lacking
        if id not in found.unchecked:
            found.checked.add(id)
    return found


def _figures_of(anchor: Anchor) -> list[str]:
    return [name for name in FIGURES if getattr(anchor, name) is not None]


def _plain(figure: Any) -> Any:
    """Without the note on where sites come from, which is no figure."""
    plain = msgspec.to_builtins(figure, enc_hook=lambda each: each.tolist())
    return {key: value for key, value in plain.items() if key != "source"} if isinstance(plain, dict) else plain


def _file_differences(path: Path, name: str, text: str) -> Iterator[str]:
    if not path.exists():
        yield f"{name}: the file is missing"
    elif path.suffix == ".toml":
        yield from _differences(f"{name}:", tomllib.loads(path.read_text("utf-8")), tomllib.loads(text))
    else:
        pairs = enumerate(zip_longest(path.read_text("utf-8").splitlines(), text.splitlines()), 1)
        yield from (_differs(f"{name}: line {line}", own, its) for line, (own, its) in pairs if own != its)


def _differences(place: str, own: Any, its: Any) -> Iterator[str]:
    if isinstance(own, dict) and isinstance(its, dict):
        for key in {**own, **its}:
            inner = f"{place}{' ' if place.endswith(':') else '.'}{key}"
            yield from _differences(inner, own.get(key), its.get(key))
    elif isinstance(own, list | tuple) and isinstance(its, list | tuple):
        if len(own) != len(its):
            yield _differs(f"the length of {place}", len(own), len(its))
            return
        for at, pair in enumerate(zip(own, its, strict=True)):
            yield from _differences(f"{place}[{at}]", *pair)
    elif not _agree(own, its):
        yield _differs(place, own, its)


def _agree(own: Any, its: Any) -> bool:
    """Whole numbers are counts, and must be equal."""
    if not (isinstance(own, Real) and isinstance(its, Real)) or own % 1 == its % 1 == 0:
        return bool(own == its)
    return isclose(own, its, rel_tol=RELATIVE, abs_tol=ABSOLUTE)


def _differs(place: str, own: Any, its: Any) -> str:
    return f"{place} is {own!r}, but the reference data give {its!r}"


def report(found: Audit, names_unchecked: bool) -> Iterator[str]:
    yield from (f"DIFFERS {difference}" for difference in found.differences)
    for id, names in found.unchecked.items() if names_unchecked else ():
        yield f"not checked: {id} ({', '.join(names)})"
    yield (
        f"{len(found.checked)} anchors checked whole, and {len(found.files)} generated files; "
        f"{len(found.unchecked)} anchors hold a figure that was not checked; "
        f"{len(found.differences)} differences."
    )


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="modules of anchor_sources; by default all")
    parser.add_argument("--write", action="store_true", help="write the generated files, and check nothing")
    chosen = parser.parse_args(arguments)
    reference = Path(os.environ.get("HUMANBENCH_REFERENCE_DATA", ""))
    if not (reference / "human").is_dir():
        parser.error("set HUMANBENCH_REFERENCE_DATA to the folder that holds human/")
    modules = sources(chosen.sources)
    files = generated(reference, modules)
    if chosen.write:
        for path, text in files.items():
            (root / path).write_text(text, "utf-8")
        print(f"Wrote {len(files)} files.")
        return 0
    found = audit(root, files, stated(reference, modules))
    # The other sources' anchors would all be named as unchecked.
    print("\n".join(report(found, names_unchecked=not chosen.sources)))
    return 1 if found.differences else 0


if __name__ == "__main__":
    sys.exit(main())
