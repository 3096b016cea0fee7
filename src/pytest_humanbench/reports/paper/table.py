"""A table for a paper: a frame, the note that says what its figures cover, and its figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from pytest_humanbench.errors import UsageError
from pytest_humanbench.reports.paper.printed import PrintedTable, printed
from pytest_humanbench.reports.text import one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Plot(NamedTuple):
    """How a table is drawn, by the names of its columns. A column `source` gives the series."""

    kind: Literal["intervals", "bars", "lines", "points"]
    label: str
    value: str
    axis: str  # the values' title
    panel: str | None = None
    mark: float | None = None  # the value at which there is no effect


@dataclass(frozen=True, eq=False, repr=False)
class PaperTable:
    """`frame` has a row for the model and one for people. What cannot be known is empty, and `remark` says why."""

    title: str
    frame: "DataFrame"
    note: str
    headings: Sequence[str] = ()  # the columns that are printed as a line above their rows
    plot: Plot | None = None

    @classmethod
    def of(
        cls,
        title: str,
        rows: Sequence[Mapping[str, Any]],
        note: str,
        headings: Sequence[str] = (),
        plot: Plot | None = None,
        why_empty: str = "it has no rows",
    ) -> Self:
        import pandas

        frame = pandas.DataFrame(rows)
        for name in frame:
            if all((value := row.get(name)) is None or (type(value) is int and abs(value) < 2**53) for row in rows):
                frame[name] = frame[name].astype("Int64")
        return cls(title, frame, note if rows else f"Empty, since {why_empty}.", headings, plot if rows else None)

    def latex(self) -> str:
        """A `longtable` with its note. It needs the packages array, booktabs and longtable."""
        from pytest_humanbench.reports.paper.latex import latex_table

        return latex_table(self.title, self._printed)

    def figure(self) -> "Figure":
        """A new matplotlib figure, in the style that is in force."""
        from pytest_humanbench.reports.paper.figures import draw

        if self.plot is None:
            raise UsageError(f"The table {self.title!r} has no figure. {self.note if self.frame.empty else ''}".strip())
        return draw(self.frame, self.plot)

    @property
    def _printed(self) -> PrintedTable:
        return printed(self.frame, self.headings, self.note)

    def __repr__(self) -> str:
        shown = self._printed
        widths = [
            max(map(len, column)) for column in zip(shown.header, *(row.cells for row in shown.rows), strict=True)
        ]

        def line(cells: Sequence[str]) -> str:
            return "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()

        body = (text for row in shown.rows for text in (row.heading, line(row.cells)))
        return "\n".join(map(one_line, filter(None, [self.title, line(shown.header), *body, shown.note])))

    def _repr_html_(self) -> str:
        shown = self._printed

        def line(tag: str, cells: Sequence[str], span: int = 1) -> str:
            opening = f'<{tag} colspan="{span}" style="text-align: left">'
            return f"<tr>{''.join(f'{opening}{escape(one_line(cell))}</{tag}>' for cell in cells)}</tr>"

        body = (
            line("th", [row.heading], len(row.cells)) * bool(row.heading) + line("td", row.cells) for row in shown.rows
        )
        # The classes keep Jupyter from reading dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.title)}</b></p>'
            f"<table>{line('th', shown.header)}{''.join(body)}</table><p>{escape(shown.note)}</p></div>"
        )
