"""What judging a finding produces."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from pytest_humanbench.lab.perturbations import Level
from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.verdicts.findings import Kind

Verdict: TypeAlias = Literal[
    "equivalent", "replicated", "robust",
    "different", "not_replicated", "shifted", "inconclusive", "too_few_valid",
    "not_applicable",
]  # fmt: skip
Method: TypeAlias = Literal["level", "distribution", "effect", "contrast", "class"]
Chart: TypeAlias = Literal["lines", "bars", "histogram", "coefficients", "letter_values"]

HOLDS = frozenset({"equivalent", "replicated", "robust"})


class Figures(Struct, kw_only=True):
    """A verdict and its numbers. Where there is a `range`, they are shares of it."""

    verdict: Verdict
    estimate: float | None = None
    anchor: float | None = None
    interval: tuple[float | None, float | None] | None = None  # of the difference
    margin: float | None = None
    units: int = 0
    valid_share: float | None = None
    p_value: float | None = None
    range: tuple[float, float] | None = None
    message: str = ""


class Check(Figures, kw_only=True):
    """One assertion."""

    method: Method
    label: str
    anchor_id: str | None = None
    details: dict[str, Any] = {}


class Table(Struct):
    """Figures that describe a finding and decide nothing. A chart reads its rows as follows.

    lines, bars: the first column is the x value or the label, and each other column is a series.
    histogram: the same, with bin centres in the first column and shares in the others.
    coefficients: `factor`, `estimate`, `low`, `high`, `expected` (people's sign: 1, -1 or 0) and `mark`.
    letter_values: `label`, `n`, and `quantiles`, the 65 evenly spaced ones from lowest to highest.
    """

    title: str
    rows: list[dict[str, Any]]
    note: str = ""
    chart: Chart | None = None


class FindingResult(Figures, kw_only=True):
    """One case. Its numbers are those of the check that decided it."""

    id: str
    game: str
    perturbation: str
    perturbation_level: Level | None
    kind: Kind
    claim: str
    needed_for_tier: int
    weak: bool
    description: str
    cells: list[str] = []
    checks: list[Check] = []
    tables: list[Table] = []

    @property
    def holds(self) -> bool:
        return self.verdict in HOLDS

    @property
    def is_probe(self) -> bool:
        """A retelling or a recognition probe: it has no human figure, and bears no tier."""
        return self.kind == "payoffs" and not self.needed_for_tier

    @property
    def at_baseline(self) -> bool:
        return self.perturbation == "baseline"


class Evidence(Struct, omit_defaults=True):
    """The unit-level data behind a check, kept for the gate and the plots.

    An effect holds when sign × (first arm − second arm, or − `null`) is positive. A contrast's arms
    are the perturbed cell and the baseline. A path is shown and not judged.
    """

    method: Method | Literal["path"]
    arms: list[Measure]
    anchor_id: str | None = None
    sign: int = 1
    null: float = 0.0
    score_draws: list[float] = []


class Judged(Struct):
    """What a test hands to the controller."""

    model: str
    result: FindingResult
    evidence: list[Evidence] = []
