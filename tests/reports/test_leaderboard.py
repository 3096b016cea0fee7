"""leaderboard.md, leaderboard.json and the badges."""

import json
import re

import pytest
from msgspec.structs import replace

from pytest_humanbench.findings.records import ContrastCheck, Diagnostic
from pytest_humanbench.gate.report import GATE
from pytest_humanbench.reports.site.publish import STEP_SUMMARY_BYTES, publish, publish_folder
from pytest_humanbench.reports.site.standings import NONE_BEATS_CHANCE
from pytest_humanbench.results.runs import Run
from support.players import uniform
from support.sites import Html, gate, generous, read, rows, tables, text_in
from support.stored_runs import humanlike, refusing, store_run

CELL = "dictator.standard.baseline"


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def attach(*tables):
    return lambda cases: cases[0].result.tables.extend(tables)


def coefficients(*marks):
    made = [
        {"factor": factor, "estimate": 0.2, "low": 0.1, "high": 0.3, "expected": expected, "mark": mark}
        for (factor, expected), mark in zip((("age", 1), ("take", -1)), marks, strict=True)
    ]
    return Diagnostic("Regression", made, chart="coefficients")


def test_the_tables_hold_the_runs_figures(tmp_path):
    human = store_run(tmp_path / "a", "human", humanlike, tuned_on=["dictator"])
    store_run(tmp_path / "b", "mute", refusing)
    store_run(tmp_path / "c", "classical:random", uniform, reference=True)
    store_run(tmp_path / "d", "peeking", humanlike, sequential=True)
    lines = publish_folder(tmp_path)
    label, results = "human (tuned on dictator)", human.results
    found = {result.id: result for result in results.findings}
    low, high = results.distance.interval

    board = rows(tmp_path)
    assert board[label]["Distance [90%]"] == f"{results.distance.value:.3f} [{low:.3f}, {high:.3f}] (partial)"
    assert (board[label]["Rank"], board[label]["Tier"]) == ("1", f"{results.tier} (partial)")
    assert [board["mute"][name] for name in ("Rank", "Findings held", "Valid")] == ["not ranked", "0 of 6", "0%"]
    assert board["classical:random"]["Rank"] == "reference"
    assert "early stopping" in board["peeking"]["Reason"] and "peeking" in lines[0]

    game = rows(tmp_path, "dictator")
    assert game["People"]["level"] == f"25.7 ± {100 * found['dictator.level'].margin:.1f}"
    assert float(game[label]["level"][2:]) == pytest.approx(100 * found["dictator.level"].estimate, abs=0.05)
    assert game["mute"]["level"] == "∅" and game[label]["Distance"] == f"{results.distance.value:.3f}"
    assert [*rows(tmp_path, "Hypotheses")["dictator"].values()] == ["yes", "undecided", "no"]
    check = found["dictator.distribution"].checks[0]
    assert rows(tmp_path, "Distances")["dictator.distribution"]["Noise floor"] == f"{check.noise_floor:.3f}"
    assert f"| {check.mean_mismatch:.3f} | {check.dispersion_mismatch:.3f} |" in read(tmp_path / "leaderboard.md")
    assert [*rows(tmp_path, "Completion")["dictator"].values()] == ["100%", "0%", "100%"]
    assert results.claims[0].blocked_by in read(tmp_path / "leaderboard.md")
    assert "Mei et al. 2024" in rows(tmp_path, "Sources")

    data = json.loads(read(tmp_path / "leaderboard.json"))
    first = data["groups"][0]["entries"][0]
    assert data["format"] == 1 and data["left_out"][0]["name"] == "peeking"
    assert (first["distance"]["value"], first["ranks"], first["tuned_on"]) == (
        results.distance.value,
        [1, 1],
        ["dictator"],
    )
    message = json.loads(read(tmp_path / "badges/human.json"))["message"]
    assert "(partial)" in message and "tuned on dictator" in message and message in read(tmp_path / "badges/human.svg")
    assert not (tmp_path / "badges/peeking.svg").exists()


def test_people_stand_first_with_a_measured_figure_and_the_controls_last(tmp_path):
    model = store_run(tmp_path / "a", "m", generous)
    reciter = store_run(tmp_path / "b", "classical:reciter", humanlike, reference=True)
    publish([reciter, model], tmp_path)
    board, distance = rows(tmp_path), model.results.distance
    assert [*board] == ["People from another site", "m", "classical:reciter", "Uniform play"]
    assert board["People from another site"]["Distance [90%]"] == f"{distance.sites:.3f} measured in 1 of 1 study"
    assert board["Uniform play"]["Distance [90%]"] == f"{distance.uniform:.3f} computed"
    publish([store_run(tmp_path / "c", "m", uniform, "money_request")], tmp_path)
    assert rows(tmp_path)["People from another site"]["Distance [90%]"] == "not known"


def test_a_first_rank_is_not_taken_for_beating_chance(tmp_path):
    far, near = store_run(tmp_path / "a", "far", generous), store_run(tmp_path / "b", "near", humanlike)
    reciter = store_run(tmp_path / "c", "classical:reciter", humanlike, reference=True)
    for runs, is_said in (([far, reciter], True), ([far, near], False), ([reciter], False)):
        publish(runs, tmp_path)
        assert (NONE_BEATS_CHANCE in read(tmp_path / "leaderboard.md")) == is_said


