"""From a recorded comparison to its check."""

from collections.abc import Mapping

from pytest_humanbench.evidence.comparisons import (
    Comparison,
    Evidence,
    Family,
    Fit,
    FollowsPayoffs,
    Manipulation,
    Method,
    MovesThreshold,
    Recognition,
    Slope,
    Subgroups,
    Tracks,
    Unanchored,
    Untestable,
)
from pytest_humanbench.findings.checks.anchored import check_level
from pytest_humanbench.findings.checks.associations import check_coefficient, check_slope
from pytest_humanbench.findings.checks.contrasts import check_contrast
from pytest_humanbench.findings.checks.distributions import check_distribution
from pytest_humanbench.findings.checks.effects import check_effect, check_manipulation
from pytest_humanbench.findings.checks.nominal import check_nominal
from pytest_humanbench.findings.checks.payoffs import check_follows_payoffs, check_recognition, check_threshold
from pytest_humanbench.findings.checks.sizes import check_size
from pytest_humanbench.findings.checks.subgroups import check_subgroups
from pytest_humanbench.findings.checks.tracking import check_tracking
from pytest_humanbench.findings.checks.validity import check_valid
from pytest_humanbench.findings.checks.wordings import tell_of_wordings
from pytest_humanbench.findings.records import (
    Check,
    ClassCheck,
    ContrastCheck,
    DistributionCheck,
    EffectCheck,
    LevelCheck,
    SizeCheck,
    SubgroupCheck,
    TrackingCheck,
)
from pytest_humanbench.people.anchors import Anchor

_KINDS: Mapping[Method, type[Check]] = {
    "level": LevelCheck,
    "distribution": DistributionCheck,
    "effect": EffectCheck,
    "size": SizeCheck,
    "tracking": TrackingCheck,
    "contrast": ContrastCheck,
    "class": ClassCheck,
    "subgroups": SubgroupCheck,
}


def check_comparison(comparison: Comparison, evidence: Evidence, anchors: Mapping[str, Anchor]) -> Check:
    """The verdict and its figures. They depend on nothing but these arguments."""
    check = _check(comparison, evidence, anchors)
    measures = [*evidence.arms(comparison), *evidence.given(comparison)]
    check.exact = bool(measures) and all(measure.exact for measure in measures)
    if measures:
        tell_of_wordings(check, measures)
    return check


def _check(comparison: Comparison, evidence: Evidence, anchors: Mapping[str, Anchor]) -> Check:
    arms, given = evidence.arms(comparison), evidence.given(comparison)
    people = [anchors[id] for id in comparison.people]
    match comparison:
        case Comparison(rule=Untestable(label, reason)):
            return _KINDS[comparison.method](verdict="inconclusive", key="", label=label, message=f"{label}: {reason}")
        case Comparison(anchor=str(anchor), margin=margin) if margin is not None:
            whole = check_nominal if anchors[anchor].options else check_distribution
            check = check_level if comparison.method == "level" else whole
            return check(evidence.operand(comparison), anchors[anchor], margin)
        case Comparison(method="size", margin=margin) if margin is not None:
            return check_size(evidence.operand(comparison), people, margin)
        case Comparison(rule=Tracks() as rule):
            return check_tracking(arms, rule)
        case Comparison(rule=Subgroups() as subgroups):
            return check_subgroups(arms[0], subgroups)
        case Comparison(rule=Manipulation(share)):
            return check_manipulation(comparison, evidence.weighted_sum(comparison), share)
        case Comparison(rule=Family() as family):
            return check_contrast(comparison, arms[0], arms[1], family)
        case Comparison(rule=Slope()):
            return check_slope(comparison, arms[0], given[0], given[1])
        case Comparison(rule=Fit() as fit):
            return check_coefficient(comparison, arms[0], fit)
        case Comparison(rule=FollowsPayoffs()):
            return check_follows_payoffs(arms[0], given[0])
        case Comparison(rule=MovesThreshold() as threshold):
            return check_threshold(arms[0], given, threshold)
        case Comparison(rule=Recognition(variants)):
            return check_recognition(dict(zip(variants, given, strict=True)))
        case Comparison(rule=Unanchored()):
            return check_valid(arms[0])
        case Comparison(method="effect"):
            return check_effect(comparison, evidence.weighted_sum(comparison), people)
    raise ValueError(f"{comparison} lacks what its verdict needs")
