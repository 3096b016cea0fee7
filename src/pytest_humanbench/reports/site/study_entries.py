"""What a finding's entry in its study's table says: people's figure, and the model's."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_humanbench.evidence.comparisons import Comparison
from pytest_humanbench.evidence.scales import Shares, number
from pytest_humanbench.findings.checks.tracking import LEAST_SLOPE
from pytest_humanbench.findings.records import (
    Check,
    ClassCheck,
    ContrastCheck,
    DistributionCheck,
    EffectCheck,
    Judged,
    SizeCheck,
    TrackingCheck,
)
from pytest_humanbench.reports.site.document import NOTHING

_MOST_CHECKS = 3  # in one entry


class FindingTexts(NamedTuple):
    people: str
    model: str


def finding_texts(case: Judged) -> FindingTexts:
    return FindingTexts(_people(case) or NOTHING, _model(case))


def distance_name(check: DistributionCheck) -> str:
    return "W" if check.range else "TV"


def _paired(case: Judged) -> Iterator[tuple[Check, Comparison | None]]:
    """The first checks, each effect with its comparison where that can be told."""
    effects = [each for each in case.evidence.comparisons if each.method in ("effect", "tracking") and each.measures]
    remaining = iter(effects if len(effects) == len(case.result.effects) else ())
    for check in _own_checks(case)[:_MOST_CHECKS]:
        yield check, next(remaining, None) if isinstance(check, EffectCheck) else None


def _own_checks(case: Judged) -> list[Check]:
    """Without the manipulation checks that end it, which its card shows."""
    checks = list(case.result.checks)
    while checks[1:] and isinstance(checks[-1], EffectCheck) and checks[-1].is_manipulation_check:
        checks.pop()
    return checks


def _own_units(share: float | None, check: Check) -> float | None:
    """The inverse of `Shares.level`."""
    if share is None or check.range is None:
        return share
    return share / (Shares(check.range).step(1) or 1) + max(check.range[0], 0)


def _joined(parts: list[str], case: Judged) -> str:
    more = len(_own_checks(case)) > _MOST_CHECKS
    return " / ".join([part or NOTHING for part in parts] + ["…"] * more) if any(parts) else ""


def _people(case: Judged) -> str:
    parts = []
    for check, effect in _paired(case):
        anchor = _own_units(check.anchor, check)
        if isinstance(check, DistributionCheck):
            parts.append("" if check.noise_floor is None else f"{distance_name(check)} {check.noise_floor:.2f}")
        elif isinstance(check, TrackingCheck):
            parts.append(f"slope 1 (> {LEAST_SLOPE})")
        elif effect:
            parts.append(f"{'>' if effect.sign > 0 else '<'} {number(effect.null)}")
        elif (check.anchor_id or isinstance(check, SizeCheck)) and check.margin and anchor is not None:
            parts.append(f"{number(anchor)} ± {number(check.margin / (Shares(check.range).step(1) or 1))}")
        else:
            parts.append("")
    return _joined(parts, case)


def _model(case: Judged) -> str:
    parts: list[str] = []
    for check, effect in _paired(case):
        estimate, other = _own_units(check.estimate, check), _own_units(check.anchor, check)
        is_between_arms = isinstance(check, ContrastCheck) or (effect and effect.weights[1:] and not effect.null)
        if isinstance(check, ClassCheck) and check.payoff_class:
            parts.append(check.payoff_class)
        elif estimate is None:
            parts.append("")
        elif isinstance(check, DistributionCheck):
            parts.append(f"{distance_name(check)} {check.estimate:.2f}")
        elif isinstance(check, TrackingCheck):
            parts.append(f"slope {estimate:.2f}")
        elif other is not None and is_between_arms:
            parts.append(number(estimate - other, signed=True))
        else:
            parts.append(number(estimate))
    return _joined(parts, case)
