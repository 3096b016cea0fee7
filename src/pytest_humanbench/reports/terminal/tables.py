"""Tables for the terminal."""

import io
from collections.abc import Iterable, Sequence

from pytest_humanbench.reports.text import one_line

# rich wraps or crops what does not fit, and a terminal wraps a long line with nothing lost.
_UNLIMITED_WIDTH = 10**9


def terminal_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """The lines of a table: the headers, a rule of hyphens, and one line for each row."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Each of a box's eight lines is one kind of border. The third is the rule under the headers.
    rule_only = Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)
    table = Table(box=rule_only, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        table.add_column(Text(one_line(header)), no_wrap=True)
    for row in rows:
        table.add_row(*(Text(one_line(str(cell))) for cell in row))
    console = Console(file=io.StringIO(), width=_UNLIMITED_WIDTH, height=1)
    lines = console.render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]
