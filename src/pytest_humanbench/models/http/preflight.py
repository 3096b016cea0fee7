"""A few tiny calls that find what a server takes, before a run spends anything."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Reply, Request, Sampling
from pytest_humanbench.models.http.adaptations import Adaptations
from pytest_humanbench.models.http.bodies import request_body, token_limit
from pytest_humanbench.models.http.discovery import ListedModel, card_of, identify, likely_names, list_models, spellings
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.sender import Sender
from pytest_humanbench.models.http.text import storable

_PROBE_TOKENS = 16
_EVERY_SAMPLER = Sampling(temperature=0.9, top_p=0.99, top_k=100, min_p=0.001, max_tokens=_PROBE_TOKENS)
_NEUTRAL = Sampling(max_tokens=_PROBE_TOKENS)


def probe_request(sampling: Sampling = _NEUTRAL, seed: int = 1) -> Request:
    return Request("This is a connection check.", "Write five unrelated words, picked at random.", sampling, seed)


@dataclass
class Preflight:
    """The checks of one server. Once run, `entry` holds the served name and window, and `info` what was found."""

    entry: ModelEntry
    sender: Sender
    notify: Callable[[str], None]
    adaptations: Adaptations = field(default_factory=Adaptations)
    info: dict[str, Any] = field(default_factory=dict)
    calls: int = 0
    prompt_tokens: int = 0  # of the last probe

    async def run(self) -> None:
        """Find the model, and a body that the server takes. Raises Fault if it refuses for another cause."""
        service = self.entry.served_by
        if not service.needs_preflight:
            self.sender.check_body = request_body(self.entry, probe_request())
            return
        listed = [] if self.entry.hosted else await list_models(self.entry, self.sender)
        self._note_window(card_of(self.entry.source, listed).window)

        stalls = self.sender.stalls
        floor = stalls.floor
        stalls.floor = max(floor, self.sender.patience.stall * service.first_stall_factor)
        reply = await self._find_model(listed)
        stalls.floor = floor
        await self._note_identity(listed)

        thinks = reply.thinking or (reply.finish == "length" and not reply.text)
        has_room_to_think = token_limit(self.entry, _NEUTRAL) > _PROBE_TOKENS
        if not thinks:
            await self._check_sampler(reply)
        elif not has_room_to_think:
            self.adaptations = replace(self.adaptations, thinks=True)
        stalls.expect_pace(stalls.last_latency / max(reply.completion_tokens, _PROBE_TOKENS))
        for note in self.adaptations.described():
            self.notify(f"{self.entry.name}: {note}.")

    async def _find_model(self, listed: list[ListedModel]) -> Reply:
        """The first reply, under the first of the model's likely names that the server knows."""
        ids = [storable(model.id) for model in listed]
        asked = self.entry.source
        for name in likely_names(self.entry, listed):
            self.entry = msgspec.structs.replace(self.entry, source=name)
            try:
                reply = await self._adapt()
            except Fault as fault:
                if fault.kind != "name":
                    raise
                said = self.sender.quote(fault)
                continue
            if ids and set(ids).isdisjoint(spellings(name)):
                self.info["listed_models"] = ids[:20]
                self.notify(
                    f"{self.entry.name}: the server answers to {name!r} but lists {ids[:3]}. "
                    "Make sure that it serves the model you mean."
                )
            return reply
        hint = suggestion(asked, ids) if ids else "Check the model's name, and that the URL ends in /v1."
        if fetch_command := self.entry.served_by.fetch_command:
            hint += f" To fetch it: {fetch_command.format(model=asked)}"
        raise UsageError(f"{self.sender.replicas[0].url} has no model {asked!r} ({said}). {hint}")

    async def _adapt(self) -> Reply:
        """Probe until the server takes a body, giving up one rejected thing at a time."""
        while True:
            try:
                return await self._probe(probe_request(_EVERY_SAMPLER))
            except Fault as fault:
                if fault.kind != "rejected":
                    raise
                remedy = self.adaptations.remedy(fault, sent=self.sender.check_body, kept=self.entry.extra_body)
                if remedy is None:
                    return await self._guess(fault)
                self.adaptations = remedy

    async def _guess(self, rejection: Fault) -> Reply:
        """Try the usual remedies on a server that does not say what it rejects. Raises `rejection` if none helps."""
        for guess in self.adaptations.guesses(sent=self.sender.check_body):
            self.adaptations = guess
            try:
                return await self._probe(probe_request(_EVERY_SAMPLER))
            except Fault as fault:
                if fault.kind != "rejected":
                    raise
        raise rejection

    async def _check_sampler(self, first: Reply) -> None:
        """Warn if other seeds give the `first` reply's text again."""
        for seed in (1_000_003, 2_000_003, 3_000_017):
            reply = await self._probe(probe_request(seed=seed))
            if reply.text != first.text:
                return
        self.info["stuck_sampler"] = True
        self.notify(
            f"{self.entry.name}: four calls with different seeds gave the same text. The server may be "
            "sampling greedily, ignoring seeds or replaying a cache, and every unit would then answer alike."
        )

    async def _probe(self, request: Request) -> Reply:
        body = self.adaptations.body(self.entry, request)
        self.sender.check_body = body
        self.calls += 1
        reply = await self.sender.send(body, _PROBE_TOKENS)
        self.prompt_tokens = reply.prompt_tokens
        return reply

    async def _note_identity(self, listed: list[ListedModel]) -> None:
        identity = await identify(self.entry, self.sender, card_of(self.entry.source, listed))
        for name, value in (("server_version", identity.version), ("weights", identity.weights)):
            if value is not None:
                self.info[name] = self.sender.scrub(storable(value))
        self._note_window(identity.window)

    def _note_window(self, window: int | None) -> None:
        if window:
            self.entry = msgspec.structs.replace(self.entry, context_length=window)
