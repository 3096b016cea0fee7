"""A judged run as it is stored: results.json for people and programs, evidence.json for the gate and plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.comparisons import Evidence
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.files import write_json
from pytest_humanbench.findings.records import FindingResult, Judged
from pytest_humanbench.formats import Format
from pytest_humanbench.games.base import Profile
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.models.services import SERVICES
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.results.likeness import Likeness, MeanDistance, RecordedScore
from pytest_humanbench.results.migrations import evidence_1_to_2, results_1_to_2
from pytest_humanbench.results.second_look import SecondLook, read_second_look
from pytest_humanbench.results.tiers import TIER_RULES, Claim, Unjudged
from pytest_humanbench.stats.likeness import StudyTerms

RESULTS = "results.json"
EVIDENCE = "evidence.json"


class Answerer(Struct, frozen=True):
    """A provider and a model, as responses name them, and how many calls they answered."""

    provider: str | None  # as the responses name it
    model: str | None
    calls: int
    judge: str | None = None  # the judge whose calls these were


class CellRecord(Struct):
    id: str  # game.condition.perturbation
    game: str
    condition: str
    perturbation: str
    units: int
    prompts: str  # the fingerprint of the opening prompts
    sampling: dict[str, Any]  # as sent
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    unit_prompts: bytes  # the fingerprint of each unit's prompts
    answered_by: list[Answerer] = []
    computed_tokens: int | None = None  # the prompt tokens are these and the cached ones; None unless every call said
    cached_tokens: int | None = None
    paths: int | None = None  # of an exact cell, whose `units` are only the draws in decisions.csv
    wordings: int = 1  # that it played; `paths` counts those of all

    @property
    def stored_units(self) -> int:
        return self.paths or self.units

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.prompts, self.unit_prompts, self.wordings)


class Provenance(Struct, kw_only=True):
    """How a run was made."""

    model: str
    status: Literal["complete", "stopped"]  # `stopped` if a budget, Ctrl-C or a failure ended it
    stop_reason: str | None = None  # why it stopped
    release: str | None = None  # the release's label
    family: str | None  # the family of models that it is counted in
    reference: bool  # whether it is a classical player
    tuned_on: list[str]  # the games that its sampling was tuned on
    profile: Profile
    units: int | None  # set in place of the profile's
    budget_share: float | None = None  # of the sampled units, where a budget set the size
    planned_wordings: int = 1  # by the profile, the user, the baseline or the resumed run
    seed: int
    default_seed: bool = False  # the user named none
    answers: AnswerMode
    answers_reason: str = ""  # why that mode was used
    judges: list[str]  # the models that read free answers
    sequential: bool = False  # its cells were stopped early, as only format 1 runs' can be
    battery: int  # the battery's version
    studies: dict[str, int]  # each study's version
    descriptions: dict[str, str] = {}  # each study in a sentence, if it has one
    planned_by: dict[str, int] = {}  # the earlier versions whose conditions and sizes a resumed run kept
    extra: list[str] = []  # the studies under a packaged id that are no part of the profile's battery
    started: str  # when the run began
    finished: str  # when it ended
    versions: dict[str, str]  # of this package and its libraries
    entry: dict[str, Any]  # the model's entry
    weights: str | None  # the identity of the weights, where it is known
    server: dict[str, Any]  # what the server told of itself, and the preflight's changes, calls and cost
    sampling: dict[str, Any]  # as sent in the first baseline cell; each cell has its own

    @property
    def has_other_sizes(self) -> bool:
        return self.units is not None or self.budget_share is not None


class Results(Provenance, kw_only=True):
    format: int
    wordings: int = 1  # the most that a cell played
    tier: int  # the model's tier
    tier_rules: int = TIER_RULES  # the version of the rules for tiers
    likeness: Likeness | None = None  # None for a selection of studies
    no_likeness: str = ""  # why there is no likeness
    distance: MeanDistance | None = None  # None without a human distribution or a valid answer
    by_study: list[StudyTerms] = []  # how close the model is in each study
    recorded_score: RecordedScore | None = None  # of a format 1 run
    partial: bool  # only part of the profile, or at other sizes
    calls: int
    prompt_tokens: int
    completion_tokens: int
    computed_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None
    answered_by: list[Answerer] = []  # empty where no response names a provider or a model
    claims: list[Claim]  # each claim's tier
    errors: list[str]  # selected cases that gave no verdict, as id[perturbation]
    findings: list[FindingResult]  # one for each finding and perturbation
    cells: list[CellRecord]  # what was played
    further_cells: list[CellRecord] = []  # of the gate's second look. They count in the totals, and in no verdict

    @property
    def judged(self) -> list[FindingResult]:
        return [result for result in self.findings if result.verdict != "not_applicable"]

    @property
    def unanswered(self) -> bool:
        """Whether no finding had enough valid answers. Any text answers a probe, so that counts only if alone."""
        played = [result for result in self.judged if not result.is_probe]
        return {result.verdict for result in played or self.judged} == {"too_few_valid"}

    @property
    def is_served_by_us(self) -> bool:
        return self.entry.get("service") in {name for name, row in SERVICES.items() if row.kind == "managed"}

    def gave_no_verdict(self, id: str, perturbation: str) -> bool:
        return case_name(id, perturbation) in self.errors


class CaseEvidence(Struct):
    id: str  # the finding's
    perturbation: str
    evidence: Evidence  # what it recorded


class EvidenceHead(Struct):
    """The small part of evidence.json."""

    format: int
    anchors: dict[str, Anchor]  # by id, as they were when the run was judged
    unjudged: list[Unjudged]  # what the run lacks, which bounds its tier


class RunEvidence(EvidenceHead):
    cases: list[CaseEvidence]  # one for each finding and perturbation


RESULTS_FILE = Format(Results, [results_1_to_2])
EVIDENCE_FILE = Format(RunEvidence, [evidence_1_to_2])


@dataclass
class Run:
    """A model's folder. Its evidence is read on first use."""

    folder: Path
    results: Results

    @cached_property
    def evidence(self) -> RunEvidence:
        return EVIDENCE_FILE.read_json(self.folder / EVIDENCE)

    @cached_property
    def second_look(self) -> SecondLook:
        return read_second_look(self.folder, is_required=bool(self.results.further_cells))

    @cached_property
    def head(self) -> EvidenceHead:
        """For those who need no measures, which take most of the time and memory."""
        return Format(EvidenceHead, EVIDENCE_FILE.migrations).read_json(self.folder / EVIDENCE)

    def cases(self) -> list[Judged]:
        evidence = {(case.id, case.perturbation): case.evidence for case in self.evidence.cases}
        return [
            Judged(self.results.model, result, evidence.get((result.id, result.perturbation), Evidence()))
            for result in self.results.findings
        ]

    def gated_cases(self) -> list[Judged]:
        """The cases, with the further wordings in the measures that were given a second look."""
        return self.second_look.joined_to(self.cases())

    def save(self) -> None:
        self.second_look.save(self.folder, is_required=bool(self.results.further_cells))
        write_json(self.folder / EVIDENCE, self.evidence, indent=False)
        write_json(self.folder / RESULTS, self.results)


def case_name(id: str, perturbation: str) -> str:
    return f"{id}[{perturbation}]"


def run_folders(path: Path) -> list[Path]:
    """`path` itself if it is a model's folder, else the models' folders in it."""
    path = path.parent if path.name == RESULTS else path
    return [path] if (path / RESULTS).is_file() else sorted(found.parent for found in path.glob(f"*/{RESULTS}"))


def read_run(folder: Path) -> Run:
    return Run(folder, RESULTS_FILE.read_json(folder / RESULTS))


def read_runs(paths: Sequence[Path]) -> list[Run]:
    folders: dict[Path, Path] = {}
    for path in paths:
        if not (found := run_folders(path)):
            raise UsageError(f"{path} holds no run: there is no {RESULTS} in it or in its folders.")
        folders |= {folder.resolve(): folder for folder in found}
    return [read_run(folder) for folder in folders.values()]
