"""What counts as a regression, what does not in one sampled wording, and what cannot be compared."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from pytest_humanbench.errors import UsageError
from pytest_humanbench.reports.terminal.gate import game_tests, junit_xml
from support.gate_runs import ANCHORS, anchor, arms, compare, draw, level, stored_run


def values(mean, sd=0.2, n=100):
    return draw(np.random.default_rng(round(1000 * (mean + sd)) + n), mean, sd, n)


def regressed(before, after, **options):
    report = compare({"game.finding": before}, {"game.finding": after}, **options)
    assert report.passed == (not report.regressions and not report.missing)
    return {row.loss for row in report.regressions}


def ones(count, n=100):
    return [1] * count + [0] * (n - count)


CASES = {
    "away": (level(values(0.4)), level(values(0.65)), {"distance"}),
    "away, unequal sizes": (level(values(0.4, n=300)), level(values(0.65, n=40)), {"distance"}),
    "unchanged, unequal sizes": (level(values(0.4, n=300)), level(values(0.4, n=12)), set()),
    "toward": (level(values(0.7)), level(values(0.4)), set()),
    "across, to the same distance": (level([0.2] * 99), level([0.6] * 99, "summary"), set()),
    "collapse": (level(values(0.4)), level([0.4] * 100), {"spread", "distance"}),
    "nearer, but less variety": (level(values(0.8)), level(values(0.4, 0.05)), {"spread"}),
    "certain but tiny": (level([0.5] * 100), level([0.515] * 100), set()),
    "certain and small": (level([0.5] * 100, "summary"), level([0.55] * 100, "summary"), {"mean"}),
    "slope": (level([2] * 50, "slope", bounds=None), level([3] * 50, "slope", bounds=None), {"mean"}),
    "slope within a fifth of a margin": (level([2] * 50, "slope", bounds=None), level([2.09] * 50, "slope"), set()),
    "effect lost": (arms("effect", ones(30), null=0.05), arms("effect", ones(0), null=0.05), {"effect"}),
    "exaggerated effect shrinks": (arms("effect", ones(100), null=0.05), arms("effect", ones(25), null=0.05), set()),
    "effect gained": (arms("effect", ones(0), null=0.05), arms("effect", ones(30), null=0.05), set()),
    "negative effect lost": (
        arms("effect", values(0.2), sign=-1, null=0.5),
        arms("effect", values(0.5), sign=-1, null=0.5),
        {"effect"},
    ),
    "between arms": (
        arms("effect", values(0.7), values(0.4)),
        arms("effect", values(0.4), values(0.4)[::-1]),
        {"effect"},
    ),
    "unbounded and small": (
        arms("effect", [3e-4] * 30, bounds=None),
        arms("effect", [0] * 30, bounds=None),
        {"effect"},
    ),
    "effect undefined": (arms("effect", values(0.5), bounds=None), arms("effect", [[]] * 100, bounds=None), {"effect"}),
    "first valid answers": (arms("effect", [None] * 50, null=0.5), arms("effect", [0] * 50, null=0.5), set()),
    "sensitive": (
        arms("contrast", values(0.41), values(0.4)),
        arms("contrast", values(0.15, 0.1), values(0.42)),
        {"sensitivity"},
    ),
    "less sensitive": (arms("contrast", values(0.7), values(0.4)), arms("contrast", values(0.41), values(0.4)), set()),
    "invalid": (level([0.4] * 100), level([0.4] * 70 + [None] * 30), {"invalid"}),
    "no valid answer": (level(values(0.4)), level([None] * 100, bounds=None), {"invalid"}),
    "allowed mass": (level([0.4] * 30, mass=[0.9] * 30), level([0.4] * 30, mass=[0.5] * 30), {"allowed_mass"}),
}


@pytest.mark.parametrize(("before", "after", "losses"), CASES.values(), ids=CASES)
def test_losses(before, after, losses):
    assert regressed(before, after) == losses


def test_both_runs_are_judged_by_todays_anchor():
    before, after = level(values(0.4), "summary"), level(values(0.7), "summary")
    assert regressed(before, after) == {"mean"}
    assert regressed(before, after, anchors={**ANCHORS, "summary": anchor("summary", mean=0.7, sd=0.2)}) == set()


def test_a_move_to_the_study_passes_although_it_leaves_the_meta_analysis():
    anchors = {**ANCHORS, "meta": anchor("meta", mean=0.6, constant=True)}
    runs = [
        {"game.meta": level(each, "meta"), "game.level": level(each, "summary")} for each in (values(0.6), values(0.4))
    ]
    assert compare(*runs, anchors).passed
    assert not compare(*({"game.meta": run["game.meta"]} for run in runs), anchors).passed


def test_an_effect_may_shrink_to_peoples_size_even_where_that_is_too_small_to_replicate():
    anchors = {**ANCHORS, "higher": anchor("higher", mean=0.41, sd=0.2)}

    def run(mean):
        effect = arms("effect", values(mean), values(0.41))
        levels = [
            level(values(mean), "higher", "game.arm0.baseline"),
            level(values(0.41), "summary", "game.arm1.baseline"),
        ]
        return {"game.effect": effect, "game.level": levels}

    assert compare(run(0.8), run(0.41), anchors).passed


def test_no_usable_unit_fails_even_where_the_test_has_no_power():
    report = compare({"game.level": level([0.4] * 3)}, {"game.level": level([None] * 3)})
    assert not report.passed and "no usable unit" in report.missing[0].reason


def test_fewer_units_do_not_look_less_like_people():
    rng = np.random.default_rng(0)
    runs = [[{"game.level": level(draw(rng, 0.4, 0.2, n))} for n in (300, 12)] for _ in range(40)]
    changes = [row.change for run in runs for row in compare(*run).rows if row.loss == "distance"]
    assert abs(np.mean(changes)) < 0.015


BOTH = {"a.level": level([0.4] * 9, cell="a.standard.baseline"), "b.level": level([0.4] * 9, cell="b.x.baseline")}
ONE = {"a.level": BOTH["a.level"]}


def outcome(before, after, **options):
    report = compare(before, after, **options)
    return report.passed, [case.finding for case in report.missing], [case.finding for case in report.not_gated]


def test_absent_errored_and_new_findings():
    errored = stored_run(ONE, errors=["b.level[baseline]"])
    assert outcome(BOTH, ONE) == outcome(BOTH, errored, matching_only=True) == (False, ["b.level"], [])
    assert outcome(BOTH, ONE, matching_only=True) == outcome(ONE, BOTH) == (True, [], ["b.level"])
    renamed = {**BOTH, "b.level": level([0.4] * 9, cell="b.x.baseline", label="other")}
    assert outcome(BOTH, renamed) == (False, ["b.level"], [])


def test_other_prompts_are_refused_unless_the_rest_is_asked_for():
    changed = stored_run(BOTH, prompts={"b.x.baseline": "other"})
    with pytest.raises(UsageError, match=r"other prompts in these cells: b\.x\.baseline\. "):
        compare(BOTH, changed)
    assert outcome(BOTH, changed, matching_only=True) == (True, [], ["b.level"])
    with pytest.raises(UsageError, match="Nothing can be gated"):
        compare({"b.level": BOTH["b.level"]}, changed, matching_only=True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"answers": "json"}, "marker answers"), ({"status": "stopped"}, "resume"), ({"sequential": True}, "fixed")],
)
def test_candidates_that_cannot_be_compared(fields, words):
    with pytest.raises(UsageError, match=words):
        compare(BOTH, stored_run(BOTH, **fields), matching_only=True)


def test_a_models_name_stays_text_in_junit_xml():
    report = compare(BOTH, stored_run(ONE, model='<script>"&\x1b\n::error'))
    tests = ElementTree.fromstring(junit_xml(list(game_tests(report, Path())))).findall(".//testcase")
    assert [(test.get("name"), len(test)) for test in tests] == [
        ('gate[<script>"&  ::error-a]', 0),
        ('gate[<script>"&  ::error-b]', 1),
    ]
