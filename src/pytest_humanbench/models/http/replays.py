"""Telling a gateway that replays its answers from a model that repeats itself, and getting past the gateway."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Literal, NamedTuple

import msgspec

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.models.http.adaptations import Adaptations
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.probes import Prober, usual_probe
from pytest_humanbench.models.http.text import loose_json
from pytest_humanbench.models.http.transport import says_cached

_WAYS_PAST: tuple[Literal["user", "cache"], ...] = ("user", "cache")
_UNIQUE_ID = 20  # characters after any prefix; a shorter id may be a time or a small number, and recur by chance
_REMEMBERED = 10_000


class Sighting(NamedTuple):
    """What tells one response from another."""

    words: str
    id: object
    cached: bool  # by its headers

    def repeats(self, earlier: "Sighting") -> bool:
        """Whether it has the marks of being the same response again."""
        same_id = bool(self.id) and self.id == earlier.id
        return self.words == earlier.words and (same_id or self.cached)


def sighting(prober: Prober, reply: Reply) -> Sighting:
    """The marks of the reply that the prober has just been given."""
    response = prober.sender.last_response
    data = loose_json(response.body)
    id = data.get("id") if isinstance(data, dict) else None
    return Sighting(reply.thinking + reply.text, id, says_cached(response.headers))


def _ways_past(prober: Prober) -> list[Adaptations]:
    """The adaptations that may get past a cache. A field that the user set stays as it is."""
    fields = [field for field in _WAYS_PAST if field not in prober.entry.extra_body]
    return [replace(prober.adaptations, past_cache=field) for field in fields]


def _no_way_past(prober: Prober) -> RunFailure:
    return RunFailure(
        f"{prober.entry.name}: a cache in front of the model replays one response to every request with "
        "the same prompt, so all units would give one answer. Turn the gateway's cache off for this key, "
        "or give the model's own URL."
    )


class ReplayWatch:
    """Notices replays that probes cannot show: of a cache that fills late, or holds an earlier run's answers."""

    def __init__(self, prober: Prober, ids_vary: bool, observe: Callable[[str], None]) -> None:
        self._prober = prober
        self._ids_vary = ids_vary
        self._observe = observe
        self._seen: set[int] = set()

    def must_ask_again(self, reply: Reply, asked_with: Adaptations) -> bool:
        """Whether the reply just given is a replay. The next way past is then taken; raises RunFailure if none is."""
        prober = self._prober
        if not self._is_replay(sighting(prober, reply)):
            return False
        if prober.adaptations.past_cache == asked_with.past_cache:  # or another request has found it already
            ways = _ways_past(prober)
            left = ways[ways.index(prober.adaptations) + 1 :] if prober.adaptations in ways else ways
            if not left:
                raise _no_way_past(prober)
            prober.adaptations = left[0]
            self._observe(
                "a cache replayed an answer, so it is asked for again, and each request now has the field "
                f"{left[0].past_cache!r}"
            )
        return True

    def _is_replay(self, seen: Sighting) -> bool:
        if seen.cached:
            return True
        if not (self._ids_vary and isinstance(seen.id, str) and len(seen.id.split("-", 1)[-1]) >= _UNIQUE_ID):
            return False
        mark = hash((seen.id, seen.words))
        if mark in self._seen:
            return True
        if len(self._seen) >= _REMEMBERED:
            self._seen.clear()
        self._seen.add(mark)
        return False


class ReplayCheck:
    """Compares probes that differ in their seed alone, or not at all where no seed is sent."""

    def __init__(self, prober: Prober, first: Sighting, unlike: Sighting) -> None:
        """`first` answered the usual probe, and `unlike` another prompt."""
        self._prober = prober
        self._first = first
        self._unlike = unlike
        self._numbers = count(1)
        self._ways = _ways_past(prober)

    async def run(self) -> Literal["varies", "cached", "stuck"]:
        """What the server does. The prober is left with the way past a cache; raises RunFailure if there is none."""
        second = await self._see(self._prober.adaptations)
        if second is None or second.words != self._first.words:
            return "varies"
        if not await self._is_replay(second):
            return await self._judge_by_text()
        for way in self._ways:
            one, other = await self._see(way), await self._see(way)
            if one and other and not other.repeats(one):
                self._prober.adaptations = way
                return "cached"
        raise _no_way_past(self._prober)

    async def _is_replay(self, second: Sighting) -> bool:
        """Whether the second response is the first again. Some servers give all one id, which then says nothing."""
        if not second.repeats(self._first):
            return False
        if second.cached or second.id == self._unlike.id:
            return second.cached
        # The unlike probe may have been cut off or rejected, so one that differs in its prompt alone settles it.
        other = msgspec.structs.replace(usual_probe(self._prober.entry), user="Name three fruits, picked at random.")
        return sighting(self._prober, await self._prober.ask(other)).id != second.id

    async def _judge_by_text(self) -> Literal["varies", "cached", "stuck"]:
        """Equal texts are a replay only if they go on, and end once a request gets past a cache."""
        words = self._first.words
        marked = await self._see(self._ways[0]) if self._ways else None
        if self._unlike.words == words and (marked is None or marked.words == words):
            return "stuck"
        if await self._varies(self._prober.adaptations):
            return "varies"
        for way in self._ways:
            if await self._varies(way):
                self._prober.adaptations = way
                return "cached"
        return "stuck"

    async def _varies(self, adaptations: Adaptations) -> bool:
        """Whether a few more probes give more than one text."""
        texts = set() if adaptations.past_cache else {self._first.words}
        for _ in range(3):
            seen = await self._see(adaptations)
            if seen is None:
                return False
            texts.add(seen.words)
            if len(texts) > 1:
                return True
        return False

    async def _see(self, adaptations: Adaptations) -> Sighting | None:
        """The response to one more probe; None if it is rejected."""
        try:
            reply = await self._prober.ask(usual_probe(self._prober.entry, next(self._numbers)), adaptations)
        except Fault as fault:
            if fault.kind != "rejected":
                raise
            return None
        return sighting(self._prober, reply)
