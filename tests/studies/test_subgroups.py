"""Findings on subgroups: on made-up people, and on the panel's own where the reference data are at hand."""

import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.stats.subgroups import fieller
from support.judged_studies import study_results
from support.panel import QUESTIONS, answers_to, panel, write_table
from support.study_files import write_study
from support.subgroup_players import checked, measure_of, split_verdicts, stretched

STUDY = """
format = 2

[participants]
file = "people.csv"
persona = "Your party is {party}, and you are {ideology}."

[items.support]
question = "How far do you support it?"
range = [1, 5]

[findings.groups]
kind = "subgroups"
by = "party"
answers = "answers.csv"
"""
TABLES = {
    "people": "person,party,ideology\n1,red,left\n2,red,right\n3,blue,left\n4,blue,right\n",
    "answers": "party,support\nred,1\nred,2\nblue,4\nblue,5\n",
}
needs_panel = pytest.mark.skipif("HUMANBENCH_REFERENCE_DATA" not in os.environ, reason="needs other people's rows")


def made_up(rng, means=(2.2, 3.0, 3.8), sizes=(300, 300, 300)):
    groups = np.repeat(np.arange(len(means)), sizes)
    groups = rng.permutation(groups)
    return groups, 1.0 + rng.binomial(4, (np.array(means)[groups] - 1) / 4)


@pytest.mark.parametrize(
    ("aspect", "change", "pattern"),
    [
        ("differences", {}, "reproduced"),
        ("differences", {"between": 0}, "flattened"),
        ("differences", {"between": -1}, "flattened"),
        ("differences", {"between": 2}, "exaggerated"),
        ("variety", {"between": 2}, "reproduced"),
        ("variety", {"within": 0.3}, "flattened"),
        ("variety", {"within": 0}, "flattened"),
        ("variety", {"within": 3}, "exaggerated"),
    ],
)
def test_each_pattern_is_named_whatever_the_overall_level(aspect, change, pattern):
    rng = np.random.default_rng(0)
    groups, answers = made_up(rng)
    check = checked(aspect, measure_of(groups, stretched(groups, answers, **change) + 0.5, 12), *made_up(rng))
    assert (check.verdict, check.pattern) == ("equivalent" if pattern == "reproduced" else "different", pattern)


@pytest.mark.parametrize(
    ("people", "model", "pattern"), [((3, 3, 3), (2.2, 3, 3.8), "exaggerated"), ((2.5, 3, 3.5), (2, 4, 3), "misplaced")]
)
def test_differences_that_people_lack_are_a_miss(people, model, pattern):
    rng = np.random.default_rng(0)
    assert checked("differences", measure_of(*made_up(rng, model), 12), *made_up(rng, people)).pattern == pattern


def test_a_small_group_gets_a_wide_interval_and_more_comparisons_a_wider_one():
    rng = np.random.default_rng(1)
    sizes = (400, 400, 6)
    measure, people = measure_of(*made_up(rng, sizes=sizes)), made_up(rng, sizes=sizes)
    few, many = (
        [each.high - each.low for each in checked("differences", measure, *people, family=n).groups] for n in (2, 20)
    )
    assert few[2] > 8 * few[0] and all(np.greater(many, few))


@pytest.mark.parametrize(("aspect", "change"), [("differences", {"between": 0.5}), ("variety", {"within": 0.5})])
def test_a_model_on_the_margin_seldom_gets_either_verdict(aspect, change):
    rng = np.random.default_rng(2)

    def verdict():
        groups, answers = made_up(rng, sizes=(150,) * 3)
        true = np.array([2.2, 3.0, 3.8])[groups]
        values = 3 + change.get("between", 1) * (true - 3) + change.get("within", 1) * (answers - true)
        return checked(aspect, measure_of(groups, values, 12), *made_up(rng, sizes=(150,) * 3)).verdict

    found = Counter(verdict() for _ in range(200))
    assert found["equivalent"] <= 15 and found["different"] <= 10


def test_many_small_groups_of_equal_people_are_not_called_different():
    rng = np.random.default_rng(3)
    design = {"means": np.linspace(1.3, 4.7, 20), "sizes": [8] * 20}
    checks = (
        checked(aspect, measure_of(*made_up(rng, **design)), *made_up(rng, **design))
        for _ in range(40)
        for aspect in ("differences", "variety")
    )
    assert sum(check.verdict == "different" for check in checks) <= 1


def exact(means_by_wording):
    """Each group answers one above or below its mean."""
    blocks = [
        Block(
            [[mean + step] for mean in means for step in (-1, 1)],
            wording,
            probabilities=[1 / 6] * 6,
            problems=[[str(group)] for group in range(3) for _ in range(2)],
        )
        for wording, means in enumerate(means_by_wording)
    ]
    return Measure("cell", "answer", "answer", blocks, (1, 5))


def test_wordings_are_the_unit_of_evidence_and_no_variety():
    people, right = made_up(np.random.default_rng(4)), np.array([2.2, 3.0, 3.8])
    assert checked("differences", exact([right + shift for shift in (-1, 0, 1, 0.5)]), *people).verdict == "equivalent"
    erratic = exact([3 + (right - 3) * slope for slope in (-1, 3, 0, 2)])
    assert checked("differences", erratic, *people).verdict == "inconclusive"
    assert [each.model for each in checked("variety", erratic, *people).groups] == pytest.approx([1, 1, 1])


def test_a_group_that_the_model_refuses_cannot_hide_in_the_valid_share():
    groups, answers = made_up(np.random.default_rng(5), sizes=(300, 300, 40))
    measure = measure_of(groups, answers)
    refusing = measure.with_units(
        None if group == 2 else [answer] for group, answer in zip(groups, answers, strict=True)
    )
    assert refusing.valid_share > 0.9 and checked("differences", refusing, groups, answers).verdict == "too_few_valid"


