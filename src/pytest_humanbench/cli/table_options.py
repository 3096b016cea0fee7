"""The options that say how to read a table of answers, shared by `compare`, `judge` and `anchor import`."""

import argparse
import gc
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Any

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.people.anchors import HumanStudy
from pytest_humanbench.people.importing import Template
from pytest_humanbench.people.margins import STATED_DISTRIBUTION_MARGIN
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.studies.recorded.recording import Told
from pytest_humanbench.tables.answers import Answers, read_answers
from pytest_humanbench.tables.query import Query, parsed_options

TABLE_FILE = "a CSV, TSV, xlsx, SPSS, Stata or z-Tree file"
BY_RULE = "from the spread between sites"

_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_OPTIONS: dict[str, dict[str, Any]] = {
    "column": {"metavar": "C", "help": "the answers; in a wide table, * stands for the round"},
    "divide-by": {"metavar": "C", "help": "divide each answer by this column, or by a number"},
    "share-of": {"metavar": "LABELS", "help": "count these answers as 1, and other answers as 0", **_REPEATED},
    "labels": {"metavar": "LABELS", "help": "a scale's labels, lowest first, or each as LABEL=NUMBER", **_REPEATED},
    "list-item": {"choices": ("first", "last"), "help": "the answer that counts, where a cell lists several"},
    "count": {"metavar": "C", "help": "the column that says how many gave each row's answer"},
    "unit": {"metavar": "C", "help": "rows that agree here are one unit (repeatable)", **_REPEATED},
    "independent-rows": {"action": "store_true", "help": "each row is another person's, whatever repeats"},
    "by": {"metavar": "C", "help": "the column of conditions; repeat it to cross several", **_REPEATED},
    "rename": {"metavar": "OLD=NEW", "help": "give a condition another name (repeatable)", **_REPEATED},
    "where": {"metavar": "FILTER", "help": "keep rows with C=V, C=A,B, C!=V or 'C>=N' (repeatable)", **_REPEATED},
    "exclude": {"metavar": "FILTER", "help": "drop such rows (repeatable)", **_REPEATED},
    "missing": {"metavar": "TEXT", "help": "a further way to write no answer, such as -99 (repeatable)", **_REPEATED},
    "valid": {"metavar": "LABELS", "help": "real answers that look like a code for none (repeatable)", **_REPEATED},
    "decimal": {"choices": ("point", "comma"), "help": "the decimal mark, where the numbers leave it open"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "encoding": {"metavar": "NAME", "help": "for text that is not UTF-8, UTF-16 or Windows-1252"},
}
# With a study, which says the rest.
_OF_ROWS = ("count", "unit", "independent-rows", "where", "exclude", "missing", "valid", "decimal", "sheet", "encoding")
_ADDING_UP = ("where", "exclude", "missing", "valid", "rename")


class _GivenOnce(argparse.Action):
    """An option of one value. Two ways to read a table are an error, and any other value is replaced aloud."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        if earlier not in (None, values):
            if re.sub("^--(sample-|human-)?", "", option or "") in (*_OPTIONS, "round", "site"):
                parser.error(f"{option} takes one value, but is given {earlier!r} and {values!r}. Leave one out")
            warn([f"{option} is given more than once, and the last one counts"])
        setattr(namespace, self.dest, values)


def table_parser(command: str, epilog: str | None = None) -> Parser:
    parser = Parser(command, epilog)
    parser.register("action", None, _GivenOnce)
    return parser


@contextmanager
def errors_as_text() -> Iterator[None]:
    """Keep an error on one plain line, since it may quote a table's names and cells."""
    try:
        yield
    except UsageError as error:
        raise UsageError(one_line(str(error))) from None


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """A million units are a million lists, which the collector would search again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def add_table_options(parser: argparse.ArgumentParser, sides: Sequence[str] = (), has_rule: bool = False) -> None:
    """With `sides`, each option also has a form for one table alone, such as --human-where.

    With `has_rule`, a margin that is not given is that of the rule for anchors.
    """
    parser.add_argument("--range", nargs=2, type=number, required=True, metavar=("LO", "HI"), help="of the answers")
    of_mean = "for the mean, in the same units" + (f" (default: {BY_RULE})" if has_rule else "")
    of_distribution = f"default: {BY_RULE if has_rule else 'a tenth of the range'}"
    parser.add_argument("--margin", type=number, required=not has_rule, metavar="M", help=of_mean)
    parser.add_argument("--distribution-margin", type=number, metavar="M", help=of_distribution)
    for name, option in _OPTIONS.items():
        parser.add_argument(f"--{name}", **option)
        for side in sides:
            parser.add_argument(f"--{side}-{name}", **{**option, "help": argparse.SUPPRESS})


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--study", required=True, metavar="ID", help="a study's id, or the path of its file")
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """How a table holds a study's answers."""
    column = "the column of an item or a factor, as in fair=Q1; of an item at some levels, as in fair_firm=Q5"
    codes = "how the table writes an item or a factor, as in fair:0..6, choice:1,2 or frame:0=gain,1=loss"
    parser.add_argument("--column", metavar="NAME=C", help=f"{column} (repeatable)", **_REPEATED)
    parser.add_argument("--codes", metavar="NAME:CODES", help=f"{codes} (repeatable)", **_REPEATED)
    for name in _OF_ROWS:
        parser.add_argument(f"--{name}", **_OPTIONS[name])


def told(chosen: argparse.Namespace) -> Told:
    """What the options of `add_reading_options` say."""
    names = (name.replace("-", "_") for name in ("column", "codes", *_OF_ROWS))
    return Told.of(chosen.table, {name: getattr(chosen, name) for name in names})


def number(text: str) -> float:
    if not isfinite(value := float(text)):
        raise ValueError(text)
    return value


def template(chosen: argparse.Namespace, study: HumanStudy, unit: str) -> Template:
    low, high = checked_range(chosen)
    spread = chosen.distribution_margin or STATED_DISTRIBUTION_MARGIN * (high - low)
    return Template(study, (low, high), unit, chosen.margin, spread)


def checked_range(chosen: argparse.Namespace) -> tuple[float, float]:
    """The range, once it and any margins that are given fit together."""
    low, high = chosen.range
    if not 0 < high - low < 1e100:
        raise UsageError(f"--range {low:g} {high:g} must give the lowest possible answer, then the highest.")
    for option, margin in (("--margin", chosen.margin), ("--distribution-margin", chosen.distribution_margin)):
        if margin is not None and not 0 < margin < high - low:
            raise UsageError(
                f"{option} {margin:g} must be above 0 and under {high - low:g}, the width of the range. "
                "Give it in the units of the answers."
            )
    return low, high


def query(chosen: argparse.Namespace, path: Path, side: str = "", round: str | None = None) -> Query:
    """A side's own option replaces the common one. Filters, new names and words on single answers add up."""
    given = {}
    for name in (name.replace("-", "_") for name in _OPTIONS):
        common, own = getattr(chosen, name), getattr(chosen, f"{side}_{name}", None)
        given[name] = common + (own or []) if name in _ADDING_UP else own or common
    # A side's own word on its units replaces the common one, whichever of the two options says it.
    if getattr(chosen, f"{side}_independent_rows", False):
        given["unit"] = getattr(chosen, f"{side}_unit")
    elif getattr(chosen, f"{side}_unit", None):
        given["independent_rows"] = False
    given = parsed_options(given, path)
    if given["rename"] and not given["by"]:
        raise UsageError("--rename names conditions, so it needs --by.")
    if given["labels"] and given["share_of"]:
        raise UsageError("--labels makes a scale of the answers, and --share-of a choice. Leave one out.")
    if not given["column"]:
        raise UsageError(f"Name the column of answers in {path} with --column.")
    if given["share_of"] and (chosen.range != [0, 1] or given["divide_by"]):
        raise UsageError("--share-of gives answers of 0 or 1, so it needs --range 0 1 and no --divide-by.")
    may_lack_count = bool(side) and not getattr(chosen, f"{side}_count")
    return Query(path, range=tuple(chosen.range), round=round, may_lack_count=may_lack_count, **given)


def read_humans(asked: Query, side: str = "") -> Answers:
    answers = read_aloud(asked, side)
    if answers.probabilities is not None:
        raise UsageError(
            f"{asked.path} holds an exact run's paths with their probabilities, which are nobody's answers and have "
            "no sample size. Give a table of people's answers."
        )
    if not answers.answered.any():
        raise UsageError(f"{asked.path} has no answer in the chosen rows of {asked.column}. Check the column's name.")
    return answers


def read_aloud(asked: Query, side: str = "") -> Answers:
    """The table's answers, with its notes printed. An error that advises an option says how to give it to one side."""
    try:
        answers = read_answers(asked)
    except UsageError as error:
        advised = re.search(rf"--({'|'.join(_OPTIONS)})\b", str(error))
        if not (side and advised):
            raise
        hint = f"For this table alone, put {side}- before an option's name, as in --{side}-{advised[1]}."
        raise UsageError(f"{error} {hint}") from None
    warn(answers.notes)
    return answers


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {one_line(note)}", file=sys.stderr)


def check_not_an_input(output: Path, tables: Iterable[Path]) -> None:
    if any(output.exists() and table.exists() and output.samefile(table) for table in tables):
        raise UsageError(f"{output} is a table that this command reads, and is never replaced. Choose another name.")


def label(asked: Query) -> str:
    if asked.share_of:
        return f"share of {','.join(asked.share_of)}"
    return f"{asked.column} per {asked.divide_by}" if asked.divide_by else asked.column
