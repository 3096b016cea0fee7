"""A table's answers as the units of a study's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pytest_humanbench.games.records import Unit
from pytest_humanbench.tables.query import Query, parsed_options


@dataclass(frozen=True)
class Told:
    """What the user says about how to read a table."""

    query: Query
    columns: Sequence[str] = ()  # each NAME=COLUMN
    codes: Sequence[str] = ()

    @classmethod
    def of(cls, path: Path, options: Mapping[str, Any]) -> Self:
        """From the options of `humanbench judge`, by their names."""
        of_rows = {name: value for name, value in options.items() if name not in ("column", "codes")}
        return cls(Query(path, **parsed_options(of_rows, path)), options["column"], options["codes"])


@dataclass(frozen=True)
class RecordedTable:
    units: Mapping[str, Sequence[Unit]]  # by condition. People who answered alike share one object
    notes: Sequence[str]
    matches: Sequence[str] = ()  # which column was taken for what
    absent: Sequence[str] = ()  # the items that no column holds
    undecidable: Mapping[str, str] = field(default_factory=dict)  # why, for conditions that the table cannot stand for
    is_piecemeal: bool = False  # people gave several answers, and each stands as a unit of its own
    perturbation: str = "baseline"
    at_baseline: Mapping[str, Sequence[Unit]] = field(default_factory=dict)  # those that the perturbation left alone
    by_site: Mapping[str, Mapping[str, Sequence[Unit]]] = field(default_factory=dict)  # as `units`; "" is no site
    only_for: Sequence[str] | None = None  # the findings that it can decide, if it does not hold the answers themselves
