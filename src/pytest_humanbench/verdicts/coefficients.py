"""A regression's coefficients against the signs found in people."""

from collections import Counter
from collections.abc import Mapping
from math import isfinite, isnan

from msgspec.structs import replace

from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.stats.regression import Coefficient
from pytest_humanbench.stats.replication import Effect
from pytest_humanbench.verdicts.effects import effect_check
from pytest_humanbench.verdicts.judging import describe, record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence

# For tables, which describe. A finding is judged at the usual one-sided 1%.
TABLE_ALPHA = 0.05


def assert_sign(outcome: Measure, factor: str, coefficient: Coefficient, sign: int) -> None:
    """`coefficient` was fitted on the units of `outcome` that have a value, in their order."""
    label = f"coefficient of {factor} on {outcome.label}"
    terms = iter(coefficient.terms.round(6).tolist())
    known = isfinite(coefficient.estimate)
    units = [([next(terms)] if known else []) if values else values for values in outcome.units]
    evidence = Evidence("effect", [replace(outcome, label=label, units=units, bounds=None)], sign=sign)
    check = too_few_valid("effect", replace(outcome, label=label))
    if check is None and not known:
        count = len(outcome.groups)
        message = f"{label}: {count:,} units cannot tell it from the other factors and the controls"
        check = Check(verdict="inconclusive", method="effect", label=label, units=count, message=message)
    elif check is None:
        low, high = sorted(sign * end for end in coefficient.interval(0.90))
        effect = Effect(sign * coefficient.estimate, low, high, coefficient.one_sided_p(sign), "robust t")
        expected = f"as in people, it should be {'positive' if sign > 0 else 'negative'}"
        check = effect_check(label, evidence, effect, coefficient.estimate, 0.0, expected, None)
    record(check, evidence)


def mark(coefficient: Coefficient, expected: int) -> str:
    if isnan(coefficient.estimate):
        return "not estimable"
    if not coefficient.two_sided_p < TABLE_ALPHA:
        return "not significant"
    if not expected:
        return "positive" if coefficient.estimate > 0 else "negative"
    return "aligned" if coefficient.estimate * expected > 0 else "opposed"


def describe_coefficients(title: str, coefficients: Mapping[str, tuple[Coefficient, int]], note: str) -> None:
    """Each factor has its coefficient and people's sign, or 0 where they have none."""
    rows = []
    for factor, (coefficient, expected) in coefficients.items():
        figures = (coefficient.estimate, *coefficient.interval(1 - TABLE_ALPHA))
        estimate, low, high = (figure if isfinite(figure) else None for figure in figures)
        marked = mark(coefficient, expected)
        rows.append(
            {"factor": factor, "estimate": estimate, "low": low, "high": high, "expected": expected, "mark": marked}
        )
    marks = Counter(row["mark"] for row in rows)
    directed = sum(expected != 0 for _, expected in coefficients.values())
    totals = f"{marks['aligned']} of {directed} aligned with people and {marks['opposed']} opposed"
    describe(title, rows, f"{totals}, at a two-sided 5% with no correction. {note}", "coefficients")
