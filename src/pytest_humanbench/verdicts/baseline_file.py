"""A baseline on disk: JSON with a line for each cell, case and measure, and a checksum of its content."""

import os
from hashlib import sha256
from itertools import count
from pathlib import Path

from msgspec import json
from msgspec.structs import asdict, replace

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.files import read_text, write_file, writing
from pytest_humanbench.formats import read_json
from pytest_humanbench.verdicts.baseline import FORMAT, KIND, Baseline, make_baseline
from pytest_humanbench.verdicts.runs import Run

_MAKE = "Write one with --humanbench-save-baseline FILE, or from a stored run with `humanbench accept DIR FILE`."


def read_baseline(path: Path) -> Baseline:
    if not path.is_file():
        raise UsageError(f"There is no baseline file at {path}. {_MAKE}")
    try:
        baseline = read_json(path, Baseline, FORMAT)
    except UsageError as error:
        if _is_baseline(path) or "Upgrade" in str(error):
            raise
        raise UsageError(f"{path} is not a baseline, or is damaged. Restore it. {_MAKE}") from None
    if baseline.checksum != _checksum(baseline):
        raise UsageError(
            f"{path} is damaged: its content does not match its checksum, as after an edit or a merge by hand. "
            f"Restore it. {_MAKE}"
        )
    return baseline


def check_destination(path: Path) -> None:
    """Refuse, before a run is spent on it, a place where the baseline cannot or should not go."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file for the baseline, such as {path / 'baseline.json'}.")
    if path.is_file() and path.stat().st_size and not _is_baseline(path):
        raise UsageError(f"{path} exists and is not a baseline. Move it, or name another file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(f"Cannot write {path}: {folder} is not a folder that can be written. Name another file.")


def save_baseline(run: Run, path: Path) -> str:
    """Returns a line for the user. A baseline that is replaced is kept in the run's folder."""
    baseline = make_baseline(run)
    check_destination(path)
    content, kept = baseline_text(baseline), ""
    with writing(path):
        before = path.read_bytes() if path.is_file() else b""
    if before not in (b"", content):
        copy = next(copy for n in count(1) if not (copy := run.folder / f"replaced-baseline-{n}.json").exists())
        write_file(copy, before)
        kept = f"; the one it replaces is kept as {copy}"
    write_file(path, content)
    cases, cells = counted(len(baseline.cases), "case"), counted(len(baseline.prompts), "cell")
    size = f"{cases} in {cells}, {len(content) / 1000:,.0f} kB"
    return f"Baseline of {baseline.model} written to {path} ({size}){kept}"


def baseline_text(baseline: Baseline) -> bytes:
    def lines(value: object) -> bytes:
        if isinstance(value, dict):
            return b"{\n%s\n}" % b",\n".join(json.encode({key: each})[1:-1] for key, each in value.items())
        if value is baseline.cases:
            return b"[\n%s\n]" % b",\n".join(map(json.encode, baseline.cases))
        return json.encode(value)

    fields = asdict(replace(baseline, checksum=_checksum(baseline)))
    return b"{\n%s\n}\n" % b",\n".join(b"%s: %s" % (json.encode(name), lines(each)) for name, each in fields.items())


def _checksum(baseline: Baseline) -> str:
    """Of the content and not the bytes, so that other line ends or a formatter do no harm."""
    return sha256(json.encode(replace(baseline, checksum=""), order="sorted")).hexdigest()[:16]


def _is_baseline(path: Path) -> bool:
    try:
        return f'"{KIND}"' in read_text(path, limit=2**31)
    except UsageError:
        return False
