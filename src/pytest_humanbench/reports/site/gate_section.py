"""A gated run against its baseline: the light, its causes, the waivers, and each study's drift."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from pytest_humanbench.gate.report import (
    COMPARED,
    GATE,
    AnswerShares,
    GateCase,
    GateCause,
    GateReport,
    GateRow,
    GateStudy,
)
from pytest_humanbench.reports import gate_text as words
from pytest_humanbench.reports.site.document import (
    NOTHING,
    PEOPLE,
    Element,
    Excerpt,
    Fold,
    Gallery,
    Grid,
    Heading,
    Links,
    Panel,
    Paragraph,
    Row,
    Value,
)
from pytest_humanbench.reports.site.drawing import PEOPLES_PEN, Axis, Plane, Strip, around_bins
from pytest_humanbench.reports.site.headline import LIGHT_TONES
from pytest_humanbench.reports.site.publication import Publication
from pytest_humanbench.reports.terminal.likeness import share_text
from pytest_humanbench.reports.text import finite, shorten
from pytest_humanbench.results.ranking import Entry, short_name, without_places

_MOST_ROWS, _OPEN_CAUSES, _OPEN_STUDIES = 200, 3, 12
_MOST_BINS = 21
_PROMPT_LETTERS, _REPLY_LETTERS = 6_000, 500
_ORDER = ("red", "amber", "green")
_PENS = {PEOPLES_PEN: PEOPLE, "pen2": "Baseline", "pen1": "Candidate"}


def gate_blocks(publication: Publication, entry: Entry, in_full: bool = True) -> Iterator[Element]:
    if not (report := publication.gates.get(entry.name)):
        yield Paragraph(f"The {GATE} of {entry.label} cannot be read. Run humanbench gate again.", "unsure")
        return
    places = {game: publication.to_answers(entry, game) for game in entry.by_game}
    against = ", in ".join(dict.fromkeys(map(short_name, (report.baseline_model, report.baseline))))
    yield Paragraph(f"{words.headline(report)}. Against {against}.", LIGHT_TONES[report.light])
    yield from _lines([words.battery_text(report)])
    causes = [list(_cause(cause, places)) for cause in report.causes]
    yield from (block for blocks in causes[:_OPEN_CAUSES] for block in blocks)
    if others := causes[_OPEN_CAUSES:]:
        yield Fold(f"{len(others):,} more causes", [block for blocks in others for block in blocks])
    if report.waivers:
        yield from (Heading("Waivers"), *_lines(map(words.waiver_text, report.waivers)))
    # A report of format 1 has no causes.
    if failed := [*_rows(report.regressions, places), *_missing(report.missing)]:
        yield Fold("Every loss that is worse, and what is missing", failed, is_open=not causes)
    if in_full:
        yield from _background(report, places)


def _background(report: GateReport, places: Mapping[str, str]) -> Iterator[Element]:
    if undecided := words.undecided_lines(report, _OPEN_STUDIES):
        yield from (Heading("Undecided"), *_lines(undecided))
        yield Fold("Every loss that is undecided", list(_rows(report.undecided, places)))
    yield from _drift(report, places)
    not_gated = (f"Not gated: {line}" for line in words.case_lines(report.not_gated, _MOST_ROWS))
    if lines := _lines([*words.difference_lines(report), *not_gated, *report.notes]):
        yield from (Heading("The two runs"), *lines)


def _lines(texts: Iterable[str]) -> list[Element]:
    return [Paragraph(without_places(text)) for text in texts if text]


def _cause(cause: GateCause, places: Mapping[str, str]) -> Iterator[Element]:
    yield Heading(words.cause_title(cause))
    yield from _lines([*words.cause_figures(cause), words.answers_text(cause)])
    for measure, shares in [(part.measure, part.shares) for part in cause.parts if part.shares][:1]:
        yield from _shares(measure, shares)
    if example := cause.example:
        said = [
            ("prompt", shorten(example.prompt, _PROMPT_LETTERS)),
            ("reply", words.reply_text(example, _REPLY_LETTERS)),
        ]
        yield Fold("A prompt that shows it", [Excerpt("", said)])
    if cause.study in places:
        yield Links([Value(f"Its findings and transcripts in {cause.study}", link=places[cause.study])])


def _shares(measure: str, shares: AnswerShares) -> Iterator[Element]:
    """Only numbers have a histogram."""
    centres = [answer for answer in shares.answers if finite(answer)]
    if not centres or centres != shares.answers:
        return
    series = [shares.human, shares.baseline, shares.candidate]
    if len(centres) > _MOST_BINS:
        centres, series = _coarser(centres, series)
    plane = Plane(around_bins(centres), Axis.over([0, *(share for each in series for share in each)]))
    for pen, heights in zip(_PENS, series, strict=True):
        plane.histogram(centres, heights, pen)
    title = f"{measure} (share of answers)"
    yield Gallery("", [Panel(Value(title), plane.svg(title, shares="y"))], _PENS)


def _coarser(answers: Sequence[float], series: Sequence[Sequence[float]]) -> tuple[list[float], list[list[float]]]:
    axis, steps = Axis.over(answers), _MOST_BINS - 1
    bins = [round(steps * axis.share(answer)) for answer in answers]
    centres = np.linspace(axis.low, axis.high, _MOST_BINS).tolist()
    return centres, [np.bincount(bins, shares, _MOST_BINS).tolist() for shares in series]


def _rows(rows: Sequence[GateRow], places: Mapping[str, str]) -> Iterator[Element]:
    shown = [_row(row, places) for row in sorted(rows, key=lambda row: -(row.change or 0))]
    return _limited(("Study", "Loss", "Change, as a share of the range", "Where it shows most"), shown)


def _missing(cases: Sequence[GateCase]) -> Iterator[Element]:
    rows = []
    for case in cases:
        name = case.finding if case.perturbation == "baseline" else f"{case.finding} [{case.perturbation}]"
        rows.append(Row([name, without_places(case.reason) + " (waived)" * bool(case.waiver)]))
    return _limited(("Missing finding", "Reason"), rows)


def _limited(headers: Sequence[str], rows: Sequence[Row]) -> Iterator[Element]:
    if rows:
        yield Grid(headers, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield Paragraph(f"The first {_MOST_ROWS} of {len(rows):,}. All are in the run's {GATE}.")


def _row(row: GateRow, places: Mapping[str, str]) -> Row:
    bounds = "" if row.low is None or row.high is None else f" [{row.low:+.3f}, {row.high:+.3f}]"
    change = NOTHING if row.change is None else f"{row.change:+.3f}{bounds}"
    where = words.part_text(row.parts[0]) if row.parts else NOTHING
    return Row([Value(row.game, link=places.get(row.game, "")), COMPARED[row.loss][1], change, where])


def _drift(report: GateReport, places: Mapping[str, str]) -> Iterator[Element]:
    studies = sorted(report.studies, key=lambda study: (_ORDER.index(study.light), -(study.drift or 0)))
    axis = Axis.over([0, 0.1, report.max_drift, *(study.drift for study in studies)])
    rows = [Row([Value(each.game, link=places.get(each.game, "")), *_drifted(each, axis, report)]) for each in studies]
    if rows:
        meaning = "It is how far the answers moved, whether to people or away."
        yield from (Heading("Drift"), Paragraph(f"{words.drift_text(report)} {meaning}"))
        grid = Grid(("Study", "Light", "Drift", "From sampling, at most", "What moved most"), rows, "drift")
        yield Fold("Each study's light and drift", [grid], is_open=len(rows) <= _OPEN_STUDIES)


def _drifted(study: GateStudy, axis: Axis, report: GateReport) -> list[str | Value]:
    drift: str | Value = NOTHING
    if study.drift is not None:
        strip = Strip(axis, 10).box(0, study.drift, "misses" if study.exceeds_drift else "accent", 2, 6)
        strip = strip if report.max_drift is None else strip.rule(report.max_drift, "tick")
        drift = Value(share_text(study.drift) + " over the limit" * study.exceeds_drift, drawing=strip.svg())
    noise = share_text(study.drift_noise) if study.drift_noise else NOTHING
    light = Value(study.light, LIGHT_TONES[study.light], is_lamp=True)
    return [light, drift, noise, words.part_text(study.drifted[0]) if study.drifted else NOTHING]
