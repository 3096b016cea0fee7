"""What the user says about how to read a table. Each field is an option of the commands that read one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables.filters import Filter


@dataclass(frozen=True)
class Query:
    path: Path
    column: str = ""  # none, where a study says which columns hold answers
    range: tuple[float, float] = (0, 1)
    divide_by: str | None = None  # a column or a number
    share_of: Sequence[str] = ()
    labels: Sequence[str] = ()
    list_item: str | None = None
    count: str | None = None
    may_lack_count: bool = False  # where `count` was named for two tables, of which one may have it
    unit: Sequence[str] = ()
    independent_rows: bool = False
    by: Sequence[str] = ()
    rename: Sequence[str] = ()
    round: str | None = None
    site: str | None = None
    seeks_site: bool = False  # without `site`, a column of the usual name is taken
    where: Sequence[Filter] = ()
    exclude: Sequence[Filter] = ()
    missing: Sequence[str] = ()
    valid: Sequence[str] = ()
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    @property
    def constant_divisor(self) -> float | None:
        try:
            return float(self.divide_by or "")
        except ValueError:
            return None

    @property
    def named_columns(self) -> list[str]:
        """The columns that the table must have, with the answer's first."""
        divisor = self.divide_by if self.constant_divisor is None else None
        count = None if self.may_lack_count else self.count
        filtered = [each.column for each in (*self.where, *self.exclude)]
        others = (divisor, count, *self.unit, *self.by, self.round, self.site, *filtered)
        return list(filter(None, (self.column, *others)))


def parsed_options(given: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Options as users write them, as the fields of a Query."""
    if given["unit"] and given["independent_rows"]:
        raise UsageError(f"--unit and --independent-rows contradict each other for {path}. Leave one out.")
    filters = {name: list(map(Filter.parse, given[name])) for name in ("where", "exclude")}
    return {**given, **filters, "decimal": {"point": ".", "comma": ","}.get(given["decimal"])}
