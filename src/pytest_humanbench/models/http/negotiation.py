"""Finding the least that must change for a server to take a request."""

import re
from collections.abc import Collection, Sequence

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Reply, Request
from pytest_humanbench.models.http.adaptations import (
    FOLD,
    OTHER_LIMIT_FIELD,
    RENAME,
    ROOM,
    Adaptations,
    Concession,
)
from pytest_humanbench.models.http.bodies import own_fields
from pytest_humanbench.models.http.faults import SYSTEM_ROLE, Fault
from pytest_humanbench.models.http.probes import Prober

# Giving these up never causes a rejection, so they can be tried all at once.
_HARMLESS = ("omit", "omit_neutral", "fold")
_THINKING_WORDS = frozenset({"thinking", "enable_thinking", "reasoning", "reasoning_effort", "chat_template_kwargs"})


class Negotiation:
    """Probes until the server takes one request, and leaves the adaptations that did it with the prober.

    Each step is the least concession that the rejection names; failing that all harmless ones, and then each other.
    """

    def __init__(self, prober: Prober, request: Request, kinds: Collection[str] | None = None) -> None:
        """`kinds` limits the concessions that may be made."""
        self._prober = prober
        self._request = request
        self._kinds = kinds
        self._rejections: dict[Adaptations, Fault] = {}

    async def run(self) -> Reply:
        """The reply. Raises UsageError if the server rejects what the user set, and Fault for any other cause."""
        adaptations = self._prober.adaptations
        doubtful: list[Concession] = []  # made without a sign that they were needed
        step: list[Concession] = []
        while isinstance(outcome := await self._try(adaptations), Fault):
            doubtful += _named(step, outcome)  # the complaint stands, so that was not its cause
            possible = self._possible(adaptations)
            step = _named(possible, outcome)[:1]
            if not step:
                step = [each for each in possible if each.kind in _HARMLESS] or possible[:1]
                doubtful += step
            if not step:
                raise self._failure()
            adaptations = adaptations.with_also(*step)

        reply = outcome
        for concession in reversed(dict.fromkeys(doubtful)):  # the greatest loss is taken back first
            outcome = await self._try(adaptations.without(concession))
            if isinstance(outcome, Reply):
                adaptations, reply = adaptations.without(concession), outcome
        self._prober.adaptations = adaptations
        return reply

    async def _try(self, adaptations: Adaptations) -> Reply | Fault:
        """The reply, or the rejection."""
        if adaptations not in self._rejections:
            try:
                return await self._prober.ask(self._request, adaptations)
            except Fault as fault:
                if fault.kind != "rejected":
                    raise
                self._rejections[adaptations] = fault
        return self._rejections[adaptations]

    def _possible(self, adaptations: Adaptations) -> list[Concession]:
        possible = adaptations.open_concessions(self._prober.entry, self._request)
        return [each for each in possible if self._kinds is None or each.kind in self._kinds]

    def _failure(self) -> Exception:
        """Why nothing helped: a setting of the user's that the server names, or else what it objects to in the end."""
        entry = self._prober.entry
        # Later attempts only spell the token limit or the thinking switch otherwise.
        rejection = max(self._rejections.items(), key=lambda each: _harmless_count(each[0]))[1]
        if own := own_fields_named(entry, f"{rejection.param} {rejection.complaint}"):
            return UsageError(
                f"{entry.name}: the server rejects {' and '.join(own)}, which the model's entry sets "
                f"({self._prober.sender.quote(rejection)}). Change that setting, or remove it."
            )
        return rejection


def _harmless_count(adaptations: Adaptations) -> int:
    return sum(each.kind in _HARMLESS for each in adaptations.concessions)


def own_fields_named(entry: ModelEntry, said: str) -> list[str]:
    """Those of the user's own settings that a server's words name."""
    words = _words(said)
    if words & _THINKING_WORDS:
        words.add("thinking")
    return [name for name in own_fields(entry) if name in words]


def _named(possible: Sequence[Concession], rejection: Fault) -> list[Concession]:
    """The concessions that a rejection points to: by the field that it blames, or else by its words."""
    return _named_in(possible, rejection.param, rejection) or _named_in(possible, rejection.complaint, rejection)


def _named_in(possible: Sequence[Concession], said: str, rejection: Fault) -> list[Concession]:
    words = _words(said)
    if FOLD in possible and SYSTEM_ROLE.search(said):
        return [FOLD]
    if RENAME in possible and _words(rejection.complaint).issuperset(OTHER_LIMIT_FIELD):  # it names the other field
        return [RENAME]

    def is_named(concession: Concession) -> bool:
        if concession in (ROOM, RENAME):
            return not words.isdisjoint(OTHER_LIMIT_FIELD)
        if concession.kind == "switch":
            return not words.isdisjoint(_THINKING_WORDS)
        return concession.field in words

    return list(filter(is_named, possible))


def _words(said: str) -> set[str]:
    return set(re.findall(r"\w+", said.lower()))