def test_many_models_fit_a_screen_before_the_details(tmp_path):
    run = store_run(tmp_path / "a", "m", uniform, "dictator.distribution")
    publish([Run(run.folder, replace(run.results, model=f"m{place:02}")) for place in range(14)], tmp_path)
    text = read(tmp_path / "leaderboard.md")
    shown = re.sub(r"<details>.*?</details>", "", text.partition("## Details")[0], flags=re.DOTALL)
    assert len(list(filter(None, shown.splitlines()))) <= 20 and "m09" in shown and "m10" not in shown
    assert len(rows(tmp_path, "The whole table, with 4 more")) == 16


def test_a_copy_that_failed_the_gate_is_marked_wherever_it_leads(tmp_path):
    baseline, damaged = store_run(tmp_path / "a", "old", humanlike), store_run(tmp_path / "b", "new", generous, seed=1)
    assert gate(damaged, baseline).light == "red"
    worse = store_run(tmp_path / "c", "mute", refusing)
    publish([damaged, worse], out := tmp_path / "site")
    board = rows(out)
    assert (board["new"]["Rank"], board["new"]["Gate"], board["mute"]["Gate"]) == ("1", "🔴 red, failed", "not gated")
    badge, other = (json.loads(read(out / f"badges/{name}.json")) for name in ("new", "mute"))
    assert badge["message"].startswith("gate red, failed, distance 0.7") and badge["color"] != other["color"]
    assert "red, failed" in Html(out / "index.html").text and "(gate red)" in read(out / "figures/distance.svg")
    assert json.loads(read(out / "leaderboard.json"))["groups"][0]["entries"][0]["gate"]["light"] == "red"

    (damaged.folder / GATE).write_text("{")
    publish([damaged], out)
    assert rows(out)["new"]["Gate"] == "🔴 unreadable" and "cannot be read" in text_in(out, "model-new")


def test_a_weak_experiment_without_human_figures_says_both(tmp_path):
    def weaken(cases):
        cases[0].result.weak = True

    publish([store_run(tmp_path / "a", "m", uniform, "dictator.effect", edit=weaken)], tmp_path)
    assert "dictator (weak)" in rows(tmp_path, "Hypotheses") and "dictator (weak)" in rows(tmp_path, "Tiers")
    assert [*rows(tmp_path)["m"].values()][:2] == ["none", "–"]
    assert "No human figures in this run, so only directions are judged: dictator" in read(tmp_path / "leaderboard.md")


def test_a_run_without_its_baseline_or_with_nothing_to_rank_is_still_reported(tmp_path):
    publish([store_run(tmp_path / "a", "m", uniform, perturbation=("paraphrase",))], tmp_path)
    assert "The baseline was not part of this run." in text_in(tmp_path, "study-dictator")
    publish([store_run(tmp_path / "b", "m", uniform, status="stopped")], tmp_path)
    assert "No run can be ranked." in read(tmp_path / "index.html")


def test_a_models_own_baseline_is_never_shown_as_peoples_figure(tmp_path):
    def compare_with_itself(cases):
        figures = {"estimate": 0.5, "anchor": 0.3, "margin": 0.05, "range": (0, 100)}
        cases[0].result.checks = [ContrastCheck(verdict="shifted", key="gift", label="gift", **figures)]
        cases[0].result.verdict = "shifted"

    publish([store_run(tmp_path / "a", "m", uniform, "dictator.level", edit=compare_with_itself)], tmp_path)
    table = rows(tmp_path, "dictator")
    assert (table["People"]["level"], table["m"]["level"]) == ("–", "✗ +20")
    assert "people 30%" not in text_in(tmp_path)


def test_a_wide_game_table_is_split_and_loses_no_finding(tmp_path):
    def multiply(cases):
        cases[:] = [replace(cases[0], result=replace(cases[0].result, id=f"dictator.f{n:02}")) for n in range(17)]

    publish([store_run(tmp_path / "a", "m", uniform, "dictator.level", edit=multiply)], tmp_path)
    headers = re.findall(r"^\| Model \| f\d.*", read(tmp_path / "leaderboard.md"), re.MULTILINE)
    assert len(headers) == 3 and re.findall(r"f\d\d", "".join(headers)) == [f"f{n:02}" for n in range(17)]


def test_marks_are_totalled_by_model_and_by_factor(tmp_path):
    store_run(tmp_path / "a", "a", humanlike, edit=attach(coefficients("aligned", "aligned")))
    store_run(tmp_path / "b", "b", uniform, edit=attach(coefficients("aligned", "opposed")))
    store_run(tmp_path / "c", "classical:x", uniform, edit=attach(coefficients("opposed", "opposed")), reference=True)
    publish_folder(tmp_path)
    table = rows(tmp_path, "dictator")
    assert [*table["take"]] == ["People", "a", "b", "classical:x", "Models: aligned", "Models: opposed"]
    assert [*table["take"].values()] == ["−", "aligned", "opposed", "opposed", "1", "1"]
    assert [*table["Factors: aligned"].values()][1:4] == ["2", "1", "0"]


def test_the_step_summary_is_the_first_screen_within_githubs_limit(tmp_path, monkeypatch):
    runs, summary = [store_run(tmp_path / "a", "m", uniform)], tmp_path / "summary"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    for room, count in ((50_000, 1), (100, 0)):
        before = "x" * (STEP_SUMMARY_BYTES - room)
        summary.write_text(before)
        lines = publish(runs, tmp_path)
        added = read(summary).removeprefix(before)
        assert len(added.encode()) <= room and "figures/" not in added and len(tables(added)) == count
        assert ("No step summary" in lines[0]) == (not count)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    assert "No step summary" in publish(runs, tmp_path)[0]
