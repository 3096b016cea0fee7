"""Writing to a terminal or a CI log: text stays text there, and a reader that leaves changes nothing."""

import os
import re
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# GitHub obeys a line that opens with `::`. It and Azure obey `##[` and `##vso[` anywhere.
_COMMAND_START = re.compile(r"^[^\S\n]*+:(?=:)|##(?=(?:vso)?\[)", re.MULTILINE)


def inert(text: str) -> str:
    """The text with its lines and tabs, but unable to drive a terminal or a CI runner. JSON stays JSON."""
    return _COMMAND_START.sub(r"\g<0> ", _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


class Passing(str):
    """A line of progress that the next one makes stale, so that it need not stay on the screen."""


class Outlet:
    """A stream that goes on once its reader, such as `head`, has seen enough, so that the exit code stands."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except BrokenPipeError:
            self._discard()
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except BrokenPipeError:
            self._discard()

    def _discard(self) -> None:
        """Empty the buffer too, or Python's last flush would fail and change the exit code."""
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self._stream.fileno())
        self._stream.flush()


class InertOutlet(Outlet):
    """For output that has no colours of its own."""

    def write(self, text: str) -> int:
        super().write(inert(text))
        return len(text)
