"""All that the site needs of a run's evidence and transcripts, which are slow to read and large to hold."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from msgspec import Struct

from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.records import FindingResult, Judged
from pytest_humanbench.lab.store import transcript_path
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.reports.overlays import Overlay, overlays
from pytest_humanbench.reports.site.answers import study_answers, telling_cells
from pytest_humanbench.reports.site.document import Excerpt
from pytest_humanbench.reports.site.page import render_blocks
from pytest_humanbench.reports.site.study_entries import FindingTexts, finding_texts
from pytest_humanbench.reports.site.transcripts import first_prompt, sample_calls
from pytest_humanbench.results.ladder import BaselineMean, baseline_means
from pytest_humanbench.results.partial_evidence import CaseKey, read_some_evidence
from pytest_humanbench.results.runs import EvidenceHead, Run

WHOLE = "all"
_MOST_ON_ONE_PAGE = 30  # studies; with more, each domain has a page
# Of transcripts: what a run may have, and between which bounds a cell's share of that lies.
_RUN_BYTES, _CELL_BYTES = 1_500_000, (4_500, 24_000)


class StudyDigest(Struct):
    part: str  # of the model's pages of answers
    html: str  # its section there
    texts: dict[str, FindingTexts]  # by baseline finding
    overlays: list[Overlay]
    anchors: list[str]
    prompts: list[Excerpt]  # one of each baseline cell
    allowed_mass: float | None


class RunDigest(Struct):
    """It does not hold the model's name, which depends on the other runs."""

    head: EvidenceHead
    studies: dict[str, StudyDigest]
    means: list[BaselineMean]


def digest_of(run: Run) -> RunDigest:
    head, cases = read_some_evidence(run, _with_shown_evidence(run.results.judged))
    by_game: dict[str, list[Judged]] = {}
    for case in (case for case in cases if case.result.verdict != "not_applicable"):
        by_game.setdefault(case.result.game, []).append(case)
    asked = {cell.id for cell in run.results.cells if cell.calls or cell.paths}
    shown = asked.intersection(cell for each in by_game.values() for cell in telling_cells([c.result for c in each]))
    room = min(max(_RUN_BYTES // max(1, len(shown)), _CELL_BYTES[0]), _CELL_BYTES[1])
    is_split = len(by_game) > _MOST_ON_ONE_PAGE
    studies = {
        game: _of_study(run.folder, head.anchors, each, each[0].result.domain if is_split else WHOLE, shown, room)
        for game, each in sorted(by_game.items())
    }
    return RunDigest(head, studies, [] if run.results.reference else baseline_means(cases))


def _with_shown_evidence(findings: Sequence[FindingResult]) -> set[CaseKey]:
    """The baseline's cases, and one of each finding that has none there. A contrast holds its baseline's measure."""
    perturbations: dict[str, str] = {}
    for result in sorted(findings, key=lambda result: not result.at_baseline):
        perturbations.setdefault(result.id, result.perturbation)
    return set(perturbations.items())


def _of_study(
    folder: Path, anchors: Mapping[str, Anchor], cases: Sequence[Judged], part: str, shown: set[str], room: int
) -> StudyDigest:
    findings, baseline = [case.result for case in cases], [case for case in cases if case.result.at_baseline]
    paths = {cell: transcript_path(folder, cell) for cell in telling_cells(findings) if cell in shown}
    drawn = overlays(baseline, anchors)
    calls = {cell: sample_calls(path, room) for cell, path in paths.items()}
    plain = dict.fromkeys(cell for case in baseline for cell in case.result.cells if cell in paths)
    masses = list(_allowed_masses(baseline))
    return StudyDigest(
        part=part,
        html=render_blocks([study_answers(findings, drawn, calls)]),
        texts={case.result.id: finding_texts(case) for case in baseline},
        overlays=drawn,
        anchors=sorted({id for case in cases for id in case.evidence.anchors if id in anchors}),
        prompts=[Excerpt(cell, said) for cell in plain if (said := first_prompt(paths[cell]))],
        allowed_mass=fmean(masses) if masses else None,
    )


def _allowed_masses(cases: Sequence[Judged]) -> Iterator[float]:
    """That of each measure that a finding is about."""
    measures: dict[str, Measure] = {}
    for evidence in (case.evidence for case in cases):
        judged = [name for comparison in evidence.comparisons for name in comparison.measures[:1]]
        measures |= {name: evidence.measures[name] for name in (*judged, *(paths.measure for paths in evidence.paths))}
    return (mass for measure in measures.values() if (mass := measure.mean_allowed_mass) is not None)
