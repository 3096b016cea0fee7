"""How much of the gap to people each reasoning perturbation of a stored run closed."""

from msgspec import Struct

from pytest_humanbench.tuning.gaps import GapChange, compare_each, targets
from pytest_humanbench.verdicts.runs import Run

FORMAT = 1
SIMPLE, STRUCTURED = "simple_reasoning", "structured_reasoning"


class Improvements(Struct):
    format: int
    model: str
    perturbations: dict[str, list[GapChange]]


def reasoning_improvements(run: Run) -> Improvements | None:
    """None for a run without the two perturbations. One that lacks the baseline has no comparisons."""
    played = [name for name in (SIMPLE, STRUCTURED) if any(each.perturbation == name for each in run.results.judged)]
    if not played:
        return None
    cases = run.cases()
    found = {
        name: targets((case for case in cases if case.result.perturbation == name), run.evidence.anchors)
        for name in ("baseline", *played)
    }
    compared = {name: compare_each(found["baseline"], found[name]) for name in played}
    return Improvements(FORMAT, run.results.model, compared)
