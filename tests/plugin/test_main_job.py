"""The main job through real pytest processes and a test server."""

import json
import signal
import time
from xml.etree import ElementTree

import pytest

from support.answers import any_allowed, human_dictator
from support.fake_server import FakeServer
from support.running import SUITES, finish, options, run_pytest, start_pytest
from support.stored_runs import text_of

DICTATOR = SUITES / "social" / "test_dictator.py"
THREE_GAMES = [DICTATOR, SUITES / "social" / "test_ultimatum.py", SUITES / "social" / "test_public_goods.py"]
SMALL = {
    "profile": "standard",
    "units": 8,
    "perturbation": ["baseline", "order_swap", "prosocial_persona"],
    "concurrency": 6,
}
FEW = ["-k", "level or effect or robustness"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with FakeServer(any_allowed, latency=0.002) as server:
        run = run_pytest(folder, *THREE_GAMES, *FEW, *options(server, **SMALL), "--junitxml=junit.xml", "-v")
    assert run.code == 0, run.output
    return run, server


def test_the_instrument_checks_itself(tmp_path):
    answers = {"people": human_dictator, "mean": lambda body: "### 26", "half": lambda body: "### 50"}
    with FakeServer(lambda body: answers[body["model"]](body)) as server:
        run = run_pytest(tmp_path, DICTATOR, *options(server, list(answers), units=1000, perturbation="baseline"))
    assert run.code == 0, run.output
    found = {name: [run.verdicts(name)[f"dictator.{id}"] for id in ("level", "distribution")] for name in answers}
    assert found == {
        "people": ["equivalent", "equivalent"],
        "mean": ["equivalent", "different"],
        "half": ["different", "different"],
    }
    assert run.results("people")["distance"]["value"] < 0.03 < 0.15 < run.results("mean")["distance"]["value"]
    assert "gift: model 50 [49.9, 50.1], people 25.7 (Mei et al. 2024, 10,335 people)" in run.output
    assert "against a margin of ±18.8 from human sites; n = 1,000; one wording" in run.output
    assert run.output.splitlines()[-3].startswith("people: 6 of 6 findings hold")
    leaderboard = (run.out / "leaderboard.md").read_text()
    assert leaderboard.index("| people |") < leaderboard.index("| half |")


def test_workers_change_nothing(unbroken, tmp_path):
    alone, first_server = unbroken
    with FakeServer(any_allowed, latency=0.002) as server:
        shared = run_pytest(tmp_path, *THREE_GAMES, *FEW, *options(server, **SMALL), "-n", 4)
    assert shared.code == 0, shared.output
    assert shared.results()["findings"] == alone.results()["findings"]
    assert shared.decisions() == alone.decisions()
    assert len(server.requests) == len(first_server.requests) == shared.results()["calls"]
    assert server.peak_in_flight == first_server.peak_in_flight == SMALL["concurrency"]


def test_a_killed_run_resumes(unbroken, tmp_path):
    whole, first_server = unbroken
    with FakeServer(any_allowed, latency=0.01) as server:
        arguments = [*THREE_GAMES, *FEW, *options(server, **SMALL)]
        process = start_pytest(tmp_path, *arguments, "-n", 2)
        while len(server.requests) < len(first_server.requests) / 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
        # The pipe closes only when the workers have gone too.
        process.communicate(timeout=60)
        assert len(server.requests) < len(first_server.requests)
        server.latency = 0
        resumed = run_pytest(tmp_path, *arguments, "--humanbench-resume")
    assert resumed.code == 0, resumed.output
    assert resumed.results()["findings"] == whole.results()["findings"]
    assert 0 <= len(server.requests) - len(first_server.requests) <= SMALL["concurrency"]


def test_files_hold_every_call_and_decision(unbroken):
    run, server = unbroken
    lines = [json.loads(line) for path in run.folder().glob("transcripts/*") for line in text_of(path).splitlines()]
    stored = [line["request"] for line in lines if "request" in line]
    assert sorted(map(json.dumps, stored)) == sorted(map(json.dumps, server.requests))
    assert len({body["seed"] for body in stored}) == len(stored)

    rows = run.decisions()
    fixed = ["game", "condition", "perturbation", "unit", "seat", "round", "question", "status", "value"]
    assert list(rows[0])[:9] == fixed
    punishing = [row for row in rows if row["condition"] == "punishment"]
    assert len(punishing) == 8 * 4 * 10 * (1 + 3)

    results = run.results()
    assert (results["format"], results["seed"], results["profile"], results["partial"]) == (2, 0, "standard", True)
    assert results["sampling"]["temperature"] == 0.7
    level = next(each for each in results["findings"] if each["id"] == "dictator.level")
    assert (level["anchor"], level["margin"], level["units"]) == (pytest.approx(0.257, abs=1e-3), 0.1881, 8)
    assert level["interval"][0] < level["estimate"] - level["anchor"] < level["interval"][1]


def test_verdicts_become_outcomes(unbroken):
    run, _ = unbroken
    cases = {case.get("name"): case for case in ElementTree.parse(run.out.parent / "junit.xml").iter("testcase")}
    miss = cases["test_level[fake-baseline-dictator]"].find("skipped")
    assert miss.get("type") == "pytest.xfail" and "people 25.7" in miss.get("message")
    unchanged = cases["test_robustness[fake-order_swap-dictator]"].find("skipped")
    assert unchanged.get("message") == "not_applicable: order_swap changes no request in dictator"
    played = {(row["game"], row["perturbation"]) for row in run.decisions()}
    assert {game for game, name in played if name == "order_swap"} == {"ultimatum"}
    assert {game for game, name in played if name == "prosocial_persona"} == {"dictator", "ultimatum", "public_goods"}


def test_strict_fails_misses_but_not_meta_findings(tmp_path):
    with FakeServer(lambda body: "### 5") as server:
        arguments = options(server, perturbation="baseline", strict=True, require_tier=1)
        run = run_pytest(tmp_path, DICTATOR, "-m", "level or meta or mechanism", *arguments, "-rfx")
    assert run.code == 1
    assert "FAILED" in run.output and "::test_mechanism[fake-baseline-dictator] - not_replicated" in run.output
    assert "::test_meta[fake-baseline-dictator] - different" in run.output.partition("XFAIL")[2]
    assert "fake reaches tier 0 (partial), and tier 1 is required" in run.output


def test_stopping_at_a_failure_is_no_interruption_under_xdist(tmp_path):
    arguments = options(model="classical:random", units=5, perturbation="baseline", strict=True)
    run = run_pytest(tmp_path, DICTATOR, *arguments, "-x", "-n", 1)
    assert (run.code, run.results("classical:random")["status"]) == (1, "stopped"), run.output


def test_no_valid_answer_fails_and_an_earlier_run_is_kept(tmp_path):
    earlier = tmp_path / "reports" / "fake"
    earlier.mkdir(parents=True)
    (earlier / "run.json").write_text('{"identity": "an earlier run"}')
    with FakeServer(lambda body: "I will think about it.") as server:
        run = run_pytest(tmp_path, DICTATOR, *options(server, units=5, perturbation="baseline"))
    assert run.code == 1
    assert set(run.verdicts().values()) == {"too_few_valid"}
    assert {(row["status"], row["value"]) for row in run.decisions()} == {("unparseable", "")}
    assert len(server.requests) == 15
    assert "an earlier run" in (run.out / "earlier" / "fake-1" / "run.json").read_text()


def test_an_unreachable_server_exits_3(tmp_path):
    with FakeServer() as server:
        pass
    run = run_pytest(tmp_path, DICTATOR, *options(server), "-n", 2, "--junitxml=junit.xml")
    assert run.code == 3, run.output
    assert str(server.port) in run.output and "--humanbench-resume" in run.output
    assert run.results()["status"] == "stopped" and not run.verdicts()
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure") is not None


def test_a_budget_and_a_signal_stop_resumably(tmp_path):
    with FakeServer(human_dictator, latency=0.05) as server:
        arguments = [DICTATOR, *options(server, units=60, perturbation="baseline", concurrency=2, resume=True)]
        limited = run_pytest(tmp_path, *arguments, "--humanbench-max-calls=10")
        assert (limited.code, len(server.requests + server.probes)) == (2, 10), limited.output
        process = start_pytest(tmp_path, *arguments)
        while len(server.requests) < 20 and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        terminated = finish(process, tmp_path)
        assert (terminated.code, terminated.results()["status"]) == (2, "stopped"), terminated.output
        done = run_pytest(tmp_path, *arguments)
    assert (done.code, done.results()["calls"]) == (0, 60), done.output
    assert len(server.requests) <= 62


@pytest.mark.real_model
def test_the_real_model_is_judged(tmp_path):
    arguments = options(model="smollm2-135m", profile="quick", perturbation="baseline")
    run = run_pytest(tmp_path, DICTATOR, *arguments, "-n", 2)
    assert run.code == 0, run.output
    results = run.results("smollm2-135m")
    assert results["answers"] == "exact" and results["weights"]
    assert {each["valid_share"] for each in results["findings"]} == {1.0}
    assert len({row["value"] for row in run.decisions("smollm2-135m")}) > 5
    assert "smollm2-135m" in (run.out / "leaderboard.md").read_text()
