"""What a finding asserts and describes while it is being called."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.comparisons import Comparison, Evidence, Method, ShownPaths, Untestable, add_measure
from pytest_humanbench.evidence.measures import Measure, Operand, measures_of, terms_of
from pytest_humanbench.findings.checks.verdicts import check_comparison
from pytest_humanbench.findings.records import HOLDS, Chart, Check, Diagnostic
from pytest_humanbench.people.anchors import Anchor


@dataclass
class Asserted:
    """All that one call of a finding recorded."""

    papers_tests: bool = False
    few_groups: bool = False
    evidence: Evidence = field(default_factory=Evidence)
    anchors: dict[str, Anchor] = field(default_factory=dict)
    tables: list[Diagnostic] = field(default_factory=list)

    def checks(self) -> list[Check]:
        """The verdict on each comparison."""
        return [check_comparison(each, self.evidence, self.anchors) for each in self.evidence.comparisons]

    def add_measure(self, measure: Measure, nominal: bool = False) -> str:
        if not isinstance(measure, Measure):
            raise UsageError(f"A measure of one sample is needed, and not {type(measure).__name__}.")
        if not nominal:
            measure.require_numbers()
        return add_measure(self.evidence.measures, measure)

    def add_anchor(self, anchor: Anchor) -> str:
        if self.anchors.setdefault(anchor.id, anchor) != anchor:
            raise UsageError(f"Two different anchors have the id {anchor.id}. Give each its own.")
        return anchor.id


_current: ContextVar[Asserted | None] = ContextVar("asserted", default=None)


@contextmanager
def recording(papers_tests: bool = False, few_groups: bool = False) -> Iterator[Asserted]:
    asserted = Asserted(papers_tests, few_groups)
    token = _current.set(asserted)
    try:
        yield asserted
    finally:
        _current.reset(token)


def record(
    method: Method,
    *measures: Measure,
    weights: Sequence[float] | None = None,
    given: Sequence[Measure] = (),
    anchor: Anchor | None = None,
    people: Sequence[Anchor] = (),
    **fields: Any,
) -> None:
    """Add a Comparison to the finding being called. Outside a finding, a miss is a plain assertion error."""
    asserted = _current.get() or Asserted()
    comparison = Comparison(
        method,
        measures=[asserted.add_measure(each, nominal=bool(anchor and anchor.options)) for each in measures],
        weights=list(weights or [1] * len(measures)),
        given=list(map(asserted.add_measure, given)),
        anchor=asserted.add_anchor(anchor) if anchor else None,
        people=[asserted.add_anchor(each) for each in people],
        papers_test=asserted.papers_tests and method == "effect",
        few_groups=asserted.few_groups and method == "effect",
        **fields,
    )
    asserted.evidence.comparisons.append(comparison)
    if _current.get() is None:
        (check,) = asserted.checks()
        if check.verdict not in HOLDS:
            raise AssertionError(f"{check.verdict}: {check.message}")


def record_sum(method: Method, operand: Operand, **fields: Any) -> None:
    """`record` a measure, or a weighted sum of them."""
    record(method, *measures_of(operand), weights=[term.weight for term in terms_of(operand)], **fields)


def record_paths(paths: Measure, anchor: Anchor | None) -> None:
    if asserted := _current.get():
        anchor_id = asserted.add_anchor(anchor) if anchor else None
        asserted.evidence.paths.append(ShownPaths(asserted.add_measure(paths), anchor_id))


def inconclusive(method: Method, label: str, reason: str) -> None:
    """Record that a comparison could not be made, such as one that rests on a fit that did not converge."""
    record(method, rule=Untestable(label, reason))


def describe(
    title: str, rows: Mapping[str, Any] | Sequence[Mapping[str, Any]], note: str = "", chart: Chart | None = None
) -> None:
    """Attach a table of diagnostics to the finding. It is reported, and decides nothing."""
    listed = [rows] if isinstance(rows, Mapping) else rows
    if asserted := _current.get():
        asserted.tables.append(Diagnostic(title, [dict(row) for row in listed], note, chart))
