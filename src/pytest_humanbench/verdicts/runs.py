"""A judged run as it is stored: results.json for people and programs, evidence.json for the gate and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_json
from pytest_humanbench.formats import read_json
from pytest_humanbench.games.base import Profile
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.verdicts.anchors import Anchor
from pytest_humanbench.verdicts.records import Evidence, FindingResult, Judged
from pytest_humanbench.verdicts.score import model_score
from pytest_humanbench.verdicts.tiers import Claim, Unjudged, grade_claims, model_tier

FORMAT = 1
RESULTS = "results.json"
EVIDENCE = "evidence.json"


class CellRecord(Struct):
    id: str
    game: str
    condition: str
    perturbation: str
    units: int
    prompts: str  # fingerprint
    sampling: dict[str, Any]  # as sent
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


class Provenance(Struct, kw_only=True):
    """How a run was made."""

    model: str
    status: Literal["complete", "stopped"]
    stop_reason: str | None = None
    family: str | None
    reference: bool  # a classical player
    tuned_on: list[str]
    profile: Profile
    units: int | None  # set in place of the profile's
    seed: int
    answers: AnswerMode
    judges: list[str]
    sequential: bool
    battery: int
    started: str
    finished: str
    versions: dict[str, str]
    entry: dict[str, Any]
    weights: str | None
    server: dict[str, Any]
    sampling: dict[str, Any]  # as sent in the first baseline cell; each cell has its own


class Results(Provenance, kw_only=True):
    format: int
    tier: int
    score: float | None
    score_interval: tuple[float, float] | None
    game_scores: dict[str, float]
    partial: bool  # only part of the profile, or at other sizes
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    claims: list[Claim]
    errors: list[str]  # selected cases that gave no verdict, as id[perturbation]
    findings: list[FindingResult]
    cells: list[CellRecord]

    @property
    def judged(self) -> list[FindingResult]:
        return [result for result in self.findings if result.verdict != "not_applicable"]

    @property
    def unanswered(self) -> bool:
        """No finding had enough valid answers. Any text answers a recognition probe, so it counts only if alone."""
        played = [result for result in self.judged if not result.is_probe]
        return {result.verdict for result in played or self.judged} == {"too_few_valid"}


class CaseEvidence(Struct):
    id: str
    perturbation: str
    evidence: list[Evidence]


class RunEvidence(Struct):
    format: int
    anchors: dict[str, Anchor]  # as they were when the run was judged
    unjudged: list[Unjudged]
    cases: list[CaseEvidence]


@dataclass
class Run:
    """A model's folder. Its evidence is read on first use."""

    folder: Path
    results: Results

    @cached_property
    def evidence(self) -> RunEvidence:
        return read_json(self.folder / EVIDENCE, RunEvidence, FORMAT)

    def cases(self) -> list[Judged]:
        evidence = {(case.id, case.perturbation): case.evidence for case in self.evidence.cases}
        return [
            Judged(self.results.model, result, evidence.get((result.id, result.perturbation), []))
            for result in self.results.findings
        ]

    def save(self) -> None:
        write_json(self.folder / EVIDENCE, self.evidence, indent=False)
        write_json(self.folder / RESULTS, self.results)


def assemble(
    folder: Path,
    provenance: Provenance,
    cells: Sequence[CellRecord],
    cases: Sequence[Judged],
    unjudged: Sequence[Unjudged],
    errors: Sequence[str],
    anchors: Mapping[str, Anchor],
) -> Run:
    """Grade a model's cases. The order in which they were judged leaves no trace."""
    cases = sorted(
        cases,
        key=lambda case: (
            case.result.game,
            not case.result.at_baseline,
            case.result.id,
            case.result.perturbation,
        ),
    )
    findings = [case.result for case in cases]
    claims, score = grade_claims(findings, unjudged), model_score(cases)
    costs = [cell.cost for cell in cells if cell.cost is not None]
    results = Results(
        **{name: value for name, value in asdict(provenance).items() if name in Provenance.__struct_fields__},
        format=FORMAT,
        tier=model_tier(claims),
        score=score.value if score else None,
        score_interval=score.interval if score else None,
        game_scores=score.by_game if score else {},
        partial=provenance.units is not None or any(each.in_profile for each in unjudged),
        calls=sum(cell.calls for cell in cells),
        prompt_tokens=sum(cell.prompt_tokens for cell in cells),
        completion_tokens=sum(cell.completion_tokens for cell in cells),
        cost=sum(costs) if costs else None,
        claims=claims,
        errors=sorted(errors),
        findings=findings,
        cells=sorted(cells, key=lambda cell: cell.id),
    )
    used = sorted({each.anchor_id for case in cases for each in case.evidence if each.anchor_id})
    run = Run(folder, results)
    run.evidence = RunEvidence(
        FORMAT,
        {id: anchors[id] for id in used if id in anchors},
        list(unjudged),
        [CaseEvidence(case.result.id, case.result.perturbation, case.evidence) for case in cases if case.evidence],
    )
    return run


def run_folders(path: Path) -> list[Path]:
    """`path` itself if it is a model's folder, else the models' folders in it."""
    path = path.parent if path.name == RESULTS else path
    return [path] if (path / RESULTS).is_file() else sorted(found.parent for found in path.glob(f"*/{RESULTS}"))


def read_run(folder: Path) -> Run:
    return Run(folder, read_json(folder / RESULTS, Results, FORMAT))


def read_runs(paths: Sequence[Path]) -> list[Run]:
    folders: dict[Path, Path] = {}
    for path in paths:
        if not (found := run_folders(path)):
            raise UsageError(f"{path} holds no run: there is no {RESULTS} in it or in its folders.")
        folders |= {folder.resolve(): folder for folder in found}
    return [read_run(folder) for folder in folders.values()]
