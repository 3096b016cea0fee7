"""Tiers: how far a claim can be trusted in a model, and what blocked the next step."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import ceil
from typing import NamedTuple, TypeAlias, get_args

from msgspec import Struct

from pytest_humanbench.findings.declaration import DIRECTIONS, Kind, Unrecited
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.lab.perturbations import Level
from pytest_humanbench.results.robustness import doubts_of_robustness

NAMES = ("not shown", "exploratory", "robust", "transferable")
# Raised when a tier comes to mean something else, so that runs graded before are not ranked with later ones.
TIER_RULES = 2
STABLE_SIGN = 0.8
# The kinds that set the model beside a figure of people's.
HUMAN_FIGURES: tuple[Kind, ...] = ("level", "distribution", "effect_size")


class Unjudged(Struct):
    """A declared finding, and the perturbations under which it has no result."""

    id: str  # the finding's
    claim: str  # that it bears on
    kind: Kind  # of finding
    needed_for_tier: int  # the lowest tier that needs it
    perturbations: list[str]  # their names
    in_profile: list[str]  # those of them that the run's profile declares
    counted: bool = True  # False: chance passes it, so it earns nothing
    responds_to: Unrecited | None = None  # what it tests that no text recites


class LevelSummary(Struct):
    """The cells of one perturbation level, with the baseline."""

    cells: int  # how many
    sign_stability: float  # the share of them in which the effect keeps its direction
    lowest_mean: float | None  # among the cells
    highest_mean: float | None  # among the cells


class Claim(Struct):
    claim: str  # its id
    tier: int  # the highest that it reaches
    blocked_by: str  # what keeps it from the next tier
    weak: bool  # people show it only weakly, so it is left out of the model's tier
    levels: dict[str, LevelSummary]  # by level of perturbation
    counted: bool = True  # False: chance passes all its findings, so it bears no tier
    ceiling: int = 3  # the highest tier that the study has the findings for, whoever plays

    @property
    def counts(self) -> bool:
        """Whether it enters the model's tier."""
        return self.counted and not self.weak


_Declared: TypeAlias = FindingResult | Unjudged


class _Outcome(NamedTuple):
    """A finding in one cell. One that was not measured is a miss."""

    finding: _Declared
    holds: bool

    @property
    def miss(self) -> str:
        finding = self.finding
        if isinstance(finding, Unjudged):
            return f"{finding.id} was not measured"
        if finding.payoff_class == "follows_payoffs":
            return f"{finding.id} shows no change from the usual payoffs"
        return f"{finding.id} is {finding.payoff_class or finding.verdict}"


def grade_claims(
    results: Sequence[FindingResult], unjudged: Sequence[Unjudged], follows_variants: bool | None = None
) -> list[Claim]:
    """`follows_variants`: whether the interval of the model's Variants part lies above 0. None if it has none."""
    applicable = [result for result in results if result.verdict != "not_applicable" and result.kind != "drift"]
    return [
        _grade(
            claim,
            [each for each in results if each.claim == claim],
            [each for each in unjudged if each.claim == claim],
            follows_variants,
        )
        for claim in sorted({result.claim for result in applicable})
    ]


def model_tier(claims: Iterable[Claim]) -> int:
    """The highest tier up to which more than half of the claims reach each one.

    A claim has no say on a tier that no player could reach in it.
    """
    counting = [claim for claim in claims if claim.counts]
    for tier in (1, 2, 3):
        reached = [claim.tier >= tier for claim in counting if claim.ceiling >= tier]
        if 2 * sum(reached) <= len(reached):
            return tier - 1
    return 3


def tier_counts(claims: Iterable[Claim]) -> list[int]:
    counts = Counter(claim.tier for claim in claims if claim.counts)
    return [counts[tier] for tier in range(4)]


