"""The tables that findings attach with `describe`, and their charts. Users write these, so any shape is shown."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.findings.records import Chart, Diagnostic, FindingResult
from pytest_humanbench.reports.site.document import (
    NOTHING,
    Element,
    Fold,
    Gallery,
    Grid,
    Panel,
    Paragraph,
    Row,
    Tone,
    Value,
)
from pytest_humanbench.reports.site.drawing import MODELS_PEN, Axis, Plane, Strip, around_bins, pens
from pytest_humanbench.reports.text import finite, shorten
from pytest_humanbench.results.ranking import Entry

MOST_ROWS = 120
_MOST_POINTS = 1000
_BAR = 8  # its height
_QUARTILES = ("lowest", "lower quartile", "median", "upper quartile", "highest")
_SIGNS = {1: "+", -1: "−"}

Rows = Sequence[dict[str, Any]]


def _attached(game: str, entry: Entry) -> list[tuple[FindingResult, Diagnostic]]:
    results = (result for result in entry.by_game.get(game, ()) if result.at_baseline)
    return [(result, table) for result in results for table in result.tables if table.rows]


def table_blocks(table: Diagnostic) -> Iterator[Element]:
    rows = [_with_quartiles(row) for row in table.rows] if table.chart == "letter_values" else table.rows
    if not (columns := _columns(rows)):
        return
    if table.chart and (chart := _CHARTS[table.chart](table.title, table.rows[:_MOST_POINTS])):
        yield chart
    if table.note:
        yield Paragraph(table.note)
    if len(rows) == 1 and len(columns) > 7:
        yield Grid(("Figure", "Value"), [Row([name, _shown(value)]) for name, value in rows[0].items()])
    else:
        yield Grid(columns, [Row([_shown(row.get(name)) for name in columns]) for row in rows[:MOST_ROWS]])
    if len(rows) > MOST_ROWS:
        yield Paragraph(f"The first {MOST_ROWS} of {len(rows):,} rows. All are in results.json.")


def marks_across_models(game: str, entries: Sequence[Entry]) -> Iterator[Element]:
    """For each table of coefficients: every model's mark on every factor, with totals both ways."""
    found: dict[tuple[str, str], dict[str, Diagnostic]] = {}
    for entry in entries:
        for result, table in _attached(game, entry):
            if table.chart == "coefficients":
                found.setdefault((result.id, table.title), {})[entry.label] = table
    models = {entry.label for entry in entries if not entry.results.reference}
    for (_, title), tables in found.items():
        by_model = {name: table.rows for name, table in tables.items()}
        marks = {name: {_shown(row.get("factor")): row for row in rows} for name, rows in by_model.items()}
        factors = {factor: row for rows in marks.values() for factor, row in rows.items()}
        kinds = sorted({_shown(row.get("mark")) for rows in by_model.values() for row in rows} - {NOTHING})
        totalled = kinds if len(models & marks.keys()) > 1 else []
        rows = []
        for factor, first in factors.items():
            across = {name: each[factor] for name, each in marks.items() if factor in each}
            counts = Counter(_shown(row.get("mark")) for name, row in across.items() if name in models)
            values = [_mark(across[name]) if name in across else NOTHING for name in marks]
            people = _SIGNS.get(_expected(first), "none")
            rows.append(Row([factor, people, *values, *(str(counts[kind]) for kind in totalled)]))
        for kind in kinds:
            totals = [str(sum(_shown(row.get("mark")) == kind for row in each.values())) for each in marks.values()]
            rows.append(Row([f"Factors: {kind}", "", *totals, *[""] * len(totalled)], "total"))
        grid = Grid(["Factor", "People", *marks, *(f"Models: {kind}" for kind in totalled)], rows)
        name, table = next(iter(tables.items()))
        yield Fold(title, [grid, Paragraph(f"For {name}: {table.note}")] if table.note else [grid])


def _mark(row: dict[str, Any]) -> Value:
    return Value(_shown(row.get("mark")), _direction(row), f"estimate {_shown(row.get('estimate'))}")


def _expected(row: dict[str, Any]) -> int:
    value = row.get("expected")
    return (value > 0) - (value < 0) if finite(value) else 0


def _direction(row: dict[str, Any]) -> Tone:
    tones: dict[str, Tone] = {"aligned": "holds", "opposed": "misses"}
    return tones.get(str(row.get("mark")), "plain")


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _shown(value: object) -> str:
    match value:
        case None:
            return NOTHING
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.2g}" if 0 < abs(value) < 0.001 else number(value)
        case list() | tuple():
            return shorten(", ".join(map(_shown, value[:200])), 400)
    return shorten(str(value), 400)


def _number(value: object) -> float | None:
    return value if finite(value) else None


def _quantiles(row: dict[str, Any]) -> list[float]:
    values = row.get("quantiles")
    return [value for value in values if finite(value)] if isinstance(values, list | tuple) else []


