"""`humanbench tune`, `ablate` and `traces` with exact answers."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.lab.scores import Scores
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.tuning import space
from support.running import options
from support.scoring_server import ScoringServer, Tokenizer
from support.tiny_model import save_tiny_model

STUDY = """
from dataclasses import dataclass

from pytest_humanbench import assert_same_distribution, finding
from pytest_humanbench.games.answers import Amount, Choice
from pytest_humanbench.games.base import Game


@dataclass(frozen=True)
class Tip(Game):
    id = "tip"
    stages = {"Service": "how it was"}

    async def play(self, table):
        await table.seat("You ate out.").ask("tip", "What tip?", Amount(0, 9))


@dataclass(frozen=True)
class Lucky(Tip):
    id = "lucky"

    async def play(self, table):
        await table.seat(f"You won {table.rng.randint(1, 2)}.").ask("tip", "What tip?", Amount(0, 9))
        for judge in table.judges("You watch."):
            await judge.ask("fair", "Was it fair?", Choice(("yes", "no")))


@finding(Tip(), kind="distribution")
def test_tip(sample, anchors):
    assert_same_distribution(sample.answers("tip"), anchors["guests.tip"])


@finding(Lucky(), kind="distribution")
def test_lucky(sample, anchors):
    assert_same_distribution(sample.answers("tip"), anchors["guests.tip"])
