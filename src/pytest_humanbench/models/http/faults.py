"""What a failed attempt means: its kind decides between retrying, adapting and ending the run."""

import re
from typing import Literal, TypeAlias

from pytest_humanbench.models.http.text import loose_json, storable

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
_OVERLOADED = re.compile("loading|overloaded|queue", re.I)
_PASSING_STATUSES = (408, 409, 425, 499)  # the client errors that are no fault of the request


class Fault(Exception):
    """One attempt's failure. Its text is the server's own, and may still hold a key."""

    def __init__(self, kind: FaultKind, text: str, *, param: str = "", retry_after: float = 0.0) -> None:
        super().__init__(text)
        self.kind = kind
        self.text = text
        self.param = param  # the body field that the server blames
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in ("busy", "failed", "unreachable", "stalled")


def fault_in(status: int, body: bytes, retry_after: float = 0.0) -> Fault:
    """What a response that holds no reply means."""
    whole = body[:8000].decode(errors="replace")
    data = loose_json(body)
    if isinstance(data, list) and data:  # Gemini
        data = data[0]
    error = (data.get("error") or data) if isinstance(data, dict) else None
    details = error if isinstance(error, dict) else {"message": error}
    message = storable(str(details.get("message") or details.get("detail") or whole or "an empty body"))
    code = details.get("code")
    # OpenRouter reports a failure during generation with 200, and the true status inside.
    meant = code if status == 200 and code in (401, 402, 429) else status
    kind = _kind(meant, code, message, whole)
    return Fault(kind, f"HTTP {status}: {message}", param=str(details.get("param") or ""), retry_after=retry_after)


def _kind(status: int, code: object, message: str, whole: str) -> FaultKind:
    """The kind of an error, from its status, its own code and message, and the `whole` body."""
    # Gemini words a limit per minute as a quota too, but says when to come back.
    lasting = "exceeded your current quota" in whole and not re.search("retry|PerMinute", whole, re.I)
    if status == 402 or (status < 500 and (lasting or _QUOTA.search(whole))):
        return "quota"
    if status == 429 or (status in (503, 529) and _OVERLOADED.search(message)):
        return "busy"
    if status in (401, 403) or (status < 500 and _BAD_KEY.search(whole)):
        return "key"
    if status == 413 or _CONTEXT.search(message) or code == "context_length_exceeded":
        return "context"
    if status == 404 and "parameters" in message:  # OpenRouter: no provider takes every field
        return "rejected"
    if status == 404 or (status == 400 and _NO_MODEL.search(whole)):
        return "name"
    blames_request = 300 <= status < 500 and status not in _PASSING_STATUSES
    if blames_request or status == 501 or SYSTEM_ROLE.search(message):
        return "rejected"
    return "failed"