def _grade(
    claim: str, results: Sequence[FindingResult], unjudged: Sequence[Unjudged], follows_variants: bool | None
) -> Claim:
    levels = {level: summary for level in get_args(Level) if (summary := _summarise(level, results))}
    weak = any(result.weak for result in results)
    baseline = _at_baseline(results, unjudged)
    if baseline and not any(each.finding.counted for each in baseline):
        return Claim(claim, 0, "chance passes all its findings, so it bears no tier", weak, levels, counted=False)
    steps = (
        _blocks_exploratory(baseline),
        chain(_blocks_unrecited(baseline, follows_variants), _blocks_robust(baseline, results, unjudged, levels)),
        _blocks_transferable(baseline),
    )
    for tier, step in enumerate(steps):
        if blockers := list(dict.fromkeys(step)):
            more = f"; and {len(blockers) - 3} more" if len(blockers) > 3 else ""
            declared: list[_Declared] = [*results, *unjudged]
            ceiling = _ceiling(baseline, is_perturbed=any(map(_bears_on_robustness, declared)))
            return Claim(claim, tier, "; ".join(blockers[:3]) + more, weak, levels, ceiling=ceiling)
    return Claim(claim, 3, "", weak, levels)


def _at_baseline(results: Sequence[FindingResult], unjudged: Sequence[Unjudged]) -> list[_Outcome]:
    """The findings that bear on a tier, with those that were measured first."""
    outcomes = [
        *(_Outcome(each, each.holds) for each in sorted(results, key=lambda each: each.id) if each.at_baseline),
        *(_Outcome(each, False) for each in unjudged if "baseline" in each.perturbations),
    ]
    return [each for each in outcomes if each.finding.needed_for_tier]


def _ceiling(baseline: Sequence[_Outcome], is_perturbed: bool) -> int:
    if not any(each.finding.needed_for_tier == 1 and each.finding.counted for each in baseline):
        return 0
    if not (is_perturbed and (_responses(baseline) or _is_questionnaire(baseline))):
        return 1
    return 3 if _human_figures(baseline) else 2


def _is_questionnaire(baseline: Sequence[_Outcome]) -> bool:
    return any(isinstance(each.finding, FindingResult) and each.finding.questionnaire for each in baseline)


def _responses(baseline: Sequence[_Outcome]) -> list[_Outcome]:
    return [each for each in baseline if each.finding.responds_to and each.finding.counted]


def _for_last_tier(baseline: Sequence[_Outcome]) -> list[_Outcome]:
    return [each for each in baseline if each.finding.needed_for_tier == 3 and each.finding.counted]


def _human_figures(baseline: Sequence[_Outcome]) -> list[_Outcome]:
    return [each for each in _for_last_tier(baseline) if each.finding.kind in HUMAN_FIGURES]


def _blocks_exploratory(baseline: Sequence[_Outcome]) -> Iterator[str]:
    needed = [each for each in baseline if each.finding.needed_for_tier == 1]
    if not needed:
        yield "the claim has no effect finding"
    elif not any(each.finding.counted for each in needed):
        yield "chance passes all its effects"
    yield from _short_of_effects([each for each in needed if _shows_direction(each.finding)])
    yield from (each.miss for each in needed if not each.holds and not _shows_direction(each.finding))


def _short_of_effects(effects: Sequence[_Outcome]) -> list[str]:
    """An effect that chance passes makes up for no other, and still counts against a model that misses it."""
    counted = [each for each in effects if each.finding.counted]
    name = "effects" if counted == list(effects) else "counted effects"
    return _short_of_two_thirds(counted, name) or _short_of_two_thirds(effects, "effects")


def _short_of_two_thirds(outcomes: Sequence[_Outcome], name: str) -> list[str]:
    """The misses, if they are too many, after the count where some could be spared."""
    held, needed = sum(each.holds for each in outcomes), ceil(2 * len(outcomes) / 3)
    if held >= needed:
        return []
    misses = [each.miss for each in outcomes if not each.holds]
    return misses if needed == len(outcomes) else [f"{held} of {len(outcomes)} {name} hold, and {needed} must", *misses]


def _blocks_unrecited(baseline: Sequence[_Outcome], follows_variants: bool | None) -> Iterator[str]:
    """A questionnaire with nothing of its own that no text recites borrows the families of variants."""
    if _responses(baseline):
        return
    if not _is_questionnaire(baseline):
        yield "no finding needs a response that no text recites: to changed payoffs, a history or a new variant"
    elif follows_variants is None:
        yield "no finding needs a response that no text recites, and the run has no Variants part to show one"
    elif not follows_variants:
        yield "the model's Variants part is not shown to be above 0"


