"""A few calls from a cell's transcripts."""

from collections.abc import Iterator
from contextlib import suppress
from html import escape
from io import BytesIO
from pathlib import Path

import msgspec

from pytest_humanbench.errors import counted
from pytest_humanbench.lab.compression import Damaged, unpacked
from pytest_humanbench.lab.store import Call
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.reports.site.document import Excerpt

_PLACES = (0.0, 0.45, 0.9)  # shares of what is read
# A file can hold gigabytes and is unpacked from its start, so the page's size bounds how much is read.
_READ_FOR_A_BYTE = 400
_MARKUP_BYTES = 500  # around one call on the page
_FEWEST_BYTES = 1500  # in which a call is worth showing
_LIKELIEST = 10
_PROMPT_READ, _PROMPT_CALLS, _PROMPT_BYTES = 200_000, 40, 12_000


def first_prompt(path: Path) -> list[tuple[str, str]]:
    """The messages of the earliest of a cell's first calls, which is in the plain wording if one of them is."""
    calls = []
    for line in _opening(path, _PROMPT_READ).getvalue().splitlines()[1 : 1 + _PROMPT_CALLS]:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            calls.append(msgspec.json.decode(line, type=Call))
    first = min(
        (call for call in calls if not call.judge), key=lambda call: (call.wording or 0, call.key), default=None
    )
    return _fit(_messages(first), _PROMPT_BYTES) if first else []


def _messages(call: Call) -> list[tuple[str, str]]:
    return [(str(each.get("role")), str(each.get("content"))) for each in call.request.get("messages", ())]


def sample_calls(path: Path, room: int) -> list[Excerpt]:
    """An early, a middle and a late call, shortened to take at most `room` bytes of HTML."""
    calls = list(_read(path, _PLACES[: room // _FEWEST_BYTES], room * _READ_FOR_A_BYTE))
    excerpts, seen = [], set()
    for call in calls:
        said = _messages(call)
        parts = [(role, text) for role, text in said if text not in seen]
        seen |= {text for _, text in said}
        if call.reply.thinking:
            parts.append(("thinking", call.reply.thinking))
        is_exact = call.reply.probabilities is not None
        parts.append(("likeliest answers", _likeliest(call.reply)) if is_exact else ("reply", call.reply.text))
        title = _title(call, repeated=said != parts[: len(said)])
        excerpts.append(Excerpt(title, _fit(parts, room // len(calls) - _MARKUP_BYTES - _size(title))))
    return excerpts


def _read(path: Path, places: tuple[float, ...], most_bytes: int) -> Iterator[Call]:
    if not places:
        return
    text = _opening(path, most_bytes)
    size, reached = text.tell(), 0
    for place in places:
        # Skip to the end of a line: the header's, a random one's, or that of the call just read.
        text.seek(max(int(place * size), reached - 1))
        text.readline()
        line, reached = text.readline(), text.tell()
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield msgspec.json.decode(line, type=Call)


def _opening(path: Path, most_bytes: int) -> BytesIO:
    """The start of the file's text. Nothing of a damaged file, since it would show what was never said."""
    text = BytesIO()
    try:
        for piece in unpacked(path):
            text.write(piece)
            if text.tell() > most_bytes:
                break
    except (OSError, Damaged):
        return BytesIO()
    return text


def _likeliest(reply: Reply) -> str:
    """An exact reply, as a line for each of its likeliest answers."""
    ranked = sorted((reply.probabilities or {}).items(), key=lambda pair: -pair[1])
    lines = [f"{probability:6.1%}  {' / '.join(text.splitlines())}" for text, probability in ranked[:_LIKELIEST]]
    if others := ranked[_LIKELIEST:]:
        lines.append(f"{sum(probability for _, probability in others):6.1%}  {counted(len(others), 'other answer')}")
    if reply.allowed_mass is not None:
        lines.append(f"Allowed answers held {100 * reply.allowed_mass:.3g}% of the model's probability.")
    return "\n".join(lines)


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
