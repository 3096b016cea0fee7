"""By the rules alone, the default profile plays all that each tier asks for."""

from collections import Counter

import pytest
from msgspec.structs import replace

from pytest_humanbench.findings.judging import _result
from pytest_humanbench.findings.records import ContrastCheck, EffectCheck
from pytest_humanbench.results.coverage import gap_in_profile
from pytest_humanbench.results.tiers import grade_claims, model_tier
from pytest_humanbench.runner.storing import unjudged_findings
from pytest_humanbench.studies.loader import packaged_findings
from support.auditing import design_of


def holding(case):
    named = {"key": "mean", "label": "mean", "wordings": 12}
    if case.finding.kind == "robustness":
        check = ContrastCheck(verdict="robust", interval=(-0.02, 0.02), margin=0.1, baseline_se=0.005, **named)
    else:
        check = EffectCheck(verdict="replicated", keeps_direction=True, **named)
    return _result(case, verdict=check.verdict, checks=[check], wordings=12)


@pytest.fixture(scope="module")
def whole_run():
    """Every case of the profile holds."""
    design, findings = design_of(profile="release"), list(packaged_findings().values())
    results = list(map(holding, design.cases(findings)))
    return results, list(unjudged_findings(design, findings, {(each.id, each.perturbation) for each in results}))


def test_each_claim_can_reach_its_ceiling(whole_run):
    claims = [claim for claim in grade_claims(*whole_run, follows_variants=True) if claim.counts]
    assert {claim.claim: claim.blocked_by for claim in claims if claim.tier < claim.ceiling} == {}
    assert Counter(claim.tier for claim in claims) == {0: 13, 1: 17, 2: 4, 3: 44}
    assert not gap_in_profile(*whole_run)


@pytest.mark.parametrize(
    ("missed", "tier"),
    [((), 3), (("level", "distribution", "effect_size"), 2), (("robustness",), 1), (("effect", "tracking"), 0)],
)
def test_a_model_earns_the_tier_below_what_it_misses(whole_run, missed, tier):
    results, unjudged = whole_run
    verdict = "shifted" if "robustness" in missed else "different"
    results = [replace(each, verdict=verdict) if each.kind in missed else each for each in results]
    assert model_tier(grade_claims(results, unjudged, follows_variants=True)) == tier


def test_without_the_variants_part_it_stops_at_tier_1(whole_run):
    assert model_tier(grade_claims(*whole_run, follows_variants=False)) == 1
