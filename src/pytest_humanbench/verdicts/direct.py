"""Judging a case without pytest."""

from inspect import signature
from typing import Any

from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.verdicts.anchors import Anchors
from pytest_humanbench.verdicts.cases import Case, CellSource
from pytest_humanbench.verdicts.judging import judging, not_applicable
from pytest_humanbench.verdicts.records import Judged
from pytest_humanbench.verdicts.robustness import Contrast

ARGUMENTS = frozenset({"sample", "samples", "anchors", "each", "contrast", "humanbench_settings"})


def can_judge(case: Case) -> bool:
    """False for a finding that needs pytest fixtures of its own."""
    return ARGUMENTS.issuperset(signature(case.finding.function).parameters)


def judge(case: Case, source: CellSource, anchors: Anchors) -> Judged:
    try:
        cells = [cell.id for cell in case.needed_cells(source)]
        samples = case.samples(source)
        offered: dict[str, Any] = {
            "sample": samples[0],
            "samples": samples,
            "anchors": anchors,
            "each": case.finding.each,
            "contrast": Contrast(case, source),
            "humanbench_settings": case.design.settings,
        }
        with judging(case.design.settings.sequential) as judgement:
            case.finding.function(**{name: offered[name] for name in signature(case.finding.function).parameters})
    except NotApplicable as reason:
        return not_applicable(case, str(reason))
    return judgement.conclude(case, cells)
