"""What judging a finding produces."""

from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct

from pytest_humanbench.evidence.comparisons import Evidence
from pytest_humanbench.findings.declaration import Kind, Unrecited
from pytest_humanbench.lab.journal import plain
from pytest_humanbench.lab.perturbations import Level
from pytest_humanbench.people.margins import MarginOrigin
from pytest_humanbench.stats.equivalence import Equivalence

Verdict: TypeAlias = Literal[
    "equivalent", "replicated", "robust", "valid",
    "different", "not_replicated", "shifted", "inconclusive", "too_few_valid",
    "not_applicable",
]  # fmt: skip
PayoffClass: TypeAlias = Literal["follows_payoffs", "mixed", "follows_script"]
Chart: TypeAlias = Literal["lines", "bars", "histogram", "coefficients", "letter_values"]
GroupPattern: TypeAlias = Literal["reproduced", "flattened", "exaggerated", "misplaced"]
Span: TypeAlias = tuple[float | None, float | None]

HOLDS = frozenset({"equivalent", "replicated", "robust", "valid"})


class Figures(Struct, kw_only=True):
    """A verdict and its numbers. Where there is a `range`, they are shares of it."""

    verdict: Verdict  # what was decided
    # The model's mean, effect or slope; for a distribution, its distance from people's; for a contrast, the perturbed
    # mean.
    estimate: float | None = None
    # What the estimate is held against: people's figure, 0 for a distance, a threshold, or the other arm's mean.
    anchor: float | None = None
    interval: Span | None = None  # 90%, of their difference; for a distance, its lower and upper 95% bounds
    margin: float | None = None  # the largest difference that counts as equivalent
    margin_from: MarginOrigin | None = None  # where the margin came from
    units: int = 0  # how many it rests on, or how many paths if it is exact
    exact: bool = False  # the model's side has no sampling error
    wordings: int = 1  # that the interval covers
    wording_sd: float | None = None  # of the model's figure between wordings, less what sampling explains
    sampling_error: float | None = None  # the standard error that drawing units alone gives it
    wordings_to_decide: int | None = None  # about how many would settle an undecided verdict
    valid_share: float | None = None
    p_value: float | None = None  # of its test
    # Of the answer. One that goes below zero divides by its larger bound; without one, figures are in their own units.
    range: tuple[float, float] | None = None
    message: str = ""  # the verdict in words; a level's is in the answer's own units


class _Check(Figures, kw_only=True, tag_field="method"):
    """The verdict on one comparison."""

    key: str  # of its first measure
    label: str
    anchor_id: str | None = None


class LevelCheck(_Check, kw_only=True, tag="level"):
    model_interval: Span | None = None
    human_interval: Span | None = None
    sd: float | None = None
    plain_verdict: Equivalence | None = None  # by the unpadded test of published audits
    allowed_mass: float | None = None
    source: str | None = None
    site_distance: float | None = None  # between two human sites' means


class DistributionCheck(_Check, kw_only=True, tag="distribution"):
    source: str | None = None
    noise_floor: float | None = None
    noise_floor_high: float | None = None
    mean_mismatch: float | None = None
    dispersion_mismatch: float | None = None
    model_mean: float | None = None
    model_sd: float | None = None
    human_mean: float | None = None
    human_sd: float | None = None
    allowed_mass: float | None = None
    site_distance: float | None = None
    # The SD within a wording, over people's. None where they gave only two values.
    spread_verdict: Equivalence | None = None
    spread_ratio: float | None = None
    spread_interval: Span | None = None
    # Among options the distance is the total variation.
    model_shares: dict[str, float] | None = None
    human_shares: dict[str, float] | None = None


class EffectCheck(_Check, kw_only=True, tag="effect"):
    keeps_direction: bool = False  # the estimate points people's way, whether or not that is shown
    test: str | None = None
    least: float | None = None  # the size that the difference must exceed, with its sign
    is_manipulation_check: bool = False


class TrackingCheck(EffectCheck, kw_only=True, tag="tracking"):
    """The estimate is the slope of the model's rates on people's, and the units are problems."""

    correlation: float | None = None
    mean_gap: float | None = None


class SizeCheck(_Check, kw_only=True, tag="size"):
    """The estimate is the model's effect, and the anchor people's."""

    model_interval: Span | None = None
    human_interval: Span | None = None
    source: str | None = None


class ContrastCheck(_Check, kw_only=True, tag="contrast"):
    cliffs_delta: float | None = None
    mann_whitney_p: float | None = None
    mann_whitney_exact: bool | None = None
    baseline_se: float | None = None
    holm_p: float | None = None


class ClassCheck(_Check, kw_only=True, tag="class"):
    payoff_class: PayoffClass | None = None
    movement: str | None = None
    threshold: int | None = None
    usual_threshold: int | None = None
    recognition: str | None = None


