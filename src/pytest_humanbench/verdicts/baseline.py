"""A baseline: the unit-level data of one run, in one file that is fit to commit."""

from hashlib import sha256
from statistics import fmean
from typing import TypeAlias

from msgspec import Struct, json

from pytest_humanbench.errors import UsageError
from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.verdicts.runs import Results, Run

FORMAT = 1
KIND = "pytest-humanbench baseline"
ANCHORED = ("level", "distribution")

Number: TypeAlias = int | float


class StoredMeasure(Struct, omit_defaults=True):
    """A unit is None if it is unusable, and else its value or its values."""

    cell: str
    label: str
    units: list[Number | list[Number] | None]
    bounds: tuple[Number, Number] | None = None
    allowed_mass: list[Number | None] | None = None

    @property
    def values(self) -> list[list[Number] | None]:
        return [unit if unit is None or isinstance(unit, list) else [unit] for unit in self.units]


class StoredCheck(Struct, omit_defaults=True):
    method: str
    arms: list[str]  # keys of measures
    anchor: str | None = None
    sign: int = 1
    null: Number = 0


class StoredCase(Struct, omit_defaults=True):
    id: str
    perturbation: str
    checks: list[StoredCheck]
    meta: bool = False

    @property
    def game(self) -> str:
        return self.id.partition(".")[0]

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.perturbation


class Baseline(Struct, kw_only=True):
    """The gate puts the candidate into this form too, so that both are rounded alike."""

    format: int
    kind: str
    model: str
    weights: str | None
    finished: str
    profile: str
    seed: int
    answers: str
    judges: list[str]
    prompts: dict[str, str]  # each cell's fingerprint
    cases: list[StoredCase]
    measures: dict[str, StoredMeasure]
    checksum: str = ""

    def cells(self, case: StoredCase) -> set[str]:
        return {self.measures[arm].cell for check in case.checks for arm in check.arms}


def check_fixed_and_complete(results: Results, purpose: str) -> None:
    if results.status != "complete":
        raise UsageError(
            f"The run of {results.model} stopped before its end, so it cannot {purpose}. "
            "Finish it with --humanbench-resume."
        )
    if results.sequential:
        raise UsageError(
            f"The run of {results.model} stopped cells early, so it cannot {purpose}: the gate needs sizes "
            "that were fixed beforehand. Run it without --humanbench-sequential."
        )


def make_baseline(run: Run) -> Baseline:
    """Refuses a run that would leave part of what it selected unguarded."""
    results = run.results
    check_fixed_and_complete(results, "be a baseline")
    if results.errors:
        raise UsageError(
            f"The run of {results.model} cannot be a baseline, since these findings gave no verdict: "
            f"{listed(results.errors)}. Mend or deselect them, and run again with --humanbench-resume."
        )
    if results.unanswered or not results.judged:
        raise UsageError(
            f"No finding of {results.model} had enough valid answers, so its run cannot be a baseline. "
            "Read its transcripts, and try --humanbench-answers json."
        )
    return snapshot(run)


def snapshot(run: Run) -> Baseline:
    results = run.results
    judged = [case for case in run.cases() if case.result.verdict != "not_applicable"]
    measures = _Measures()
    cases = [
        StoredCase(
            case.result.id,
            case.result.perturbation,
            [
                StoredCheck(
                    each.method,
                    [measures.key(arm, whole=each.method in ANCHORED) for arm in each.arms],
                    each.anchor_id,
                    each.sign,
                    _rounded(each.null),
                )
                for each in case.evidence
                if each.method != "path"
            ],
            case.result.kind == "meta",
        )
        for case in judged
    ]
    return Baseline(
        format=FORMAT,
        kind=KIND,
        model=results.model,
        weights=results.weights,
        finished=results.finished,
        profile=results.profile,
        seed=results.seed,
        answers=results.answers,
        judges=results.judges,
        prompts={cell.id: cell.prompts for cell in results.cells},
        cases=cases,
        measures=measures.stored(),
    )


class _Measures:
    """Each distinct measure once, under a key that stays the same from run to run."""

    def __init__(self) -> None:
        self._found: dict[str, Measure] = {}
        self._whole: set[str] = set()

    def key(self, measure: Measure, whole: bool) -> str:
        """Only a measure that is held against an anchor needs more than each unit's mean."""
        key = _digest([measure.cell, measure.label])
        while self._found.setdefault(key, measure) != measure:
            key = _digest(key)
        if whole:
            self._whole.add(key)
        return key

    def stored(self) -> dict[str, StoredMeasure]:
        ordered = sorted(self._found.items(), key=lambda item: (item[1].cell, item[1].label, item[0]))
        return {key: _stored(measure, key in self._whole) for key, measure in ordered}


def _stored(measure: Measure, whole: bool) -> StoredMeasure:
    def unit(values: list[float] | None) -> Number | list[Number] | None:
        if values is None:
            return None
        if len(values) == 1:
            return _rounded(values[0])
        return _rounded(fmean(values)) if values and not whole else list(map(_rounded, values))

    bounds, masses = measure.bounds, measure.allowed_mass
    return StoredMeasure(
        measure.cell,
        measure.label,
        list(map(unit, measure.units)),
        bounds and (_rounded(bounds[0]), _rounded(bounds[1])),
        [None if mass is None else _rounded(round(mass, 3)) for mass in masses] if masses else None,
    )


def _rounded(value: float) -> Number:
    short = float(f"{value:.6g}" if value % 1 else value)
    return int(short) if short.is_integer() and abs(short) < 2**53 else short


def _digest(value: object) -> str:
    return sha256(json.encode(value)).hexdigest()[:8]


def listed(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
