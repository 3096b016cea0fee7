"""From a model's judged cases to its run: tiers, likeness and the totals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_humanbench.findings.records import Judged
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.results.closeness import measured_studies
from pytest_humanbench.results.coverage import gap_in_profile
from pytest_humanbench.results.likeness import likeness_of, mean_distance, why_no_likeness
from pytest_humanbench.results.runs import (
    EVIDENCE_FILE,
    RESULTS_FILE,
    Answerer,
    CaseEvidence,
    CellRecord,
    Provenance,
    Results,
    Run,
    RunEvidence,
)
from pytest_humanbench.results.second_look import SecondLook
from pytest_humanbench.results.tiers import TIER_RULES, Claim, Unjudged, grade_claims, model_tier


def assemble(
    folder: Path,
    provenance: Provenance,
    cells: Sequence[CellRecord],
    cases: Sequence[Judged],
    unjudged: Sequence[Unjudged],
    errors: Sequence[str],
    anchors: Mapping[str, Anchor],
    parts: Sequence[Results] = (),
    further_cells: Sequence[CellRecord] = (),
    second_look: SecondLook | None = None,
) -> Run:
    """The graded run, not yet saved. The order in which its cases were judged leaves no trace.

    `parts` are the stored runs that it joins. Those graded by earlier rules keep their tiers.
    """
    cases = sorted(cases, key=_reading_order)
    findings = [case.result for case in cases]
    used = sorted({id for case in cases for id in case.evidence.anchors})
    used_anchors = {id: anchors[id] for id in used if id in anchors}
    rules = parts[0].tier_rules if parts else TIER_RULES
    measured = measured_studies(cases, used_anchors)
    by_study = [replace(each.terms, extra=each.terms.study in provenance.extra) for each in measured]
    no_likeness = why_no_likeness(by_study, gap_in_profile(findings, unjudged))
    likeness = None if no_likeness else likeness_of(by_study)
    follows_variants = likeness.follows_variants if likeness else None
    claims = grade_claims(findings, unjudged, follows_variants) if rules == TIER_RULES else _recorded_claims(parts)
    asked = [*cells, *further_cells]
    costs = [cell.cost for cell in asked if cell.cost is not None]
    results = Results(
        **{name: getattr(provenance, name) for name in Provenance.__struct_fields__},
        format=RESULTS_FILE.version,
        wordings=max((cell.wordings for cell in cells), default=1),
        tier=model_tier(claims),
        tier_rules=rules,
        likeness=likeness,
        no_likeness=no_likeness,
        distance=mean_distance(measured),
        by_study=by_study,
        partial=provenance.has_other_sizes or any(each.in_profile for each in unjudged),
        calls=sum(cell.calls for cell in asked),
        prompt_tokens=sum(cell.prompt_tokens for cell in asked),
        completion_tokens=sum(cell.completion_tokens for cell in asked),
        computed_tokens=_total([cell.computed_tokens for cell in asked if cell.calls]),
        cached_tokens=_total([cell.cached_tokens for cell in asked if cell.calls]),
        cost=sum(costs) if costs else None,
        answered_by=_answerers(asked),
        claims=claims,
        errors=sorted(errors),
        findings=findings,
        cells=sorted(cells, key=lambda cell: cell.id),
        further_cells=sorted(further_cells, key=lambda cell: cell.id),
    )
    evidence = [
        CaseEvidence(case.result.id, case.result.perturbation, case.evidence)
        for case in cases
        if case.evidence.comparisons
    ]
    run = Run(folder, results)
    run.evidence = RunEvidence(EVIDENCE_FILE.version, used_anchors, list(unjudged), evidence)
    run.second_look = second_look or SecondLook()
    return run


def _recorded_claims(parts: Sequence[Results]) -> list[Claim]:
    """A claim that is in several parts has its highest tier, since each was capped by what it lacked."""
    claims = sorted((claim for part in parts for claim in part.claims), key=lambda claim: (claim.claim, claim.tier))
    return list({claim.claim: claim for claim in claims}.values())


def _total(counts: Sequence[int | None]) -> int | None:
    """None if any is unknown, since a part would be read as the whole."""
    return sum(filter(None, counts)) if counts and None not in counts else None


def _answerers(cells: Sequence[CellRecord]) -> list[Answerer]:
    """Everyone who answered in any cell: the model's own calls first, and the busiest first."""
    calls: Counter[Answerer] = Counter()
    for cell in cells:
        for answerer in cell.answered_by:
            calls[replace(answerer, calls=0)] += answerer.calls
    totals = [replace(answerer, calls=count) for answerer, count in calls.items()]
    return sorted(totals, key=lambda each: (each.judge or "", -each.calls, each.provider or "", each.model or ""))


def _reading_order(case: Judged) -> tuple[str, bool, str, str]:
    result = case.result
    return result.game, not result.at_baseline, result.id, result.perturbation
