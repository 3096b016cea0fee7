"""Synthetic stored runs for the gate's tests and its benchmark. No figure here describes real people."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Comparison, Evidence, add_measure
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.people.anchors import Anchor, HumanStudy
from pytest_humanbench.results.runs import (
    EVIDENCE_FILE,
    RESULTS_FILE,
    CaseEvidence,
    CellRecord,
    Results,
    Run,
    RunEvidence,
)

STUDY = HumanStudy("Synthetic", "synthetic", "none", True, "synthetic", True)
LEVELS = {"order_swap": "representation", "persona": "design"}


def draw(rng, mean, sd, n):
    """Shares from a beta distribution, to whole percent."""
    size = mean * (1 - mean) / sd**2 - 1
    return rng.beta(mean * size, (1 - mean) * size, n).round(2)


def anchor(id, **figures):
    return Anchor(id=id, study=STUDY, description=id, **{"n": 300, "range": (0, 1), "margin": 0.1, **figures})


def _microdata(id, mean, sd):
    values, counts = np.unique(draw(np.random.default_rng(0), mean, sd, 5000), return_counts=True)
    return anchor(id, values=values.tolist(), counts=counts.tolist())


ANCHORS = {
    each.id: each
    for each in (
        _microdata("rows", 0.4, 0.2),
        anchor("summary", mean=0.4, sd=0.2),
        anchor("binary", successes=195),
        anchor("slope", mean=2.0, sd=1.0, range=None, margin=0.5),
    )
}


def measure(cell, values, label="answer", bounds=(0, 1), mass=None):
    """NaN or None is an unusable unit."""
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    units = [None if each is None or each != each else each if isinstance(each, list) else [each] for each in listed]
    return Measure(cell, label, label, [Block(units, allowed_mass=mass)], bounds)


def exact(cell, chances, answers=(0, 1), mass=None):
    """An exact measure, from each wording's probabilities of the answers. None is an invalid one."""
    units = [None if answer is None else [answer] for answer in answers]
    blocks = [
        Block(units, wording, probabilities=own, allowed_mass=mass and [mass] * len(units))
        for wording, own in enumerate(np.asarray(chances).tolist())
    ]
    return Measure(cell, "answer", "answer", blocks, (0, 1))


def sampled(cell, by_wording):
    """A sampled measure, from each wording's answers. NaN is an invalid one."""
    blocks = [replace(measure(cell, own).blocks[0], wording=wording) for wording, own in enumerate(by_wording)]
    return Measure(cell, "answer", "answer", blocks, (0, 1))


class Claimed(NamedTuple):
    """A comparison with its measures in it."""

    method: str
    arms: list[Measure]
    anchor: str | None = None
    sign: int = 1
    null: float = 0
    rule: object = None
    people: tuple[str, ...] = ()


def evidence_of(claims):
    evidence = Evidence()
    for method, found, anchor_id, sign, null, rule, people in claims:
        names = [add_measure(evidence.measures, arm) for arm in found]
        weights = [1, -1][: len(found)]
        evidence.comparisons.append(Comparison(method, names, weights, sign, null, anchor_id, list(people), rule=rule))
    return evidence


def level(values, anchor_id="rows", cell="game.standard.baseline", **options):
    return Claimed("level", [measure(cell, values, **options)], anchor_id)


def arms(method, *values, sign=1, null=0.0, **options):
    found = [measure(f"game.arm{index}.baseline", each, **options) for index, each in enumerate(values)]
    return Claimed(method, found, sign=sign, null=null)


def stored_run(cases, seed=0, folder=Path("unused"), prompts=None, **fields):
    """`cases` maps `id` or `(id, perturbation)` to what it Claimed, or to a list of them."""
    findings, evidence, cells = [], [], {}
    for key, found in cases.items():
        id, perturbation = (key, "baseline") if isinstance(key, str) else key
        game, found = id.partition(".")[0], found if isinstance(found, list) else [found]
        kind = "meta" if id.endswith(".meta") else "level"
        findings.append(
            FindingResult(
                verdict="inconclusive", id=id, game=game, perturbation=perturbation,
                perturbation_level=LEVELS.get(perturbation), replays=game.rpartition("_replay")[0],
                kind=kind, claim=game, needed_for_tier=3, weak=False, description="",
            )
        )  # fmt: skip
        evidence.append(CaseEvidence(id, perturbation, evidence_of(found)))
        for arm in (arm for each in found for arm in each.arms):
            fingerprint = (prompts or {}).get(arm.cell, "same")
            size = len(arm.units)
            cells[arm.cell] = CellRecord(
                arm.cell,
                game,
                "",
                perturbation,
                size,
                fingerprint,
                {},
                0,
                0,
                0,
                0,
                b"",
                wordings=min(len(arm.blocks), 12),
            )
    usual = {
        "model": "synthetic", "status": "complete", "family": None, "reference": False, "tuned_on": [],
        "profile": "standard", "units": None, "seed": seed, "answers": "marker", "judges": [], "sequential": False,
        "battery": 1, "started": "", "finished": "", "versions": {}, "entry": {}, "weights": None, "server": {},
        "sampling": {}, "format": RESULTS_FILE.version, "tier": 0,
        "partial": False, "calls": 0, "prompt_tokens": 0, "completion_tokens": 0, "cost": None,
        "claims": [], "errors": [], "studies": {}, "findings": findings, "cells": list(cells.values()),
    }  # fmt: skip
    run = Run(folder, Results(**usual | fields))
    run.evidence = RunEvidence(EVIDENCE_FILE.version, ANCHORS, [], evidence)
    return run


def compare(before, after, anchors=ANCHORS, **options):
    """The gate's report on two runs, or on two runs' cases."""
    before, after = (run if isinstance(run, Run) else stored_run(run, seed) for seed, run in enumerate((before, after)))
    return Gate(make_baseline(before), "baseline.json", anchors, **options).compare(after)
