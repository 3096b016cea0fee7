"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from pytest_humanbench.reports.text import one_line


def terminal_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    return [line.rstrip() for line in tabulate(cells, headers, disable_numparse=True).splitlines()]