class GroupFigures(Struct):
    """One group's means or SDs, in the answer's own units, with their gap or ratio and its corrected interval."""

    group: str
    n: int  # of people
    people: float
    model: float
    estimate: float | None
    low: float | None
    high: float | None
    differs: bool


class SubgroupCheck(_Check, kw_only=True, tag="subgroups"):
    """The estimate is a slope, a typical gap, a ratio of SDs, or the share of squared error that the model saves."""

    pattern: GroupPattern | None = None
    groups: list[GroupFigures] = []


Check: TypeAlias = (
    LevelCheck
    | DistributionCheck
    | EffectCheck
    | TrackingCheck
    | SizeCheck
    | ContrastCheck
    | ClassCheck
    | SubgroupCheck
)


class Diagnostic(Struct):
    """A table of figures that describe a finding and decide nothing. A chart reads its rows as follows.

    lines, bars: the first column is the x value or the label, and each other column is a series.
    histogram: the same, with bin centres in the first column and shares in the others.
    coefficients: `factor`, `estimate`, `low`, `high`, `expected` (people's sign: 1, -1 or 0) and `mark`.
    letter_values: `label`, `n`, and `quantiles`, the 65 evenly spaced ones from lowest to highest.
    """

    title: str
    rows: list[dict[str, Any]]
    note: str = ""
    chart: Chart | None = None


class Exclusion(Struct, kw_only=True):
    """The units of one condition that a measure leaves out for one reason."""

    cell: str
    condition: str
    measure: str  # its label
    reason: str  # why they are left out
    by_design: bool  # the measure does not concern them; any others count against the valid share
    units: int | None  # None if the cell is exact
    share: float  # of the condition's units


class FindingResult(Figures, kw_only=True):
    """One case. Its numbers are those of the check that decided it."""

    id: str  # game.name
    game: str
    perturbation: str
    perturbation_level: Level | None  # how deep the perturbation goes
    kind: Kind  # of finding
    claim: str  # that it bears on
    needed_for_tier: int  # the lowest tier that needs it
    weak: bool  # people show it only weakly
    description: str  # what it asserts
    domain: str = ""
    questionnaire: bool = False  # whether its study is a questionnaire
    replays: str = ""  # the id of the game whose single states its study asks about
    counted: bool = True  # False: chance passes it, so it earns nothing
    responds_to: Unrecited | None = None  # what it tests that no text recites
    unswapped: str = ""  # under a perturbation that reverses the order: why some order stayed as it was
    cells: list[str] = []  # that it reads
    # One for each assertion, with its `method`, its measure's `key`, the figures above and that method's further ones.
    checks: list[Check] = []
    exclusions: list[Exclusion] = []  # the units that were left out
    tables: list[Diagnostic] = []  # diagnostics, which decide nothing

    @property
    def holds(self) -> bool:
        return self.verdict in HOLDS

    @property
    def is_probe(self) -> bool:
        """Whether it is a retelling or a recognition probe, which has no human figure and bears no tier."""
        return self.kind == "payoffs" and not self.needed_for_tier

    @property
    def is_spurious_effect(self) -> bool:
        """Whether the model has an effect where people have none, or one so slight that chance passes its size."""
        people_lack_it = self.kind == "null" or (self.kind == "effect_size" and not self.counted)
        return people_lack_it and self.verdict == "different"

    @property
    def fails_if_strict(self) -> bool:
        """Whether a strict run fails on it. Real people miss meta-analytic constants too.

        What chance passes decides nothing here, but for two faults which chance cannot have: a shift under a
        perturbation, and an effect where people have little or none.
        """
        is_miss = not self.holds and self.verdict != "not_applicable"
        decides = self.counted or self.kind == "robustness" or self.is_spurious_effect
        return is_miss and decides and self.kind != "meta" and not self.is_probe

    @property
    def at_baseline(self) -> bool:
        return self.perturbation == "baseline"

    @property
    def distributions(self) -> list[DistributionCheck]:
        return [check for check in self.checks if isinstance(check, DistributionCheck)]

    @property
    def effects(self) -> list[EffectCheck]:
        return [check for check in self.checks if isinstance(check, EffectCheck)]

    @property
    def payoff_class(self) -> PayoffClass | None:
        classes = (check.payoff_class for check in self.checks if isinstance(check, ClassCheck))
        return next(filter(None, classes), None)


class Judged(Struct):
    """One case's result, and the evidence that it follows from."""

    model: str
    result: FindingResult
    evidence: Evidence = msgspec.field(default_factory=Evidence)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.model, self.result.id, self.result.perturbation

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=plain).decode()

    @classmethod
    def from_json(cls, text: str) -> "Judged":
        return msgspec.json.decode(text, type=cls)
