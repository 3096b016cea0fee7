"""The charts' colours. A figure is drawn in the light ones, and an SVG's style sheet swaps in the dark ones."""

from collections.abc import Iterable
from typing import NamedTuple

from pytest_humanbench.reports.charts.inputs import Tone

PAPER, INK, GREY, RULE = "#ffffff", "#1f2328", "#59636e", "#dde1e6"
SERIES = ("#2563c9", "#d0650a", "#0f8f83", "#a348b8", "#c73560", "#6b8210")
TONES: dict[Tone, str] = {
    "holds": "#16794c",
    "misses": "#c2410c",
    "unsure": "#8a6d00",
    "plain": GREY,
    "accent": SERIES[0],
}
DARK = {
    PAPER: "#161b22",
    INK: "#e6edf3",
    GREY: "#a0a9b4",
    RULE: "#30363d",
    TONES["holds"]: "#4cc38a",
    TONES["misses"]: "#ff8b5c",
    TONES["unsure"]: "#dcbb4a",
    **dict(zip(SERIES, ("#6ca9ff", "#ffab5e", "#45cfc1", "#d795e8", "#ff86a8", "#b3cc52"), strict=True)),
}
WASH, TINT = 0.16, 0.35  # opacities of shading
TEXT_SIZE = 11


class Pen(NamedTuple):
    """How a line is drawn."""

    colour: str
    dashed: bool = False


class Fill(NamedTuple):
    """How an area is drawn."""

    colour: str
    opacity: float = 1


PEOPLE = Pen(GREY, dashed=True)
SHADE = Fill(GREY, WASH)


def series_pens(names: Iterable[str]) -> dict[str, Pen]:
    """A pen for each series. People are grey, and the colours come round again with dashes."""
    pens: dict[str, Pen] = {}
    coloured = 0
    for name in names:
        if name.lower().startswith(("people", "human")) and PEOPLE not in pens.values():
            pens[name] = PEOPLE
        else:
            lap, place = divmod(coloured, len(SERIES))
            pens[name] = Pen(SERIES[place], dashed=lap % 2 == 1)
            coloured += 1
    return pens
