"""The tables that are read as figures: distributions of answers, paths over rounds, and rates by problem."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.reports.overlays import Overlay
from pytest_humanbench.reports.paper.summaries import MODEL, PEOPLE, Row
from pytest_humanbench.reports.paper.table import PaperTable, Plot

_PEOPLE = "People's figures are those that the findings were judged by. Sampling error is not shown."


def distributions_table(overlays: Sequence[Overlay]) -> PaperTable:
    shown = (each for each in overlays if each.kind in ("histogram", "options"))
    rows = [row for each in shown for row in _rows(each, "answer", each.labels or each.xs, "share")]
    note = f"Shares of valid answers, over all wordings. A bin is named by its centre. {_PEOPLE}"
    plot = Plot("bars", "answer", "share", "Share of answers", panel="measure")
    return PaperTable.of("Distributions of answers", rows, note, ("measure",), plot, "no finding judges one")


def paths_table(overlays: Sequence[Overlay]) -> PaperTable:
    shown = (each for each in overlays if each.kind == "path")
    rows = [row for each in shown for row in _rows(each, "round", range(1, len(each.model + each.people) + 1), "mean")]
    note = f"Means over usable units and all wordings. {_PEOPLE}"
    plot = Plot("lines", "round", "mean", "Mean", panel="measure")
    return PaperTable.of("Means by round", rows, note, ("measure",), plot, "no finding shows a path")


def problems_table(overlays: Sequence[Overlay]) -> PaperTable:
    rows = [
        {"measure": each.title, PEOPLE: theirs, MODEL: ours}
        for each in overlays
        if each.kind == "rates"
        for theirs, ours in zip(each.people, each.model, strict=True)
    ]
    note = f"A point for each problem, thinned to 1,000. On the diagonal, the model's rate is people's. {_PEOPLE}"
    plot = Plot("points", PEOPLE, MODEL, "The model's rate", panel="measure")
    return PaperTable.of("Rates by problem", rows, note, ("measure",), plot, "no finding tracks problems")


def _rows(overlay: Overlay, label: str, places: Sequence[object], value: str) -> Iterator[Row]:
    title = f"{overlay.title} ({overlay.source})" if overlay.source else overlay.title
    for source, values in ((MODEL, overlay.model), (PEOPLE, overlay.people)):
        for place, each in zip(places, values, strict=False):
            yield {"measure": title, label: place, "source": source, value: float(each)}
