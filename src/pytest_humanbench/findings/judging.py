"""Calling a finding, which is done here alone, and giving its verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.counting import watching_counts
from pytest_humanbench.evidence.measures import NeedsDraws
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Case, CellSource, Contrast
from pytest_humanbench.findings.declaration import ARGUMENTS, Finding
from pytest_humanbench.findings.exclusions import exclusions
from pytest_humanbench.findings.recording import Asserted, recording
from pytest_humanbench.findings.records import HOLDS, Check, EffectCheck, Figures, FindingResult, Judged
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.people.anchors import Anchors

_WORST_FIRST = ("too_few_valid", "different", "shifted", "not_replicated", "inconclusive")


class AssertsNothing(UsageError):
    """A finding returned without having recorded a comparison."""


def refuse_fixtures(finding: Finding) -> None:
    """For a caller without pytest, which must not pass over a finding in silence."""
    if not finding.fixtures:
        return
    name = finding.fixtures[0]
    if meant := get_close_matches(name, ARGUMENTS, n=1, cutoff=0.8):
        raise UsageError(f"The finding {finding.id} takes an argument {name}. Did you mean {meant[0]!r}?")
    needs, fix = f"takes the pytest fixture {name}", "let it do without the fixture"
    if name == "self":
        needs, fix = "takes an instance of its test class", "make it a function"
    raise UsageError(
        f"The finding {finding.id} {needs}, which only `humanbench run` and pytest can give it. "
        f"Run it there, {fix}, or choose other games."
    )


def call_finding(
    case: Case, source: CellSource, anchors: Anchors, function: Callable[..., object] | None = None
) -> Asserted:
    """What the finding asserts of its cells, once they are played. Raises NotApplicable if they will not be.

    `function` stands for the finding's own, with its pytest fixtures already given.
    """
    try:
        return _call(case, source, anchors, function)
    except NeedsDraws:
        return _call(case, _Draws(source, case.design.settings.seed), anchors, function)


@dataclass(frozen=True)
class _Draws:
    """Cells for a finding that counts units one by one: exact ones are drawn from, which needs no call."""

    source: CellSource
    seed: int

    def check(self, cell: Cell) -> None:
        self.source.check(cell)

    def sample(self, cell: Cell) -> Sample:
        return self.source.sample(cell).drawn(cell.units, self.seed)


def _call(case: Case, source: CellSource, anchors: Anchors, function: Callable[..., object] | None) -> Asserted:
    finding, settings = case.finding, case.design.settings
    makers: dict[str, Callable[[], object]] = {
        "sample": lambda: case.samples(source)[0],
        "samples": lambda: case.samples(source),
        "contrast": lambda: Contrast(case, source),
        "anchors": lambda: anchors.for_profile(settings.profile),
        "each": lambda: finding.each,
        "humanbench_settings": lambda: settings,
        "humanbench_model": lambda: case.model,
    }
    arguments = {name: makers[name]() for name in finding.arguments}
    has_few_groups = settings.profile in finding.games[0].few_groups_in and not settings.units
    with recording(settings.profile == "paper", has_few_groups) as asserted, watching_counts() as counted:
        (function or finding.function)(**arguments)
    if not asserted.evidence.comparisons:
        raise AssertsNothing(
            f"The finding {finding.id} asserts nothing. End it with assert_equivalent, "
            "assert_same_distribution, assert_above, assert_below, assert_robust or another of our assertions."
        )
    if counted:
        caution = f"Any test or interval here takes the units of {max(counted)} wordings as independent."
        for table in asserted.tables:
            table.note = f"{table.note} {caution}".strip()
    return asserted


def judge(case: Case, source: CellSource, anchors: Anchors, function: Callable[..., object] | None = None) -> Judged:
    """The case's result. A finding holds only if all its checks do, which needs no correction."""
    try:
        cells = [cell.id for cell in case.needed_cells(source)]
        asserted = call_finding(case, source, anchors, function)
    except NotApplicable as reason:
        return Judged(case.model, _result(case, verdict="not_applicable", message=str(reason)))
    checks = asserted.checks()
    deciding = min(checks, key=_rank)
    figures = {name: getattr(deciding, name) for name in Figures.__struct_fields__}
    result = _result(
        case, cells=cells, checks=checks, exclusions=exclusions(asserted.evidence), tables=asserted.tables, **figures
    )
    return Judged(case.model, result, asserted.evidence.without_individuals())


def _rank(check: Check) -> float:
    if isinstance(check, EffectCheck) and check.is_manipulation_check and check.verdict == "not_replicated":
        return 0.5  # nothing else can be read into answers to a manipulation that was missed
    return len(_WORST_FIRST) if check.verdict in HOLDS else _WORST_FIRST.index(check.verdict)


def _result(case: Case, **fields: Any) -> FindingResult:
    finding = case.finding
    reversed_games = finding.games if case.perturbation.style.order == "reversed" else ()
    return FindingResult(
        id=finding.id,
        game=finding.game,
        domain=finding.games[0].domain,
        questionnaire=finding.study_file is not None,
        replays=finding.games[0].replays,
        perturbation=case.perturbation.name,
        perturbation_level=case.perturbation.level,
        kind=finding.kind,
        claim=finding.claim,
        needed_for_tier=finding.tier,
        weak=finding.weak,
        counted=finding.counted is not False,
        responds_to=finding.responds_to,
        description=finding.description,
        unswapped=next((game.unswapped for game in reversed_games if game.unswapped), ""),
        **fields,
    )
