"""Errors that users read: each names its cause and its fix, and carries the exit code."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from pytest_humanbench.output import inert


class HumanbenchError(Exception):
    """Shown as its message alone, never with a traceback."""

    exit_code = 3
    result: Any = None  # what `run()` had stored when it raised this

    def __str__(self) -> str:
        return inert(super().__str__())

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class RequirementFailed(HumanbenchError):
    """The run completed and failed: a regression, a strict or tier failure, or an error in a finding."""

    exit_code = 1


class RunStopped(HumanbenchError):
    """A budget or the user ended the run; it can be resumed."""

    exit_code = 2


class RunInterrupted(RunStopped, KeyboardInterrupt):
    """Ctrl-C ended the run; it can be resumed."""


class RunFailure(HumanbenchError):
    """A server, the network or the disk failed."""

    exit_code = 3


class UsageError(HumanbenchError):
    """An option or a file is wrong."""

    exit_code = 4


class NewerFormat(UsageError):
    """A later release wrote the file."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = {candidate.casefold(): candidate for candidate in sorted(known)}
    if nearest := get_close_matches(name.casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:30])}{', ...' if len(shown) > 30 else ''}."


def unknown_name(what: str, name: str, known: Iterable[str]) -> UsageError:
    return UsageError(f"Unknown {what} {name!r}. {suggestion(name, known)}")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def listed(names: Sequence[str], most: int = 20) -> str:
    """The first `most` names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
