"""run() and load()."""

import asyncio
import json
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import pytest_humanbench as hb
from pytest_humanbench.games.social.dictator import Dictator
from support.fake_server import BAD_KEY
from support.running import SUITES, finish, options, run_humanbench, run_pytest, start

SMALL = {"model": "fake", "game": "dictator", "perturbation": "baseline", "units": 10}


def run(server, *studies, **chosen):
    return hb.run(*studies, **{"url": server.url, **SMALL, **chosen})


def test_the_function_the_command_and_pytest_give_the_same_findings_and_calls(server, tmp_path):
    chosen = {
        "profile": "standard",
        "game": ["dictator", "ultimatum", "persona_dictator", "prisoners_dilemma"],
        "perturbation": ["baseline", "order_swap"],
        "units": 4,
    }
    result = run(server, out="api", **chosen)
    requests = sorted(map(json.dumps, server.requests))
    stored = json.loads((result.folder / "results.json").read_text())
    assert len(requests) == result.calls > 600
    for name, runs, arguments in (("command", run_humanbench, ["run"]), ("pytest", run_pytest, [SUITES, "-n", 4])):
        server.requests.clear()
        (tmp_path / name).mkdir()
        other = runs(tmp_path / name, *arguments, *options(server, **chosen))
        assert other.code == 0, other.output
        assert {**other.results(), "started": 0, "finished": 0} == {**stored, "started": 0, "finished": 0}
        assert sorted(map(json.dumps, server.requests)) == requests


def test_the_frames_hold_what_the_files_do(server):
    server.answer = lambda body: "### accept" if "accept" in body["messages"][-1]["content"][-300:] else "### 40"
    result = run(server, game=["dictator", "ultimatum"], units=np.int64(10), out=Path("out"), seed=None)
    loaded = hb.load("out")
    stored = json.loads((loaded.folder / "results.json").read_text())
    assert result.findings.equals(loaded.findings) and set(result.findings) == set(stored["findings"][0])
    assert list(result.findings.verdict) == [each["verdict"] for each in stored["findings"]]
    assert (loaded.tier, loaded.distance.value, loaded.likeness) == (stored["tier"], stored["distance"]["value"], None)
    assert list(result.decisions) == (loaded.folder / "decisions.csv").read_text().splitlines()[0].split(",")
    assert result.decisions.groupby("question").value.first().to_dict() == {
        "gift": 40,
        "offer": 40,
        "response": "accept",
    }


def test_it_runs_inside_a_running_event_loop_and_leaves_no_thread(server):
    async def cell():
        return run(server)

    assert asyncio.run(cell()).calls == 10
    time.sleep(0.1)
    assert not [each.name for each in threading.enumerate() if each.name.startswith("humanbench")]


def test_a_result_shows_as_a_table_in_which_text_stays_text(server):
    result = run(server, model="<b>m")
    shown = result._repr_html_()
    assert "<table>" in shown and shown.count("<tr>") == 1 + len(result.findings) > 5
    assert "&lt;b&gt;m: " in shown and "<b><b>" not in shown


def test_several_models_give_a_result_each(server):
    results = run(server, model=["fake", "classical:nash"])
    assert {model: result.calls for model, result in results.items()} == {"fake": 10, "classical:nash": 0}
    assert results.decisions.groupby("model").size().to_dict() == {"fake": 10, "classical:nash": 10}
    with pytest.raises(hb.UsageError, match="several runs"):
        hb.load("reports")


def test_a_result_never_shows_a_later_runs_decisions(server):
    server.answer = lambda body: "### 1"
    first = run(server)
    server.answer = lambda body: "### 2"
    assert set(run(server).decisions.value) == {2}
    assert set(first.decisions.value) == {1}


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"model": None}, "No model"),
        ({"unit": 5}, "Did you mean 'units'"),
        ({"game": "dictater"}, "Did you mean 'dictator'"),
        ({"profile": "quik"}, "Did you mean 'quick'"),
        ({"units": "ten"}, "units"),
        ({"game": "persona_dictator", "dictionary": "absent.dic"}, "absent.dic"),
    ],
)
def test_a_usage_error_comes_before_any_call(server, wrong, words):
    with pytest.raises(hb.UsageError, match=words):
        run(server, **wrong)
    assert not (server.requests or server.probes or Path("reports").exists())


def test_a_dry_run_prints_its_plan(server, capsys):
    assert run(server, dry_run=True) is None
    assert "requests: 10\n" in capsys.readouterr().out and not server.probes


def test_a_stop_raises_with_what_was_stored_and_resumes_with_its_own_plan(server):
    with pytest.raises(hb.RunStopped, match="resume=True") as stopped:
        run(server, max_calls=7, seed=7, answers="marker", profile="quick")
    assert (stopped.value.result.status, stopped.value.result.calls) == ("stopped", 4)
    answer, server.answer = server.answer, lambda body: BAD_KEY
    with pytest.raises(hb.RunFailure, match="key"):
        run(server, resume=True, units=None)
    server.answer = answer
    stored = json.loads((run(server, resume=True, units=None).folder / "results.json").read_text())
    assert [stored[name] for name in ("status", "seed", "profile", "calls")] == ["complete", 7, "quick", 10]
    assert run(server, resume=True, units=None, profile="quick").calls == 100