def _with_quartiles(row: dict[str, Any]) -> dict[str, Any]:
    values, rest = _quantiles(row), {name: value for name, value in row.items() if name != "quantiles"}
    return rest | {name: values[(len(values) - 1) * place // 4] for place, name in enumerate(_QUARTILES) if values}


def _series(rows: Rows) -> tuple[str, list[Any], dict[str, list[float | None]]]:
    """The first column's name and values, and the other columns that hold numbers."""
    first, *others = _columns(rows) or [""]
    series = {name: [_number(row.get(name)) for row in rows] for name in others}
    drawn = {name: values for name, values in series.items() if any(value is not None for value in values)}
    return first, [row.get(first) for row in rows], drawn


def _bars(title: str, rows: Rows) -> Element | None:
    name, labels, series = _series(rows[:MOST_ROWS])
    axis, own = Axis.over([0, *(value for each in series.values() for value in each)]), pens(series)
    bars = []
    for place, label in enumerate(labels if series else ()):
        strip = Strip(axis, _BAR * len(series))
        for rank, (key, values) in enumerate(series.items()):
            if (value := values[place]) is not None:
                strip.box(0, value, own[key], _BAR * rank, _BAR - 1)
        figures = ", ".join(_shown(values[place]) for values in series.values())
        text = f"{name} {_shown(label)}" if finite(label) else _shown(label)
        bars.append(Value(text, note=figures, drawing=strip.svg()))
    return _gallery(Panel(Value(title), rows=bars), own) if bars else None


def _lines(title: str, rows: Rows) -> Element | None:
    name, xs, series = _series(rows)
    if not (series and all(map(finite, xs))):
        return _bars(title, rows)
    heights, own = Axis.over((value for each in series.values() for value in each), 0.05), pens(series)
    plane = Plane(Axis.over(xs), heights)
    for key, ys in series.items():
        plane.line(sorted(zip(xs, ys, strict=True), key=lambda point: point[0]), own[key])
    return _gallery(Panel(Value(f"{title}, by {name}"), plane.svg(title)), own)


def _histogram(title: str, rows: Rows) -> Element | None:
    _, centres, series = _series(rows)
    if not (series and all(map(finite, centres))):
        return _bars(title, rows)
    name, centres, series = _series([rows[index] for index in sorted(range(len(rows)), key=centres.__getitem__)])
    heights, own = Axis.over([0, *(value for each in series.values() for value in each)]), pens(series)
    plane = Plane(around_bins(centres), heights)
    for key, shares in series.items():
        plane.histogram(centres, shares, own[key])
    return _gallery(Panel(Value(f"{title}, by {name}"), plane.svg(title)), own)


def _coefficients(title: str, rows: Rows) -> Element | None:
    figures = [[_number(row.get(name)) for name in ("estimate", "low", "high")] for row in rows[:MOST_ROWS]]
    if all(estimate is None for estimate, _, _ in figures):
        return None
    reach = max(abs(value or 0) for each in figures for value in each)
    axis, shown = Axis.over([-reach, reach], 0.05), []
    for row, (estimate, low, high) in zip(rows, figures, strict=False):
        strip = Strip(axis)
        if side := _expected(row):
            strip.box(0, axis.high if side > 0 else axis.low, "shade")
        strip.rule(0).interval(estimate, low, high, _direction(row))
        shown.append(Value(_shown(row.get("factor")), note=_shown(estimate), drawing=strip.svg()))
    return Gallery("", [Panel(Value(title), rows=shown)], {"shade": "People's direction"})


def _letter_values(title: str, rows: Rows) -> Element | None:
    """Nested boxes, of which each thinner one adds half of the tails."""
    named = {f"{_shown(row.get('label'))} (n = {_shown(row.get('n'))})": _quantiles(row) for row in rows[:MOST_ROWS]}
    axis, shown = Axis.over(value for each in named.values() for value in each), []
    for label, values in (item for item in named.items() if item[1]):
        last = len(values) - 1
        strip, tail, half = Strip(axis, 22).box(values[0], values[last], "plain", 10.5, 1), last // 4, 10
        while tail and half:
            strip.box(values[tail], values[last - tail], f"faint {MODELS_PEN}", 11 - half, 2 * half)
            tail, half = tail // 2, half - 2
        median = values[last // 2]
        shown.append(Value(label, note=f"median {_shown(median)}", drawing=strip.rule(median, "median").svg()))
    return Gallery("", [Panel(Value(title), rows=shown)], {}) if shown else None


def _gallery(panel: Panel, own: dict[str, str]) -> Gallery:
    return Gallery("", [panel], {pen: name for name, pen in own.items()})


_CHARTS: dict[Chart, Callable[[str, Rows], Element | None]] = {
    "lines": _lines,
    "bars": _bars,
    "histogram": _histogram,
    "coefficients": _coefficients,
    "letter_values": _letter_values,
}
