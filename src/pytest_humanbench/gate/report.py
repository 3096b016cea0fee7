"""The gate's outcome as it is stored: gate.json in the candidate's folder."""

from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from pytest_humanbench.formats import Format
from pytest_humanbench.gate.migrations import report_1_to_2
from pytest_humanbench.gate.waiver_file import Change, Waiver

GATE = "gate.json"

Light: TypeAlias = Literal["green", "amber", "red"]
State: TypeAlias = Literal["cleared", "undecided", "worse"]
Loss: TypeAlias = Literal[
    "mean",
    "distance",
    "spread",
    "effect",
    "size",
    "tracking",
    "subgroups",
    "sensitivity",
    "invalid",
    "allowed_mass",
    "drift",
]
WaiverState: TypeAlias = Literal["used", "exceeded", "stale", "not_gated"]
# What would decide an undecided row.
Remedy: TypeAlias = Literal[
    "wordings",  # about `needed` of them, which the baseline holds
    "baseline",  # about `needed` wordings, in a new baseline too
    "units",  # about `needed` in each cell, in both runs
    "answers",  # a run has no usable answer
    "review",  # no practical run would: it lies between the margins, is gross in one cell, disputed, or only drift
]

# What a part's baseline and candidate figures are, and what a regression in them is called.
COMPARED: dict[Loss, tuple[str, str]] = {
    "mean": ("mean", "moved away from people"),
    "distance": ("mean", "moved away from people's distribution"),
    "spread": ("SD", "lost variety"),
    "effect": ("effect in people's direction", "lost an effect"),
    "size": ("effect", "moved away from the size of people's effect"),
    "tracking": ("mean gap from people's rates", "moved away from people's rates"),
    "subgroups": ("distance from people within groups", "moved away from people's groups"),
    "sensitivity": ("shift under the perturbation", "became sensitive to a perturbation"),
    "invalid": ("share of unusable units", "gave more invalid answers"),
    "allowed_mass": ("probability on allowed answers", "put less probability on allowed answers"),
    "drift": ("mean", "answers otherwise"),
}
LIGHTS: dict[State, Light] = {"cleared": "green", "undecided": "amber", "worse": "red"}


class AnswerShares(Struct):
    """How often each answer was given, over all wordings."""

    answers: list[float | str]  # in their own units, or the options
    baseline: list[float]
    candidate: list[float]
    human: list[float]


class GatePart(Struct, kw_only=True, omit_defaults=True):
    """One measure's, or one effect's, part in a row. A figure is None where there is none: options have no mean."""

    game: str
    loss: Loss  # what is compared
    perturbation: str
    cells: list[str]  # that it reads
    moved: str  # the one of them whose answers moved furthest
    measure: str  # the measure's label
    key: str  # the measure's key, by which a waiver names it
    findings: list[str]  # all that read it
    scale: float  # what its shares are shares of, in the answer's own units
    baseline: float | None  # the baseline's figure, in the answer's own units: a mean, an SD, an effect or a share
    candidate: float | None  # the candidate's figure
    human: float | None = None  # people's figure
    change: float | None  # the candidate's loss minus the baseline's, as a share of `scale`: positive is worse
    drift: float | None = None  # how far the answers moved, as such a share, in the cell where that is furthest
    wording: int = 0  # in which the loss grew most
    shares: AnswerShares | None = None  # for a distance that grew
    waiver: str | None = None  # the one that covers it. It then counts as unchanged


class GateRow(Struct, kw_only=True, omit_defaults=True):
    """One loss of one study, averaged over its parts. Its figures are shares of the parts' scales."""

    game: str
    loss: Loss  # what is compared
    perturbation: str
    state: State  # what was decided
    change: float | None  # positive is worse; None where a run has no usable answer
    low: float | None = None  # the bound that makes it worse, if above `worse_above`
    high: float | None = None  # the bound that clears it, if under `cleared_under`
    worse_above: float  # the margin for `low`
    cleared_under: float  # the margin for `high`
    wordings: int  # that it rests on
    units: int | None = None  # of its smallest cell in each run; None if all are exact
    gross: bool = False  # it fails as a large change that the run is too small to confirm
    by_drift: bool = False  # low drift cleared it
    remedy: Remedy | None = None  # what would decide an undecided row
    needed: int | None = None  # about how many wordings or units the remedy takes
    parts: list[GatePart]  # the worst first

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(cell for part in self.parts for cell in part.cells))

    @property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(finding for part in self.parts for finding in part.findings))


