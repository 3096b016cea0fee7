"""From the format in which a release stored a baseline, or the gate's report, to the next."""

from typing import Any, cast

import msgspec

from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.formats import Plain
from pytest_humanbench.gate.held import held
from pytest_humanbench.results.migrations import comparison_1_to_2, measure_1_to_2


def baseline_1_to_2(baseline: Plain) -> Plain:
    """Its checks become comparisons, and its measures get a key and are packed."""
    prompts = baseline["prompts"]
    measures = {name: _held(old) for name, old in baseline["measures"].items()}
    cases = [
        {**case, "comparisons": [comparison_1_to_2(old, old["arms"], old.get("anchor")) for old in case["checks"]]}
        for case in baseline["cases"]
    ]
    fingerprints = {cell: {"opening": digest} for cell, digest in prompts.items()}
    setup = {"weights": baseline["weights"]} if baseline["weights"] else {}
    return {**baseline, "prompts": fingerprints, "cases": cases, "measures": measures, "setup": setup}


def report_1_to_2(report: Plain) -> Plain:
    """Each comparison becomes a row. It spoke of one wording, so what passed is amber."""

    def cases(name: str) -> list[Plain]:
        return [{**case, "left_out": case["reason"] == "is absent from this run"} for case in report[name]]

    failed = {each["game"] for each in [*report["missing"], *(row for row in report["rows"] if row["regressed"])]}
    games = sorted(failed | {row["game"] for row in report["rows"]})
    return {
        **report,
        "light": "amber" if report["passed"] else "red",
        "studies": [{"game": game, "light": "red" if game in failed else "amber", "drift": None} for game in games],
        "rows": [_row(row, report["smallest_change"]) for row in report["rows"]],
        "missing": cases("missing"),
        "not_gated": cases("not_gated"),
        "notes": [*report["notes"], "An earlier release's rule gated this run. `humanbench gate` applies today's."],
    }


def _row(old: Plain, margin: float) -> Plain:
    """Its figures were shares of the scale, and a distance's were the distances themselves."""
    shared = {name: old[name] for name in ("game", "loss", "perturbation", "change")}
    figures = {
        name: None if old[name] is None or old["loss"] == "distance" else old[name] * old["scale"]
        for name in ("baseline", "candidate", "human")
    }
    names = {"moved": old["cells"][0], "measure": old["measure"], "key": old["measure"], "findings": [old["finding"]]}
    outcome = {"state": "worse"} if old["regressed"] else {"state": "undecided", "remedy": "baseline", "needed": 12}
    return {
        **shared,
        **outcome,
        "worse_above": margin,
        "cleared_under": margin,
        "wordings": 1,
        "units": min(old["units"]),
        "parts": [{**shared, **figures, **names, "cells": old["cells"], "scale": old["scale"]}],
    }


def _held(old: Plain) -> Plain:
    measure = measure_1_to_2({**old, "units": list(map(_listed, old["units"]))}) | {"keyed_by_label": True}
    return cast(Plain, msgspec.to_builtins(held(msgspec.convert(measure, Measure), whole=True)))


def _listed(unit: Any) -> Any:
    """Format 1 wrote a lone value without its brackets."""
    return unit if unit is None or isinstance(unit, list) else [unit]
