"""z-Tree's session file, in which tables alternate, each under a header of its own.

Every row starts with the session's date, the treatment's number and the table's name.

The blocks that have the wanted column are read, with those three as `ztree.session`, `ztree.treatment` and
`ztree.table`. `--sheet` names a table.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.tables.names import positions
from pytest_humanbench.tables.sheets import Row, Sheet, Wanted, chosen_sheet

# Our names for those first cells. A variable of z-Tree's cannot have a point in its name.
SESSION = "ztree.session"
_LEADING = [SESSION, "ztree.treatment", "ztree.table"]
_START = len(_LEADING)


def is_ztree(top: Sequence[Row]) -> bool:
    for _, cells in top:
        if len(cells) > _START and re.fullmatch(r"\d{6}_\w{4}", cells[0].strip()):
            return cells[1].strip().isdigit() and cells[2].strip().isidentifier() and _is_header(cells)
    return False


def open_ztree(path: Path, read: Callable[[], Iterator[Row]], wanted: Wanted, name: str | None) -> Sheet:
    """The blocks of one table that have the first of the `wanted` columns. A table is chosen as a sheet is."""
    answer = next(each for each in wanted if isinstance(each, str))
    variables: dict[str, dict[str, None]] = {}
    for _, cells in _filled(read()):
        if _is_header(cells):
            variables.setdefault(cells[2], {}).update(dict.fromkeys(filter(None, cells[_START:])))
    tops = {table: [(0, [*_LEADING, *names])] for table, names in variables.items()}
    with_answers = {table: top for table, top in tops.items() if positions(answer, top[0][1])}
    if not with_answers:
        known = (variable for names in variables.values() for variable in names)
        raise UsageError(f"{path} has no column {answer!r} in any table. {suggestion(answer, known)}")
    table = chosen_sheet(path, with_answers, wanted, name)
    header = [*_LEADING, *variables[table]]
    skipped: Counter[str] = Counter()
    rows = _blocks(path, read(), table, header, answer, skipped)
    return Sheet(path, header, 0, rows, points_are_decimal=True, skipped=skipped)


def _filled(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows that belong to a table, without the empty cells that a spreadsheet pads them with."""
    for number, cells in rows:
        while cells and not cells[-1].strip():
            cells.pop()
        if len(cells) > _START:
            yield number, [cell.strip() for cell in cells]


def _is_header(cells: Sequence[str]) -> bool:
    names = [cell.strip() for cell in cells[_START:] if cell.strip()]
    return bool(names) and all(name[0].isalpha() or name[0] == "_" for name in names)


def _blocks(
    path: Path, rows: Iterator[Row], table: str, header: Sequence[str], answer: str, skipped: Counter[str]
) -> Iterator[Row]:
    names: list[str] = []
    has_answer = False
    for number, cells in _filled(rows):
        if cells[2] != table:
            continue
        if _is_header(cells):
            names = [*_LEADING, *cells[_START:]]
            has_answer = bool(positions(answer, names))
        elif not has_answer:
            skipped["other treatment's row"] += 1
        elif len(cells) != len(names):
            raise UsageError(
                f"{path}, row {number} has {len(cells)} cells, but its table's header has {len(names)}. "
                "Complete or delete it."
            )
        else:
            by_name = dict(zip(names, cells, strict=True))
            yield number, [by_name.get(name, "") for name in header]
