"""The space that a terminal gives, and lines made to fit it."""

import io
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line

SCREEN_LINES = 60
_UNLIMITED = 10**6
_HANGING = 2


class Ranked(NamedTuple):
    """Lines that are shown together or not at all. The lowest rank has the first call on the room."""

    rank: int
    lines: Sequence[str]


@dataclass(frozen=True)
class Screen:
    """Columns, and the lines that are left. By default there is no limit to either."""

    width: int = _UNLIMITED
    room: int = _UNLIMITED

    @classmethod
    def of_terminal(cls, verbose: bool = False) -> "Screen":
        return cls(max(shutil.get_terminal_size().columns, 40), _UNLIMITED if verbose else SCREEN_LINES)

    def fold(self, lines: Iterable[str]) -> list[str]:
        """The lines as inert text. What is too wide goes on below, further indented."""
        return [one_line(part) for line in lines for part in self._parts(one_line(line))]

    def cut(self, line: str) -> str:
        return line if cell_len(line) <= self.width else set_cell_size(line, self.width - 3) + "..."

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
        """With as many of its columns, from the left, as fit."""
        for columns in range(len(headers), 0, -1):
            head, _, *body = terminal_table(headers[:columns], [row[:columns] for row in rows])
            if max(map(cell_len, (head, *body))) <= self.width:
                break
        return [self.cut(line) for line in (head, *body)]

    def after(self, *written: Iterable[str]) -> "Screen":
        """What is left beside these lines."""
        return replace(self, room=self.room - sum(len(self.fold(lines)) for lines in written))

    def shared(self, ways: int) -> "Screen":
        return replace(self, room=self.room // max(ways, 1))

    def fill(self, blocks: Sequence[Ranked]) -> list[str]:
        """The blocks in their order, folded. Those of rank 0 are always there, and the others if room is left."""
        left, kept = self, set()
        for place in sorted(range(len(blocks)), key=lambda place: blocks[place].rank):
            rank, lines = blocks[place]
            if (smaller := left.after(lines)).room >= 0 or not rank:
                left = smaller
                kept.add(place)
        return self.fold(line for place in sorted(kept) for line in blocks[place].lines)

    def _parts(self, line: str) -> list[str]:
        if cell_len(line) <= self.width:
            return [line]
        text = line.lstrip(" ")
        indent = min(len(line) - len(text), self.width // 4)
        wrapped = Text(text).wrap(Console(file=io.StringIO()), self.width - indent - _HANGING)
        return [" " * (indent + _HANGING * bool(place)) + part.plain.rstrip() for place, part in enumerate(wrapped)]


ENDLESS = Screen()


def near(path: Path) -> Path:
    """The path from the working directory, if it lies there."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
