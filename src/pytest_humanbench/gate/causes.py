"""What made a gate red, told once for each study whose answers moved, however many findings read them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_humanbench.gate.example import example_of
from pytest_humanbench.gate.report import GateCase, GateCause, GatePart, GateReport, Loss
from pytest_humanbench.gate.waiver_file import Waiver
from pytest_humanbench.gate.waivers import Waivers, change_of

# Transcripts are read for no more causes than anyone looks at.
_MOST_EXAMPLES = 5
# What tells a change best comes first: lost answers explain the rest, and a level says more than what rests on it.
_TELLING: tuple[Loss, ...] = (
    *("invalid", "allowed_mass"),
    *("distance", "mean", "spread", "tracking", "effect", "size", "subgroups", "sensitivity", "drift"),
)


def causes_of(report: GateReport, waivers: Waivers, folder: Path) -> list[GateCause]:
    """The largest first, and missing studies last. `folder` holds the candidate's transcripts."""
    moved: defaultdict[str, list[GatePart]] = defaultdict(list)
    for part in sorted(_failing_parts(report), key=_share, reverse=True):
        moved[part.moved.partition(".")[0]].append(part)
    missing: defaultdict[str, list[GateCase]] = defaultdict(list)
    for case in report.missing:
        if not case.waiver:
            missing[case.game].append(case)
    causes = [_of_parts(study, parts, waivers.proposed(parts, report)) for study, parts in moved.items()]
    for cause in causes:
        cause.unconfirmed = _unconfirmed(cause, report)
    for cause in causes[:_MOST_EXAMPLES]:
        cause.example = example_of(cause.parts[0], folder)
    return [*causes, *(_of_missing(study, cases) for study, cases in missing.items())]


def _failing_parts(report: GateReport) -> Iterator[GatePart]:
    for row in report.regressions:
        counting = [part for part in row.parts if not part.waiver]
        yield from [part for part in counting if _share(part) > row.worse_above] or counting[:1]
    for study in report.studies:
        if study.exceeds_drift:
            counting = [part for part in study.drifted if not part.waiver]
            yield from [part for part in counting if _share(part) > (report.max_drift or 0)] or counting[:1]


def _unconfirmed(cause: GateCause, report: GateReport) -> int | None:
    rows = [row for row in report.regressions if any(part.moved in cause.cells for part in row.parts)]
    return max(row.wordings for row in rows) if rows and all(row.gross for row in rows) else None


def _share(part: GatePart) -> float:
    """The size of its change, as a share of the range."""
    return part.change or 0


def _of_parts(study: str, parts: Sequence[GatePart], waivers: list[Waiver]) -> GateCause:
    def tells(part: GatePart) -> tuple[bool, bool]:
        return part.perturbation == "baseline", part.game == study

    # Among equals the first stays, which is the largest.
    telling = [max(own, key=tells) for loss in _TELLING if (own := [part for part in parts if part.loss == loss])]
    return GateCause(
        study=study,
        kinds=list(dict.fromkeys(map(change_of, telling))),
        cells=list(dict.fromkeys(part.moved for part in parts)),
        studies=sorted({part.game for part in parts}),
        findings=sorted({finding for part in parts for finding in part.findings}),
        parts=telling,
        waivers=waivers,
    )


def _of_missing(study: str, cases: list[GateCase]) -> GateCause:
    return GateCause(
        study=study,
        kinds=["missing"],
        studies=[study],
        findings=sorted({case.finding for case in cases}),
        missing=cases,
        waivers=[Waiver(study=study, change="missing", reason="")],
    )
