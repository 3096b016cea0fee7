"""Whole runs with exact answers, on a test server that has vLLM's or llama-server's token routes."""

import json
import re
from dataclasses import dataclass

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from support.running import SUITES, options, run_pytest
from support.scoring_server import ScoringServer
from support.sites import text_in

GIFTS = {"0": 0.24, "25": 0.32, "50": 0.24}  # a mass of 0.8


def person(gifts=GIFTS):
    def replies(prompt):
        if offer := re.search(r"offered to you: (\d+)", prompt):
            return {"reject": 0.6, "accept": 0.4} if int(offer[1]) < 30 else {"reject": 0.1, "accept": 0.9}
        return {"heads": 0.7, "tails": 0.3} if "heads" in prompt else gifts

    return replies


@pytest.fixture
def scoring(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    with ScoringServer(person(), ignores_sampling=True) as running:
        yield running


def run(server, *findings, **chosen):
    game = {} if findings else {"game": "dictator"}
    return hb.run(*findings, **{"model": "m", "url": server.url, "perturbation": "baseline", **game, **chosen})


def stored(result):
    return json.loads((result.folder / "results.json").read_text())


def test_a_one_shot_cell_takes_a_hundredth_of_the_requests_and_is_stored_as_probabilities(scoring, capsys):
    result = run(scoring)
    assert re.findall(r"[^:]+: \d+ cells?, \d+ decisions?", capsys.readouterr().out) == [
        " m, exact answers: 1 cell, 1 decision"
    ]
    assert (result.answers, result.calls) == ("exact", 1)
    assert sum(scoring.calls.values()) <= 300 / 100
    assert "probability" in stored(result)["answers_reason"]

    level = result.findings.set_index("id").loc["dictator.level"]
    assert (level.estimate, level.exact) == (pytest.approx(0.25), True)
    paths = result.probabilities.query("probability > 1e-9")
    assert dict(zip(paths.value, paths.probability, strict=True)) == pytest.approx({0: 0.3, 25: 0.4, 50: 0.3})
    assert list(paths.allowed_mass) == pytest.approx([0.8] * 3)
    draws = result.decisions.value
    assert (len(draws), set(draws), draws.mean()) == (300, {0, 25, 50}, pytest.approx(25, abs=4))
    assert run(scoring, seed=5, out="again").findings.equals(result.findings)


def test_a_prompt_is_scored_once_whichever_cells_hold_it_and_never_again_on_resuming(scoring):
    chosen = {"game": "ultimatum", "perturbation": ["baseline", "order_swap"]}
    whole = run(scoring, **chosen, out="whole")
    # The dictator's, the proposer's, and three offers in two orders.
    assert sorted(scoring.scored.values()) == [1] * 8
    assert whole.calls == 8

    scoring.scored.clear()
    preflight = stored(whole)["server"]["preflight_calls"]
    with pytest.raises(hb.RunStopped):
        run(scoring, **chosen, max_calls=preflight + 4)
    resumed = run(scoring, **chosen, resume=True)
    assert sorted(scoring.scored.values()) == [1] * 8
    assert resumed.findings.equals(whole.findings)
    assert resumed.probabilities.equals(whole.probabilities)

    scoring.calls.clear()
    assert run(scoring, **chosen, resume=True).findings.equals(whole.findings)
    assert not scoring.calls


CHANGED = {}


@dataclass(frozen=True)
class Coins(hb.Game):
    id = "coins"
    rounds: int = 2

    async def play(self, table):
        seat = table.seat("Call a coin.")
        for _ in table.rounds(self.rounds):
            calls = tuple(row["call"] for row in seat.history)
            seat.observe(call=await seat.ask("call", CHANGED.get(calls, "Which?"), hb.Choice(["heads", "tails"])))


def heads(rounds):
    def test_heads(sample):
        hb.assert_above(sample.share("call", "heads"), 0.5)

    return hb.finding(Coins(rounds), perturbed=False)(test_heads)


def test_a_long_game_is_drawn_from_prompts_scored_once_in_any_order(scoring):
    first = run(scoring, heads(11), units=40, concurrency=1)
    assert set(scoring.scored.values()) == {1}
    assert first.calls == len(scoring.scored) < 40 * 11
    (finding,) = first.findings.itertuples()
    assert (finding.exact, finding.units, finding.estimate) == (False, 40, pytest.approx(0.7, abs=0.06))
    assert run(scoring, heads(11), units=40, concurrency=32, out="again").decisions.equals(first.decisions)
    assert run(scoring, heads(11), units=40, resume=True).calls == first.calls


@pytest.mark.parametrize("rounds", [4, 11])
def test_a_changed_prompt_on_a_rare_path_is_not_resumed(scoring, monkeypatch, rounds):
    run(scoring, heads(rounds), units=200 if rounds > 4 else 1)
    monkeypatch.setitem(CHANGED, ("tails",) * 3, "Which now?")
    with pytest.raises(hb.UsageError, match="other prompts"):
        run(scoring, heads(rounds), resume=True)


@dataclass(frozen=True)
class GiftAndCoin(hb.Game):
    id = "gift_and_coin"
    coin_after: tuple = (0, 25, 50)

    async def play(self, table):
        seat = table.seat("Rules.")
        if await seat.ask("gift", "How much?", hb.Amount(0, 50)) in self.coin_after:
            await seat.ask("call", "Which?", hb.Choice(["heads", "tails"]))


MEASURES = {
    "gift": lambda sample: sample.answers("gift"),
    "per_unit": lambda sample: sample.per_unit("last", lambda unit: len(unit.decisions), (0, 2)),
    "sum": lambda sample: sample.answers("gift") + sample.share("call", "heads"),
}


@pytest.mark.parametrize(
    ("measure", "coin_after", "verdict"),
    [
        ("gift", (0, 25, 50), "replicated"),
        ("per_unit", (0, 25, 50), "too_few_valid"),
        ("sum", (0, 25, 50), "too_few_valid"),
        ("per_unit", (0,), "replicated"),  # a tenth of the units meet the coin
    ],
)
def test_an_answered_question_does_not_hide_one_that_is_not(scoring, measure, coin_after, verdict):
    def test_it(sample):
        hb.assert_above(MEASURES[measure](sample), 0)

    scoring.replies = lambda prompt: {"heads": 0.01} if "heads" in prompt else {"0": 0.1, "25": 0.5, "50": 0.4}
    try:
        result = run(scoring, hb.finding(GiftAndCoin(coin_after), perturbed=False)(test_it))
    except hb.RequirementFailed as nothing_valid:
        result = nothing_valid.result
    assert list(result.findings.verdict) == [verdict]


@pytest.mark.parametrize(("moved", "is_second_sample"), [(1e-5, False), (0.01, True)])
def test_a_servers_rounding_is_no_second_sample_in_a_merge(scoring, tmp_path, moved, is_second_sample):
    run(scoring, out="one")
    with ScoringServer(person(GIFTS | {"0": 0.24 + moved}), ignores_sampling=True) as other:
        run(other, game="ultimatum", out="two")
    assert main(["merge", "one", "two", "--out", "merged"]) == 0
    assert (tmp_path / "merged/m/second-samples").exists() == is_second_sample


@pytest.mark.parametrize(("dialect", "mode"), [("vllm", "processed"), ("vllm", "raw"), ("llamacpp", "raw")])
def test_the_dry_run_covers_what_a_server_counts_for_every_answer(scoring, capsys, dialect, mode):
    def gifts(prompt):
        return dict.fromkeys(map(str, range(101)), 0.009)

    with ScoringServer(gifts, dialect, logprobs_mode=f"{mode}_logprobs", max_logprobs=200) as server:
        run(server, answers="exact", dry_run=True)
        shown = capsys.readouterr().out.replace(",", "")
        counted = stored(run(server))
    twice = 2 if mode == "raw" else 1
    most = {word: twice * int(re.search(rf" to (\d+) {word}", shown)[1]) for word in ("in", "out")}
    told = r"llama-server would take up to (\d+)" if dialect == "llamacpp" else r"requests: (\d+)"
    assert counted["calls"] < twice * int(re.search(told, shown)[1])
    assert counted["completion_tokens"] <= most["out"] < 400
    assert counted["computed_tokens"] <= twice * int(re.search(r"computed tokens: \d+ to (\d+)", shown)[1])
    # The test server has a token for each character, and a real one at most one for two.
    assert counted["prompt_tokens"] / 2.2 <= most["in"]


def test_a_server_without_probabilities_is_sampled_unless_exact_answers_were_asked_for(server):
    with pytest.raises(hb.UsageError, match="cannot give exact answers"):
        run(server, answers="exact")
    assert not server.requests
    result = run(server, units=10)
    assert (result.answers, result.calls) == ("marker", 10)
    assert stored(result)["answers_reason"]
    assert not (result.folder / "probabilities.csv").exists()


def test_a_candidate_plays_its_baselines_profile_and_answer_mode(scoring):
    run(scoring, profile="quick", answers="marker", save_baseline="old.json")
    gated = stored(run(scoring, baseline="old.json", out="new"))
    assert (gated["profile"], gated["answers"], gated["calls"] >= 100) == ("quick", "marker", True)
    assert stored(run(scoring, baseline="old.json", profile="standard", out="more"))["profile"] == "standard"
    with pytest.raises(hb.UsageError, match="holds marker answers"):
        run(scoring, baseline="old.json", answers="exact", out="other")


def test_an_exact_release_is_gated_without_chance(scoring, capsys):
    run(scoring, save_baseline="old.json")
    run(scoring, baseline="old.json", out="same")
    stingy = person({"0": 0.48, "25": 0.16, "50": 0.16})
    with ScoringServer(stingy, ignores_sampling=True) as worse, pytest.raises(hb.RequirementFailed, match="moved away"):
        run(worse, baseline="old.json", out="worse")
    assert (main(["gate", "old.json", "same"]), main(["gate", "old.json", "worse"])) == (0, 1)
    shown = " ".join(capsys.readouterr().out.split())
    assert "AMBER, gate passed" in shown and "speaks of that wording alone" in shown


@pytest.mark.parametrize("dialect", ["vllm", "llamacpp"])
def test_workers_judge_the_paths_as_a_notebook_does(scoring, tmp_path, dialect):
    chosen = {"game": "ultimatum", "perturbation": ["baseline", "drawn_persona"], "units": 12}
    with ScoringServer(person(), dialect) as server:
        finished = run_pytest(tmp_path, SUITES, "-n2", *options(server, "m", **chosen))
        alone = run(server, **chosen, out="alone")
    assert finished.code == 0, finished.output
    assert finished.results("m")["findings"] == stored(alone)["findings"]
    assert finished.verdicts("m")["ultimatum.mechanism"] == "replicated"
    assert "(share of answers)" in text_in(finished.out, "study-*")


def test_an_open_ended_estimate_is_sampled_and_never_forced_into_its_range(scoring):
    def replies(prompt):
        return {"3,000": 0.5, "9000": 0.5} if "miles" in prompt else person()(prompt)

    with ScoringServer(replies) as server:
        result = run(server, game="ml1_anchor_distance", units=20)
    assert result.answers == "exact"
    assert set(result.decisions.value.dropna()) == {3000}
    assert set(result.decisions.status) == {"valid", "out_of_range"}