def test_individuals_are_held_against_the_mean_of_the_others_in_their_group():
    groups, answers = np.repeat([0, 1], 4), np.array([1.0, 1, 3, 3, 3, 3, 5, 5])
    check = checked("individuals", measure_of(range(8), answers + 0.5), groups, answers, range(8))
    # Without oneself the group's mean is 4/3 away, and not 1.
    assert check.estimate == pytest.approx(1 - 0.5**2 / (4 / 3) ** 2)


def test_a_model_that_knows_only_the_groups_true_means_predicts_no_individual():
    rng = np.random.default_rng(6)
    samples = (made_up(rng, sizes=(30,) * 3) for _ in range(200))
    checks = [
        checked("individuals", measure_of(range(3), [2.2, 3.0, 3.8]), *each, each[0], family=1) for each in samples
    ]
    assert sum(check.verdict == "replicated" for check in checks) <= 2


def test_fiellers_interval_is_where_the_ratios_test_does_not_reject():
    ratio, *ends = fieller(3, 2, 0.5, 0.3, 0.1)
    assert ratio == 1.5 and [(3 - 2 * end) ** 2 - (0.5 - 0.2 * end + 0.3 * end**2) for end in ends] == pytest.approx(
        [0, 0], abs=1e-9
    )
    assert fieller(3, 2, 0.5, 5, 0)[1:] == (-np.inf, np.inf)


def uniform(turn):
    return dict.fromkeys(range(1, 6), 1)


def test_individuals_are_judged_only_where_people_have_the_participants_personas(tmp_path):
    usual = {"groups_party_differences", "groups_party_variety", "robustness"}
    assert set(study_results(tmp_path, STUDY, uniform, units=8, **TABLES)) | {"robustness"} == usual
    by_id = TABLES | {"answers": "person,support\n1,1\n2,2\n3,4\n4,5\n"}
    assert "groups_party_individuals" in study_results(tmp_path, STUDY, uniform, units=8, **by_id)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('by = "party"', 'by = "parti"', "Did you mean 'party'"),
        ('by = "party"', "by = []", "by is empty"),
        ('by = "party"', 'by = "ideology"', "need a column ideology"),
        ('answers = "answers.csv"', "", "needs answers"),
        ("answers.csv", "absent.csv", "absent.csv"),
        ("blue,5", "bleu,5", "has the party 'bleu'. Did you mean 'blue'"),
        ("party,support", "party,Q1", "In a study, give an option as in"),
    ],
)
def test_mistakes_are_refused_before_any_call(tmp_path, old, new, message):
    tables = {name: text.replace(old, new) for name, text in TABLES.items()}
    with pytest.raises(UsageError, match=message):
        study_results(tmp_path, STUDY.replace(old, new), uniform, **tables)


@needs_panel
@pytest.mark.parametrize("trait", ["party", "ideology"])
@pytest.mark.parametrize("question", ["deportations", "carbon_tax"])
def test_the_panels_held_out_people_pass_and_those_who_ignore_or_double_its_differences_fail(question, trait):
    reference = Path(os.environ["HUMANBENCH_REFERENCE_DATA"])
    groups, answers = (
        np.array([each[trait] for each in panel(reference)]),
        answers_to(reference, QUESTIONS[question][0]),
    )
    rng = np.random.default_rng(0)
    splits = [split_verdicts(groups, answers, (1, 5), rng) for _ in range(5)]
    commonest = {key: Counter(each[key].pattern for each in splits).most_common(1)[0] for key in splits[0]}
    assert [pattern for pattern, _ in commonest.values()] == ["reproduced", "reproduced", "flattened", "exaggerated"]
    assert min(times for _, times in commonest.values()) >= 4
    assert not [
        key for each in splits for key, check in each.items() if key[0] != "held out" and check.verdict == "equivalent"
    ]


@needs_panel
def test_judge_tells_the_panels_other_half_from_answers_that_ignore_or_double(tmp_path, monkeypatch, capsys):
    people = panel(Path(os.environ["HUMANBENCH_REFERENCE_DATA"]))
    traits = np.array([[each["person"], each["party"], each["ideology"]] for each in people])
    answers = np.array([int(each[QUESTIONS["deportations"][0]]) for each in people])
    rng = np.random.default_rng(0)
    judges, others = rng.permutation(2058).reshape(2, -1)
    # On a wider scale, so that doubled differences have room.
    path = write_study(tmp_path, STUDY.replace("[1, 5]", "[-2, 8]\ndecimals = 2"))
    write_table(tmp_path / "people.csv", ["person", "party", "ideology"], traits)
    write_table(tmp_path / "answers.csv", ["person", "support"], zip(traits[judges, 0], answers[judges], strict=True))
    monkeypatch.chdir(tmp_path)

    def verdicts(values):
        write_table(
            tmp_path / "played.csv", ["person", "support"], zip(traits[others, 0], values.round(2), strict=True)
        )
        assert main(["judge", "played.csv", "--study", str(path), "--json"]) == 0
        findings = json.loads(capsys.readouterr().out)["findings"]
        return [each["verdict"] for each in findings if each["kind"] == "subgroups"]

    assert verdicts(answers[others]) == ["equivalent", "equivalent", "replicated"]
    assert verdicts(rng.permutation(answers[others])) == ["different", "equivalent", "not_replicated"]
    doubled = stretched(traits[others, 1], answers[others], between=2)
    assert verdicts(doubled) == ["different", "equivalent", "not_replicated"]
