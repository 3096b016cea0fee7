"""Requests with a form, on a server that knows no forms."""

import asyncio
from array import array
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from pytest_humanbench.models.exchange import Exchange, Request, Sampling
from pytest_humanbench.models.http.bodies import NEUTRAL, form_fields, limit_in
from pytest_humanbench.models.http.exact.blanks import Blanks
from pytest_humanbench.models.http.exact.dialect import Dialect
from pytest_humanbench.models.http.exact.filling import Filling
from pytest_humanbench.models.http.exact.line import ReplicaLine
from pytest_humanbench.models.sampler import Sampler
from pytest_humanbench.models.tokens import Tokens

_KEPT_TOKENS = 4_000_000  # with their texts, about 40 MB


def sampler_in(chat: Mapping[str, Any]) -> Sampler:
    """The settings of a chat body."""
    return Sampler.of(Sampling(**{name: chat.get(name) for name in NEUTRAL}))


class ServedForms:
    """A checked server's way to fill forms."""

    def __init__(self, dialect: Dialect, blanks: Blanks) -> None:
        self.dialect = dialect
        self._blanks = blanks
        self._prompts: LRUCache[tuple[str, str], array[int]] = LRUCache(_KEPT_TOKENS, getsizeof=len)
        self._tokenizing: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def complete(self, request: Request, line: ReplicaLine) -> Exchange:
        """The reply. What is recorded as sent is the chat that the tokens stand for, with its form."""
        assert request.form is not None
        prompt = await self._prompt(request, line)
        filling = Filling(self.dialect, self._blanks, line, prompt, sampler_in(line.chat), limit_in(line.chat))
        if request.wants == "draw":
            reply = await filling.draw(request.form)
        else:
            reply = await filling.probabilities(request.form, with_steps=request.wants == "steps")
        return Exchange(line.chat | form_fields(request), reply, line.cost)

    async def _prompt(self, request: Request, line: ReplicaLine) -> Tokens:
        """The chat's tokens. Another temperature or another draw of the same prompt costs no second request."""
        key = (request.system, request.user)
        async with self._tokenizing.setdefault(key, asyncio.Lock()):
            if known := self._prompts.get(key):
                return tuple(known)
            tokens = await self.dialect.prompt(line)
            self._prompts[key] = array("i", tokens)
            return tokens
