"""From the format in which a release stored a baseline, or the gate's report, to the next."""

from typing import Any

from pytest_humanbench.formats import Plain
from pytest_humanbench.results.migrations import comparison_1_to_2, measure_1_to_2


def baseline_1_to_2(baseline: Plain) -> Plain:
    """Its checks become comparisons, and its measures get a key and a block."""
    prompts = baseline["prompts"]
    measures = {
        name: measure_1_to_2({**old, "units": list(map(_listed, old["units"]))}, prompts.get(old["cell"], ""))
        | {"keyed_by_label": True}
        for name, old in baseline["measures"].items()
    }
    cases = [
        {**case, "comparisons": [comparison_1_to_2(old, old["arms"], old.get("anchor")) for old in case["checks"]]}
        for case in baseline["cases"]
    ]
    fingerprints = {cell: {"opening": digest} for cell, digest in prompts.items()}
    return {**baseline, "prompts": fingerprints, "cases": cases, "measures": measures}


def report_1_to_2(report: Plain) -> Plain:
    """A case says in a field whether the run left it out."""

    def cases(name: str) -> list[Plain]:
        return [{**case, "left_out": case["reason"] == "is absent from this run"} for case in report[name]]

    return {**report, "missing": cases("missing"), "not_gated": cases("not_gated")}


def _listed(unit: Any) -> Any:
    """Format 1 wrote a lone value without its brackets."""
    return unit if unit is None or isinstance(unit, list) else [unit]
