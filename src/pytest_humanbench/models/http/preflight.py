"""A few small calls that find what a server takes and does, before a run spends anything."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from pytest_humanbench.errors import RunFailure, UsageError, suggestion
from pytest_humanbench.models.exchange import AnswerMode, Reply
from pytest_humanbench.models.http.adaptations import ROOM
from pytest_humanbench.models.http.bodies import (
    DEFAULT_MAX_TOKENS,
    OTHER_SERVER,
    STOP_THINKING,
    THINKS,
    needs_probabilities,
    not_exact,
    why_not_exact,
)
from pytest_humanbench.models.http.discovery import ListedModel, card_of, identify, likely_names, list_models, spellings
from pytest_humanbench.models.http.exact.check import DIALECTS, ExactCheck
from pytest_humanbench.models.http.exact.dialect import Unfit
from pytest_humanbench.models.http.exact.served import ServedForms
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.negotiation import Negotiation
from pytest_humanbench.models.http.probes import Prober, tiny_probe, usual_probe
from pytest_humanbench.models.http.replays import ReplayCheck, Sighting, sighting
from pytest_humanbench.models.http.thought import hit_limit, lacked_room_to_think, shows_thinking

_SCHEMA = {
    "type": "object",
    "properties": {"words": {"type": "string"}},
    "required": ["words"],
    "additionalProperties": False,
}


@dataclass
class Preflight:
    """The checks of one server. Once run, the prober's entry holds the served name and window."""

    prober: Prober
    chosen: AnswerMode | None  # None: exact answers, if they can be had
    notify: Callable[[str], None]
    info: dict[str, Any] = field(default_factory=dict)  # what was found
    prompt_tokens: int = 0  # of the usual probe
    ids_vary: bool = False  # from one response to the next
    answers: AnswerMode = "marker"
    why_answers: str = ""
    forms: ServedForms | None = None  # where forms are filled from here, through the server's token routes
    _program: str | None = None  # that serves the model, as its card names it
    _thinks: bool = False

    async def run(self) -> None:
        """Find the model, and a body that the server takes. Raises Fault if it refuses for another cause."""
        prober = self.prober
        if prober.entry.served_by.needs_preflight:
            await self._probe()
        prober.sender.check_body = prober.adaptations.body(prober.entry, tiny_probe(prober.entry))
        await self._choose_answers()
        for note in prober.adaptations.described(prober.entry):
            self.notify(f"{prober.entry.name}: {note}.")

    async def _choose_answers(self) -> None:
        """Settle the answer mode. Raises UsageError if the chosen one cannot be had."""
        entry = self.prober.entry
        self.answers = mode = self.chosen or "exact"
        self.why_answers = "it was asked for" if self.chosen else "the server gives every answer's probability"
        if not needs_probabilities(entry, mode):
            return
        try:
            await self._check_exact(mode)
        except Unfit as unfit:
            if self.chosen:
                raise not_exact(entry, mode, unfit.why, unfit.fix) from None
            self.answers, self.why_answers = "marker", unfit.why
            if entry.managed or self._program in DIALECTS:  # its user expects exact answers, and may mend it at once
                self.notify(f"{entry.name}: answers are sampled, since {unfit.why}. For exact ones: {unfit.fix}.")
        except RunFailure as failure:
            advice = "It failed in the check for exact answers, which --humanbench-answers marker leaves out."
            raise RunFailure(f"{failure}\n{advice}") from None

    async def _check_exact(self, mode: AnswerMode) -> None:
        entry = self.prober.entry
        if why := why_not_exact(entry):
            raise Unfit(why, STOP_THINKING if why == THINKS else OTHER_SERVER)
        if self._thinks or ROOM in self.prober.adaptations.concessions:
            raise Unfit(THINKS, STOP_THINKING)
        check = ExactCheck(self.prober)
        if entry.served_by.dialect == "form":
            await check.of_local_engine()
        else:
            self.forms = await check.of_server(self._program or entry.served_by.dialect, needs_lists=mode == "exact")
        self.info["template"] = check.template

    async def _probe(self) -> None:
        prober = self.prober
        tiny = await self._first_contact()
        unlike = sighting(prober, tiny)
        if shows_thinking(tiny) or lacked_room_to_think(tiny):
            self._make_room()

        usual = await Negotiation(prober, usual_probe(prober.entry), ("respell", "omit_neutral", "room")).run()
        prober.expect_pace(usual)
        usual, first = await self._find_room(usual)
        self.prompt_tokens = usual.prompt_tokens
        if usual.finish == "length" and usual.ended:
            self.observe(f"a reply ended with {usual.ended!r}, and one that ends so holds no answer")
        self._thinks = shows_thinking(tiny) or shows_thinking(usual)
        await self._check_thinking(self._thinks, shows_thinking(usual))
        await self._check_replays(first, unlike)
        if ceiling := prober.sender.ceiling:
            self.observe(f"the server allows a reply {ceiling:,} tokens at most, thinking included")
        # The tiny probe is the longer, unless its system text is lost. A constant count shows nothing.
        if 0 < tiny.prompt_tokens < usual.prompt_tokens:
            prober.adaptations = replace(prober.adaptations, loses_system=True)

    async def _first_contact(self) -> Reply:
        """The reply to the tiny probe. The server's name for the model, and what it tells of itself, are noted."""
        entry, sender = self.prober.entry, self.prober.sender
        listed = [] if entry.hosted else await list_models(entry, sender)
        self._note_window(card_of(entry.source, listed).window)

        floor = sender.stalls.floor
        sender.stalls.floor = max(floor, sender.patience.stall * entry.served_by.first_stall_factor)
        reply = await self._find_model(listed)
        sender.stalls.floor = floor
        sender.check_body = self.prober.adaptations.body(self.prober.entry, tiny_probe(entry))
        self.prober.expect_pace(reply)
        if sender.last_response.status != 200 and reply.finish == "refusal":
            raise RunFailure(
                f"{entry.name}: the service blocks even a harmless prompt ({reply.ended}). "
                "Check the account's standing and the filter's settings."
            )
        await self._note_identity(listed)
        return reply

    async def _find_model(self, listed: list[ListedModel]) -> Reply:
        """The first reply, under the first of the model's likely names that the server knows."""
        prober, entry = self.prober, self.prober.entry
        ids = [model.id for model in listed]
        for name in likely_names(entry, listed):
            prober.entry = msgspec.structs.replace(prober.entry, source=name)
            try:
                reply = await Negotiation(prober, tiny_probe(entry)).run()
            except Fault as fault:
                if fault.kind != "name":
                    raise
                said = prober.sender.quote(fault)
                continue
            if ids and set(ids).isdisjoint(spellings(name)):
                self.info["listed_models"] = ids[:20]
                self.notify(
                    f"{entry.name}: the server answers to {name!r} but lists {ids[:3]}. "
                    "Make sure that it serves the model you mean."
                )
            return reply
        hint = suggestion(entry.source, ids) if ids else "Check the model's name, and that the URL ends in /v1."
        if fetch_command := entry.served_by.fetch_command:
            hint += f" To fetch it: {fetch_command.format(model=entry.source)}"
        raise UsageError(f"{prober.sender.replicas[0].shown} has no model {entry.source!r} ({said}). {hint}")

    def _make_room(self) -> None:
        """Raise the token limit, unless the model is known to think and has its room already."""
        entry = self.prober.entry
        if not entry.served_by.thinks(entry.source, entry.thinking):
            self.prober.adaptations = self.prober.adaptations.with_also(ROOM)

    async def _find_room(self, usual: Reply) -> tuple[Reply, Sighting]:
        """The usual probe's reply, under a raised token limit if the model needs one.

        Thinking that a template opened has no mark until it ends, so a reply that was cut off is asked for in full.
        """
        prober, request = self.prober, usual_probe(self.prober.entry)
        seen = sighting(prober, usual)
        may_need_room = hit_limit(usual) or shows_thinking(usual)
        if not may_need_room or ROOM not in prober.adaptations.open_concessions(prober.entry, request):
            return usual, seen
        try:
            whole = await prober.ask(request, prober.adaptations.with_also(ROOM))
        except Fault as fault:
            if fault.kind not in ("rejected", "context"):
                raise
            return usual, seen
        tokens = whole.completion_tokens or len(whole.text) // 4
        ended_late = whole.finish == "stop" and tokens > DEFAULT_MAX_TOKENS
        if not (ended_late or shows_thinking(usual) or shows_thinking(whole) or lacked_room_to_think(usual)):
            return usual, seen
        self._make_room()
        return whole, sighting(prober, whole)

    async def _check_thinking(self, thinks: bool, thinks_as_usual: bool) -> None:
        """Hold the entry's `thinking` against what the probes showed."""
        entry = self.prober.entry
        if entry.thinking is False and thinks:
            if not entry.served_by.thinks(entry.source, False):
                raise UsageError(
                    f"{entry.name} has thinking = false, and the model thinks all the same. Serve it with a chat "
                    "template that has the switch, or set thinking = true in its entry."
                )
            self.observe("the model cannot stop thinking, so thinking = false asks for its least")
        if entry.thinking and not thinks and not entry.hosted:  # a hosted service may keep it to itself
            self.observe("the entry has thinking = true, but the model did not think in the preflight")
        if thinks_as_usual and self.chosen == "json" and not await self._thinks_under_schema():
            # A hosted model decides for itself whether a question is worth thinking about.
            if entry.thinking and not entry.hosted:
                raise UsageError(
                    f"{entry.name} has thinking = true, and the server applies a JSON schema from the first token, "
                    "so the model cannot think. Start the server with a reasoning parser (on vLLM, "
                    "--reasoning-parser NAME, in server_flags if the run starts it), or use marker answers."
                )
            self.observe("the model thinks, but did not think under the schema of json answers")

    async def _thinks_under_schema(self) -> bool:
        for number in range(2):
            request = msgspec.structs.replace(usual_probe(self.prober.entry, number), schema=_SCHEMA)
            if shows_thinking(await self.prober.ask(request)):
                return True
        return False

    async def _check_replays(self, first: Sighting, unlike: Sighting) -> None:
        self.ids_vary = first.id != unlike.id
        found = await ReplayCheck(self.prober, first, unlike).run()
        if found == "cached":
            past = self.prober.adaptations.past_cache
            self.observe(f"a cache replays its answers, so each request gets past it with the field {past!r}")
        elif found == "stuck":
            self.info["stuck_sampler"] = True
            self.notify(
                f"{self.prober.entry.name}: four calls with different seeds gave the same text. The model always "
                "answers alike, or the server samples greedily."
            )

    def observe(self, note: str) -> None:
        """Say and record something that may differ from one preflight to the next."""
        self.info.setdefault("observations", []).append(note)
        self.notify(f"{self.prober.entry.name}: {note}.")

    async def _note_identity(self, listed: list[ListedModel]) -> None:
        entry = self.prober.entry
        card = card_of(entry.source, listed)
        self._program = card.owned_by
        identity = await identify(entry, self.prober.sender, card)
        told = {"server_version": identity.version, "weights": identity.weights, "cache_tokens": identity.cache_tokens}
        told["program"] = self._program if self._program in DIALECTS else None
        self.info |= {name: value for name, value in told.items() if value is not None}
        self._note_window(identity.window)

    def _note_window(self, window: int | None) -> None:
        if window:
            self.prober.entry = msgspec.structs.replace(self.prober.entry, context_length=window)
