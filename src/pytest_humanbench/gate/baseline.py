"""A baseline: the part of a run's evidence that the gate compares, small enough to commit."""

from collections.abc import Mapping
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError, counted, listed
from pytest_humanbench.evidence.comparisons import Comparison, Family, Rule, Subgroups, Tracks, Untestable, add_measure
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.base import Profile
from pytest_humanbench.gate.held import HeldMeasure, held, rounded
from pytest_humanbench.gate.setup import setup_of
from pytest_humanbench.lab.cells import FURTHER
from pytest_humanbench.lab.perturbations import Level
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.results.runs import Results, Run


class BaselineCase(Struct, omit_defaults=True):
    id: str  # the finding's
    perturbation: str
    comparisons: list[Comparison]  # its assertions
    meta: bool = False  # its anchor is a meta-analysis
    level: Level | None = None  # of its perturbation
    replays: str = ""  # the game whose histories it replays
    has_untestable: bool = False  # it could not make some comparison

    @property
    def game(self) -> str:
        return self.id.partition(".")[0]

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.perturbation


class Baseline(Struct, kw_only=True):
    """What the gate reads of a run. It puts the candidate into this form too, so that both are rounded alike.

    The file opens with `format` and `kind`, and ends with a `checksum` of its content, so an edited one is refused.
    """

    model: str
    served_name: str | None = None  # by which its server knew it
    weights: str | None  # what identifies the weights that answered, if that is known
    finished: str  # when its run ended
    profile: Profile
    seed: int
    answers: AnswerMode
    judges: list[str]  # the judges' names
    setup: dict[str, str] = {}  # how its answers came about
    prompts: dict[str, Fingerprint]  # by cell
    further_prompts: dict[str, Fingerprint] = {}  # those of its second look
    cases: list[BaselineCase]  # one for each finding and perturbation
    measures: dict[str, HeldMeasure]  # by the name that comparisons use

    @property
    def names(self) -> set[str]:
        """Those by which a server may know its model."""
        return {self.model, self.served_name or self.model}

    @property
    def wordings(self) -> int:
        """The most that a cell played at its first look."""
        return max((each.wordings for each in self.prompts.values()), default=1)

    @property
    def measure_keys(self) -> dict[str, set[str]]:
        """By cell."""
        keys: dict[str, set[str]] = {}
        for measure in self.measures.values():
            keys.setdefault(measure.cell, set()).add(measure.key)
        return keys

    def was_made_from(self, results: Results) -> bool:
        """A run that was resumed since ends later than its baseline says."""
        is_same_design = (self.model, self.seed) == (results.model, results.seed)
        return is_same_design and results.started <= self.finished <= results.finished

    def arms(self, comparison: Comparison) -> list[HeldMeasure]:
        return [self.measures[name] for name in comparison.measures]

    def cells(self, case: BaselineCase) -> set[str]:
        return {arm.cell for comparison in case.comparisons for arm in self.arms(comparison)}


def check_fixed_and_complete(results: Results, purpose: str) -> None:
    if results.status != "complete":
        raise UsageError(
            f"The run of {results.model} stopped before its end, so it cannot {purpose}. "
            "Finish it with --humanbench-resume."
        )
    models = sorted({each.model for each in results.answered_by if each.model and not each.judge}, key=len)
    # A response may give an alias, or the exact name that it stands for.
    if not all(shorter in longer for shorter, longer in pairwise(models)):
        raise UsageError(
            f"The run of {results.model} was answered by several models ({listed(models)}), so it cannot {purpose}. "
            "Turn off the service's fallbacks, or name an exact version, and run it again."
        )
    if results.sequential:
        raise UsageError(
            f"The run of {results.model} stopped cells early, so it cannot {purpose}: the gate needs sizes "
            "that were fixed beforehand. Run it again."
        )