@pytest.mark.parametrize(
    ("chosen", "words"),
    [({"baseline": "old.json"}, "moved away"), ({"strict": True}, "different"), ({"require_tier": 1}, "tier 1")],
)
def test_a_failed_requirement_is_raised(server, chosen, words):
    server.answer = lambda body: "### 25"
    run(server, units=40, save_baseline="old.json")
    server.answer = lambda body: "### 95"
    with pytest.raises(hb.RequirementFailed, match=words) as failed:
        run(server, units=40, seed=1, **chosen)
    assert failed.value.result.status == "complete"


def test_findings_may_be_functions_and_an_error_in_one_spares_the_others(server):
    @hb.finding(Dictator())
    def test_sound(sample):
        hb.assert_above(sample.answers("gift"), 0)

    @hb.finding(Dictator())
    def test_broken(sample):
        # It fails only once the model has answered, so no rehearsal can refuse it.
        return 1 / (server.count == 0) and hb.assert_above(sample.answers("gift"), 0)

    with pytest.raises(hb.RequirementFailed, match=r"dictator.broken.*test_api.py:\d+: ZeroDivisionError") as failed:
        run(server, test_broken, test_sound)
    assert list(failed.value.result.findings.id) == ["dictator.sound"]


WITH_A_FIXTURE = """
from pytest_humanbench import assert_same_distribution, finding
from pytest_humanbench.games.social.dictator import Dictator

@finding(Dictator(), kind="distribution")
def test_mine(sample, tmp_path, anchors):
    assert tmp_path.is_dir()
    assert_same_distribution(sample.answers("gift"), anchors["mei2024.dictator_gift"])
"""


def test_a_finding_with_a_fixture_runs_under_pytest_and_is_refused_elsewhere(server, tmp_path):
    (tmp_path / "test_mine.py").write_text(WITH_A_FIXTURE)
    with pytest.raises(hb.UsageError, match="fixture tmp_path"):
        run(server, "test_mine.py")
    tuned = run_humanbench(tmp_path, "tune", "test_mine.py", "--search=random", *options(server))
    assert tuned.code == 4 and "fixture tmp_path" in tuned.output and not server.requests
    assert list(run_pytest(tmp_path, "test_mine.py", *options(server, **SMALL)).verdicts()) == ["dictator.mine"]


SCRIPT = """
import sys
import pytest_humanbench as hb
try:
    hb.run(model="fake", url=sys.argv[1], game="dictator", perturbation="baseline", units=200, concurrency=2)
except hb.RunStopped as stop:
    print("caught", stop.result.status, isinstance(stop, KeyboardInterrupt))
"""


def test_ctrl_c_stops_a_script_with_nothing_lost(server, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    server.latency = 0.05
    process = start(tmp_path, "script", server.url)
    while len(server.requests) < 10 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert "caught stopped True" in finish(process, tmp_path).output
    server.latency = 0
    assert run(server, units=None, resume=True).calls == 200
    assert len(server.requests) <= 202


STUDY = """
from pytest_humanbench import assert_above, finding
from pytest_humanbench.games.social.dictator import Dictator
from beside_the_study import THRESHOLD

@finding(Dictator())
def test_above(sample):
    assert_above(sample.answers("gift"), THRESHOLD)

@finding(Dictator())
def draft(sample):
    assert_above(sample.answers("gift"), 0)
"""


def test_it_judges_what_pytest_collects_and_sees_an_edit_beside_the_study(server, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    (study := tmp_path / "test_own.py").write_text(STUDY)
    for threshold in (1, 2, 3):
        (tmp_path / "beside_the_study.py").write_text(f"THRESHOLD = {threshold}")
        found = run(server, study).findings
        assert (list(found.id), list(found.anchor)) == (["dictator.above"], [threshold / 100])
    study.write_text(STUDY + "class TestMore:\n    @finding(Dictator())\n    def test_more(self, sample): ...")
    with pytest.raises(hb.UsageError, match=r"dictator\.more takes an instance"):
        run(server, study)


def test_a_fixture_that_would_be_passed_over_is_refused(server, tmp_path):
    (tmp_path / "beside_the_study.py").write_text("THRESHOLD = 1")
    (tmp_path / "test_own.py").write_text(STUDY + "import pytest\n@pytest.fixture\ndef sample(sample): ...")
    finished = run_pytest(tmp_path, *options(server, units=5))
    assert finished.code == 4 and "Your fixture sample" in finished.output, finished.output


def test_an_interruption_outside_the_play_is_ours_too(server, monkeypatch):
    monkeypatch.setattr(
        "pytest_humanbench.runner.runner.publish_folder", lambda out: signal.raise_signal(signal.SIGINT)
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(hb.RunInterrupted):
            run(server)
    finally:
        signal.signal(signal.SIGINT, before)
    assert hb.load("reports").status == "complete"
