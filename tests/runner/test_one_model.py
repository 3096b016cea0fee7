"""All of a run's answers come from one model, served in one way."""

import json
from pathlib import Path

import pytest

from support.fake_server import Completion, FakeServer
from support.fake_vllm import FakeVllm
from support.releases import SMALL, good, make_baseline, play, regressed, stored_files
from support.running import options, run_humanbench


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def serving(weights, answer=good):
    return FakeServer(answer, models=[{"id": "fake", "root": weights}])


def test_a_finished_run_is_not_resumed_on_other_weights(tmp_path):
    baseline = make_baseline(tmp_path)
    with serving("/w/1") as server:
        assert play(server, seed=1)[0] == play(server, resume=True, baseline=baseline)[0] == 0
    code, error = play(server, resume=True, baseline=baseline)
    assert code == 4 and "was asked nothing" in str(error)
    files = stored_files("reports/fake")
    with serving("/w/2") as other:
        code, error = play(other, resume=True)
    assert code == 4 and "'/w/1', not '/w/2'" in str(error) and not (other.requests or other.probes)
    assert stored_files("reports/fake") == files
    assert play(server, resume=True)[0] == 0


def test_resuming_does_not_gate_a_baseline_against_itself():
    with FakeServer(good) as server:
        assert play(server, save_baseline="own.json")[0] == 0
        server.answer = regressed
        code, error = play(server, resume=True, baseline="own.json")
    assert code == 4 and "the baseline's own" in str(error)


def test_weights_that_change_under_a_run_spoil_it():
    def swapping(body):
        server.models[0]["root"] = "/w/2"
        return good(body)

    with serving("/w/1", swapping) as server:
        code, error = play(server)
        assert code == 3 and "changed during the run" in str(error) and error.result.status == "stopped"
        server.answer, server.models[0]["root"] = good, "/w/1"
        code, error = play(server, resume=True)
        assert code == 4 and "cannot go on" in str(error)


def test_replicas_hold_the_same_weights():
    with serving("/w/1") as first, serving("/w/2") as second:
        code, error = play(first, url=[first.url, second.url])
    assert code == 4 and "/w/2" in str(error) and not first.requests


def test_a_gateway_that_routes_to_the_baselines_model_is_refused(tmp_path):
    baseline = make_baseline(tmp_path)
    with FakeServer(lambda body: Completion(good(body), extra={"model": "old"}), models=["new"]) as server:
        code, error = play(server, "new", baseline=baseline)
    assert code == 4 and "20 responses named old" in str(error)


@pytest.mark.parametrize(("other", "code"), [("fallback-mini", 4), ("new-2026-03", 0)])
def test_a_run_that_several_models_answered_is_not_gated(tmp_path, other, code):
    baseline = make_baseline(tmp_path)
    with FakeServer(lambda body: Completion(good(body), extra={"model": [other, "new"][body["seed"] % 2]})) as server:
        assert play(server, "new", baseline=baseline, seed=1)[0] == code


def test_a_managed_run_keeps_its_flags_and_its_checkpoint(tmp_path, monkeypatch):
    (folder := tmp_path / "vllm").mkdir()
    vllm = FakeVllm(folder, monkeypatch)

    def run(*flags, **chosen):
        entry = f'[models.m]\nsource = "vllm:{vllm.model}"\nserver_flags = {json.dumps(flags)}'
        Path("humanbench.toml").write_text(entry)
        return run_humanbench(tmp_path, "run", *options(model="m", resume=True, **SMALL, **chosen))

    try:
        assert run(max_calls=10).code == 2
        other = run("--quantization", "fp8")
        assert other.code == 4 and "server_flags" in other.output, other.output
        assert run("--gpu-memory-utilization", "0.5").code == 0
        (Path(vllm.model) / "model.safetensors").write_bytes(b"retrained")
        other = run()
        assert other.code == 4 and "was served with weights" in other.output, other.output
    finally:
        vllm.kill_leftovers()


def test_what_is_seen_during_the_games_is_stored():
    def thinking_at_first(body):
        return good(body) if body["max_tokens"] > 1000 else Completion(None, "length", reasoning="Let me see")

    with FakeServer(thinking_at_first) as server:
        assert play(server)[0] == 0
    stored = json.loads(Path("reports/fake/results.json").read_text())
    assert "its limit is raised" in stored["server"]["observations"][0]