class GateStudy(Struct, kw_only=True):
    game: str
    light: Light  # the study's own
    drift: float | None  # Wasserstein-1 between the runs as a share of the range, averaged over its measures
    drift_noise: float = 0.0  # what sampling alone could have added to it
    exceeds_drift: bool = False  # it fails `max_drift`
    drifted: list[GatePart] = []  # the measures that moved most, and any that a waiver covers
    waivers: list[Waiver] = []  # in an amber gate: those that would clear it, once they have a reason


class BatteryMean(Struct, kw_only=True):
    """The change in the distance from people, averaged over studies."""

    studies: int  # how many it rests on
    change: float  # positive is worse
    low: float  # its lower bound
    worse_above: float  # the margin for `low`
    is_worse: bool  # it turns the light red


class GateCase(Struct):
    """A finding under a perturbation that the gate could not compare, and why."""

    game: str
    finding: str  # its id
    perturbation: str
    reason: str  # why it was not compared
    left_out: bool  # the run did not select it
    waiver: str | None = None  # the one that accepts its being missing


class Example(Struct, kw_only=True):
    """A prompt in which a change shows, and the candidate's reply."""

    cell: str
    wording: int | None  # None where the transcript does not say
    prompt: str  # as it was sent
    reply: str  # the candidate's
    likeliest: dict[str, float] = {}  # of exact answers: a few, with their probabilities
    transcript: str  # within the model's folder


class GateCause(Struct, kw_only=True):
    """One study whose answers moved, or that is missing, with all that failed for it."""

    study: str
    kinds: list[Change]  # of change
    cells: list[str] = []  # that moved, the furthest first
    studies: list[str]  # that it turned red, which may only read its cells
    findings: list[str]  # that fail for it
    parts: list[GatePart] = []  # one for each loss, the most telling first
    missing: list[GateCase] = []  # its cases that the run lacks
    unconfirmed: int | None = None  # the wordings behind it, if it fails only as a gross change
    example: Example | None = None  # a prompt in which the change shows
    waivers: list[Waiver]  # that would accept it, once they have a reason


class WaiverUse(Struct):
    waiver: Waiver  # as the waiver file has it
    state: WaiverState  # `stale` once its change is gone
    size: float | None = None  # of the largest change that it speaks of, in its own units
    worse: float | None = None  # the most by which one of those is for the worse


class Difference(Struct):
    """A fact about how each run was made. None where it is not known."""

    what: str  # such as the weights or the chat template
    baseline: str | None  # as it was in the baseline
    candidate: str | None  # as it is in the candidate

    @property
    def is_known(self) -> bool:
        return self.baseline is not None and self.candidate is not None

    @property
    def differs(self) -> bool:
        return self.is_known and self.baseline != self.candidate


class GateReport(Struct, kw_only=True):
    format: int
    baseline: str  # the file's name
    baseline_model: str  # the baseline's model
    model: str
    light: Light  # the gate's outcome
    passed: bool  # it is not red, nor amber where green is required
    require_green: bool = False  # whether amber fails
    max_drift: float | None = None  # the limit on a study's drift, if one was set
    wordings: int = 1  # the most that a row rests on. With one, the gate speaks of that wording alone
    studies: list[GateStudy]  # each one's light and drift
    rows: list[GateRow]  # each loss of each study
    battery: BatteryMean | None = None  # with too few studies or wordings there is none
    missing: list[GateCase]  # each makes the gate red, unless it has a waiver
    not_gated: list[GateCase]  # cases that are listed, and fail nothing
    notes: list[str]  # remarks on the whole comparison
    causes: list[GateCause] = []  # of a red light, the battery's mean aside
    waivers: list[WaiverUse] = []  # what each one did
    differences: list[Difference] = []  # how the two runs were made

    @property
    def regressions(self) -> list[GateRow]:
        return [row for row in self.rows if row.state == "worse"]

    @property
    def undecided(self) -> list[GateRow]:
        return [row for row in self.rows if row.state == "undecided"]

    @property
    def parts(self) -> list[GatePart]:
        return [part for row in self.rows for part in row.parts]

    @property
    def waivable(self) -> list[GateStudy]:
        return [study for study in self.studies if study.waivers]

    @property
    def games(self) -> list[str]:
        return [study.game for study in self.studies]


GATE_FILE = Format(GateReport, [report_1_to_2])


def read_gate_report(folder: Path) -> GateReport | None:
    """The report on the run in `folder`; None if it has not been gated."""
    return GATE_FILE.read_json(folder / GATE) if (folder / GATE).is_file() else None
