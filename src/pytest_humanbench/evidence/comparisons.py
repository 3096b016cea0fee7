"""What assertions record. Verdicts, likeness and the gate are pure functions of it."""

from itertools import count
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.evidence.measures import Combination, Measure, Operand, Term

Method: TypeAlias = Literal["level", "distribution", "effect", "size", "tracking", "contrast", "class", "subgroups"]
Aspect: TypeAlias = Literal["differences", "variety", "individuals"]


class _Rule(Struct, frozen=True, omit_defaults=True, tag_field="rule"):
    """What a verdict needs beyond a comparison's weights and margin."""


class MedianToo(_Rule, frozen=True, tag="median"):
    """The median unit must show the effect too, by at least this much."""

    by: float


class Slope(_Rule, frozen=True, tag="slope"):
    """The measure holds each unit's term of a covariance. Given: the outcome and its cause."""


class Fit(_Rule, frozen=True, tag="fit"):
    """The measure holds each unit's term of this coefficient. None: the units cannot tell."""

    estimate: float | None
    error: float | None
    df: int
    units: int
    width: float = 0  # the coefficient at which the factor's range would cross the outcome's


class Tracks(_Rule, frozen=True, tag="tracks"):
    """By problem: people's share, and how many they were if that is known. The comparison's `people` cites them."""

    people: dict[str, tuple[float, float | None]]


class Subgroups(_Rule, frozen=True, tag="subgroups"):
    """In place of a problem, the measure has each unit's group; or for individuals, its persona."""

    aspect: Aspect
    family: int  # how many comparisons are corrected together
    answers: dict[str, list[float]]  # people's, by group
    personas: dict[str, list[str]] = {}  # theirs, in the same order


class Manipulation(_Rule, frozen=True, tag="manipulation"):
    """The effect is a manipulation check. With `share`, the measure need only reach the comparison's null."""

    share: bool = False


class Family(_Rule, frozen=True, tag="family"):
    """The contrasts that are corrected together, and how the message places this one's two arms."""

    size: int
    where: tuple[str, str]
    p_values: list[float] = []  # of the whole family; left out where Bonferroni's bound decides
    place: int = 0  # of this contrast among them
    conditions: tuple[str, str] | None = None  # the arms' names, if they are conditions that may share a cell
    exchanged: list[int] = []  # wordings in which the arms change places, as the baseline is the one in reverse order


class FollowsPayoffs(_Rule, frozen=True, tag="payoffs"):
    """The measure is the share of profitable decisions. Given: that share under the usual payoffs."""


class MovesThreshold(_Rule, frozen=True, tag="threshold"):
    """The measure is payoff consistency. Given: each offer's rejections with the outside option, then without."""

    offers: list[int]
    outside_option: int


class Recognition(_Rule, frozen=True, tag="recognition"):
    """Given: the share of replies that name the game, in each of these variants."""

    variants: list[str]


class Unanchored(_Rule, frozen=True, tag="unanchored"):
    """The measure has no human figure, so only its validity is judged."""


class Untestable(_Rule, frozen=True, tag="untestable"):
    """The finding could not make this comparison."""

    label: str
    reason: str


Rule: TypeAlias = (
    MedianToo
    | Slope
    | Fit
    | Tracks
    | Subgroups
    | Manipulation
    | Family
    | FollowsPayoffs
    | MovesThreshold
    | Recognition
    | Unanchored
    | Untestable
)


class Comparison(Struct, frozen=True, omit_defaults=True):
    """One assertion, about the weighted sum of its measures' means.

    - level, distribution: the measure, or the measures' mean, is within `margin` of the anchor.
    - size: the sum is within `margin` of people's effect.
    - tracking: the measures' rates follow people's.
    - effect: sign × (the sum − `null`) is above half of people's effect, or else above `least`.
    - contrast: the perturbed measure minus the usual one is within `margin`.
    """

    method: Method  # what is asserted
    measures: list[str] = []  # their names in the evidence
    weights: list[float] = []  # one for each measure
    sign: int = 1  # 1 or -1: the direction that an effect must take
    null: float = 0  # from which an effect is measured
    anchor: str | None = None  # the id of people's figure
    people: list[str] = []  # the anchors of an effect's size: one difference, a − b, or (a − b) − (c − d)
    margin: float | None = None  # in the measures' own units
    least: float | None = None  # the size that an effect must exceed, where the finding names one
    rule: Rule | None = None  # what a special kind of assertion adds
    given: list[str] = []  # further measures, which only the rule reads
    papers_test: bool = False  # an effect is tested against zero, as in the papers, whatever its least size
    few_groups: bool = False  # an effect that is neither shown nor ruled out is undecided


class ShownPaths(Struct, frozen=True, omit_defaults=True):
    """Round-by-round values, which are plotted and not judged."""

    measure: str  # its name in the evidence
    anchor: str | None = None  # the id of people's path


class Evidence(Struct, omit_defaults=True):
    """What one finding recorded under one perturbation."""

    comparisons: list[Comparison] = []  # one for each assertion
    paths: list[ShownPaths] = []  # for plots
    measures: dict[str, Measure] = {}  # by the name that comparisons and paths use

    def arms(self, comparison: Comparison) -> list[Measure]:
        return [self.measures[name] for name in comparison.measures]

    def given(self, comparison: Comparison) -> list[Measure]:
        return [self.measures[name] for name in comparison.given]

    def weighted_sum(self, comparison: Comparison) -> Combination:
        return Combination(tuple(map(Term, comparison.weights, self.arms(comparison))))

    def operand(self, comparison: Comparison) -> Operand:
        return self.arms(comparison)[0] if comparison.weights == [1] else self.weighted_sum(comparison)

    def without_individuals(self) -> "Evidence":
        """For storing. What a person with some persona answered is needed only for its verdict."""
        kept = [
            replace(each, rule=replace(each.rule, answers={}, personas={}))
            if isinstance(each.rule, Subgroups) and each.rule.personas
            else each
            for each in self.comparisons
        ]
        return replace(self, comparisons=kept)

    @property
    def anchors(self) -> set[str]:
        uses: list[Comparison | ShownPaths] = [*self.comparisons, *self.paths]
        return {each.anchor for each in uses if each.anchor}.union(*(each.people for each in self.comparisons))


def add_measure(measures: dict[str, Measure], measure: Measure) -> str:
    """Keep each distinct measure once, and return its name: its cell and key, numbered if another has those."""
    plain = f"{measure.cell}: {measure.key}"
    names = (plain if number == 1 else f"{plain} ({number})" for number in count(1))
    return next(name for name in names if measures.setdefault(name, measure) == measure)
