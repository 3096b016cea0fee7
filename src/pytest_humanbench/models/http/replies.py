"""The reply in a server's response. An error never passes as a reply."""

import json
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.models.http.faults import Fault, fault_in
from pytest_humanbench.models.http.text import loose_json, storable


class _Message(Struct, gc=False):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(Struct, gc=False):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None
    allowed_mass: float | None = None


_decode = msgspec.json.Decoder(_Completion, strict=False).decode


def read_response(status: int, body: bytes, retry_after: float = 0.0) -> Reply:
    """The reply in a chat-completions response; raises Fault if there is none."""
    completion = _completion(body) if status == 200 else None
    if completion is None or completion.error or not completion.choices:
        raise fault_in(status, body, retry_after)
    choice = completion.choices[0]
    message = choice.message
    reason = choice.finish_reason
    if reason == "content_filter":
        message = message or _Message()
    if message is None or choice.error or reason in ("error", "abort"):
        raise Fault("failed", f"the generation ended without a reply ({choice.error or reason})")

    text = _text(message)
    thinking = _thinking(message)
    if message.content is None and not (reason or thinking or message.refusal):
        raise Fault("failed", "the response holds neither a reply nor a finish reason")

    cut_off = reason in ("length", "repetition")
    if "think>" in text:  # the server left the thinking in the text; a tag that is still open was cut off
        thought, closed, text = text.rpartition("</think>")
        text, opened, unfinished = text.partition("<think>")
        thinking += thought + closed + opened + unfinished
        cut_off = cut_off or bool(opened)
    finish: Literal["stop", "length", "refusal"] = "stop"
    if message.refusal or reason in ("content_filter", "refusal"):
        finish, text = "refusal", text or message.refusal or ""
    elif cut_off or (thinking and message.content is None):
        finish = "length"

    usage = completion.usage or _Usage()
    return Reply(
        text=text.replace("\0", "\ufffd"),
        finish=finish,
        thinking=thinking.replace("\0", "\ufffd"),
        prompt_tokens=max(usage.prompt_tokens or 0, 0),
        completion_tokens=max(usage.completion_tokens or 0, 0),
        allowed_mass=completion.allowed_mass,
    )


def _text(message: _Message) -> str:
    """The message's content, which may come as a list of parts."""
    if isinstance(message.content, list):
        return "".join(str(part.get("text", "")) for part in message.content if part.get("type") == "text")
    return message.content or ""


def _thinking(message: _Message) -> str:
    thinking = message.reasoning or message.reasoning_content
    return thinking if isinstance(thinking, str) else ""


def _completion(body: bytes) -> _Completion | None:
    """The decoded body, or None if it is no completion."""
    try:
        return _decode(body)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    # A token can end in half a character, which strict JSON and UTF-8 both refuse.
    try:
        return _decode(storable(json.dumps(loose_json(body), ensure_ascii=False)))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
