"""The options that say how to read a table of answers, shared by `compare` and `anchor import`."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from pytest_humanbench.errors import UsageError
from pytest_humanbench.people.anchors import DISTRIBUTION_MARGIN, HumanStudy
from pytest_humanbench.people.importing import Template
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.tables.answers import Answers, Query, read_answers
from pytest_humanbench.tables.filters import Filter

_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_OPTIONS: dict[str, dict[str, Any]] = {
    "column": {"metavar": "C", "help": "the answers; in a wide table, * stands for the round"},
    "divide-by": {"metavar": "C", "help": "divide each answer by this column, or by a number"},
    "share-of": {"metavar": "LABELS", "help": "count these answers as 1, and all others as 0"},
    "unit": {"metavar": "C", "help": "rows that agree here are one unit (repeatable)", **_REPEATED},
    "by": {"metavar": "C", "help": "the column of conditions"},
    "where": {"metavar": "FILTER", "help": "keep rows with C=V, C=A,B, C!=V or 'C>=N' (repeatable)", **_REPEATED},
    "exclude": {"metavar": "FILTER", "help": "drop such rows (repeatable)", **_REPEATED},
    "missing": {"metavar": "TEXT", "help": "a further way to write no answer, such as -99 (repeatable)", **_REPEATED},
    "decimal": {"choices": ("point", "comma"), "help": "the decimal mark, where the numbers leave it open"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "encoding": {"metavar": "NAME", "help": "for text that is not UTF-8, UTF-16 or Windows-1252"},
}


def add_table_options(parser: argparse.ArgumentParser, sides: Sequence[str] = ()) -> None:
    """With `sides`, each option also has a form for one table alone, such as --human-where."""
    parser.add_argument("--range", nargs=2, type=number, required=True, metavar=("LO", "HI"), help="of the answers")
    parser.add_argument("--margin", type=number, required=True, metavar="M", help="for the mean, in the same units")
    parser.add_argument("--distribution-margin", type=number, metavar="M", help="default: a tenth of the range")
    for name, option in _OPTIONS.items():
        parser.add_argument(f"--{name}", **option)
        for side in sides:
            parser.add_argument(f"--{side}-{name}", **{**option, "help": argparse.SUPPRESS})


def number(text: str) -> float:
    if not isfinite(value := float(text)):
        raise ValueError(text)
    return value


def template(chosen: argparse.Namespace, study: HumanStudy, unit: str) -> Template:
    low, high = chosen.range
    if not 0 < high - low < 1e100:
        raise UsageError(f"--range {low:g} {high:g} must give the lowest possible answer, then the highest.")
    spread = DISTRIBUTION_MARGIN * (high - low) if chosen.distribution_margin is None else chosen.distribution_margin
    for option, margin in (("--margin", chosen.margin), ("--distribution-margin", spread)):
        if not 0 < margin < high - low:
            raise UsageError(
                f"{option} {margin:g} must be above 0 and under {high - low:g}, the width of the range. "
                "Give it in the units of the answers."
            )
    return Template(study, (low, high), chosen.margin, spread, unit)


def query(chosen: argparse.Namespace, path: Path, side: str = "", round: str | None = None) -> Query:
    """A side's own option replaces the common one. Filters and spellings of no answer add up."""
    given = {}
    for name in (name.replace("-", "_") for name in _OPTIONS):
        common, own = getattr(chosen, name), getattr(chosen, f"{side}_{name}", None)
        given[name] = common + (own or []) if name in ("where", "exclude", "missing") else own or common
    if not given["column"]:
        raise UsageError(f"Name the column of answers in {path} with --column.")
    if given["share_of"] and (chosen.range != [0, 1] or given["divide_by"]):
        raise UsageError("--share-of gives answers of 0 or 1, so it needs --range 0 1 and no --divide-by.")
    given |= {name: list(map(Filter.parse, given[name])) for name in ("where", "exclude")}
    given["decimal"] = {"point": ".", "comma": ","}.get(given["decimal"])
    return Query(path, range=tuple(chosen.range), round=round, **given)


def read_humans(asked: Query) -> Answers:
    answers = read_aloud(asked)
    if not answers.answered.any():
        raise UsageError(f"{asked.path} has no answer in the chosen rows of {asked.column}. Check the column's name.")
    return answers


def read_aloud(asked: Query) -> Answers:
    answers = read_answers(asked)
    warn(answers.notes)
    return answers


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {one_line(note)}", file=sys.stderr)


def label(asked: Query) -> str:
    if asked.share_of:
        return f"share of {asked.share_of}"
    return f"{asked.column} per {asked.divide_by}" if asked.divide_by else asked.column
