"""A baseline on disk: JSON with a line for each cell, case and measure, and a checksum of its content."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.files import read_bytes, replace_keeping
from pytest_humanbench.formats import MAX_JSON_BYTES, Format, Plain, check_format, read_plain_json
from pytest_humanbench.gate.baseline import Baseline, make_baseline
from pytest_humanbench.gate.held import without_point
from pytest_humanbench.gate.migrations import baseline_1_to_2
from pytest_humanbench.results.runs import Run

KIND = "pytest-humanbench baseline"
BASELINE_FILE = Format(Baseline, [baseline_1_to_2])

_MAKE = "Write one with --humanbench-save-baseline FILE, or from a stored run with `humanbench accept DIR FILE`."


def read_baseline(path: Path) -> Baseline:
    """The baseline in today's format. It is verified as it was written, before any migration."""
    if not path.is_file():
        raise UsageError(f"There is no baseline file at {path}. {_MAKE}")
    if not _is_baseline(path):
        raise UsageError(f"{path} is not a baseline, or is damaged. Restore it. {_MAKE}")
    data = read_plain_json(path, _parse_number)
    check_format(data.get("format"), BASELINE_FILE.version, path)
    if data.get("checksum") != _checksum(data):
        raise UsageError(
            f"{path} is damaged: its content does not match its checksum, as after an edit or a merge by hand. "
            f"Restore it. {_MAKE}"
        )
    return BASELINE_FILE.decode(data, path)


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
    """Write the baseline, and return a line for the user. One that is replaced is kept in the run's folder."""
    baseline = make_baseline(run)
    check_destination(path)
    content = baseline_text(baseline)
    copy = replace_keeping(path, content, run.folder, "baseline")
    kept = f"; the one it replaces is kept as {copy}" if copy else ""
    cases, cells = counted(len(baseline.cases), "case"), counted(len(baseline.prompts), "cell")
    size = f"{cases} in {cells}, {len(content) / 1000:,.0f} kB"
    return f"Baseline of {baseline.model} written to {path} ({size}){kept}"


def baseline_text(baseline: Baseline) -> bytes:
    """The file's content, with a line for each cell, case and measure, so that a diff shows what moved."""
    encode = msgspec.json.encode
    content = msgspec.json.Decoder(float_hook=_parse_number).decode(encode(baseline))
    data = {"format": BASELINE_FILE.version, "kind": KIND, **content}
    data["checksum"] = _checksum(data)

    def lines(name: str, value: Any) -> bytes:
        if isinstance(value, dict):
            return b"{\n%s\n}" % b",\n".join(encode({key: each})[1:-1] for key, each in value.items())
        if name == "cases":
            return b"[\n%s\n]" % b",\n".join(map(encode, value))
        return encode(value)

    fields = (b"%s: %s" % (encode(name), lines(name, value)) for name, value in data.items())
    return b"{\n%s\n}\n" % b",\n".join(fields)


def _checksum(data: Plain) -> str:
    """A digest of the content and not the bytes, so that other line ends or a formatter do no harm."""
    return sha256(msgspec.json.encode({**data, "checksum": ""}, order="sorted")).hexdigest()[:16]


def _parse_number(text: str) -> float:
    return without_point(float(text))


def _is_baseline(path: Path) -> bool:
    try:
        # Without NULs, the mark is also found in UTF-16, which PowerShell writes.
        return f'"{KIND}"'.encode() in read_bytes(path, MAX_JSON_BYTES).replace(b"\0", b"")
    except UsageError:
        return False