def check_wordings(baseline: Baseline, name: str, prompts: Mapping[str, Fingerprint]) -> None:
    """Refuse a candidate that leaves out wordings of the baseline, since a regression in those would pass."""
    for cell in sorted(prompts.keys() & baseline.prompts.keys()):
        own, held = prompts[cell].wordings, baseline.prompts[cell].wordings
        if own < held:
            raise UsageError(
                f"The baseline {name} holds {held} wordings of {cell} and this run {own}, so a regression in the "
                f"others would pass. Run it with --humanbench-wordings {baseline.wordings} and at least as many units, "
                "or gate those that both have with --humanbench-gate-matching (--matching in `humanbench gate`)."
            )


def check_dealing(baseline: Baseline, name: str, changed: Mapping[str, Fingerprint]) -> None:
    """Name the cause where prompts differ since a family's problems were dealt to another number of wordings."""
    for cell, own in changed.items():
        held = baseline.prompts[cell]
        if own.opening == held.opening and own.wordings != held.wordings:
            raise UsageError(
                f"The baseline {name} holds {counted(held.wordings, 'wording')} of {cell} and this run {own.wordings}, "
                f"which puts its problems in other words. Run it with --humanbench-wordings {held.wordings}, or gate "
                "the other cells with --humanbench-gate-matching (--matching in `humanbench gate`)."
            )


def make_baseline(run: Run) -> Baseline:
    """The run as a baseline. Refuses one that would leave part of what it selected unguarded."""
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
    baseline = snapshot(run)
    return replace(baseline, cases=list(map(_without_people, baseline.cases)))


def snapshot(run: Run) -> Baseline:
    """The run's comparisons, with each distinct measure once, in all the wordings that it played."""
    results = run.results
    measures: dict[str, Measure] = {}
    cases = [_case(case, measures) for case in run.gated_cases() if case.result.verdict != "not_applicable"]
    # Only a measure that is held against an anchor needs more than each unit's mean.
    anchored = {name for case in cases for each in case.comparisons if each.anchor for name in each.measures}
    return Baseline(
        model=results.model,
        served_name=results.entry.get("source") if results.is_served_by_us else results.server.get("served_name"),
        weights=results.weights,
        finished=results.finished,
        profile=results.profile,
        seed=results.seed,
        answers=results.answers,
        judges=results.judges,
        setup=setup_of(results),
        prompts={cell.id: cell.fingerprint for cell in results.cells},
        further_prompts={cell.id.removesuffix(FURTHER): cell.fingerprint for cell in results.further_cells},
        cases=cases,
        measures={name: held(measures[name], name in anchored) for name in sorted(measures)},
    )


def _case(case: Judged, measures: dict[str, Measure]) -> BaselineCase:
    """Its comparisons without what only their verdicts need. Their measures are added to `measures`."""
    comparisons = [
        replace(
            comparison,
            measures=[add_measure(measures, arm) for arm in case.evidence.arms(comparison)],
            weights=list(map(rounded, comparison.weights)),
            null=rounded(comparison.null),
            margin=comparison.margin and rounded(comparison.margin),
            rule=_gated_rule(comparison.rule),
            given=[],
        )
        for comparison in case.evidence.comparisons
        if comparison.measures
    ]
    result = case.result
    return BaselineCase(
        result.id,
        result.perturbation,
        comparisons,
        meta=result.kind == "meta",
        level=result.perturbation_level,
        replays=result.replays,
        has_untestable=any(isinstance(each.rule, Untestable) for each in case.evidence.comparisons),
    )


def _without_people(case: BaselineCase) -> BaselineCase:
    """A file that is committed should not hold each person's answer, and the gate reads the candidate's copy."""
    kept = [replace(each, rule=None) if isinstance(each.rule, Subgroups) else each for each in case.comparisons]
    return replace(case, comparisons=kept)


def _gated_rule(rule: Rule | None) -> Rule | None:
    """What the gate reads of it."""
    if isinstance(rule, Family) and rule.exchanged:
        return Family(0, ("", ""), exchanged=rule.exchanged)
    if isinstance(rule, Subgroups) and rule.aspect != "individuals":
        return rule
    return rule if isinstance(rule, Tracks) else None
