"""The probabilities of a model's answers, asked once for each prompt however many cells and units hold it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from hashlib import blake2b
from typing import TypeAlias
from weakref import WeakValueDictionary

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from pytest_humanbench.lab.store import Call
from pytest_humanbench.models.exchange import Exchange, Form, Request

# Shared between cells. A cell that is in play holds all its own.
FEWEST_SHARED, SHARED_A_WORDING = 20_000, 5_000
# Scoring costs a short pass for each answer: about as much as one draw for a few, and less than many draws for more.
MOST_ALWAYS_SCORED = 8
MOST_SCORED_IF_REPEATED = 256


Ask: TypeAlias = Callable[[Request], Awaitable[Exchange]]


def is_worth_scoring(form: Form | None, answers: int, recurs: bool) -> bool:
    """Whether a sampled unit's reply is drawn here from the probabilities, and not by the server."""
    if form is None or form.reason_first:
        return False
    return 0 < answers <= (MOST_SCORED_IF_REPEATED if recurs else MOST_ALWAYS_SCORED)


def score_key(request: Request) -> str:
    """Names all that a request's probabilities depend on: its prompt, and its sampling."""
    prompt = _digest([request.system, request.user, request.form], 12)
    return f"{prompt}.{_digest(replace(request.sampling, max_tokens=None), 6)}"


def prompt_in(key: str) -> str:
    return key.partition(".")[0]


def _digest(content: object, size: int) -> str:
    return blake2b(msgspec.json.encode(content), digest_size=size).hexdigest()


class Scores:
    def __init__(self, wordings: int = 1) -> None:
        self._known: LRUCache[str, Exchange] = LRUCache(max(FEWEST_SHARED, SHARED_A_WORDING * wordings))
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def remember(self, stored: Iterable[Call]) -> None:
        for call in stored:
            self._known[call.scored] = for_nothing(Exchange(call.request, call.reply))

    async def get(self, request: Request, ask: Ask, recurs: bool) -> Exchange:
        """The request's probabilities. Only the first who needs them makes the call, and bears its cost.

        A prompt that `recurs` is met however the game goes, or often.
        """
        key = score_key(request)
        async with self._asking.setdefault(key, asyncio.Lock()):
            if key in self._known:
                return self._known[key]
            exchange = await self._find(request, ask, recurs)
            self._known[key] = for_nothing(exchange)
            return exchange

    async def _find(self, request: Request, ask: Ask, recurs: bool) -> Exchange:
        return await ask(replace(request, wants="probabilities"))


def for_nothing(exchange: Exchange) -> Exchange:
    reply = replace(exchange.reply, requests=0, prompt_tokens=0, completion_tokens=0, cached_tokens=None, steps=None)
    return Exchange(exchange.sent, reply)
