"""Matching the names that users type with those in a file."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from string import ascii_lowercase

from pytest_humanbench.errors import listed

ROUND = "round"

# The ways to say "no answer" that can mean nothing else, also as the label of a number.
UNANSWERED = frozenset(
    {"no answer", "no response", "not answered", "unanswered", "not asked", "not applicable", "missing"}
    | {"prefer not to say", "prefer not to answer", "keine angabe", "nicht beantwortet", "sans réponse"}
)
MISSING = UNANSWERED.union(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "#null!", "\\n", "none", "nil", "undefined"},
    {".", "-", "--", "–", "—", "?"},
    {f".{letter}" for letter in ascii_lowercase},  # Stata's
)


def folded(text: str) -> str:
    """The text without what people do not see as a difference: letter case, stray spaces, invisible characters."""
    if not text.isascii():
        text = re.sub("[\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))
    return " ".join(text.casefold().split())


def label_key(text: str) -> str:
    """A key that is the same for `Gain`, `gain.` and ` GAIN`, and for `1` and `1.0`."""
    return folded(text).removesuffix(".0").removesuffix(".")


def column_key(name: str) -> str:
    """A key that is the same for `Subject ID`, `subject-id` and `subject_id`."""
    return re.sub("[ _-]+", "_", folded(name))


def squeezed(name: str) -> str:
    """Only the letters and digits, which are the same for `workerId`, `Worker ID` and `worker.id`."""
    return re.sub(r"[\W_]+", "", folded(name))


def words(name: str) -> list[str]:
    """The words of a name such as `jatosWorkerId` or `participant.code`, in lower case."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", folded(spaced))


def as_options(option: str, values: Sequence[str]) -> str:
    """The option once for each value, as it can be pasted into a shell."""
    return " ".join(f"{option} {shlex.quote(value)}" for value in values)


def shown(texts: Sequence[str]) -> str:
    """A few of the texts, cut short and quoted, for a message."""
    return listed([repr(text[:40]) for text in texts], most=12)


def positions(name: str, header: Sequence[str]) -> list[int]:
    """The columns with exactly this name, or else those that differ only in how it is typed."""
    key = column_key(name)
    exact = [index for index, cell in enumerate(header) if cell == name]
    return exact or [index for index, cell in enumerate(header) if key and column_key(cell) == key]


def round_positions(name: str, header: Sequence[str]) -> list[tuple[int, int]]:
    """The (round, column) pairs of a wide table: `*` stands for the round, and oTree's prefix may be left out."""
    before, star, after = map(re.escape, column_key(name).partition("*"))
    starred = rf"{before}(\d{{1,6}}){after}"
    from_otree = rf"\w+\.(\d{{1,6}})\.(?:player|group)\.{before}"
    pattern = re.compile(starred if star else from_otree)
    matches = ((pattern.fullmatch(column_key(cell)), index) for index, cell in enumerate(header))
    return sorted((int(match[1]), index) for match, index in matches if match)
