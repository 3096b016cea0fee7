"""`humanbench judge` on tables of counts, on trials, and on a run's own files; and `compare` on exact ones."""

import json
import os
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.people.anchors import Anchors
from support.answers import any_allowed
from support.fake_server import FakeServer
from support.scoring_server import ScoringServer
from support.study_files import TICKETS
from support.surveys import as_csv, landlord_people

FRAMING = """
format = 2
text = "{frame}"
[factors.frame]
gain = "Some will be saved."
loss = "Some will die."
[items.choice]
question = "Which programme do you choose?"
options = { risky = "The gamble", sure = "The sure one" }
count = "sure"
[findings.framing]
kind = "effect"
condition = "gain"
above = "loss"
"""
RATING = FRAMING.replace('options = { risky = "The gamble", sure = "The sure one" }\ncount = "sure"', "range = [1, 7]")
TRACKS = '[findings.tracks]\nkind = "tracking"\noption = "ticket"\nhuman_share = "ticket_share"\nhuman_n = "people"\n'
CONJOINT = """
format = 2
text = "One costs {left.price}, and the other {right.price}."
[trials]
each = 4
profiles = ["left", "right"]
attributes = { price = { low = "5 euros", high = "9 euros" } }
[items.pick]
question = "Which do you buy?"
options = { left = "The first", right = "The second" }
[findings.cheap]
kind = "level"
condition = { price = "low" }
anchor = "rent.cheap"
"""
GIFTS = {"0": 0.6, "25": 0.1, "50": 0.1}  # a mass of 0.8


def counts(*rows):
    return as_csv(["study", "condition", "site", "answer", "count"], *(("s", row[0], "x", *row[1:]) for row in rows))


def test_in_a_table_of_counts_1_is_the_option_that_counts(project):
    project.study(FRAMING)
    table = counts(("gain", 1, 70), ("gain", 0, 30), ("loss", 1, 20), ("loss", 0, 80))
    found = project.judged(table, "--count count")["framing"]
    assert (found["verdict"], found["estimate"], found["anchor"], found["units"]) == ("replicated", 0.7, 0.2, 100)
    assert "--codes choice:1..2" in project.refusal(table.replace(",0,", ",2,"), "--count count", "judge")
    assert "--count count" in project.refusal(table, "", "judge")
    assert "is no count" in project.refusal(table.replace(",70", ",0.7"), "--count count", "judge")
    assert "Did you mean 'loss'" in project.refusal(table.replace("loss", "los"), "--count count", "judge")


@pytest.mark.parametrize("answer", ["", "NA", "banana", 99, "3 or 4"])
def test_invalid_and_missing_answers_count_against_the_valid_share(project, answer):
    project.study(RATING)
    rows = [("gain", 6, 40), ("gain", 7, 40), ("loss", 2, 50), ("loss", 3, 50)]
    found = project.judged(counts(*rows, ("gain", answer, 20)), "--count count")["framing"]
    assert (found["verdict"], found["valid_share"], found["units"]) == ("replicated", 0.8, 80)
    assert project.judged(counts(*rows, ("gain", answer, 21)), "--count count")["framing"]["verdict"] == "too_few_valid"


def test_counts_give_what_their_rows_give(project):
    people = landlord_people(2400).sort_values(["owner", "cause", "fair", "greedy", "response", "rise"])
    project.imported(people)
    tally = people.value_counts(sort=False).sort_index().reset_index()
    assert project.judged(tally, "--count count") == project.judged(people)
    assert "the limit" in project.refusal(tally.assign(count=10**6), "--count count", "judge")


def test_a_finding_whose_item_or_condition_the_table_lacks_is_not_applicable(project):
    people = landlord_people(2400)
    project.imported(people)
    findings = project.judged(people.drop(columns="response").query("owner == 'firm'"))
    assert findings["greed"]["verdict"] == "equivalent"
    assert {findings[name]["verdict"] for name in ("responses", "cause")} == {"not_applicable"}
    assert "no answers to response" in findings["responses"]["message"]
    assert "no rows of the condition person+costs" in findings["cause"]["message"]
    project.run("judge", Path("export.csv"))
    assert project.out.endswith("study: 3 of 3 findings hold; the table cannot decide 6 others\n")


