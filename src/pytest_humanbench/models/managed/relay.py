"""A server's output on its way to the log: nothing is written before it has been made safe to publish."""

import io
import re
from contextlib import suppress
from typing import BinaryIO

from pytest_humanbench.models.managed.hub import stored_token
from pytest_humanbench.models.secrets import environment_secrets, scrubber

_LINE_LENGTH = 2**15
_ESCAPE_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")
# GitHub obeys `::` at the start of a line. It, Azure and TeamCity obey `##[` or `##name[` anywhere.
_CI_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\w*\[)")


def relay(output: BinaryIO, log: BinaryIO) -> None:
    """Copy `output` to `log` until it ends, by whole lines, so that no key slips through in two pieces."""
    # A secret of several lines, such as a private key, is met one line at a time.
    pieces = [line.strip() for secret in environment_secrets() for line in secret.splitlines()]
    keys = scrubber(stored_token(), *(piece for piece in pieces if len(piece) >= 12))
    # A progress bar's carriage returns end lines too.
    text = io.TextIOWrapper(output, encoding="utf-8", errors="replace", newline=None)
    while line := text.readline(2 * _LINE_LENGTH):
        # It is cut after it is scrubbed, and well before the place where the reading may have cut a key.
        safe = keys.text(_plain(line.removesuffix("\n")))[:_LINE_LENGTH]
        safe = _CI_COMMAND.sub(r"\g<0> ", safe)
        with suppress(OSError):  # the server would hang if a full disk ended the reading
            log.write(f"{safe}\n".encode())
        while line and not line.endswith("\n"):
            line = text.readline(_LINE_LENGTH)


def _plain(line: str) -> str:
    """The line without what a terminal would obey."""
    line = _ESCAPE_CODE.sub("", line).expandtabs()
    return line if line.isprintable() else "".join(filter(str.isprintable, line))