"""
ANCHOR = """
format = 1
[study]
citation = "Test"
source = "Made up for this test"
licence = "none"
first_hand = true
protocol = "none"
same_protocol = true
[anchors.tip]
description = "Tip"
n = 500
range = [0, 9]
values = [1, 5]
counts = [2, 1]
"""
# At temperature 2 they are 2 to 1, as people's tips are.
TIPS = {"1": 0.8, "5": 0.2}
TOKENIZER = Tokenizer()
A_TREE = 2  # requests to vLLM: for the likeliest tokens, and for the answers'


def guest(prompt):
    if "Was it fair" in prompt:
        return {"yes": 0.5, "no": 0.5}
    if "Rate it" in prompt:
        return {"### averaging: 1\n### adjusting: 0\n### freezing: 0": 1}
    return TIPS


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "anchors").mkdir()
    (tmp_path / "anchors/guests.toml").write_text(ANCHOR)
    (tmp_path / "test_tips.py").write_text(STUDY)
    (tmp_path / "humanbench.toml").write_text("")
    monkeypatch.chdir(tmp_path)


def tune(*extra, server=None, code=0, **chosen):
    chosen = options(server, **{"model": "m", "game": "tip", **chosen})
    assert main(["tune", "test_tips.py", *chosen, "--check-on=none", *(extra or ["--search=grid"])]) == code
    if code == 0:
        return json.loads(Path("reports/tuning.json").read_text())


def distances(tuning):
    return [point["runs"][0]["distance"] for point in tuning["points"]]


def test_a_search_covers_the_runs_wordings_at_the_same_cost_each(monkeypatch):
    monkeypatch.setattr(space, "TEMPERATURES", (1.0, 2.0))
    with ScoringServer(guest, logprobs_mode="raw_logprobs") as server:
        one, three = (tune(server=server, wordings=wordings) for wordings in (1, 3))
    assert three["calls"] == 3 * one["calls"] > 0
    assert (three["best"], distances(three)) == (one["best"], pytest.approx(distances(one)))


def test_the_local_engine_is_asked_once_for_the_whole_grid(tmp_path, capsys, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setattr(space, "TEMPERATURES", (0.5, 4.0))
    tuning = tune(model=f"local:{save_tiny_model(tmp_path / 'tiny')}")
    assert (tuning["answers"], tuning["exact"], tuning["calls"], len(tuning["points"])) == ("exact", True, 1, 32)
    assert tuning["confirmed"] == tuning["searched"] == min(filter(None, distances(tuning)))
    assert "Calls to the model: 1\n" in capsys.readouterr().out


def test_a_grid_costs_what_one_setting_does_and_finds_what_asking_for_each_does(monkeypatch):
    with ScoringServer(guest) as server:
        one, grid = tune("--search=random", "--points=1", server=server), tune(server=server, seed=7)
        monkeypatch.setattr("pytest_humanbench.tuning.tuner.WeighedScores", Scores)
        asked = tune(server=server)
    assert (one["calls"], grid["calls"], asked["calls"]) == (A_TREE, A_TREE, 81)
    assert distances(grid) == pytest.approx(distances(asked), abs=1e-6)
    odds = 4 ** (1 / 1.9)
    assert grid["confirmed"] == pytest.approx((odds / (odds + 1) - 2 / 3) * 4 / 9)
    assert grid["best"] == {"temperature": 1.9}


def long_tailed(prompt, written):
    """After the prefix: a tip of 1 or 5, or one of many tokens that a top list leaves out. Then the end."""
    row = np.linspace(1e-4, 0.9e-4, TOKENIZER.size)
    if written[-1] == ord(" "):
        row[[ord("1"), ord("5")]] = 0.8, 0.2
    else:
        row[TOKENIZER.end] = 1 if written[-1] == ord("1") else 0.1
    return row


def test_the_server_is_asked_where_its_list_is_too_short_and_a_stopped_search_keeps_what_it_was_told(monkeypatch):
    monkeypatch.setattr(space, "TEMPERATURES", (0.5, 1.9))
    with ScoringServer(model=long_tailed) as server:
        whole = tune(server=server)
        calls = sum(server.scored.values())
        assert A_TREE < whole["calls"] == calls < len(whole["points"])
        preflight = json.loads(Path("reports/tuning/m/run.json").read_text())["server"]["preflight_calls"]
        tune(server=server, max_calls=preflight + calls - 1, code=2)
        assert calls < sum(server.scored.values()) < 2 * calls
        assert tune(server=server, resume=True) == whole
        assert sum(server.scored.values()) == 2 * calls
        monkeypatch.setattr("pytest_humanbench.tuning.tuner.WeighedScores", Scores)
        assert distances(whole) == pytest.approx(distances(tune(server=server)), abs=0.002)


def test_a_resumed_search_tries_new_settings_on_the_stored_tokens():
    with ScoringServer(guest) as server:
        tune("--search=random", "--points=1", server=server)
        assert len(tune(server=server, resume=True)["points"]) == 80
    assert sum(server.scored.values()) == A_TREE


def test_settings_that_a_raw_server_cannot_score_are_left_out():
    with ScoringServer(guest, logprobs_mode="raw_logprobs") as server:
        tuning = tune(server=server)
    tried = [Sampling(**point["setting"]) for point in tuning["points"]]
    assert all(each.top_k == 10 or each in (Sampling(0.5), Sampling(1)) for each in tried)
    assert len(tried) + sum(tuning["left_out"].values()) == 144


def test_sampled_cells_in_the_same_search_get_runs_and_fresh_seeds():
    with ScoringServer(guest) as server:
        tuning = tune("--search=random", "--points=3", server=server, game=["tip", "lucky"], units=30)
    assert not tuning["exact"]
    assert tuning["confirmed"] != tuning["searched"]
    assert max(len({run["distance"] for run in point["runs"]}) for point in tuning["points"]) == 3


def test_a_finding_that_counts_exact_units_one_by_one_is_confirmed_on_fresh_draws(tmp_path):
    (tmp_path / "test_tips.py").write_text(STUDY.replace("    assert_same", "    assert sample.units\n    assert_same"))
    with ScoringServer(guest) as server:
        tuning = tune("--search=random", "--points=3", server=server, units=200)
    assert (tuning["exact"], tuning["calls"]) == (False, A_TREE)
    assert tuning["confirmed"] != tuning["searched"]


def test_a_dry_run_counts_an_exact_prompt_once_on_the_local_engine(capsys):
    chosen = options(model="smollm2-135m", game="ultimatum", dry_run=True)
    assert main(["tune", *chosen, "--search=grid", "--check-on=none"]) == 0
    assert re.search(r"exact answers, \w+: \d cells?, 10\d decisions\n  requests: 10\d\n", capsys.readouterr().out)


@pytest.mark.parametrize(("command", "file"), [("ablate", "ablation"), ("traces", "traces")])
def test_reasoning_is_recorded_and_read_again_where_other_answers_are_exact(tmp_path, command, file):
    def reasoner(prompt):
        return (
            {"Service: fine.\n### 1": 0.5, "Service: good.\n### 5": 0.5}
            if "in these stages" in prompt
            else guest(prompt)
        )

    with ScoringServer(reasoner) as server:
        assert main([command, "test_tips.py", *options(server, "m", game=["tip", "lucky"], units=10)]) == 0
    assert json.loads((tmp_path / f"reports/{file}/m/run.json").read_text())["identity"]["answers"] == "exact"
    games = json.loads((tmp_path / f"reports/{file}.json").read_text())["games"]
    assert [(game["traces"], game.get("staged_traces") or game["scored_traces"]) for game in games] == [(10, 10)] * 2
