"""The findings that matter most in a wide run, each in a few words."""

from collections import Counter
from math import inf

from pytest_humanbench.evidence.scales import Shares, number
from pytest_humanbench.findings.records import (
    Check,
    ContrastCheck,
    DistributionCheck,
    EffectCheck,
    FindingResult,
    LevelCheck,
    SizeCheck,
    TrackingCheck,
)
from pytest_humanbench.reports.text import percent, shorten
from pytest_humanbench.results.runs import Results

_GIST_LETTERS = 100


def telling_findings(results: Results) -> list[FindingResult]:
    """The baseline findings, and the perturbed ones in which the model shifted; all if there are none of those."""
    return [each for each in results.judged if each.at_baseline or each.verdict == "shifted"] or results.judged


def worst_findings(results: Results, most: int = 8) -> list[FindingResult]:
    """Each study's worst miss, by how many times its tolerance it is. Every domain has its turn before any has two.

    An effect that may yet be large enough comes last. What is inconclusive, or would fail no strict run, is left out.
    """
    clear = [each for each in telling_findings(results) if each.fails_if_strict and each.verdict != "inconclusive"]
    by_study: dict[str, FindingResult] = {}
    for result in sorted(clear, key=_tolerances_off, reverse=True):
        by_study.setdefault(result.game, result)
    shown, turns = Counter[str](), {}
    for study, result in by_study.items():
        shown[result.domain] += 1
        turns[study] = shown[result.domain]
    return sorted(by_study.values(), key=lambda result: (_tolerances_off(result) < 1, turns[result.game]))[:most]


def _tolerances_off(result: FindingResult) -> float:
    """How far the miss is shown to go, by the kinder end of its interval.

    1 is the edge of what passes. An effect may fall short by half, so none at all is 2.
    """
    if result.verdict == "too_few_valid":
        return inf
    check, (low, high) = _deciding(result), result.interval or (None, None)
    if low is None or high is None:
        return 1
    if isinstance(check, TrackingCheck):
        return -2 * high
    if isinstance(check, EffectCheck) and check.least:
        return 2 - max(low / check.least, high / check.least)
    return max(low / result.margin, -high / result.margin, 1) if result.margin else 1


def _deciding(result: FindingResult) -> Check | None:
    """The check whose figures the finding carries."""
    return next((each for each in result.checks if each.estimate == result.estimate), None)


def gist(result: FindingResult) -> str:
    """The figures of a miss, in the answer's own units."""
    check, units = _deciding(result), Shares(result.range)
    if result.verdict == "too_few_valid" and result.valid_share is not None and result.valid_share < 1:
        return f"{percent(result.valid_share)} valid"
    if result.verdict == "too_few_valid" or result.estimate is None or result.anchor is None:
        return shorten(result.message, _GIST_LETTERS)
    level, other = (number(units.own_level(each)) for each in (result.estimate, result.anchor))
    match check:
        case LevelCheck():
            return f"model {level}, people {other}"
        case ContrastCheck():
            return f"moved from {other} to {level}"
        case SizeCheck():
            own, peoples = (number(units.own_step(each), signed=True) for each in (result.estimate, result.anchor))
            return f"effect {own}, people's {peoples}"
        case DistributionCheck(spread_verdict="different") if result.estimate <= (result.margin or 0):
            return f"SD {number(check.spread_ratio)} times people's"
        case DistributionCheck():
            apart, allowed = (number(units.own_step(each or 0)) for each in (result.estimate, result.margin))
            return f"answers {apart} from people's, {allowed} allowed"
        case TrackingCheck():
            return f"its rates move by {number(result.estimate)} of what people's do"
        case EffectCheck(least=float(least)):
            own, needed = (number(units.own_step(each), True) for each in (result.estimate - result.anchor, least))
            return f"effect {own}, not shown to pass {needed}"
    return shorten(result.message, _GIST_LETTERS)
