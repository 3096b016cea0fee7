"""Rows that are nobody's answers: the experimenter's previews and tests, bots, and seats that stayed empty.

They are left out with a note: previews, tests and spam in Qualtrics and Gorilla, SoSci Survey's `debug` and
`pretest`, oTree's demos, bots and empty seats, z-Tree's practice periods, and ids such as `test`. `--where` on the
marking column keeps them. A mark that can mean something else, such as `practice` or `pilot`, stops the command
until a filter names its column.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.tables import roles
from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.names import as_options, label_key, positions, shown, squeezed
from pytest_humanbench.tables.query import Query


@dataclass(frozen=True)
class PreviewMark:
    """Patterns for a column's name, without its spaces and punctuation, and for the labels that mark a row."""

    column: str
    labels: str
    beside: str = ".*"  # another column, which shows that the table is this tool's
    is_certain: bool = True  # else the label has another meaning in some studies


_YES = "1|true|t|yes|y|ja|wahr|oui|vrai|s[ií]"
_STATE = "(participant|response|run|session|survey)?(status|mode|state)|responsetype|(distribution)?channel|source"
_MARKED = "trial|round|run|block|session|case|entry|record|subject|participant|flag|lauf"
_QUALTRICS = "responseset|distributionchannel|recordeddate"
_MARKS = (
    PreviewMark(_STATE, "(survey )?preview|survey test|test (response|run|data)|debug|spam|sandbox|piloting"),
    PreviewMark("distributionchannel", "test"),
    # Qualtrics' numbers for a preview, a test and spam.
    PreviewMark("status|responsetype", "1|2|8|9|12|17", beside=_QUALTRICS),
    PreviewMark("mode", "pretest|orgtest|admin|test", beside="case|questnnr"),  # SoSci Survey
    PreviewMark("(session|participant)?is(demo|bot|test|preview|debug)(data|run|response)?", _YES),  # oTree, Alchemer
    PreviewMark("(is|in)?(preview|debug)(mode|run|flag)?|test(run|mode|data|response|row|user|lauf)|vorschau", _YES),
    PreviewMark("participantvisited", "0|false"),  # oTree
    PreviewMark("assignmentid", "assignment_id_not_available"),  # Mechanical Turk
    PreviewMark("period", r"0|-\d+", beside="ztreetable"),  # z-Tree's practice periods
    PreviewMark(_STATE, "test|testing|pilot|demo", is_certain=False),
    PreviewMark("status", "1|2|8|9|12|17", beside="responseid|ipaddress", is_certain=False),
    PreviewMark(
        f"tester|testing|(is)?(test|pilot|practice|demo|warmup|übung)({_MARKED})?|dryrun|probelauf",
        _YES,
        is_certain=False,
    ),
    PreviewMark("phase|block|blocktype|trialtype|task|display", "practice", is_certain=False),
)
# What experimenters type as their id, psiTurk's debug ids, and Prolific's placeholder in a link opened by hand.
_TESTER = PreviewMark("", r"(test|tester|testing|preview)(\d*|[ _@-].*)|.*[ _-]test\d*|debug.*|\{\{.*\}\}")
_TESTER_HINT = re.compile(r"test|debug|preview|\{\{", re.IGNORECASE)


def marking_columns(names: Collection[str]) -> list[str]:
    return list(dict.fromkeys(name for name, _ in _marks(names)))


def are_flagged(names: Collection[str]) -> bool:
    """Whether the table has a column whose job is to mark such rows."""
    return any(mark is not _TESTER for _, mark in _marks(names))


def without_previews(table: Columns, query: Query, rows: Mask, names: Collection[str]) -> Mask:
    """The rows without those that are marked as nobody's. `--where` or `--by` on a mark's column keeps them."""
    chosen_by = [*query.by, *(each.column for each in query.where if each.relation == "=")]
    filtered = [each.column for each in (*query.where, *query.exclude)]
    marked = [(table[name], mark, rows & _rows_with(mark, table[name])) for name, mark in _marks(names)]
    asked_for = np.zeros_like(rows)
    for column, _, found in marked:
        if positions(column.name, chosen_by):
            asked_for |= found
    for column, mark, found in marked:
        found = found & rows & ~asked_for
        if not found.any() or positions(column.name, [query.column]):
            continue
        if mark is _TESTER and not roles.names_person(column.name) and 2 * found.sum() > rows.sum():
            continue  # A data set may number its rows test_1, test_2 and so on.
        if mark.is_certain:
            rows = _dropped(table, column, rows, found)
        elif not positions(column.name, filtered) and _is_exception(column, mark, rows, found):
            raise _doubtful(table, column, rows, found)
    return rows


def _marks(names: Collection[str]) -> Iterator[tuple[str, PreviewMark]]:
    keys = {name: squeezed(name) for name in names}
    for mark in _MARKS:
        if any(re.fullmatch(mark.beside, key) for key in keys.values()):
            yield from ((name, mark) for name, key in keys.items() if re.fullmatch(mark.column, key))
    yield from ((name, _TESTER) for name in names if roles.names_person(name) or roles.names_vague_id(name))


def _rows_with(mark: PreviewMark, column: Column) -> Mask:
    if mark is _TESTER and not _TESTER_HINT.search("".join(column.texts)):  # which spares a million ids the rest
        return np.zeros(column.codes.size, dtype=bool)
    return column.rows_with(bool(re.fullmatch(mark.labels, label_key(text))) for text in column.texts)


def _is_exception(column: Column, mark: PreviewMark, rows: Mask, found: Mask) -> bool:
    """Whether the marked rows stand against ordinary ones. A 1 among other numbers is a score, and no mark."""
    others = [label_key(text) for text in column.distinct(rows & ~found)]
    is_flag = all(re.fullmatch("0|false|f|no|n|nein|falsch|non|faux|na|", text) for text in others)
    return bool(others) and (is_flag or mark.labels != _YES)


def _filter(column: Column, rows: Mask) -> list[str]:
    return [f"{column.name}={','.join(column.distinct(rows)[:20])}"]


def _dropped(table: Columns, column: Column, rows: Mask, found: Mask) -> Mask:
    reason = f"{column.name} marks as a test or as nobody's ({shown(column.distinct(found))})"
    if not (rows & ~found).any():
        keep = as_options("--where", _filter(column, found))
        raise UsageError(f"{table.path} has only rows that {reason}. If they are real answers, add {keep}.")
    table.notes.append(f"dropped {counted(int(found.sum()), 'row')} that {reason}; --where on that column keeps them")
    return rows & ~found


def _doubtful(table: Columns, column: Column, rows: Mask, found: Mask) -> UsageError:
    labels = column.distinct(found)
    return UsageError(
        f"{table.path}: {column.name} is {shown(labels)} in {counted(int(found.sum()), 'row')}, which may be tests or "
        f"practice. Leave them out with {as_options('--exclude', _filter(column, found))}, or keep them with "
        f"{as_options('--where', _filter(column, rows))}."
    )
