"""What the functions here are given from Python: a run, and a table."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.formats import validated
from pytest_humanbench.results.runs import Run, read_runs
from pytest_humanbench.studies.questionnaire.finding_schema import AnswersTable
from pytest_humanbench.studies.recorded.recording import Told

_FRAME = "the data frame"


def stored_run(given: object) -> Run:
    """From a Result, a run's folder, or a folder that holds one run."""
    if isinstance(run := getattr(given, "_stored", given), Run):
        return run
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"A run is needed, and not {type(given).__name__}. Give one model's Result, or its folder.")
    first, *others = read_runs([Path(given).expanduser()])
    if others:
        raise UsageError(f"{given} holds several runs. Name one model's folder, such as {first.folder}.")
    return first


@contextmanager
def table_of(given: Any, options: Mapping[str, Any]) -> Iterator[Told]:
    """A file or a data frame, with the options of `humanbench judge`. A frame passes the same reader as a file."""
    known = {field.name: field for field in msgspec.structs.fields(AnswersTable) if field.name != "file"}
    for name in options.keys() - known.keys():
        raise unknown_name("option", name, known)
    listed = {
        name: [one] if isinstance(one, str) and known[name].type == list[str] else one for name, one in options.items()
    }
    checked = msgspec.structs.asdict(validated({"file": "", **listed}, AnswersTable, "The table's options"))
    del checked["file"]
    if isinstance(given, str | os.PathLike):
        yield Told.of(Path(given).expanduser(), checked)
        return
    if not hasattr(given, "to_csv"):
        raise UsageError(f"People's answers are needed, and not {type(given).__name__}. Give a file or a data frame.")
    with TemporaryDirectory() as folder:
        path = Path(folder, _FRAME)
        given.to_csv(path, index=any(given.index.names))
        try:
            yield Told.of(path, checked | {"decimal": checked["decimal"] or "point"})
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), _FRAME)) from None
