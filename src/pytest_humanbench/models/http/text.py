"""Reading what a server sent, however badly it is encoded."""

import json
import re
from typing import Any

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """The text with NULs and halves of characters replaced."""
    return _UNSTORABLE.sub("\ufffd", text)


def loose_json(body: bytes) -> Any:
    """The JSON value in `body`, or None."""
    try:
        return json.loads(body.decode("utf-8-sig", errors="replace"), strict=False, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
