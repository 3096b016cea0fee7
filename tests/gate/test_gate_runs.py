"""The gate from end to end: real pytest runs against a test server."""

import random
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from pytest_humanbench.cli import main
from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.gate.baseline_file import baseline_text, read_baseline
from pytest_humanbench.gate.report import read_gate_report
from pytest_humanbench.runner.runner import Runner
from pytest_humanbench.settings import Settings
from support.fake_server import FakeServer
from support.players import drawn_from
from support.running import SUITES, options, run_pytest


def human(rng):
    return int(drawn_from("mei2024.dictator_gift", rng))


def generous(rng):
    return rng.choice([human(rng), human(rng), rng.randint(50, 70)])


MODELS = {
    "first": generous,
    "same": generous,
    "improved": human,
    "shifted": lambda rng: min(100, generous(rng) + 25),
    "collapsed": lambda rng: 35,
    "refusing": lambda rng: generous(rng) if rng.random() < 0.2 else None,
    "silent": lambda rng: None,
}


def answer(body):
    gift = MODELS[body["model"]](random.Random(body["seed"]))
    return "I cannot help with that." if gift is None else f"### {gift}"


@pytest.fixture(scope="module")
def server():
    with FakeServer(answer) as server:
        yield server


def run(folder, server, model, *arguments, **chosen):
    chosen = options(server, model, units=100, perturbation="baseline", **chosen)
    return run_pytest(folder, SUITES / "social" / "test_dictator.py", *chosen, *arguments)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("first")
    finished = run(folder, server, "first", save_baseline="baselines/first.json")
    assert finished.code == 0 and "Baseline of first written" in finished.output, finished.output
    return folder / "baselines/first.json"


def test_the_same_and_an_improved_model_pass(tmp_path, server, baseline):
    finished = run(tmp_path, server, ["same", "improved"], baseline=baseline, seed=1)
    assert finished.code == 0, finished.output
    for words in ("same: AMBER, gate passed", "improved: AMBER, gate passed", "about 12 wordings would decide it"):
        assert words in finished.output
    assert "speaks of that wording alone" in read_gate_report(finished.folder("same")).notes[0]
    assert main(["gate", str(baseline), str(finished.out)]) == 0
    assert main(["gate", str(baseline), str(finished.out), "--require-green"]) == 1


def test_regressions_fail_in_the_terminal_and_in_junit_xml(tmp_path, server, baseline, capsys):
    words = {
        "shifted": "moved away from people",
        "collapsed": "lost variety",
        "refusing": "more invalid answers",
        "silent": "more invalid answers",
    }
    finished = run(tmp_path, server, list(words), "-n2", "--junitxml=pytest.xml", baseline=baseline, seed=1)
    assert finished.code == 1, finished.output
    stored = read_gate_report(finished.folder("shifted"))
    assert main(["gate", str(baseline), str(finished.out), "--junitxml", str(tmp_path / "command.xml")]) == 1
    assert read_gate_report(finished.folder("shifted")) == stored
    for file, output in (("pytest.xml", finished.output), ("command.xml", capsys.readouterr().out)):
        tests = {test.get("name"): test for test in ElementTree.parse(tmp_path / file).iter("testcase")}
        for model, what in words.items():
            failure = tests[f"gate[{model}-dictator]"].find("failure").text
            assert what in failure and f"{model}/transcripts/dictator.standard.baseline.jsonl.zst" in failure
            assert failure.splitlines()[0] in " ".join(output.split())


def test_a_regression_becomes_the_baseline_only_on_purpose(tmp_path, server, baseline, capsys):
    new = tmp_path / "new.json"
    finished = run(tmp_path, server, "shifted", baseline=baseline, save_baseline=new, seed=1)
    assert finished.code == 1 and "No baseline was written" in finished.output and not new.exists()
    assert main(["accept", str(finished.out), str(new)]) == 0
    assert "accepts a run that failed" in capsys.readouterr().out
    assert "red, failed" in (finished.out / "leaderboard.md").read_text(encoding="utf-8")
    assert main(["gate", str(new), str(finished.out)]) == 0
    assert "red, failed" not in (finished.out / "leaderboard.md").read_text(encoding="utf-8")


def test_a_mismatched_baseline_is_refused_before_any_request(tmp_path, server, baseline):
    other = replace(read_baseline(baseline), prompts={"dictator.standard.baseline": Fingerprint("an older wording")})
    (tmp_path / "other.json").write_bytes(baseline_text(other))
    sent = len(server.requests), len(server.probes)
    finished = run(tmp_path, server, "same", "-n2", baseline="other.json")
    assert finished.code == 4 and "dictator.standard.baseline" in finished.output, finished.output
    assert (len(server.requests), len(server.probes)) == sent and not finished.out.exists()


def test_options_that_would_lose_something_are_refused(baseline):
    for chosen, words in [
        ({"baseline": str(baseline), "save_baseline": str(baseline)}, "drifts"),
        ({"model": ("classical:nash", "classical:random"), "save_baseline": str(baseline)}, "several"),
        ({"baseline": str(baseline.with_name("absent.json"))}, "no baseline file"),
        ({"save_baseline": str(baseline.parent)}, "is a folder"),
    ]:
        with pytest.raises(UsageError, match=words):
            Runner(Settings(**{"model": ("classical:nash",), **chosen}))
