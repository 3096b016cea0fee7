"""Prediction-powered estimates: their statistics, and the way from a run and a table to them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.stats.prediction_powered import PairedArm, misfit, powered_sum
from support.made_up_panel import FEE, TAX, made_up_people
from support.panel import QUESTIONS, answers_to, coverage, predictors
from support.study_files import write_study


def example():
    """Answers of the first 200 of 5,000, and predictions for all."""
    places = np.arange(5000)
    predictions = 3 + np.sin(places * 1.7) * 1.5
    return (0.7 * predictions + np.cos(places * 2.3))[:200], predictions


def test_it_agrees_with_the_authors_package():
    answers, predictions = example()
    found = powered_sum([PairedArm(1, answers, predictions[:200], predictions, np.ones(5000), 4)])
    # ppi_mean_pointestimate and ppi_mean_ci of ppi-python 0.2.3 at alpha 0.1, with the other 4,800 as unlabelled.
    mean, low, high = 2.10313, 2.01896, 2.18730
    assert found.combined.mean == pytest.approx(mean, abs=1e-4)
    assert (
        found.combined[1:] == pytest.approx((low, high), abs=0.002)
        and found.combined.low < low < high < found.combined.high
    )


def test_peoples_own_interval_is_students():
    from scipy import stats

    answers = np.tile([1.0, 2, 3, 4, 5], 8)
    found = powered_sum([PairedArm(1, answers, np.zeros(40), np.zeros(99), np.ones(99), 4)])
    assert found.people[1:] == pytest.approx(stats.ttest_1samp(answers, 0).confidence_interval(0.9))
    assert (found.combined, found.worth) == (found.people, 0)


def test_the_jackknife_tunes_the_weight_again():
    answers, predictions = example()

    def tuned(kept):
        return PairedArm(1, answers[kept], predictions[kept], predictions, np.ones(5000), 4).tuned

    assert tuned(np.arange(30))[2] == pytest.approx([tuned(np.delete(np.arange(30), at))[1] for at in range(30)])


def bad_models(answers, rng):
    rare = rng.random(answers.size) < 0.04
    return {
        "the opposite": 1 - answers,
        "right, but for a few who say no": np.where(rare, 1, answers),
        "nearly flat, and wild for a few": np.where(rare, 1, 0.01 * answers),
        "constant": np.ones(answers.size),
    }


@pytest.mark.parametrize("name", bad_models(np.zeros(1), np.random.default_rng(0)))
def test_the_interval_holds_however_bad_the_model_is(name):
    rng = np.random.default_rng(0)
    answers = (rng.random(5000) < 0.4).astype(float)
    assert coverage([(answers, bad_models(answers, rng)[name])], 30, 1, draws=400).combined >= 0.87


@pytest.mark.skipif("HUMANBENCH_REFERENCE_DATA" not in os.environ, reason="needs other people's rows")
@pytest.mark.parametrize(("questions", "size"), [(["deportations"], 30), (["deportations", "carbon_tax"], 50)])
@pytest.mark.parametrize("kind", ["good", "useless", "biased"])
def test_small_samples_of_the_panel_cover_its_whole_value(questions, size, kind):
    reference = Path(os.environ["HUMANBENCH_REFERENCE_DATA"])
    columns = [answers_to(reference, QUESTIONS[name][0]) for name in questions]
    found = coverage([(answers, predictors(reference, answers, 5)[kind]) for answers in columns], size, 4)
    assert 0.88 <= found.combined <= 0.93
    assert found.width <= 1.02 if kind == "useless" else found.width < 0.9
    assert (found.said_none > 0.97) == (kind == "useless")


def test_a_random_sample_is_seldom_a_misfit():
    rng, counts = np.random.default_rng(0), np.array([500.0, 3, 300, 1, 150, 40])
    p_values = [misfit(each, counts) for each in rng.multinomial(40, counts / counts.sum(), 2000).astype(float)]
    assert np.mean(np.less(p_values, 0.01)) < 0.015


def test_a_biased_model_narrows_the_interval_and_does_not_move_it(result):
    combined = hb.combine(result, made_up_people(200), "levy")
    frame = combined.frame.set_index("quantity")
    assert list(frame.index) == ["support: tax", "support: fee", "support: fee minus tax"]
    truth = [TAX, TAX + FEE, FEE]
    assert all(frame.low < truth) and all(frame.high > truth)
    assert list(frame.model_mean) == pytest.approx([3 + (TAX - 1) / 2] * 2 + [0], abs=0.03)
    assert list(frame.weight) == pytest.approx([2] * 3, abs=0.3)
    assert all(frame.high - frame.low < 0.8 * (frame.people_high - frame.people_low))
    assert all(frame.worth > frame.people / 2) and "m was worth up to" in str(combined)
    assert "<td" in combined._repr_html_()


def test_the_command_says_plainly_when_the_model_is_worth_nothing(result, tmp_path, capsys):
    people = made_up_people(60)
    people["Q7"] = np.random.default_rng(0).permutation(people.pop("support"))
    people.to_csv(table := tmp_path / "people.csv", sep=";", index=False)
    command = ["combine", "reports", str(table), "--study", "levy", "--column", "support=Q7"]
    assert main(command) == 0
    assert "m was worth no participants" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["figures"][0]
    assert (first["people"], first["worth"]) == (60, 0)
    assert first["people_mean"] == pytest.approx(people.Q7[people.name == "tax"].mean())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda people: people.drop(columns="party"), "paired with the model's prediction.* has no party"),
        (lambda people: people.replace("65+", "65-80"), "has the age '65-80'"),
        (lambda people: people[people.party != "Republican"], "no random sample of us_adults"),
        (lambda people: people.assign(age="18-29"), "100% have the age '18-29', against 19%"),
        (lambda people: [1, 2], "Give a file or a data frame"),
    ],
)
def test_what_would_make_the_interval_invalid_is_refused(result, change, message):
    with pytest.raises(hb.UsageError, match=message):
        hb.combine(result, change(made_up_people(100)), "levy")


def test_a_study_without_participants_and_a_wrong_option_are_refused(result):
    with pytest.raises(hb.UsageError, match=r"Add \[participants\]"):
        hb.combine(result, made_up_people(5), "ml2_side_effect")
    with pytest.raises(hb.UsageError, match="Did you mean 'column'"):
        hb.combine(result, made_up_people(5), "levy", colum="support=Q1")


WITHIN = """
format = 2
text = "It costs {price}."
within = ["price"]
[participants]
file = "people.csv"
persona = "You are {age}."
[factors.price]
low = "$1"
high = "$9"
[items.like]
question = "How much do you like it?"
range = [1, 7]
[findings.price]
kind = "effect"
condition = "low"
above = "high"
"""


def test_people_are_paired_by_id_and_with_themselves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    members = "person,age\n" + "".join(f"p{at},{20 + at}\n" for at in range(40))
    write_study(tmp_path / "studies", WITHIN, people=members)
    chosen = {"model": "classical:random", "game": "study", "perturbation": "baseline"}
    lines = ["person,like_low,like_high", *(f"p{at},{3 + at % 5},{1 + at % 5}" for at in range(0, 40, 2))]

    def combined(result, *more):
        (table := tmp_path / "answers.csv").write_text("\n".join([*lines, *more]))
        return hb.combine(result, table)

    with pytest.raises(hb.UsageError, match="played 30 of 40 personas"):
        combined(hb.run(**chosen, units=30))
    result = hb.run(**chosen, units=40)
    difference = combined(result).figures[-1]
    assert (difference.quantity, difference.people, difference.estimate) == ("like: low minus high", 20, 2)
    with pytest.raises(hb.UsageError, match="'p77' is not that of"):
        combined(result, "p77,3,3")
    with pytest.raises(hb.UsageError, match="'p2' has answered twice"):
        combined(result, "p2,3,3")


def test_a_run_stores_the_traits_and_its_findings_on_subgroups(result):
    own = result.decisions[result.decisions.game == "levy"]
    assert own.party.value_counts(normalize=True)["Democrat"] == pytest.approx(847 / 2058, abs=0.05)
    findings = result.findings.set_index("id")
    checks = findings.checks["levy.groups_party_differences"]
    assert [check["estimate"] for check in checks] == pytest.approx([0.5, 0.5], abs=0.1)
    assert [group["group"] for group in checks[0]["groups"]] == ["Democrat", "Independent or other", "Republican"]
    assert findings.verdict["levy.groups_party_individuals"] == "not_replicated"
