"""The longest reply that a service lets one ask for, which may be less than the room that thinking gets."""

import re
from typing import Any

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.http.faults import Fault

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_NAMES_LIMIT = re.compile(r"max\w{0,12}tokens|(output|completion) tokens", re.IGNORECASE)
_LOWEST = 1024  # no game's own limit is cut to less


def ceiling_in(fault: Fault, entry: ModelEntry, token_limit: int) -> int | None:
    """The highest limit that a rejection of `token_limit` allows. None if it names none, or one below the user's."""
    if fault.kind != "rejected" or not _NAMES_LIMIT.search(f"{fault.param} {fault.complaint}"):
        return None
    if any(field in entry.extra_body for field in _LIMIT_FIELDS):
        return None
    lowest = max(entry.sampling.max_tokens or 0, _LOWEST)
    numbers = map(int, re.findall(r"(?<![\w-])\d{4,6}(?![\w-])", fault.complaint))
    return max((number for number in numbers if lowest <= number < token_limit), default=None)


def with_limit(body: dict[str, Any], token_limit: int) -> dict[str, Any]:
    return body | {field: token_limit for field in _LIMIT_FIELDS if field in body}
