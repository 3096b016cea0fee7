"""Reading a server's response: a reply, or a fault with its kind. An error never passes as a reply."""

import json
import re
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct

from pytest_humanbench.models.exchange import Reply

FaultKind: TypeAlias = Literal[
    "busy", "failed", "unreachable", "stalled", "key", "quota", "name", "context", "rejected"
]  # fmt: skip

SYSTEM_ROLE = re.compile(
    r"system\W+(role|message|prompt|instruction)|roles must alternate|developer instruction"
    r"|role\b(?!['\"]: ).{0,60}\bsystem",
    re.I,
)
_QUOTA = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_hard_limit|PerDay|per day"
    r"|quota (is |has been )?exhausted",
    re.I,
)
_CONTEXT = re.compile(
    r"context[_ ](length|size|window)|max_model_len|(prompt|input) is too long|input token count", re.I
)
_BAD_KEY = re.compile(r"api[_ ]key (is )?(not valid|invalid|expired)|invalid[_ ]api[_ ]key|valid api key", re.I)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|(unknown|invalid) model|model.{0,80}not (exist|found)", re.I)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Fault(Exception):
    """One attempt's failure. Its text is the server's own, and may still hold a key."""

    def __init__(self, kind: FaultKind, text: str, *, param: str = "", retry_after: float = 0.0) -> None:
        super().__init__(text)
        self.kind, self.text, self.param, self.retry_after = kind, text, param, retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in ("busy", "failed", "unreachable", "stalled")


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
    message, reason = choice.message, choice.finish_reason
    if reason == "content_filter":
        message = message or _Message()
    if message is None or choice.error or reason in ("error", "abort"):
        raise Fault("failed", f"the generation ended without a reply ({choice.error or reason})")

    text = message.content or ""
    if not isinstance(text, str):
        text = "".join(str(part.get("text", "")) for part in text if part.get("type") == "text")
    thinking = message.reasoning or message.reasoning_content
    thinking = thinking if isinstance(thinking, str) else ""
    if message.content is None and not (reason or thinking or message.refusal):
        raise Fault("failed", "the response holds neither a reply nor a finish reason")

    cut_off = reason in ("length", "repetition")
    if "think>" in text:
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
        text.replace("\0", "\ufffd"),
        finish,
        thinking.replace("\0", "\ufffd"),
        max(usage.prompt_tokens or 0, 0),
        max(usage.completion_tokens or 0, 0),
        completion.allowed_mass,
    )


def _completion(body: bytes) -> _Completion | None:
    try:
        return _decode(body)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    # A token can end in half a character, which strict JSON and UTF-8 both refuse.
    try:
        return _decode(storable(json.dumps(loose_json(body), ensure_ascii=False)))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def loose_json(body: bytes) -> Any:
    """The JSON value in `body`, or None."""
    try:
        return json.loads(body.decode("utf-8-sig", errors="replace"), strict=False, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None


def fault_in(status: int, body: bytes, retry_after: float = 0.0) -> Fault:
    """What a response that holds no reply means."""
    whole = body[:8000].decode(errors="replace")
    data = loose_json(body)
    if isinstance(data, list) and data:  # Gemini
        data = data[0]
    error = (data.get("error") or data) if isinstance(data, dict) else None
    details = error if isinstance(error, dict) else {"message": error}
    message = storable(str(details.get("message") or details.get("detail") or whole or "an empty body"))
    code, param = details.get("code"), str(details.get("param") or "")

    # OpenRouter reports a failure during generation with 200, and the true status inside.
    meant = code if status == 200 and code in (401, 402, 429) else status
    # Gemini words a limit per minute as a quota too, but says when to come back.
    lasting = "exceeded your current quota" in whole and not re.search("retry|PerMinute", whole, re.I)
    kind: FaultKind
    if meant == 402 or (meant < 500 and (lasting or _QUOTA.search(whole))):
        kind = "quota"
    elif meant == 429 or (meant in (503, 529) and re.search("loading|overloaded|queue", message, re.I)):
        kind = "busy"
    elif meant in (401, 403) or (meant < 500 and _BAD_KEY.search(whole)):
        kind = "key"
    elif meant == 413 or _CONTEXT.search(message) or code == "context_length_exceeded":
        kind = "context"
    elif meant == 404 and "parameters" in message:  # OpenRouter: no provider takes every field
        kind = "rejected"
    elif meant == 404 or (meant == 400 and _NO_MODEL.search(whole)):
        kind = "name"
    elif (300 <= meant < 500 and meant not in (408, 409, 425, 499)) or meant == 501 or SYSTEM_ROLE.search(message):
        kind = "rejected"
    else:
        kind = "failed"
    return Fault(kind, f"HTTP {status}: {message}", param=param, retry_after=retry_after)
