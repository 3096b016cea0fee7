"""Judging a case: the assertions inside a finding add checks, and together they give its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import asdict

from pytest_humanbench.errors import UsageError
from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.lab.store import plain
from pytest_humanbench.verdicts.cases import Case
from pytest_humanbench.verdicts.records import (
    HOLDS,
    Chart,
    Check,
    Evidence,
    Figures,
    FindingResult,
    Judged,
    Method,
    Table,
)

FEWEST_VALID = 0.8
# The plainest effect needs this many units, so what rests on no test (a class, a rank) does too.
FEWEST_UNITS = 7
# Scoring cannot show a refusal; a model that puts less than this on allowed answers is not answering.
LEAST_ALLOWED_MASS = 0.1


@dataclass
class Judgement:
    sequential: bool = False
    checks: list[Check] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    def conclude(self, case: Case, cells: Sequence[str]) -> Judged:
        """A finding holds only if all its checks do, which needs no correction."""
        if not self.checks:
            raise UsageError(
                f"The finding {case.finding.id} asserts nothing. End it with assert_equivalent, "
                "assert_same_distribution, assert_above, assert_below or assert_robust."
            )
        order = ["too_few_valid", "different", "shifted", "not_replicated", "inconclusive"]
        deciding = min(self.checks, key=lambda check: [*order, check.verdict].index(check.verdict))
        figures = {name: value for name, value in asdict(deciding).items() if name in Figures.__struct_fields__}
        result = _result(case, cells=list(cells), checks=self.checks, tables=self.tables, **figures)
        return Judged(case.model, result, self.evidence)


_current: ContextVar[Judgement | None] = ContextVar("judgement", default=None)


@contextmanager
def judging(sequential: bool = False) -> Iterator[Judgement]:
    token = _current.set(judgement := Judgement(sequential))
    try:
        yield judgement
    finally:
        _current.reset(token)


def current() -> Judgement:
    return _current.get() or Judgement()


def record(check: Check, evidence: Evidence | None = None) -> None:
    """Add a check to the finding being judged. Outside a finding, a miss is a plain assertion error."""
    if _current.get() is None and check.verdict not in HOLDS:
        raise AssertionError(f"{check.verdict}: {check.message}")
    current().checks.append(check)
    if evidence:
        current().evidence.append(evidence)


def describe(
    title: str, rows: Mapping[str, Any] | Sequence[Mapping[str, Any]], note: str = "", chart: Chart | None = None
) -> None:
    """Attach a table of diagnostics to the finding. It is reported, and decides nothing."""
    listed = [rows] if isinstance(rows, Mapping) else rows
    current().tables.append(Table(title, [dict(row) for row in listed], note, chart))


def inconclusive(method: Method, label: str, reason: str) -> None:
    """Record that a check could not be made, such as a fit that did not converge."""
    record(Check(verdict="inconclusive", method=method, label=label, message=f"{label}: {reason}"))


def too_few_valid(method: Method, *arms: Measure) -> Check | None:
    """The check to record in place of a judgement, if an arm has too few usable units."""
    for arm in arms:
        mass = arm.mean_allowed_mass
        if arm.valid_share < FEWEST_VALID:
            reason = f"only {arm.valid_share:.0%} of {len(arm.units):,} units are usable; {FEWEST_VALID:.0%} are needed"
        elif mass is not None and mass < LEAST_ALLOWED_MASS:
            reason = f"allowed answers held only {mass:.0%} of the probability; {LEAST_ALLOWED_MASS:.0%} is needed"
        else:
            continue
        return Check(
            verdict="too_few_valid",
            method=method,
            label=arms[0].label,
            units=len(arm.groups),
            valid_share=arm.valid_share,
            message=f"{arm.label}: {reason}",
        )
    return None


def not_applicable(case: Case, reason: str) -> Judged:
    return Judged(case.model, _result(case, verdict="not_applicable", message=reason))


def _result(case: Case, **fields: Any) -> FindingResult:
    finding = case.finding
    return FindingResult(
        id=finding.id,
        game=finding.game,
        perturbation=case.perturbation.name,
        perturbation_level=case.perturbation.level,
        kind=finding.kind,
        claim=finding.claim,
        needed_for_tier=finding.tier,
        weak=finding.weak,
        description=finding.description,
        **fields,
    )


def to_json(judged: Judged) -> str:
    """Only text may travel on an xdist report: a NumPy number there can turn a failing run green."""
    return msgspec.json.encode(judged, enc_hook=plain).decode()


def from_json(text: str) -> Judged:
    return msgspec.json.decode(text, type=Judged)