def test_verdicts_are_folded_to_fit_a_terminal(project, monkeypatch):
    project.imported(landlord_people(240))
    project.run("judge", Path("export.csv"))
    piped = project.out
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    project.run("judge", Path("export.csv"))
    assert max(map(len, project.out.splitlines())) <= 80 < max(map(len, piped.splitlines()))
    assert project.out.split() == piped.split()


def test_a_manipulation_check_counts_where_the_table_holds_it(project):
    check = '[items.read]\nquestion = "How many die?"\nrange = [0, 600]\ncheck = "manipulation"\n'
    project.study(f'{RATING}{check}condition = "loss"\nabove = "gain"\n')
    table = pd.DataFrame({"frame": ["gain", "loss"] * 30, "choice": [6, 2, 7, 1] * 15, "read": [5, 5, 9, 9] * 15})
    assert project.judged(table)["framing"]["verdict"] == "not_replicated"
    assert project.judged(table.drop(columns="read"))["framing"]["verdict"] == "replicated"
    assert "no column holds read" in project.err


def test_trials_are_told_by_their_columns_or_by_the_names_of_wide_ones(project):
    project.study(TICKETS.replace('file = "tickets.csv"', 'file = "tickets.csv"\neach = "all"') + TRACKS)
    problems = pd.read_csv("studies/tickets.csv").assign(trial=lambda rows: rows.index + 1)
    long = problems.merge(pd.DataFrame({"subject": range(100)}), "cross")
    long["choice"] = np.where(np.random.default_rng(0).random(len(long)) < long.ticket_share, "ticket", "sure")
    found = project.judged(long[["subject", "sure", "chance", "choice"]])["tracks"]
    slope = np.polyfit(problems.ticket_share, (long.choice == "ticket").groupby(long.trial).mean(), 1)[0]
    assert (found["verdict"], found["estimate"]) == ("replicated", approx(slope, abs=0.1))

    wide = long.pivot(index="subject", columns="trial", values="choice").add_suffix("_choice")
    assert "--column" in project.refusal(wide, "", "judge")
    assert project.judged(wide, "--column 'choice_trial_row_*=*_choice'")["tracks"] == found
    text = tomllib.loads(TICKETS)["text"]
    titles = [f"{text.format(**row)} Which do you take?" for row in problems.to_dict("records")]
    assert project.judged(wide.set_axis(titles, axis=1))["tracks"] == found
    assert "nothing tells the trial_row" in project.refusal(long[["subject", "sure", "choice"]], "", "judge")


