"""A verdict follows from what was recorded alone, and no label decides anything."""

import pytest

from pytest_humanbench import assert_above, finding
from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.estimates import estimate
from pytest_humanbench.evidence.measures import Measure, mean_of
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.checks.verdicts import check_comparison
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.results.runs import CaseEvidence
from pytest_humanbench.results.tiers import grade_claims
from pytest_humanbench.settings import Settings
from support.gate_runs import compare, stored_run
from support.players import MODEL, Scripted, anchors, judge_all, uniform
from support.stored_runs import humanlike


def test_stored_evidence_gives_every_verdict_again():
    games = (
        "ultimatum",
        "offer_schedule",
        "money_request",
        "persona_dictator.framing_take",
        "forecasting.level_stable",
    )
    _, cases = judge_all(uniform, *games, units=8, perturbation=("baseline", "order_swap"))
    rules = set()
    for case in cases:
        stored = Judged.from_json(case.to_json())
        again = [check_comparison(each, stored.evidence, anchors()) for each in stored.evidence.comparisons]
        case.result.checks = again
        assert Judged.from_json(case.to_json()).result.checks == stored.result.checks
        rules |= {type(each.rule).__name__ for each in stored.evidence.comparisons}
    assert rules >= {"Slope", "Fit", "Family", "FollowsPayoffs", "MovesThreshold", "Recognition", "NoneType"}


def test_tiers_read_no_label_and_no_message():
    _, cases = judge_all(humanlike, "dictator", perturbation=(), units=40)
    results = [case.result for case in cases]
    graded = grade_claims(results, [])
    for place, result in enumerate(results):
        result.message = "reworded"
        for check in result.checks:
            check.label = check.message = f"reworded {place}"
    assert grade_claims(results, []) == graded and graded[0].tier >= 1


def run_of(measure, gift):
    @finding(Dictator())
    def test_effect(sample):
        assert_above(measure(sample), 10)

    design = Design.load(Settings(profile="standard", units=40))
    case = Case(test_effect.humanbench_findings[0], MODEL, BASELINE, design)
    judged = judge(case, Scripted(lambda turn: gift), anchors())
    run = stored_run({}, seed=gift, findings=[judged.result])
    run.evidence.cases = [CaseEvidence("dictator.effect", "baseline", judged.evidence)]
    return run


def labelled(label, bounds=(0, 100), **key):
    return lambda sample: sample.per_unit(label, lambda unit: unit.numbers("gift"), bounds, **key)


@pytest.mark.parametrize("key", [{}, {"key": "given"}])
def test_a_reworded_measure_is_still_gated(key):
    before = run_of(labelled("points given", **key), 50)
    same, lost = (compare(before, run_of(labelled("the gift", **key), gift)) for gift in (51, 0))
    assert same.passed and not same.not_gated
    assert [row.loss for row in lost.regressions] == ["effect"]
    assert any("reworded" in note for note in same.notes) == (not key)


def test_a_measure_may_be_given_a_key_and_none_stands_in_for_plain_answers():
    assert compare(run_of(labelled("given"), 50), run_of(labelled("given", key="new"), 50)).passed
    plain = run_of(lambda sample: sample.answers("gift"), 50)
    assert not compare(plain, run_of(labelled("unrelated"), 50)).passed


@pytest.mark.parametrize(
    "other", [lambda sample: sample.answers("gift", seat=1), labelled("the gift", (0, 50)), labelled("a", key="b")]
)
def test_another_measure_is_not_taken_for_the_baselines(other):
    report = compare(run_of(labelled("points given"), 50), run_of(other, 50))
    assert not (report.passed or report.rows) and "none of the measures" in report.missing[0].reason


def test_measures_sum_and_scale_by_numbers_only():
    first, second = Measure.of("a", "gift", [[1.0], [2.0]]), Measure.of("b", "gift", [[4.0], [5.0], [6.0]])
    assert sum([first, second]) == first + second
    assert (first + second) / 2 == mean_of(first, second)
    assert estimate(mean_of(first, second)).mean == 3.25
    for scaled in (lambda: second * first, lambda: first / 0):
        with pytest.raises(UsageError, match="only by a number"):
            scaled()
