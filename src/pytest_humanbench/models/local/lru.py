"""A least-recently-used cache with a budget."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Lru(Generic[Value]):
    """Holds values whose sizes add up to at most `budget`."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: Hashable, value: Value, size: int = 1) -> None:
        if replaced := self._entries.pop(key, None):
            self.used -= replaced[1]
        self._entries[key] = value, size
        self.used += size
        while self.used > self.budget:
            self.used -= self._entries.popitem(last=False)[1][1]
