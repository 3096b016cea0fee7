"""Releases over time: a chart and tables for each series."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.document import Element, Gallery, Grid, Links, Panel, Paragraph, Row, Section, Value
from pytest_humanbench.reports.site.domain_page import in_domain
from pytest_humanbench.reports.site.drawing import MODELS_PEN, PEOPLES_PEN, Axis, Plane, pens
from pytest_humanbench.reports.site.figures import PARTS, points_or_nothing, share_or_nothing
from pytest_humanbench.reports.site.headline import lamp
from pytest_humanbench.reports.site.releases import ReleaseRecord, series_of
from pytest_humanbench.reports.site.standings import OTHER_SITE, recorded_design_text
from pytest_humanbench.reports.terminal.likeness import NO_DOMAIN, distance_text, likeness_text

Series = Sequence[ReleaseRecord]

_LIGHTS = {"lamp holds": "Gate green", "lamp unsure": "Gate amber", "lamp misses": "Gate red"}


def release_sections(releases: Series) -> Iterator[Section]:
    every = series_of(releases)
    for place, series in enumerate(every, 1):
        blocks: list[Element] = [Paragraph(recorded_design_text(series[0].design))]
        if unlike := [name for name, value in series[0].design.items() if every[0][0].design.get(name) != value]:
            text = f"Not comparable with the first series, from which it differs in: {', '.join(unlike)}."
            blocks.append(Paragraph(text, "unsure"))
        blocks += [*_chart(series), _figures(series, f"releases-{place}"), *_domains(series, f"domains-{place}")]
        yield Section(f"series-{place}", _title(series), blocks)


def latest_series(releases: Series) -> Iterator[Element]:
    if releases:
        yield from _chart(series_of(releases)[0])
        yield Links([Value(f"All releases ({len(releases):,})", link=links.RELEASES)])


def _title(series: Series) -> str:
    models = list(dict.fromkeys(each.model for each in series))
    names = models[0] if len(models) == 1 else f"{models[0]} to {models[-1]}"
    return f"{names}, on {series[0].design.get('profile', '')}"


def _by_likeness(series: Series) -> bool:
    return any(each.likeness for each in series)


def _chart(series: Series) -> Iterator[Element]:
    by_likeness = _by_likeness(series)
    name = "Likeness" if by_likeness else "Distance"
    figures = [each.likeness if by_likeness else each.distance for each in series]
    if sum(map(bool, figures)) < 2:
        return
    parts = {part.title(): [getattr(each.likeness, part, None) for each in series] for part in PARTS if by_likeness}
    values = [*(end for each in figures if each for end in each.interval), *(v for own in parts.values() for v in own)]
    plane = Plane(Axis(-0.5, len(series) - 0.5), Axis.over([0, *[100] * by_likeness, *values], 0.05), 480, 230)
    own = pens([*[OTHER_SITE] * by_likeness, name, *parts])
    if by_likeness:
        plane.line([(-0.5, 100), (len(series), 100)], PEOPLES_PEN)
    for part, heights in parts.items():
        plane.line(list(enumerate(heights)), f"thin {own[part]}")
    plane.line([(place, each.value if each else None) for place, each in enumerate(figures)], MODELS_PEN)
    lit = set()
    for place, (record, figure) in enumerate(zip(series, figures, strict=True)):
        if figure:
            plane.whisker(place, *figure.interval, MODELS_PEN)
        if figure and record.gate:
            lit.add(pen := f"lamp {lamp(record.gate).tone}")
            plane.dots([(place, figure.value)], pen)
    title = f"{name} of {_title(series)}, with its 90% interval"
    legend = {pen: series_name for series_name, pen in own.items()} | {
        pen: light for pen, light in _LIGHTS.items() if pen in lit
    }
    yield Gallery("", [Panel(Value(title), plane.svg(title, [each.release for each in series]))], legend, wide=True)


def _figures(series: Series, id: str) -> Grid:
    by_likeness, rows = _by_likeness(series), []
    for each in reversed(series):
        figures = [distance_text(each.distance) if each.distance else "none"]
        if by_likeness:
            figures = [likeness_text(each.likeness) if each.likeness else "none"]
            figures += [points_or_nothing(getattr(each.likeness, part, None)) for part in PARTS]
        model = each.model + f" (tuned on {', '.join(each.tuned_on)})" * bool(each.tuned_on)
        rest = each.tier_text, each.held_text, share_or_nothing(each.valid_share)
        rows.append(Row([each.release, lamp(each.gate), *figures, *rest, model, each.finished[:10]]))
    headers = ["Likeness [90%]", *map(str.title, PARTS)] if by_likeness else ["Distance [90%]"]
    return Grid(["Release", "Gate", *headers, "Tier", "Findings held", "Valid", "Model", "Finished"], rows, id)


def _domains(series: Series, id: str) -> Iterator[Element]:
    by_likeness = _by_likeness(series)
    if names := sorted({terms.domain for each in series for terms in each.by_study}):
        rows = [Row([each.release, *(in_domain(each, name, by_likeness) for name in names)]) for each in series[::-1]]
        first = "Likeness by domain" if by_likeness else "Distance by domain"
        yield Grid([first, *(name or NO_DOMAIN for name in names)], rows, id)
