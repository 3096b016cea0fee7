"""How many of a model's units are in play at once: enough to fill the server, and few enough to stay in its cache.

Units take turns, so once their histories outgrow a least-recently-used cache, each is gone just before it is needed.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.prefixes import Prefixes
from pytest_humanbench.models.entry import ModelEntry

# Beyond what fills the server, units may take only this much of the cache, since their tokens are estimates.
_SAFE_SHARE = 0.7
# A group waits for its slowest seat, so it takes more requests than slots to fill a server.
_REQUESTS_A_SLOT = 1.3
# Of a server that does not tell. A 70B model on four 80 GB GPUs leaves about this much to each of 256 requests.
_ASSUMED_TOKENS_A_SLOT = 1750


class Admission:
    def __init__(self, entry: ModelEntry, concurrency: int) -> None:
        # Cells are admitted one after another, so early ones finish early and few files are open.
        self.queue = asyncio.Lock()
        self._slots = concurrency
        self._most_units = concurrency * entry.units_per_request
        self._in_play: Counter[Prefixes] = Counter()
        self._changed = asyncio.Event()
        # A hosted service's cache is not ours to fill.
        self._has_cache = not (entry.hosted or entry.classical)
        self._cache_tokens: int | None = None
        self._awaits_server = True  # which the first call connects to

    def note_server(self, info: Mapping[str, Any]) -> None:
        """Take in what the server has told of itself."""
        self._cache_tokens = info.get("cache_tokens")
        self._go_on()

    async def enter(self, planned: PlannedCell) -> None:
        """Wait until one more unit of the cell may be played."""
        while not self._has_room(planned.rehearsal.prefixes):
            self._changed.clear()
            await self._changed.wait()
        self._in_play[planned.rehearsal.prefixes] += _units_at_once(planned)

    def leave(self, planned: PlannedCell) -> None:
        self._in_play -= Counter({planned.rehearsal.prefixes: _units_at_once(planned)})
        self._go_on()

    def _go_on(self) -> None:
        self._awaits_server = False
        self._changed.set()

    def _has_room(self, unit: Prefixes) -> bool:
        if self._in_play.total() >= self._most_units:
            return False
        if not (self._in_play and unit.grows and self._has_cache) or self._cache_tokens == 0:
            return True
        return not self._awaits_server and (self._stays_cached(unit) or self._fills_a_slot(unit))

    def _stays_cached(self, unit: Prefixes) -> bool:
        kept = sum(each.kept_tokens * count for each, count in self._in_play.items())
        return kept + unit.kept_tokens <= _SAFE_SHARE * (self._cache_tokens or _ASSUMED_TOKENS_A_SLOT * self._slots)

    def _fills_a_slot(self, unit: Prefixes) -> bool:
        """Whether the server could work on more. A request that runs needs its whole prompt in the cache."""
        requests = sum(each.at_once * count for each, count in self._in_play.items())
        running = sum(each.running_tokens * count for each, count in self._in_play.items())
        has_memory = running + unit.running_tokens <= (self._cache_tokens or math.inf)
        return requests < _REQUESTS_A_SLOT * self._slots and has_memory


def _units_at_once(planned: PlannedCell) -> int:
    """An exact cell enters whole, and is played in all its wordings together."""
    return planned.distinct_wordings if planned.extent else 1
