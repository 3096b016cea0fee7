"""The dry run foresees a run's requests, a pilot narrows its price, and a budget sets its size."""

import json
import re
from collections import Counter
from random import Random

import pytest

import pytest_humanbench as hb
from pytest_humanbench.lab.demand import TOKENIZERS, tree_of
from pytest_humanbench.models.exchange import Blank, Form
from support.fake_server import BAD_KEY, Completion, FakeServer
from support.running import SUITES, options, run_pytest
from support.scoring_server import ScoringServer

GIFTS = {"model": "m", "game": "dictator", "perturbation": "baseline", "profile": "standard", "answers": "marker"}
GIFTS |= {"wordings": 12}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    # A test's reports cost more than its run.
    monkeypatch.setattr("pytest_humanbench.runner.runner.publish_folder", lambda folder: [])
    return tmp_path


def terse(body):
    return f"### {Random(body['seed']).randrange(60)}"


def long_winded(body):
    """It writes 100 to 500 tokens, and forgets its answer in one reply of ten."""
    rng = Random(body["seed"])
    return Completion("Hmm. " * rng.randint(80, 400) + ("" if rng.random() < 0.1 else f"\n{terse(body)}"))


def priced(project, server):
    entry = f'[models.m]\nurls = ["{server.url}"]\nprices = {{ input = 100, output = 500 }}\n'
    (project / "humanbench.toml").write_text(entry)


def stored(result):
    return json.loads((result.folder / "results.json").read_text())


def figures(name, output):
    found = re.search(rf"  {name}: ([\d.]+)(?: to ([\d.]+))?", output.replace(",", ""))
    return [float(each) for each in found.groups() if each]


@pytest.mark.parametrize("model", [terse, long_winded])
def test_the_piloted_price_is_near_the_final_one(project, capsys, model):
    with FakeServer(model) as server:
        priced(project, server)
        hb.run(**GIFTS, units=800, dry_run=True)
        low, high = figures("cost", capsys.readouterr().out)
        assert high > 10 * low and not server.probes
        assert hb.run(**GIFTS, units=800, pilot=True) is None
        low, high = figures("cost", capsys.readouterr().out)
        assert 40 <= len(server.requests) < 55 and not (project / "reports").exists()
        paid = stored(hb.run(**GIFTS, units=800))["cost"]
    assert low <= paid <= high < (1.2 if model is terse else 1.8) * low


@pytest.mark.parametrize(("model", "budget"), [(terse, {"max_calls": 150}), (long_winded, {"max_cost": 30})])
def test_a_budget_sets_the_size_evenly_over_the_wordings(project, model, budget):
    with FakeServer(model) as server:
        priced(project, server)
        result = hb.run(**GIFTS, **budget, fit_budget=True)
    calls = len(server.requests + server.probes)
    assert result.status == "complete"
    assert (0.75 < calls / 150 <= 1) if model is terse else (0.5 < stored(result)["cost"] / 30 < 1)
    wordings = Counter(result.decisions.wording)
    assert len(wordings) == 12 and len(set(wordings.values())) == 1
    assert stored(result)["partial"] and stored(result)["server"]["served_name"] == "m"


def test_a_resumed_run_keeps_the_size_that_its_budget_gave_it(project):
    def failing(body):
        return terse(body) if len(server.requests) < 50 else BAD_KEY

    with FakeServer(failing) as server:
        priced(project, server)
        with pytest.raises(hb.RunFailure):
            hb.run(**GIFTS, max_calls=150, fit_budget=True, concurrency=1)
        server.answer = terse
        size = len(hb.run(**GIFTS, max_calls=5000, fit_budget=True, resume=True).decisions)
        asked = len(server.requests)
        assert size < 150 and asked == size + 15 + 1, "the pilot's calls, and the one that failed"
        assert len(hb.run(**GIFTS | {"profile": None}, resume=True).decisions) == size
        assert len(server.requests) == asked
        assert len(hb.run(**GIFTS, resume=True).decisions) == 300


def test_a_budget_too_small_for_a_verdict_is_refused_with_one_that_does(project):
    with FakeServer(terse) as server:
        priced(project, server)
        with pytest.raises(hb.UsageError, match="needs a budget"):
            hb.run(**GIFTS, fit_budget=True)
        with pytest.raises(hb.UsageError, match="too small") as refused:
            hb.run(**GIFTS, max_calls=11, fit_budget=True)
        assert not server.probes
        enough = int(re.search(r"max-calls (\d+)", str(refused.value))[1])
        assert enough < 60 and len(hb.run(**GIFTS, max_calls=enough, fit_budget=True).decisions) in (12, 24)


def test_a_budget_holds_the_wordings_of_a_baseline_under_pytest_too(project):
    with FakeServer(terse) as server:
        chosen = options(server, perturbation="baseline", profile="standard", wordings=12, save_baseline="b.json")
        dictator = SUITES / "social" / "test_dictator.py"
        run = run_pytest(project, dictator, *chosen, "--humanbench-max-calls=400", "--humanbench-fit-budget")
    assert run.code == 0 and "The budget allows 72 of the plan's 300" in run.output, run.output
    assert 4 * 72 < len(server.requests + server.probes) <= 400


def test_the_dry_run_foresees_each_request_to_vllm(capsys):
    def replies(prompt):
        return {"reject": 0.5, "accept": 0.5} if "reject" in prompt[-200:] else {str(n): 0.009 for n in range(101)}

    chosen = {"game": "ultimatum", "perturbation": ["baseline", "low_temperature"], "answers": "exact", "wordings": 1}
    with ScoringServer(replies, ignores_sampling=True) as server:
        hb.run(model="m", url=server.url, dry_run=True, **chosen)
        foreseen, with_groups_of_digits = figures("requests", capsys.readouterr().out)
        hb.run(model="m", url=server.url, **chosen)
    assert foreseen == 3 * 103 and foreseen < server.calls.total() <= foreseen + 2, "each blank is spelt once"
    assert with_groups_of_digits == foreseen + 4, "an offer and a gift each take one more at each temperature"


def test_a_tokenizer_with_groups_of_digits_has_more_ways_to_write_a_number():
    form = Form((Blank("### ", low="0", high="100"),))
    assert [tree_of(form, each) for each in TOKENIZERS] == [(1 + 10 + 2 * 90 + 4, 2), (102, 1)]


def test_a_tokenizer_that_is_on_this_machine_narrows_the_dry_run(project, capsys):
    def computed(name, vocabulary):
        (project / name).mkdir()
        if vocabulary:
            (project / name / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
        (project / name / "config.json").write_text("{}")
        hb.run(**GIFTS | {"model": f"vllm:{project / name}", "answers": "exact"}, dry_run=True)
        return figures("computed tokens", capsys.readouterr().out)

    assert computed("unknown", None) == computed("digits", {"4": 0}) + computed("groups", {"4": 0, "42": 1})


def test_a_budget_stop_wastes_the_calls_of_one_prompt_at_most():
    chosen = GIFTS | {"answers": "exact", "wordings": 4}
    with ScoringServer(lambda prompt: {str(n): 0.04 for n in range(20)}, "llamacpp", latency=0) as server:
        whole = hb.run(**chosen, url=server.url, out="whole")
        preflight = stored(whole)["server"]["preflight_calls"]
        with pytest.raises(hb.RunStopped) as stopped:
            hb.run(**chosen, url=server.url, max_calls=preflight + round(0.65 * whole.calls))
    assert stopped.value.result.calls == whole.calls / 2
