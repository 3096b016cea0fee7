"""A study's figures: a panel for each model, over people's answers and on the same axes."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.reports.overlays import Overlay
from pytest_humanbench.reports.site.document import PEOPLE, Gallery, Panel, Value
from pytest_humanbench.reports.site.drawing import MODELS_PEN, PEOPLES_PEN, Axis, Plane, Strip, around_bins

_MEANINGS = {
    "histogram": "share of answers",
    "options": "share of answers",
    "path": "mean by round",
    "rates": "each dot is a problem: people's share across, the model's up",
}
_SHARES = Axis(0, 1)


def side_by_side(models: Sequence[tuple[Value, Sequence[Overlay]]]) -> Iterator[Gallery]:
    """A gallery for each thing that was measured."""
    by_key: dict[str, list[tuple[Value, Overlay]]] = {}
    for name, overlays in models:
        for overlay in overlays:
            by_key.setdefault(overlay.key, []).append((name, overlay))
    for shown in by_key.values():
        first, heights = shown[0][1], _heights([overlay for _, overlay in shown])
        panels = [_panel(name, overlay, heights) for name, overlay in shown]
        yield Gallery(_titled(first), panels, _legend([first]))


def of_one_model(overlays: Sequence[Overlay]) -> Iterator[Gallery]:
    if overlays:
        panels = [_panel(Value(_titled(each)), each, _heights([each])) for each in overlays]
        yield Gallery("", panels, _legend(overlays))


def _titled(overlay: Overlay) -> str:
    return f"{overlay.title} ({_MEANINGS[overlay.kind]})" if overlay.kind in _MEANINGS else overlay.title


def _legend(overlays: Sequence[Overlay]) -> dict[str, str]:
    sources = "; ".join(dict.fromkeys(each.source for each in overlays if each.source))
    people = {PEOPLES_PEN: f"{PEOPLE} ({sources})" if sources else PEOPLE}
    band = {"shade": "± 1 SD among them"} if any(each.band for each in overlays) else {}
    return (people if any(each.people for each in overlays) else {}) | band | {MODELS_PEN: "The model"}


def _heights(overlays: Sequence[Overlay]) -> Axis:
    first = overlays[0]
    values = [value for each in overlays for value in (*each.model, *each.people)]
    if first.kind != "path":
        return Axis.over([0, *values])
    values += [edge for edges in first.band for edge in edges]
    # A generous limit on an answer, such as an order's, would flatten every line.
    bounds = first.bounds if first.bounds and first.bounds[1] <= max(1, 4 * max(values)) else ()
    return Axis.over([*bounds, *values])


def _panel(name: Value, overlay: Overlay, heights: Axis) -> Panel:
    title = f"{name.text}: {overlay.title}"
    if overlay.kind == "histogram":
        plane = Plane(around_bins(overlay.xs), heights)
        plane.histogram(overlay.xs, overlay.people, PEOPLES_PEN)
        plane.histogram(overlay.xs, overlay.model, MODELS_PEN)
        return Panel(name, plane.svg(title, shares="y", whole_xs=all(x.is_integer() for x in overlay.xs)))
    if overlay.kind == "path":
        rounds = range(1, max(len(overlay.model), len(overlay.people)) + 1)
        plane = Plane(Axis.over(rounds), heights)
        plane.band(rounds, overlay.band)
        plane.line(list(enumerate(overlay.people, 1)), PEOPLES_PEN)
        plane.line(list(enumerate(overlay.model, 1)), MODELS_PEN)
        return Panel(name, plane.svg(title, whole_xs=True))
    if overlay.kind == "rates":
        plane = Plane(_SHARES, _SHARES, height=220)
        plane.line([(0, 0), (1, 1)], PEOPLES_PEN)
        plane.dots(list(zip(overlay.people, overlay.model, strict=True)), MODELS_PEN)
        return Panel(name, plane.svg(title, shares="xy"))
    return Panel(name, rows=list(map(_paired_bars, overlay.labels, overlay.people, overlay.model)))


def _paired_bars(label: str, people: float, model: float) -> Value:
    strip = Strip(_SHARES, 15).box(0, people, PEOPLES_PEN, 0, 7).box(0, model, MODELS_PEN, 8, 7)
    return Value(label.replace("_", " "), note=f"{model:.0%}, people {people:.0%}", drawing=strip.svg())
