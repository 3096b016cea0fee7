"""What a failed attempt means: its kind decides between retrying, adapting and ending the run."""

import re
from typing import Literal, TypeAlias

from pytest_humanbench.models.http.text import loose_json, storable
from pytest_humanbench.models.http.usage import BilledTokens, billed_tokens

FaultKind: TypeAlias = Literal[
    "busy", "failed", "unreachable", "stalled",  # these may pass
    "filtered", "cut",  # these stand for a reply that holds no answer
    "key", "forbidden", "proxy", "quota", "name", "address", "context", "endless", "rejected",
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
# Codes and field names, which survive a gateway's wrapping. Azure's content_filter_results also report a pass.
_FILTER_CODE = re.compile(
    r"content_?filter(ed)?\b|content_?policy|ResponsibleAIPolicy|invalid_prompt|flagged_input|policy_violation"
    r"|data_?inspection_?failed|moderation_blocked|prohibited_content|block_?reason|guardrail_intervened"
    r"|safety_check_type|(filtered|_sensitive)\W{1,6}true|new_sensitive",
    re.I,
)
_FILTER_WORDS = re.compile(
    r"\bflagged\b|moderation|guardrail|content (management |filtering |safety )?(policy|filter|exists risk|blocked)"
    r"|(blocked|filtered|rejected)\b.{0,40}\bsafety|safety (system|filter|polic)"
    r"|(inappropriate|sensitive|unsafe) content"
    r"|\b(content|prompt|input|message)\b.{0,30}\bviolat.{0,40}(polic|guideline)",
    re.I,
)
_OUTPUT_LIMIT = re.compile(r"(max_(completion_|output_)?tokens|output limit).{0,40}\breached", re.I)


class Fault(Exception):
    """One attempt's failure. Its text is the server's own, and may still hold a key."""

    def __init__(
        self,
        kind: FaultKind,
        text: str,
        *,
        status: int = 0,
        param: str = "",
        retry_after: float = 0.0,
        from_api: bool = False,
        billed: BilledTokens = BilledTokens(),  # noqa: B008 (immutable)
    ) -> None:
        super().__init__(text)
        self.kind = kind
        self.text = text
        self.status = status  # 0 where no response arrived
        self.param = param  # the body field that the server blames
        self.retry_after = retry_after
        self.from_api = from_api  # it is JSON, and not a proxy's or a firewall's page
        self.billed = billed

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in ("busy", "failed", "unreachable", "stalled")

    @property
    def may_be_billed(self) -> bool:
        """Whether the model may have worked on the request."""
        return self.kind in ("failed", "stalled", "endless") and self.status in (0, 200, 504, 524)

    @property
    def complaint(self) -> str:
        """The text without an echo of the body, which would name every field."""
        return _without_echo(self.text)


def fault_in(status: int, body: bytes, retry_after: float = 0.0) -> Fault:
    """What a response that holds no reply means."""
    whole = body[:8000].decode(errors="replace")
    data = loose_json(body)
    if isinstance(data, list) and data:  # Gemini
        data = data[0]
    error = (data.get("error") or data) if isinstance(data, dict) else None
    details = error if isinstance(error, dict) else {"message": error}
    message = storable(str(details.get("message") or details.get("detail") or whole or "an empty body")[:8000])
    code = details.get("code")
    # OpenRouter reports a failure during generation with 200, and the true status inside.
    meant = code if status == 200 and code in (401, 402, 403, 429) else status
    return Fault(
        _kind(meant, code, message, whole),
        f"HTTP {status}: {message}",
        status=status,
        param=str(details.get("param") or ""),
        retry_after=retry_after,
        from_api=isinstance(data, dict),
        billed=billed_tokens(data.get("usage") if isinstance(data, dict) else None),
    )


def is_filtered(error: str) -> bool:
    """Whether an error holds the code of a content filter."""
    return _FILTER_CODE.search(error) is not None


def _kind(status: int, code: object, message: str, whole: str) -> FaultKind:
    """The kind of an error, from its status, its own code and message, and the `whole` body."""
    # A filter's error quotes the prompt, which may hold any of the words below, so it comes first.
    if status not in (401, 402, 404, 407, 429, 503) and is_filtered(whole):
        return "filtered"
    # Gemini words a limit per minute as a quota too, but says when to come back.
    lasting = "exceeded your current quota" in whole and not re.search("retry|PerMinute", whole, re.I)
    if status == 402 or (status < 500 and (lasting or _QUOTA.search(whole))):
        return "quota"
    if status == 429 or (status in (503, 529) and _OVERLOADED.search(message)):
        return "busy"
    if status == 401 or (status < 500 and _BAD_KEY.search(whole)):
        return "key"
    if status in (400, 403, 422, 446, 451) and _FILTER_WORDS.search(_without_echo(message)) and "<html" not in whole:
        return "filtered"
    if status in (403, 407):
        return "forbidden" if status == 403 else "proxy"
    if status == 413 or _CONTEXT.search(message) or code == "context_length_exceeded":
        return "context"
    if status == 400 and _OUTPUT_LIMIT.search(message):
        return "cut"
    if status == 404 and re.search(r"\bparameters?\b", message, re.I):  # OpenRouter: no provider takes every field
        return "rejected"
    if status == 404 or (status == 400 and _NO_MODEL.search(whole)):
        return "name"
    if 300 <= status < 400 or status == 405:
        return "address"
    blames_request = 400 <= status < 500 and status not in _PASSING_STATUSES
    if blames_request or status == 501 or SYSTEM_ROLE.search(message):
        return "rejected"
    return "failed"


def _without_echo(message: str) -> str:
    return message.partition("'input':")[0]
