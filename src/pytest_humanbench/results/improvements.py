"""How much of the gap to people each reasoning perturbation of a stored run closed."""

from msgspec import Struct

from pytest_humanbench.results.gaps import GapChange, compare_each, targets
from pytest_humanbench.results.runs import Run

FORMAT = 1
SIMPLE, STRUCTURED = "simple_reasoning", "structured_reasoning"


class Improvements(Struct):
    format: int
    model: str
    perturbations: dict[str, list[GapChange]]  # what each reasoning prompt changed


def reasoning_improvements(run: Run) -> Improvements | None:
    """The gaps that each closed; None for a run without either. One that lacks the baseline has no gaps."""
    played = [name for name in (SIMPLE, STRUCTURED) if any(each.perturbation == name for each in run.results.judged)]
    if not played:
        return None
    cases = [case for case in run.cases() if case.result.kind != "meta"]
    found = {}
    for name in ("baseline", *played):
        evidence = {case.result.id: case.evidence for case in cases if case.result.perturbation == name}
        found[name] = targets(evidence, run.evidence.anchors)
    compared = {name: compare_each(found["baseline"], found[name]) for name in played}
    return Improvements(FORMAT, run.results.model, compared)