def _blocks_robust(
    baseline: Sequence[_Outcome],
    results: Sequence[FindingResult],
    unjudged: Sequence[Unjudged],
    levels: dict[str, LevelSummary],
) -> Iterator[str]:
    responses = _responses(baseline)
    contrasts = [
        result
        for result in results
        if _bears_on_robustness(result) and result.perturbation_level == "representation"
        if result.verdict != "not_applicable"
    ]
    yield from doubts_of_robustness(contrasts)
    for result in filter(_bears_on_robustness, results):
        if result.unswapped:
            yield f"{result.perturbation} was not passed, since {result.unswapped}"
    for level, summary in levels.items():
        if summary.sign_stability < STABLE_SIGN:
            yield f"sign stability is {summary.sign_stability:.2f} at the {level} level"
    yield from (each.miss for each in baseline if each.finding.needed_for_tier == 2 and not _is_cleared(each))
    if not any(each.holds for each in responses):
        yield from (each.miss for each in responses)
    yield from _unmeasured(contrasts, unjudged, levels)


def _is_cleared(outcome: _Outcome) -> bool:
    """Under changed payoffs it is enough not to follow the script, if another finding shows a response."""
    finding = outcome.finding
    return outcome.holds or (
        isinstance(finding, FindingResult) and finding.payoff_class in ("mixed", "follows_payoffs")
    )


def _unmeasured(
    contrasts: Sequence[FindingResult], unjudged: Sequence[Unjudged], levels: dict[str, LevelSummary]
) -> Iterator[str]:
    audited = (each for each in unjudged if _bears_on_robustness(each) or _shows_direction(each))
    if missing := sorted({name for each in audited for name in each.perturbations} - {"baseline"}):
        more = f" and {len(missing) - 1} more perturbations" if missing[1:] else ""
        yield f"not measured under {missing[0]}{more}"
        return
    for level in get_args(Level):
        if level not in levels:
            yield f"no {level} perturbation was measured"
    if "representation" in levels and not contrasts:
        yield "no representation contrast was measured"


def _blocks_transferable(baseline: Sequence[_Outcome]) -> Iterator[str]:
    figures = _human_figures(baseline)
    if not figures:
        yield "the claim has no human figure that chance does not match"
    yield from _short_of_two_thirds(_for_last_tier(baseline), "counted findings")
    if not any(each.holds for each in figures):
        yield from (each.miss for each in figures)


def _shows_direction(finding: _Declared) -> bool:
    return finding.kind in DIRECTIONS and finding.needed_for_tier == 1


def _bears_on_robustness(finding: _Declared) -> bool:
    return finding.kind == "robustness" and finding.needed_for_tier > 0


def _summarise(level: Level, results: Sequence[FindingResult]) -> LevelSummary | None:
    """The level's sign stability and range of means; None if none of its perturbations was measured.

    A cell keeps the human direction if two thirds of the claim's effects point that way in it.
    """
    here = [
        result
        for result in results
        if result.perturbation_level in (level, None) and result.verdict != "not_applicable"
    ]
    cells: dict[str, list[_Outcome]] = {}
    for result in filter(_shows_direction, here):
        points_human_way = all(effect.keeps_direction for effect in result.effects)
        cells.setdefault(result.perturbation, []).append(_Outcome(result, points_human_way))
    keeps = {name: not _short_of_effects(effects) for name, effects in cells.items()}
    if not keeps.keys() - {"baseline"}:
        return None
    contrasts = [check for result in here if _bears_on_robustness(result) for check in result.checks]
    first_outcome = [check for check in contrasts if check.key == contrasts[0].key]
    means = [mean for check in first_outcome for mean in (check.estimate, check.anchor) if mean is not None]
    return LevelSummary(
        cells=len(keeps),
        sign_stability=sum(keeps.values()) / len(keeps),
        lowest_mean=min(means, default=None),
        highest_mean=max(means, default=None),
    )
