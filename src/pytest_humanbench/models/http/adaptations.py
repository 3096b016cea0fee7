"""Changes to a service's usual bodies that make a particular server take them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Request
from pytest_humanbench.models.http.bodies import request_body, token_limit
from pytest_humanbench.models.http.faults import SYSTEM_ROLE, Fault

_EXTENSIONS = frozenset({"top_k", "min_p", "repetition_penalty", "repeat_penalty"})  # to OpenAI's fields
_THINKING_SWITCHES = {"chat_template_kwargs", "reasoning_effort", "reasoning", "thinking"}
_DROPPABLE = _EXTENSIONS | _THINKING_SWITCHES | {"seed", "top_p", "temperature"}
_OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True)
class Adaptations:
    """How bodies must differ from the service's usual ones for this server to take them."""

    fold_system: bool = False
    dropped: frozenset[str] = frozenset()
    limit_field: str | None = None
    thinks: bool = False

    def body(self, entry: ModelEntry, request: Request) -> dict[str, Any]:
        """The adapted body for `request`."""
        if self.fold_system and request.system:
            request = msgspec.structs.replace(request, system="", user=f"{request.system}\n\n{request.user}")
        body = request_body(entry, request)
        for name in self.dropped:
            body.pop(name, None)
        if self.limit_field or self.thinks:
            usual = entry.served_by.limit_field
            del body[usual]
            body[self.limit_field or usual] = token_limit(entry, request.sampling, thinks=self.thinks)
        return body

    def described(self) -> list[str]:
        """A note for the user on each change."""
        notes = [f"{name} is not sent, as the server rejects it" for name in sorted(self.dropped)]
        if self.fold_system:
            notes.append("the system prompt is folded into the user's turn, as the server rejects its role")
        if self.limit_field:
            notes.append(f"the token limit is sent as {self.limit_field}")
        if self.thinks:
            notes.append("the model thinks before it answers, so its token limit is raised")
        return notes

    def remedy(self, fault: Fault, sent: Collection[str], kept: Collection[str]) -> "Adaptations | None":
        """These adaptations and one more, for what a rejection names; None if it names nothing that we can change.

        `sent` has the rejected body's fields, and `kept` those that may not be dropped.
        """
        complaint = fault.text.partition("'input':")[0]  # an echo of the body names every field
        for said in (fault.param, complaint):
            if SYSTEM_ROLE.search(said) and not self.fold_system:
                return replace(self, fold_system=True)
            named = [word for word in re.findall(r"\w+", said) if word in sent]
            for name in named:
                if name in _OTHER_LIMIT_FIELD and not self.limit_field:
                    return replace(self, limit_field=_OTHER_LIMIT_FIELD[name])
                if name in _DROPPABLE and name not in kept:
                    return replace(self, dropped=self.dropped | {name})
        return None

    def guesses(self, sent: Collection[str]) -> "list[Adaptations]":
        """Remedies for the usual causes of a rejection that names none, the least change first."""
        no_extensions = self.dropped | _EXTENSIONS.intersection(sent)
        no_seed_either = no_extensions | {"seed"}.intersection(sent)
        guesses = (
            replace(self, dropped=no_extensions),
            replace(self, fold_system=True),
            replace(self, dropped=no_seed_either),
            replace(self, dropped=no_seed_either, fold_system=True),
        )
        return [guess for guess in dict.fromkeys(guesses) if guess != self]
