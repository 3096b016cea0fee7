"""A report as blocks of plain text, which the Markdown and the pages each escape in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from pytest_humanbench.findings.records import HOLDS, Verdict

if TYPE_CHECKING:
    from markupsafe import Markup

Tone: TypeAlias = Literal["holds", "misses", "unsure", "plain", "accent"]

PEOPLE = "People"
NOTHING = "–"
_SIGNS = {"holds": "✓", "misses": "✗", "unsure": "?", "plain": NOTHING}
KEY = "✓ holds, ✗ misses, ? inconclusive, ∅ too few valid answers."


class Value(NamedTuple):
    """A table entry. The Markdown shows its text and its lamp alone."""

    text: str
    tone: Tone = "plain"
    tip: str = ""  # shown where a pointer rests on it
    link: str = ""  # from `links`
    note: str = ""  # in small type, below it
    drawing: "Markup | None" = None  # from `drawing`
    is_lamp: bool = False  # a light of the gate, in the colour of its tone

    def __str__(self) -> str:
        return self.text


class Row(NamedTuple):
    values: Sequence[str | Value]
    style: str = ""  # "people", "reference", "earlier" or "total"


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone | None = None  # set for a notice


@dataclass(frozen=True)
class Heading:
    text: str
    id: str = ""


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str | Value]
    rows: Sequence[Row]
    id: str = ""  # with one, a reader can sort and filter it


@dataclass(frozen=True)
class Tiles:
    """A few figures in large type, by their names."""

    values: dict[str, Value]


@dataclass(frozen=True)
class Links:
    links: Sequence[Value]


@dataclass(frozen=True)
class Panel:
    """A small figure: one drawing, or one for each label."""

    title: Value
    drawing: "Markup | None" = None
    rows: Sequence[Value] = ()


@dataclass(frozen=True)
class Gallery:
    """Figures with one legend, which gives each series' name by its pen."""

    title: str
    panels: Sequence[Panel]
    legend: dict[str, str]
    wide: bool = False


@dataclass(frozen=True)
class Card:
    """A finding's verdict in words."""

    name: str | Value
    verdict: Value
    description: str
    messages: Sequence[str]


class Excerpt(NamedTuple):
    """One call to a model."""

    title: str
    parts: list[tuple[str, str]]  # who spoke, and what they said


@dataclass(frozen=True)
class Rendered:
    """HTML that our templates made."""

    html: str


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: Sequence["Element"]
    is_open: bool = False


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence["Element"]


@dataclass(frozen=True, kw_only=True)
class SitePage:
    link: str  # from `links`
    title: str
    trail: Sequence[Value] = ()  # the pages above it
    blocks: Sequence["Element"]
    data: object = None  # for the page's script


Element: TypeAlias = Paragraph | Heading | Grid | Tiles | Links | Gallery | Card | Excerpt | Rendered | Fold | Section


def tone_of(verdict: Verdict) -> Tone:
    if verdict in HOLDS:
        return "holds"
    if verdict in ("inconclusive", "too_few_valid"):
        return "unsure"
    return "plain" if verdict == "not_applicable" else "misses"


def sign_of(verdict: Verdict) -> str:
    """The verdict's sign, so that none is told by colour alone."""
    return "∅" if verdict == "too_few_valid" else _SIGNS[tone_of(verdict)]


def qualified(name: str, weak: bool, counted: bool = True) -> str:
    return name + " (weak)" * weak + " (not counted)" * (not counted)


def marked(verdict: Verdict, text: str = "") -> Value:
    return Value(f"{sign_of(verdict)} {text}".strip(), tone_of(verdict))
