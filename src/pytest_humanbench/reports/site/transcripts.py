"""A few calls from a cell's transcripts, found by seeking, since a file can hold gigabytes."""

from collections.abc import Iterator
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_humanbench.lab.store import Call

_PLACES = (0.0, 0.45, 0.9)  # shares of the file
_LONGEST_LINE = 4 * 2**20
_MARKUP_BYTES = 500  # around one call on the page
_FEWEST_BYTES = 1500  # in which a call is worth showing


class Excerpt(NamedTuple):
    title: str
    parts: list[tuple[str, str]]  # who spoke, and what they said


def sample_calls(path: Path, room: int) -> list[Excerpt]:
    """An early, a middle and a late call, shortened to take at most `room` bytes of HTML."""
    calls = list(_read(path, _PLACES[: room // _FEWEST_BYTES]))
    excerpts, seen = [], set()
    for call in calls:
        said = [(str(each.get("role")), str(each.get("content"))) for each in call.request.get("messages", ())]
        parts = [(role, text) for role, text in said if text not in seen]
        seen |= {text for _, text in said}
        if call.reply.thinking:
            parts.append(("thinking", call.reply.thinking))
        parts.append(("reply", call.reply.text))
        title = _title(call, repeated=said != parts[: len(said)])
        excerpts.append(Excerpt(title, _fit(parts, room // len(calls) - _MARKUP_BYTES - _size(title))))
    return excerpts


def _read(path: Path, places: tuple[float, ...]) -> Iterator[Call]:
    with suppress(OSError), path.open("rb") as file:
        size, reached = path.stat().st_size, 0
        for place in places:
            # Skip to the end of a line: the header's, a random one's, or that of the call just read.
            file.seek(max(int(place * size), reached - 1))
            file.readline(_LONGEST_LINE)
            line, reached = file.readline(_LONGEST_LINE), file.tell()
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield msgspec.json.decode(line, type=Call)


def _title(call: Call, repeated: bool) -> str:
    facts = {
        f"Unit {call.unit}": True,
        "judge" if call.judge else f"seat {call.seat}": True,
        f"round {call.round}": call.round is not None,
        call.question[:60]: True,
        f"attempt {call.attempt}": call.attempt > 1,
        "cut off by the token limit": call.reply.finish == "length",
        "refused": call.reply.finish == "refusal",
        "messages shown above are left out": repeated,
    }
    return " · ".join(fact for fact, applies in facts.items() if applies)


def _size(text: str) -> int:
    return len(escape(text).encode())


def _fit(parts: list[tuple[str, str]], room: int) -> list[tuple[str, str]]:
    """Short parts stay whole, and long ones share what is left."""
    fitted = list(parts)
    for done, index in enumerate(sorted(range(len(parts)), key=lambda index: len(parts[index][1]))):
        role, text = parts[index]
        fitted[index] = role, _clip(text, room // (len(parts) - done))
        room -= _size(fitted[index][1])
    return fitted


def _clip(text: str, room: int) -> str:
    """The start holds the rules and the end the question or answer, so the middle goes."""
    shown, keep = text, min(len(text), max(room, 0)) // 2
    while shown and _size(shown) > room:
        keep = keep * 9 // 10
        shown = f"{text[:keep]}\n[… {len(text) - 2 * keep:,} characters left out …]\n{text[-keep:]}" if keep else ""
    return shown
