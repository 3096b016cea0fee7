"""The leaderboard as one picture that stands alone, for the Markdown."""

from typing import NamedTuple

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.reports.site.page import render
from pytest_humanbench.reports.site.publication import League
from pytest_humanbench.reports.site.standings import OTHER_SITE, axis_of, figure_of, pen_of
from pytest_humanbench.reports.text import printable, shorten

_LEFT, _WIDTH = 260, 400  # of the axis
_LONGEST = 36


class _Mark(NamedTuple):
    name: str
    pen: str
    low: float
    value: float
    high: float


def leaderboard_picture(league: League) -> tuple[str, str] | None:
    """Its path and its SVG; None if no row has a figure."""
    axis = axis_of(league)

    def at(value: float) -> float:
        return round(_LEFT + _WIDTH * axis.share(value), 1)

    marks = []
    for standing in league.standings:
        if figure := figure_of(standing, league):
            gate = standing.figures.gate
            light = f" (gate {gate.light})" if gate else ""
            name = shorten(printable(standing.name.text), _LONGEST - len(light)) + light
            low, high = figure.interval
            marks.append(_Mark(name, pen_of(standing), at(low), at(figure.value), at(high)))
    if not marks:
        return None
    name, meaning = "distance", "as a share of the range; lower is closer"
    if league.by_likeness:
        name, meaning = "likeness", "0 is a mindless player, and 100 people from another site"
        marks.insert(0, _Mark(f"{OTHER_SITE} (the scale)", "plain", *[at(100)] * 3))
    title = f"{name.title()}{league.standings[0].figures.caveat}, with its 90% interval"
    ticks = [(at(tick), number(tick)) for tick in axis.ticks(6)]
    svg = render("picture.svg", title=title, meaning=meaning, marks=marks, ticks=ticks, left=_LEFT, width=_WIDTH)
    return f"figures/{name}.svg", svg
