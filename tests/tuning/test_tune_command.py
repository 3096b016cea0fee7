"""`humanbench tune` against a server that gives everything when cool, and answers as people do at 1.7."""

import json
import tomllib
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.models.exchange import Sampling
from support.fake_server import FakeServer, HttpFault, is_probe, prompt_of
from support.players import anchors
from support.running import options, run_humanbench
from support.sampled_model import probabilities


@cache
def gifts(setting):
    people = anchors()["mei2024.dictator_gift"]
    return people.values, probabilities(1.7 * np.log(people.counts), setting)


def is_dictator(body):
    return "makes no decision" in prompt_of(body)


def answer(body):
    if not is_dictator(body):
        return "### 5" if "whole number" in prompt_of(body) else "### accept"
    if body["temperature"] < 1.5:
        return "### 100"
    values, shares = gifts(Sampling(body["temperature"], body["top_p"], body["top_k"], body.get("min_p")))
    return f"### {np.random.default_rng(body['seed']).choice(values, p=shares):g}"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tune(server, *extra, check_on="none", **humanbench):
    chosen = options(server, **{"game": "dictator", "units": 12, **humanbench})
    return main(["tune", *chosen, f"--check-on={check_on}", *extra])


def stored(folder):
    return json.loads((folder / "reports/tuning.json").read_text())


def test_the_grid_finds_a_better_setting_whose_entry_runs_and_is_marked_as_tuned(tmp_path, capsys):
    (tmp_path / "reports/fake").mkdir(parents=True)
    (tmp_path / "reports/fake/run.json").write_text("an earlier run")
    with FakeServer(answer) as server:
        assert tune(server, "--search=grid", "--runs=1", units=20, check_on="ultimatum") == 0
        tuning, folder = stored(tmp_path), tmp_path / "reports/tuning/fake"
        assert tuning["searched"] < tuning["confirmed"] < tuning["default"] / 2
        assert tuning["best"]["temperature"] > 1
        assert tuning["left_out"] == {"an OpenAI-compatible server takes no temperature above 2": 64}
        assert [row["settings"] for row in tuning["temperatures"]] == [16] * 5
        assert tuning["temperatures"][3]["completion"] == 1 and tuning["temperatures"][3]["replication"] > 0.5
        assert [(each["name"], each["gaps"]["wasserstein"]["ratio"]) for each in tuning["other_games"]] == [
            ("ultimatum", 0)
        ]
        seeds = [body["seed"] for body in server.requests if is_dictator(body)]
        assert len(set(seeds)) == len(seeds) == 82 * 20
        assert {ElementTree.parse(path).getroot().get("role") for path in folder.glob("*.svg")} == {"img"}
        assert [path.name for path in (tmp_path / "reports/fake").iterdir()] == ["run.json"]
        assert not list(tmp_path.glob("reports/**/results.json"))
        assert "--model fake-tuned" in capsys.readouterr().out

        (tmp_path / "humanbench.toml").write_text((folder / "model.toml").read_text())
        chosen = options(model="fake-tuned", game="dictator", units=10, perturbation="baseline")
        run = run_humanbench(tmp_path, "run", *chosen)
    assert run.results("fake-tuned")["tuned_on"] == ["dictator"]
    assert server.requests[-1].items() >= tuning["best"].items()
    assert "tuned on dictator" in (run.out / "leaderboard.md").read_text().lower()


def test_a_stopped_search_resumes_to_the_same_result_without_asking_twice(tmp_path, capsys):
    pytest.importorskip("botorch")
    with FakeServer(answer) as server:
        assert tune(server, "--points=11", "--runs=2") == 0
        whole, calls = stored(tmp_path), len(server.requests)
        assert tune(server, "--points=11", "--runs=2", max_calls=270) == 2
        assert "--humanbench-resume" in capsys.readouterr().err
        assert not (tmp_path / "reports/tuning.json").exists()
        assert tune(server, "--points=11", "--runs=2", resume=True) == 0
    assert stored(tmp_path) == whole == json.loads((tmp_path / "reports/earlier/tuning-1.json").read_text())
    assert len(server.requests) == 2 * calls == 2 * 13 * 24


def test_a_winner_that_fails_on_fresh_seeds_gets_no_figure_and_no_entry(tmp_path):
    with FakeServer(lambda body: answer(body) if server.count <= 3 * 36 else "No idea.") as server:
        assert tune(server, "--search=random", "--points=2") == 1
    tuning = stored(tmp_path)
    assert tuning["searched"] > 0 and (tuning["confirmed"], tuning["entry"]) == (None, None)


def test_a_model_that_never_answers_has_no_winner(tmp_path, capsys):
    with FakeServer(lambda body: "No idea.") as server:
        assert tune(server, "--search=random", "--points=2", units=2) == 1
    assert (stored(tmp_path)["best"], stored(tmp_path)["default"]) == (None, None)
    assert "no winner" in capsys.readouterr().out


def test_a_setting_that_the_server_rejects_is_left_out(tmp_path):
    def strict(body):
        if "min_p" in body:
            return HttpFault(400, "Unrecognized request argument: min_p", param="min_p")
        return str(body.get("seed")) if is_probe(body) else answer(body)

    (tmp_path / "pyproject.toml").write_text("[tool.humanbench]\nstrict = true")
    with FakeServer(strict, answer_probes=True) as server:
        assert tune(server, "--search=random", "--points=8", "--runs=1") == 0
    assert stored(tmp_path)["left_out"]["the server rejects min_p"] == 45
    entry = tomllib.loads((tmp_path / "reports/tuning/fake/model.toml").read_text())
    assert entry["tool"]["humanbench"]["models"]["fake-tuned"]["sampling"] == stored(tmp_path)["best"]


def test_a_dry_run_counts_the_calls_and_writes_nothing(tmp_path, capsys):
    assert (
        tune(None, "--search=grid", model="vllm:any/model", dry_run=True, check_on="none", url="http://127.0.0.1:1")
        == 0
    )
    assert f"requests: {82 * 36:,}\n" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "No model"),
        ("--model=openai:a --model=openai:b", "one model at a time"),
        ("--model=classical:random", "follows a rule"),
        ("--model=openai:a --humanbench-pilot", "Only a run takes"),
        ("--model=openai:o3 --search=grid", "nothing to tune"),
        ("--model=openai:a --humanbench-game=dictater", "Did you mean 'dictator'"),
        ("--model=openai:a --humanbench-strict", "belongs to `humanbench run`"),
        ("--model=openai:a --runs=0", "1 or more"),
        ("--model=openai:a --search=grid --humanbench-game=dictator --check-on=dictator", "not tuned on"),
    ],
)
def test_usage_errors_come_before_anything_is_written(tmp_path, capsys, arguments, message):
    assert main(["tune", "--humanbench-dry-run", *arguments.split()]) == 4
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_without_botorch_a_paid_model_is_not_given_the_grid_unasked(monkeypatch, capsys):
    monkeypatch.setattr("pytest_humanbench.cli.tune.find_spec", lambda name: None)
    assert tune(None, model="openai:a", dry_run=True) == 4
    assert "pytest-humanbench[tune]" in capsys.readouterr().err
    with FakeServer() as server:
        assert tune(server, dry_run=True) == 0
    assert f"requests: {82 * 36:,}\n" in capsys.readouterr().out
