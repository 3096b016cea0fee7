"""The space that a terminal gives, and lines made to fit it."""

import io
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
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


class Rank(IntEnum):
    """The order in which lines get room."""

    ALWAYS = 0
    HEADING = 1  # lines of later ranks may stand under it
    HIGH = 2
    MIDDLE = 3
    LOW = 4
    SPARE = 5


class Ranked(NamedTuple):
    """Lines that are shown together or not at all."""

    rank: Rank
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

    def fill(self, blocks: Sequence[Ranked]) -> list[str]:
        """The blocks for which there is room, in their own order, and folded."""
        left, kept = self, set()
        for place in sorted(range(len(blocks)), key=lambda place: blocks[place].rank):
            rank, lines = blocks[place]
            smaller = left.after(lines)
            if smaller.room >= 0 or rank == Rank.ALWAYS:
                left = smaller
                kept.add(place)
            elif rank == Rank.HEADING:
                break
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
