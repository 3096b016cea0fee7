"""Request bodies: each service is sent only the fields it takes."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import AnswerMode, Request, Sampling
from pytest_humanbench.models.services import THINKING_TOKENS

DEFAULT_MAX_TOKENS = 512

NEUTRAL: dict[str, float] = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0}

THINKS = "the model thinks before it answers"
STOP_THINKING = "Set thinking = false in its entry if its template has the switch"
OTHER_SERVER = "Serve it with vLLM, llama-server or the local engine"


def request_body(
    entry: ModelEntry, request: Request, *, omitted: Collection[str] = (), switch_form: int = 0, thinks: bool = False
) -> dict[str, Any]:
    """The chat-completions body for `request`.

    `omitted` fields are left out unless the entry's `thinking` or `extra_body` needs them. `switch_form` chooses
    among the service's ways to ask for thinking, and `thinks` says that the model was seen to think.
    """
    service = entry.served_by
    messages = [{"role": "user", "content": request.user}]
    if request.system:
        messages.insert(0, {"role": "system", "content": request.system})
    body: dict[str, Any] = {"model": entry.source, "messages": messages}

    for field in service.samplers_of(entry.source, entry.thinking):
        value = getattr(request.sampling, field)
        if value is not None:
            body[field] = value
        elif field not in service.sent_only_when_set:
            body[field] = NEUTRAL[field]  # or the model's own default would narrow its answers
    body.update(service.body_fields)

    body[service.limit_field] = token_limit(entry, request.sampling, thinks=thinks)
    if service.takes_seed:
        body["seed"] = request.seed
    for field in omitted:
        body.pop(field, None)
    if request.schema is not None:
        named = {"name": "answer", "schema": request.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    if service.dialect == "form":
        body |= form_fields(request)
    if entry.thinking is not None:
        switch = service.thinking_switches(entry.thinking)[switch_form]
        _add(body, switch(entry.source, entry.thinking))
    _add(body, entry.extra_body)
    return body


def form_fields(request: Request) -> dict[str, Any]:
    """The request's form, and what is wanted of it unless that is a draw."""
    if request.form is None:
        return {}
    wants = {} if request.wants == "draw" else {"wants": request.wants}
    return {"form": msgspec.to_builtins(request.form), **wants}


def _add(body: dict[str, Any], fields: Mapping[str, Any]) -> None:
    """Put `fields` into the body. A table adds to one that is there."""
    for field, value in fields.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(field), dict)
        body[field] = body[field] | value if both_tables else value


def changed_samplers(sampling: Sampling) -> dict[str, Any]:
    """The samplers that are set, and not to their neutral value."""
    values = {field: getattr(sampling, field) for field in NEUTRAL}
    return {field: value for field, value in values.items() if value not in (None, NEUTRAL[field])}


def own_fields(entry: ModelEntry) -> list[str]:
    """What the user set in the entry, and is never left out."""
    thinking = [] if entry.thinking is None else ["thinking"]
    return list(dict.fromkeys([*changed_samplers(entry.sampling), *thinking, *entry.extra_body]))


def limit_in(body: Mapping[str, Any]) -> int:
    """A body's token limit, under either of its names."""
    return int(body.get("max_tokens") or body["max_completion_tokens"])


def token_limit(entry: ModelEntry, sampling: Sampling, *, thinks: bool = False) -> int:
    """The most tokens that one reply may take, thinking included. `thinks`: the model was seen to think."""
    asked = sampling.max_tokens or DEFAULT_MAX_TOKENS
    if not (thinks or entry.served_by.thinks(entry.source, entry.thinking)):
        return asked
    roomy = asked + THINKING_TOKENS
    if entry.context_length:
        roomy = min(roomy, entry.context_length // 2)
    return max(asked, roomy)


def unsupported(entry: ModelEntry, sampling: Sampling) -> list[str]:
    """Why the service would reject, cap or ignore any of these settings; empty if it honours them all."""
    service = entry.served_by
    who = service.sampler_owner.format(service=service.name, model=entry.source)
    taken = service.samplers_of(entry.source, entry.thinking)
    reasons = [f"{who} does not take {field}" for field in changed_samplers(sampling) if field not in taken]
    if sampling.temperature is not None and "temperature" in taken:
        lowest, highest = service.lowest_temperature, service.highest_temperature
        if highest is not None and sampling.temperature > highest:
            reasons.append(f"{who} takes no temperature above {highest}")
        if 0 < sampling.temperature < lowest:
            reasons.append(f"{who} raises a temperature under {lowest} to {lowest}")
    return reasons


def check_sampling(entry: ModelEntry) -> None:
    """Refuse an entry whose own sampling its service would not honour."""
    if reasons := unsupported(entry, entry.sampling):
        without_thinking = unsupported(msgspec.structs.replace(entry, thinking=None), entry.sampling)
        when = "" if without_thinking else " with thinking = true"
        raise UsageError(f"{entry.name}: {'; '.join(reasons)}{when}. Change sampling in the model's entry.")


def why_not_exact(entry: ModelEntry) -> str | None:
    """Why the model cannot give exact answers, as far as its entry shows."""
    service = entry.served_by
    if "exact" not in service.answers:
        return f"{'a hosted service' if entry.hosted else service.title} does not give every answer's probability"
    if service.thinks(entry.source, entry.thinking):
        return THINKS
    return None


class UnfitMode(UsageError):
    """A model cannot answer in a mode. A gated run advises otherwise, since its baseline has fixed the mode."""

    mode: AnswerMode | None = None
    cause = fix = ""

    @classmethod
    def of(cls, mode: AnswerMode, cause: str, fix: str = "") -> "UnfitMode":
        error = cls(f"{cause}. {f'{fix}, or use' if fix else 'Use'} --humanbench-answers marker.")
        error.mode, error.cause, error.fix = mode, cause, fix
        return error


def not_exact(entry: ModelEntry, mode: AnswerMode, why: str, fix: str) -> UsageError:
    """The error for a user who asks for exact or scored answers where they cannot be had."""
    return UnfitMode.of(mode, f"{entry.name} cannot give {mode} answers: {why}", fix)


def check_answers(entry: ModelEntry, mode: AnswerMode) -> None:
    """Refuse an answer mode that the model's service cannot do."""
    service = entry.served_by
    if needs_probabilities(entry, mode) and (why := why_not_exact(entry)):
        raise not_exact(entry, mode, why, STOP_THINKING if why == THINKS else OTHER_SERVER)
    if mode not in service.answers:
        raise UnfitMode.of(mode, f"{service.title} ignores a JSON schema, so {entry.name} cannot answer in it")


def needs_probabilities(entry: ModelEntry, mode: AnswerMode) -> bool:
    """Whether the mode rests on what exact answers need. The local engine scores any model, thinking or not."""
    return mode == "exact" or (mode == "scored" and entry.served_by.dialect != "form")