def test_a_conjoints_attributes_are_read_by_their_keys_or_texts(project):
    project.study(CONJOINT)
    rng, size = np.random.default_rng(0), 1200
    rows = pd.DataFrame({f"{side}_price": rng.choice(["low", "high"], size) for side in ("left", "right")})
    wins = 0.5 + 0.3 * (rows.left_price == "low") - 0.3 * (rows.right_price == "low")
    rows = rows.assign(pick=np.where(rng.random(size) < wins, "left", "right"), participant=rows.index // 4)
    cheap = pd.concat([rows.pick[rows[f"{side}_price"] == "low"] == side for side in ("left", "right")])
    anchor = project.imported(rows.replace({"low": "5 euros"}))["cheap"]
    assert (anchor["mean"], anchor["n"]) == (approx(cheap.mean()), rows.participant[cheap.index].nunique())
    assert project.judged(rows)["cheap"]["verdict"] == "equivalent"
    assert "'cheap' is no level of" in project.refusal(rows.replace({"low": "cheap"}))


def test_a_finding_about_some_participants_needs_their_column(project):
    finding = '[findings.peru]\nkind = "effect"\ncondition = { country = "Peru" }\nabove = { country = "Japan" }'
    project.study(TICKETS + finding)
    rows = pd.DataFrame({"trial_row": 1, "Country": ["peru", "Japan"] * 20, "choice": ["sure", "ticket"] * 20})
    assert project.judged(rows)["peru"]["verdict"] == "replicated"
    assert project.judged(rows.drop(columns="Country"))["peru"]["verdict"] == "not_applicable"


def test_a_packaged_game_of_one_question_is_judged_and_any_other_says_why_not(project):
    human = Anchors()["mei2024.dictator_gift"]
    table = counts(
        *(("standard", f"{value:g}", int(count)) for value, count in zip(human.values, human.counts, strict=True))
    )
    findings = project.judged(table, "--study dictator --count count")
    assert [findings[name]["verdict"] for name in ("effect", "level", "distribution")] == [
        "replicated",
        *["equivalent"] * 2,
    ]
    assert (findings["level"]["units"], findings["robustness"]["verdict"]) == (human.n, "not_applicable")
    mixed = "condition,gift\nstandard,5\ntake,7\n"
    assert "'take' is no condition" in project.refusal(mixed, "--study dictator", "judge")
    findings = project.judged(table, "--study ultimatum --count count")
    assert {each["verdict"] for each in findings.values()} == {"not_applicable"}
    assert "asks more than one question" in findings["effect"]["message"]
    assert "Did you mean 'dictator'" in project.refusal(table, "--study dictater", "judge")


def test_a_study_in_python_is_found_by_its_id_or_its_path(project):
    Path("studies/test_coin.py").write_text(
        "from dataclasses import dataclass\nfrom pytest_humanbench import *\n"
        "@dataclass(frozen=True)\nclass Coin(Game):\n    id = 'coin'\n"
        "    async def play(self, table):\n"
        "        call = await table.seat('A coin.').ask('call', 'Your call?', Choice(['heads', 'tails']))\n"
        "        table.record(won=call == 'heads')\n"
        "@finding(Coin())\ndef test_wins(sample):\n"
        "    assert_above(sample.per_unit('won', lambda unit: unit.outcomes['won'], (0, 1)), 0.5)\n"
    )
    for study in ("coin", "studies/test_coin.py"):
        found = project.judged("answer,count\nHeads,80\ntails,20\n", f"--study {study} --count count")["wins"]
        assert (found["verdict"], found["estimate"]) == ("replicated", 0.8)


def stored_findings(result, game, perturbation="baseline"):
    findings = json.loads((result.folder / "results.json").read_text())["findings"]
    own = (each for each in findings if (each["game"], each["perturbation"]) == (game, perturbation))
    return {each["id"].partition(".")[2]: each for each in own if each["kind"] != "robustness"}


def test_a_runs_decisions_give_that_runs_findings(project):
    project.imported(landlord_people(2400))
    study = Path("studies/study.toml")
    study.write_text(study.read_text().replace('correct = "tenth"', 'correct = ["tenth", "half"]'))
    games, perturbations = ["study", "dictator", "ultimatum"], ["baseline", "order_swap"]
    with FakeServer(lambda body: "No." if body["seed"] % 3 == 0 else any_allowed(body)) as server:
        result = hb.run(model="m", url=server.url, game=games, perturbation=perturbations, units=10)
    table = result.folder / "decisions.csv"
    assert set(result.decisions.status) > {"valid"}
    for game, perturbation in (*((each, "baseline") for each in games), ("study", "order_swap")):
        chosen = "" if perturbation == "baseline" else f"--where perturbation={perturbation}"
        stored, found = stored_findings(result, game, perturbation), project.judged(table, f"--study {game} {chosen}")
        if game == "ultimatum":
            assert stored.pop("effect") and found["effect"]["message"] == "it also needs the game dictator"
        assert stored and stored == {name: found[name] for name in stored}
    assert "has one twice" in project.refusal(pd.concat([result.decisions] * 2), "", "judge")
    assert "no row of the game trust" in project.refusal(table, "--study trust", "judge")
    assert "a run's own table" in project.refusal(table)


def test_an_exact_runs_paths_are_weighted_and_are_no_people(project):
    project.study(RATING)

    def replies(prompt):
        return {"7": 0.9, "1": 0.1} if "saved" in prompt else {"7": 0.2, "1": 0.8} if "die" in prompt else GIFTS

    with ScoringServer(replies, ignores_sampling=True) as server:
        result = hb.run(model="m", url=server.url, game=["study", "dictator"], perturbation="baseline")
    paths = result.folder / "probabilities.csv"
    for game in ("study", "dictator"):
        stored, found = stored_findings(result, game), project.judged(paths, f"--study {game}")
        assert stored and stored == {name: found[name] for name in stored}
    assert (found["level"]["exact"], found["level"]["estimate"]) == (True, approx(0.09375))
    frame = pd.read_csv(paths)
    assert project.judged(frame.drop(columns="allowed_mass"), "--study dictator")["level"]["estimate"] == approx(
        0.09375
    )
    typed = frame.drop(columns=["seat", "round"]).replace({"game": {"dictator": "Dictator."}})
    assert project.judged(typed, "--study dictator")["level"] == found["level"]
    assert "do not count equally" in project.refusal(frame.drop(columns="perturbation"), "--study dictator", "judge")
    assert "not 1" in project.refusal(frame.query("value != 25"), "--study dictator", "judge")
    assert "--count" in project.refusal(paths, "--count probability", "judge")
    project.study(RATING + '[findings.level]\nkind = "level"\ncondition = "gain"\nanchor = "rent.gain"')
    assert "a run's own table" in project.refusal(paths)

    def command(*words):
        code = main([*words, "--column", "value", "--range", "0", "100", "--margin", "5"])
        return code, *project.capture.readouterr()

    Path("people.csv").write_text("condition,value\n" + "gain,7\ngain,6\nloss,1\nloss,2\n" * 20)
    compare = ("compare", str(paths), "people.csv", "--json", "--sample-where")
    found = json.loads(command(*compare, "game=dictator")[1])
    assert (found["exact"], found["estimate"]) == (True, approx(9.375))
    assert found["sd"] == approx(np.sqrt(np.cov([0, 25, 50], aweights=list(GIFTS.values()), ddof=0)))
    (effect,) = json.loads(command(*compare, "game=study", "--by", "condition", "--plot", "plot.svg")[1])["effects"]
    assert (effect["verdict"], effect["sample"]["estimate"]) == ("replicated", approx(-4.2))
    assert command(*compare, "game=dictator", "--count", "probability")[0] == 4
    for words in (("anchor", "import", str(paths)), ("compare", "people.csv", str(paths))):
        code, _, error = command(*words, "--where" if words[0] == "anchor" else "--human-where", "game=dictator")
        assert code == 4 and "nobody's answers" in error


def test_a_games_own_column_of_probabilities_weighs_nothing(project):
    project.study(RATING)
    header = [
        "game",
        "condition",
        "perturbation",
        "unit",
        "seat",
        "round",
        "question",
        "status",
        "value",
        "probability",
    ]
    answers = [(frame, unit, low + unit % 2) for frame, low in (("gain", 6), ("loss", 1)) for unit in range(20)]
    rows = (
        ["study", frame, "baseline", unit, 1, "", "choice", "valid", value, value / 10]
        for frame, unit, value in answers
    )
    found = project.judged(as_csv(header, *rows))["framing"]
    assert (found["exact"], found["units"], found["estimate"]) == (False, 20, approx(5.5 / 6))


@pytest.mark.skipif("HUMANBENCH_REFERENCE_DATA" not in os.environ, reason="needs other people's counts")
def test_published_counts_give_their_published_means(project):
    project.study(RATING.replace("gain", "harm").replace("loss", "help"))
    table = Path(os.environ["HUMANBENCH_REFERENCE_DATA"], "human/judgement/manylabs2/counts.csv")
    assert "more than one study" in project.refusal(table, "--count count", "judge")
    found = project.judged(table, "--count count --where study=ml2_side_effect")["framing"]
    assert (1 + 6 * found["estimate"], 1 + 6 * found["anchor"]) == approx((5.34, 2.17), abs=0.005)
    assert found["units"] == 4000
