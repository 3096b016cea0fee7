"""A prompt that shows a change, with the candidate's reply to it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pytest_humanbench.errors import UsageError
from pytest_humanbench.gate.report import Example, GatePart
from pytest_humanbench.lab.journal import read_lines
from pytest_humanbench.lab.store import Call, transcript_path

_MOST_CALLS_READ = 5_000
_MOST_LETTERS = 4_000
_LIKELIEST = 3


def example_of(part: GatePart, folder: Path) -> Example | None:
    """From the cell that moved, in the wording in which the loss grew most. None if no call is stored."""

    def aptness(call: Call) -> tuple[bool, ...]:
        # Only a reply that was invalid is asked for again.
        shows_invalid = part.loss == "invalid" and call.attempt > 1
        return shows_invalid, call.wording == part.wording, call.question in part.key, call.attempt == 1

    found = ((call, path) for path in _transcripts(folder, part.moved) for call in _calls(path))
    call, path = max(found, key=lambda pair: aptness(pair[0]), default=(None, None))
    if call is None or path is None:
        return None
    asked = [str(each.get("content")) for each in call.request.get("messages", ()) if each.get("role") == "user"]
    ranked = sorted((call.reply.probabilities or {}).items(), key=lambda pair: -pair[1])
    return Example(
        cell=part.moved,
        wording=call.wording,
        prompt=(asked[0] if asked else "")[-_MOST_LETTERS:],
        reply=call.reply.text[-_MOST_LETTERS:],
        likeliest={text: round(probability, 4) for text, probability in ranked[:_LIKELIEST]},
        transcript=path.relative_to(folder).as_posix(),
    )


def _transcripts(folder: Path, cell: str) -> list[Path]:
    paths = (transcript_path(folder, name) for name in (cell, f"{cell}.further"))
    return [path for path in paths if path.is_file()]


def _calls(path: Path) -> Iterator[Call]:
    """A damaged transcript costs an example, and not the gate."""
    with suppress(UsageError, OSError):
        yield from (call for call in islice(read_lines(path, Call), _MOST_CALLS_READ) if not call.judge)
