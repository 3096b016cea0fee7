"""Request bodies: each service is sent only the fields it takes."""

import re
from typing import Any

import msgspec

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import AnswerMode, Request, Sampling

DEFAULT_MAX_TOKENS = 512
THINKING_TOKENS = 8192  # added to a reply's limit, since thinking counts against it

_NEUTRAL: dict[str, float] = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0}
_ALL_SAMPLERS = tuple(_NEUTRAL)
_SAMPLERS = {
    "openai": ("temperature", "top_p"),
    "ollama": ("temperature", "top_p"),
    "gemini": ("temperature", "top_p"),
    "anthropic": ("temperature",),  # newer models reject top_p beside a temperature
    "classical": (),
}
_MAX_TEMPERATURE = {"vllm": 2, "server": 2, "openai": 2, "openrouter": 2, "gemini": 2, "anthropic": 1}
_OPENAI_REASONER = re.compile(r"(ft:)?(o\d|gpt-([5-9]|\d\d\b)(?!.*chat))")
_GEMINI_REASONER = re.compile(r"gemini-(2\.5|[3-9])")


def request_body(entry: ModelEntry, request: Request) -> dict[str, Any]:
    """The chat-completions body for `request`."""
    service = entry.service
    messages = [{"role": "user", "content": request.user}]
    if request.system:
        messages.insert(0, {"role": "system", "content": request.system})
    body: dict[str, Any] = {"model": entry.source, "messages": messages}

    for field in _samplers(entry):
        value = getattr(request.sampling, field)
        if value is not None:
            body[field] = value
        # OpenRouter would rule out every provider that lacks top_k or min_p.
        elif service != "openrouter" or field in ("temperature", "top_p"):
            body[field] = _NEUTRAL[field]
    if service in ("vllm", "server"):
        body["repetition_penalty"] = 1.0
    elif service == "llama-server":
        body["repeat_penalty"] = 1.0
    elif service == "openrouter":
        body["provider"] = {"require_parameters": True, "allow_fallbacks": False}
        body["plugins"] = [{"id": "context-compression", "enabled": False}]

    body["max_completion_tokens" if service == "openai" else "max_tokens"] = token_limit(entry, request.sampling)
    if service not in ("anthropic", "gemini"):
        body["seed"] = request.seed
    if request.schema is not None:
        named = {"name": "answer", "schema": request.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    if request.form is not None and service == "local":
        body["form"] = msgspec.to_builtins(request.form)
    if entry.thinking is not None:
        body.update(_thinking_switch(entry, entry.thinking))
    for field, value in entry.extra_body.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(field), dict)
        body[field] = body[field] | value if both_tables else value
    return body


def token_limit(entry: ModelEntry, sampling: Sampling, *, thinks: bool = False) -> int:
    """The most tokens that one reply may take, thinking included."""
    asked = sampling.max_tokens or DEFAULT_MAX_TOKENS
    if not (thinks or entry.thinking or _always_reasons(entry)):
        return asked
    roomy = asked + THINKING_TOKENS
    return max(asked, min(roomy, entry.context_length // 2)) if entry.context_length else roomy


def unsupported(entry: ModelEntry, sampling: Sampling) -> list[str]:
    """Why the service would reject, cap or ignore any of these settings; empty if it honours them all."""
    who = entry.source if entry.service == "openai" else entry.service
    who = "an OpenAI-compatible server" if who == "server" else who
    taken = _samplers(entry)
    reasons = [
        f"{who} does not take {field}"
        for field, neutral in _NEUTRAL.items()
        if field not in taken and getattr(sampling, field) not in (None, neutral)
    ]
    if sampling.temperature is not None and "temperature" in taken:
        highest = _MAX_TEMPERATURE.get(entry.service)
        if highest is not None and sampling.temperature > highest:
            reasons.append(f"{who} takes no temperature above {highest}")
        if entry.service == "vllm" and 0 < sampling.temperature < 0.01:
            reasons.append("vllm raises a temperature under 0.01 to 0.01")
    return reasons


def check_answers(entry: ModelEntry, mode: AnswerMode) -> None:
    """Refuse an answer mode that the model's service cannot do."""
    if mode == "scored" and entry.service not in ("local", "classical"):
        raise UsageError(
            f"Scored answers need the local engine, and {entry.name} runs on a server. "
            "Name the model local:ID_OR_FOLDER, or use --humanbench-answers marker or json."
        )
    if mode == "json" and entry.service == "anthropic":
        raise UsageError(
            f"Anthropic's compatible endpoint ignores a JSON schema, so {entry.name} cannot answer in it. "
            "Use --humanbench-answers marker."
        )


def _samplers(entry: ModelEntry) -> tuple[str, ...]:
    if entry.service == "openai" and _OPENAI_REASONER.match(entry.source):
        return ()
    if entry.service == "anthropic" and entry.thinking:
        return ()
    return _SAMPLERS.get(entry.service, _ALL_SAMPLERS)


def _always_reasons(entry: ModelEntry) -> bool:
    if entry.service == "openai":
        return bool(_OPENAI_REASONER.match(entry.source))
    return entry.service == "gemini" and entry.thinking is None and bool(_GEMINI_REASONER.search(entry.source))


def _thinking_switch(entry: ModelEntry, on: bool) -> dict[str, Any]:
    match entry.service:
        case "openrouter":
            return {"reasoning": {"enabled": on}}
        case "anthropic":
            return {"thinking": {"type": "enabled", "budget_tokens": THINKING_TOKENS // 2}} if on else {}
        case "openai" if not on:
            if not _OPENAI_REASONER.match(entry.source):
                return {}
            # The older reasoning models cannot stop thinking; this is their least.
            if entry.source.startswith("o"):
                return {"reasoning_effort": "low"}
            return {"reasoning_effort": "minimal" if re.match(r"gpt-5(-|$)", entry.source) else "none"}
        case "openai" | "gemini" | "ollama":
            return {"reasoning_effort": "medium" if on else "none"}
    return {"chat_template_kwargs": {"enable_thinking": on}}
