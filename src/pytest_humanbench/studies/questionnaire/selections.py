"""Picking a part of a design, as `{ cause = "costs" }` or `"costs"` does."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from operator import contains
from typing import Any, TypeAlias

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.tables.names import column_key

Value: TypeAlias = str | int | float
# A condition or a level by its name; or, for each of some factors or columns, a value or a list of them.
Selector: TypeAlias = str | dict[str, Value | list[Value]]
# For each of some columns, the values that are picked.
Where: TypeAlias = Mapping[str, tuple[Value, ...]]

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")


def typed(value: Value) -> Value:
    """A table's cell as decisions store it: a number, if it is written as one."""
    if isinstance(value, str) and (number := _NUMBER.fullmatch(value)):
        return float(value) if number[1] else int(value)
    return value


def matches(where: Where, columns: Mapping[str, Any]) -> bool:
    return all(map(contains, where.values(), map(columns.get, where)))


@dataclass(frozen=True)
class Pickable:
    """The values that a selector may name."""

    levels: Mapping[str, Collection[str]]  # by factor, and under `condition` the conditions
    columns: Mapping[str, Collection[Value]]  # of the tables

    def where(self, selector: Selector | None) -> dict[str, tuple[Value, ...]]:
        if isinstance(selector, str):
            selector = self._by_name(selector)
        known = {column_key(name): name for name in (*self.columns, *self.levels)}
        where = {}
        for written, given in (selector or {}).items():
            if not (name := known.get(column_key(written))):
                raise unknown_name(
                    "factor, column or item asked once:" if self.columns else "factor", written, known.values()
                )
            values = given if isinstance(given, list) else [given]
            if not values:
                raise UsageError(f"The list for {written} is empty. Name at least one value.")
            where[name] = tuple(self._value(name, value) for value in values)
        return where

    def _value(self, name: str, given: Value) -> Value:
        known: Collection[Value] = self.levels[name] if name in self.levels else self.columns[name]
        for value in (given, str(given), typed(given)):
            if value in known:
                return value
        raise unknown_name(name if name == CONDITION else f"value of {name}:", str(given), map(str, known))

    def _by_name(self, name: str) -> dict[str, Value | list[Value]]:
        if name in self.levels[CONDITION]:
            return {CONDITION: name}
        factor, equals, level = name.partition("=")
        if equals:
            return {factor.strip(): level.strip()}
        factors = [factor for factor, levels in self.levels.items() if name in levels]
        if not factors:
            raise unknown_name("condition or level", name, {each for names in self.levels.values() for each in names})
        if len(factors) > 1:
            raise UsageError(f'{name!r} is a level of {" and ".join(factors)}. Write "{factors[0]}={name}".')
        return {factors[0]: name}
