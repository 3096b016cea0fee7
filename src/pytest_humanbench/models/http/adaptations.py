"""Changes to a service's usual bodies that make a particular server take them. None drops what the user set."""

from dataclasses import dataclass, replace
from functools import cached_property
from secrets import token_hex
from typing import Any, Literal, NamedTuple

import msgspec

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Request
from pytest_humanbench.models.http.bodies import NEUTRAL, changed_samplers, request_body

OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Concession(NamedTuple):
    """One thing given up, or said in another way."""

    kind: Literal["omit", "omit_neutral", "respell", "fold", "switch", "room", "rename"]
    field: str = ""
    form: int = 0  # of the thinking switch


FOLD = Concession("fold")
ROOM = Concession("room")
RENAME = Concession("rename")
RESPELL = Concession("respell", "top_k")

# The least loss first.
_OMISSIBLE = (
    "chat_template_kwargs", "frequency_penalty", "presence_penalty", "repeat_penalty", "repetition_penalty",
    "min_p", "top_k", "top_p", "seed", "temperature",
)  # fmt: skip


@dataclass(frozen=True)
class Adaptations:
    """How bodies must differ from the service's usual ones for this server to take them."""

    concessions: frozenset[Concession] = frozenset()
    loses_system: bool = False  # it takes a system message, and its template leaves that out
    past_cache: Literal["user", "cache"] | None = None  # the field that gets a request past a gateway's cache

    def with_also(self, *concessions: Concession) -> "Adaptations":
        return replace(self, concessions=self.concessions.union(concessions))

    def without(self, concession: Concession) -> "Adaptations":
        return replace(self, concessions=self.concessions - {concession})

    @cached_property
    def dropped(self) -> frozenset[str]:
        """The fields that are never sent."""
        return frozenset(each.field for each in self.concessions if each.kind == "omit")

    @cached_property
    def _dropped_when_neutral(self) -> frozenset[str]:
        return frozenset(each.field for each in self.concessions if each.kind == "omit_neutral")

    @cached_property
    def _switch_form(self) -> int:
        return max((each.form for each in self.concessions), default=0)

    def body(self, entry: ModelEntry, request: Request) -> dict[str, Any]:
        """The adapted body for `request`."""
        if request.system and (self.loses_system or FOLD in self.concessions):
            request = msgspec.structs.replace(request, system="", user=f"{request.system}\n\n{request.user}")
        thinks = ROOM in self.concessions
        body = request_body(entry, request, omitted=self.dropped, switch_form=self._switch_form, thinks=thinks)
        for name in self._dropped_when_neutral:
            if body.get(name) == NEUTRAL[name]:
                del body[name]
        if RESPELL in self.concessions and body.get("top_k") == 0:
            body["top_k"] = -1
        if RENAME in self.concessions:
            usual = entry.served_by.limit_field
            body[OTHER_LIMIT_FIELD[usual]] = body.pop(usual)
        if self.past_cache == "user":
            body["user"] = f"humanbench-{token_hex(8)}"
        elif self.past_cache == "cache":
            body["cache"] = {"no-cache": True, "no-store": True}
        return body

    def open_concessions(self, entry: ModelEntry, request: Request) -> list[Concession]:
        """Those that would still change the body of `request`, the least loss first."""
        own = changed_samplers(entry.sampling)
        changed = changed_samplers(request.sampling)
        possible = [RESPELL]
        for name in _OMISSIBLE:
            if name in NEUTRAL and name not in changed:
                possible.append(Concession("omit_neutral", name))
            elif name not in own:
                possible.append(Concession("omit", name))
        possible.append(FOLD)
        forms = range(self._switch_form + 1, len(entry.served_by.thinking_switches(entry.thinking)))
        possible += [Concession("switch", form=form) for form in forms]
        possible += [ROOM, RENAME]
        body = self.body(entry, request)
        return [each for each in possible if self.with_also(each).body(entry, request) != body]

    def described(self, entry: ModelEntry) -> list[str]:
        """A note for the user on each change to how the model is asked. A resumed run must have the same notes."""
        names = ("the template's date" if name == "chat_template_kwargs" else name for name in sorted(self.dropped))
        notes = [f"{name} is not sent, as the server rejects it" for name in names]
        for name in sorted(self._dropped_when_neutral - self.dropped):
            notes.append(f"{name} is sent only when it is set, as the server rejects its neutral value")
        if RESPELL in self.concessions and "top_k" not in self.dropped | self._dropped_when_neutral:
            notes.append("top_k is switched off with -1, as the server rejects 0")
        if FOLD in self.concessions:
            notes.append("the system prompt is folded into the user's turn, as the server rejects its role")
        elif self.loses_system:
            notes.append("the system prompt is folded into the user's turn, as the server's template leaves it out")
        if RENAME in self.concessions:
            notes.append(f"the token limit is sent as {OTHER_LIMIT_FIELD[entry.served_by.limit_field]}")
        if self._switch_form:
            switch = entry.served_by.thinking_switches(entry.thinking)[self._switch_form]
            fields = switch(entry.source, bool(entry.thinking))
            how = f"asked for as {msgspec.json.encode(fields).decode()}" if fields else "off without being asked"
            notes.append(f"thinking is {how}, as the server rejects the usual form")
        if ROOM in self.concessions:
            notes.append("the model thinks before it answers, so its token limit is raised")
        return notes
