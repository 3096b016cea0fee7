"""Whole runs in several wordings: what is asked and stored, and resuming, merging, ranking and gating them."""

import json
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from zlib import crc32

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.games.language import ENGLISH
from pytest_humanbench.reports.decisions import COLUMNS
from pytest_humanbench.results.runs import read_run
from support.fake_server import prompt_of
from support.scoring_server import ScoringServer

QUESTIONS = ["Heads or tails?", "Which side comes up?", "Call it."]
HEADS = dict(zip(QUESTIONS, (0.9, 0.6, 0.3), strict=True))


@dataclass(frozen=True)
class Coin(hb.Game):
    id = "coin"
    rounds: int = 1

    async def play(self, table):
        seat = table.seat("Call a coin.")
        for _ in table.rounds(self.rounds):
            seat.observe(
                call=await seat.ask("call", hb.wording(*QUESTIONS), hb.Amount(0, 20 if self.rounds > 1 else 1))
            )


@dataclass(frozen=True)
class Die(Coin):
    id = "die"


def calls_of(game):
    def test_heads(sample):
        hb.assert_above(sample.answers("call"), 0.1)

    return hb.finding(game, perturbed=False)(test_heads)


COIN = calls_of(Coin())


def chances(prompt):
    heads = next(share for question, share in HEADS.items() if question in prompt)
    return {"1": heads, "0": 1 - heads}


@pytest.fixture
def scoring(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    with ScoringServer(chances, ignores_sampling=True) as running:
        yield running


def run(server, finding=COIN, **chosen):
    return hb.run(finding, **{"model": "m", "url": server.url, "units": 24, **chosen})


def stored(result):
    return json.loads((result.folder / "results.json").read_text())


def measure(result):
    (case,) = read_run(result.folder).evidence.cases
    return next(iter(case.evidence.measures.values()))


def test_sampled_units_are_spread_over_the_wordings_for_the_same_calls(server):
    result = run(server, wordings=6, concurrency=1)
    # One wording after another, for the server's prefix cache.
    assert [len(list(alike)) for _, alike in groupby(server.requests, prompt_of)] == [4] * 6
    assert len(set(map(prompt_of, server.requests))) == 6
    assert result.decisions.wording.value_counts().to_dict() == dict.fromkeys(range(6), 4)
    results = stored(result)
    assert (results["wordings"], results["cells"][0]["wordings"], results["findings"][0]["wordings"]) == (6, 6, 6)
    blocks = measure(result).blocks
    assert [block.wording for block in blocks] == list(range(6))
    assert len({block.prompts for block in blocks}) == 6 and blocks[0].prompts == results["cells"][0]["prompts"]


def test_an_exact_cell_scores_each_wording_once_and_weighs_them_equally(scoring):
    result = run(scoring, wordings=6, units=600)
    assert (result.calls, sorted(scoring.scored.values())) == (6, [1] * 6)
    assert result.findings.estimate[0] == pytest.approx(0.6)
    paths = result.probabilities
    assert list(paths.groupby("wording").probability.sum()) == pytest.approx([1 / 6] * 6)
    assert (paths.value * paths.probability).sum() == pytest.approx(0.6)
    draws = result.decisions.groupby("wording").value
    assert list(draws.size()) == [100] * 6
    assert list(draws.mean()) == pytest.approx(list(6 * paths.query("value == 1").probability), abs=0.15)


def test_a_long_games_repeated_prompts_are_scored_once_in_every_wording(scoring):
    run(scoring, calls_of(Coin(rounds=3)), wordings=4, units=40)
    openings = [times for prompt, times in scoring.scored.items() if "This is round 1." in prompt]
    assert openings == [1] * 4


def test_the_dry_run_counts_the_calls_that_are_made(scoring, capsys):
    run(scoring, wordings=12, answers="exact", dry_run=True)
    assert "requests: 24; a budget counts the 12 to the model" in capsys.readouterr().out
    assert run(scoring, wordings=12, answers="exact").calls == 12


def test_an_exact_run_goes_on_to_more_wordings_asking_only_for_those(scoring):
    whole = run(scoring, wordings=6, out="whole")
    scoring.scored.clear()
    few = run(scoring, wordings=2)
    grown = run(scoring, wordings=6, resume=True)
    assert sorted(scoring.scored.values()) == [1] * 6
    assert grown.findings.equals(whole.findings) and grown.probabilities.equals(whole.probabilities)
    assert run(scoring, wordings=2, resume=True).probabilities.equals(few.probabilities)
    assert sorted(scoring.scored.values()) == [1] * 6


def test_a_sampled_run_keeps_its_wordings_through_a_stop_and_at_more_units(server, capsys):
    whole = run(server, wordings=4, units=30, out="whole")
    server.requests.clear()
    with pytest.raises(hb.RunStopped):
        run(server, wordings=4, units=10, max_calls=7)
    run(server, resume=True, units=None)
    grown = run(server, resume=True, units=30)
    assert len(server.requests) == 30
    assert grown.decisions.equals(whole.decisions) and grown.findings.equals(whole.findings)


def test_sampled_units_take_more_wordings_only_while_each_has_its_own(server):
    run(server, wordings=4, units=4)
    assert stored(run(server, wordings=6, resume=True))["wordings"] == 6
    assert len(server.requests) == 24
    for wordings in (4, 12):
        with pytest.raises(hb.UsageError, match=r"has 6 wordings.*coin\.standard\.baseline.*--humanbench-wordings 6"):
            run(server, wordings=wordings, resume=True)
    assert len(server.requests) == 24


@pytest.mark.parametrize("answers", ["exact", "marker"])
def test_a_changed_paraphrase_is_neither_resumed_nor_gated(scoring, monkeypatch, answers):
    run(scoring, wordings=3, answers=answers, save_baseline="old.json")
    monkeypatch.setitem(globals(), "QUESTIONS", [*QUESTIONS[:2], "Call it. Now."])
    for chosen in ({"resume": True}, {"baseline": "old.json"}):
        with pytest.raises(hb.UsageError, match="other prompts"):
            run(scoring, **chosen)


def test_a_small_cell_says_how_many_wordings_it_plays(server, capsys):
    results = stored(run(server, wordings=12, units=5))
    assert "only the first 5 of the 12 are played in 1 cell of coin" in capsys.readouterr().out
    assert (results["planned_wordings"], results["wordings"]) == (12, 5)


@dataclass(frozen=True)
class Bare(hb.Game):
    """Nothing in its prompt is the generator's."""

    id = "bare"
    language = replace(ENGLISH, paraphrases={}, titles=None)
    questions: tuple[str, ...] = ("Say something.",)
    condition = "only"

    async def play(self, table):
        seat = table.seat()
        seat.system = "You are somebody."
        table.record(length=len(await seat.ask("remark", hb.wording(*self.questions), hb.Text())))


def lengths_of(game):
    def test_length(sample):
        hb.assert_above(sample.per_unit("length", lambda unit: unit.outcomes["length"]), 1)

    return hb.finding(game, perturbed=False)(test_length)


def test_wordings_that_give_the_same_prompts_count_as_one(server, capsys):
    result = run(server, lengths_of(Bare()), wordings=12)
    assert "Every wording gives the same prompts in 1 cell of bare" in capsys.readouterr().out
    assert (stored(result)["wordings"], result.findings.wordings[0], set(result.decisions.wording)) == (1, 1, {0})

    run(server, lengths_of(Bare(("Say something.", "Speak."))), wordings=12)
    assert "At most 2 of the 12 wordings differ in 1 cell of bare" in capsys.readouterr().out


@dataclass(frozen=True)
class Rated(hb.Game):
    id = "rated"

    async def play(self, table):
        remark = await table.seat("You chat.").ask("remark", hb.wording("Say something.", "Speak."), hb.Text())
        for judge in table.judges(hb.wording("You rate remarks.", "You mark remarks.")):
            await judge.ask("call", f"Rate this: {remark}", hb.Amount(0, 1))


def test_a_judge_is_never_reworded(server):
    asked = []
    for wordings in (1, 4):
        server.requests.clear()
        run(server, calls_of(Rated()), units=8, wordings=wordings)
        prompts = set(map(prompt_of, server.requests))
        asked.append({each for each in prompts if "Rate this" in each})
        assert len(prompts - asked[-1]) == wordings
    assert asked[0] == asked[1] and len(asked[0]) == 1


@pytest.mark.parametrize(("answers", "table"), [("marker", "decisions.csv"), ("exact", "probabilities.csv")])
def test_a_runs_own_table_is_judged_and_compared_across_its_wordings(tmp_path, monkeypatch, capsys, answers, table):
    def gifts(prompt):
        usual = 10 + 10 * (crc32(prompt.encode()) % 5)
        return {str(usual): 0.5, str(usual + 2): 0.5}

    monkeypatch.chdir(tmp_path)
    with ScoringServer(gifts, ignores_sampling=True) as server:
        chosen = {"game": "dictator", "perturbation": "baseline", "units": 120, "wordings": 6, "answers": answers}
        result = hb.run(model="m", url=server.url, **chosen)
    level = result.findings.set_index("id").loc["dictator.level"]
    capsys.readouterr()

    main(["judge", str(result.folder / table), "--study", "dictator", "--json"])
    judged = next(each for each in json.loads(capsys.readouterr().out)["findings"] if each["id"] == "dictator.level")
    assert (judged["wordings"], judged["interval"]) == (6, pytest.approx(level.interval))

    Path("people.csv").write_text("gift\n" + "29\n31\n" * 200)
    columns = ["--sample-column", "value", "--human-column", "gift", "--range", "0", "100", "--margin", "5"]
    main(["compare", str(result.folder / table), "people.csv", *columns, "--json"])
    low, high = json.loads(capsys.readouterr().out)["interval"]
    assert (high - low) / 100 == pytest.approx(level.interval[1] - level.interval[0], rel=0.05)
    assert high - low > 10


@pytest.mark.parametrize(("gaps", "verdict"), [([30, 32, 28, 30], "replicated"), ([90, 0, 0, 30], "not_replicated")])
def test_a_compared_effect_must_hold_across_wordings(tmp_path, monkeypatch, capsys, gaps, verdict):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"game,{condition},baseline,{wording + 1},1,,gift,valid,{5 + gap * (condition == 'b')},{wording},0.25,1"
        for condition in "ab"
        for wording, gap in enumerate(gaps)
    ]
    Path("run.csv").write_text("\n".join([",".join([*COLUMNS, "probability", "allowed_mass"]), *rows]))
    Path("people.csv").write_text("condition,gift\n" + "a,4\na,6\nb,34\nb,36\n" * 50)
    columns = ["--sample-column", "value", "--human-column", "gift", "--range", "0", "100", "--margin", "5"]
    main(["compare", "run.csv", "people.csv", *columns, "--by", "condition", "--json"])
    (effect,) = json.loads(capsys.readouterr().out)["effects"]
    assert (effect["sample"]["estimate"], effect["verdict"]) == (pytest.approx(30), verdict)


def test_the_baseline_sets_the_wordings_and_fewer_are_refused(server, capsys):
    def gated(**chosen):
        return run(server, baseline="old.json", out="new", **chosen)

    run(server, wordings=3, save_baseline="old.json")
    assert stored(gated())["wordings"] == 3
    assert stored(gated(wordings=6))["wordings"] == 6
    server.requests.clear()
    for chosen in ({"wordings": 2}, {"units": 2}):
        with pytest.raises(hb.UsageError, match=r"holds 3 wordings of coin.* this run 2.*--humanbench-wordings 3"):
            gated(**chosen)
    assert not server.requests
    assert stored(gated(wordings=2, gate_matching=True))["wordings"] == 2
    assert main(["gate", "old.json", "new"]) == 4 and "holds 3 wordings" in capsys.readouterr().err


def test_a_run_that_a_baseline_holds_to_one_wording_says_so(server, capsys, profile_wordings):
    run(server, wordings=1, save_baseline="old.json")
    assert "This run keeps" not in capsys.readouterr().out
    assert stored(run(server, baseline="old.json"))["wordings"] == 1
    assert "This run keeps the 1 wording of the baseline. A new one would have the 12" in capsys.readouterr().out


def test_runs_with_other_wordings_are_neither_ranked_together_nor_merged(server, capsys):
    for out, wordings in {"a": 3, "b": 3, "c": 4}.items():
        run(server, wordings=wordings, out=out)
    assert main(["report", "a", "b", "c", "--out", "site"]) == 0
    groups = json.loads(Path("site/leaderboard.json").read_text())["groups"]
    assert [group["differs_in"] for group in groups] == [[], ["wordings"]]

    other = run(server, calls_of(Die()), wordings=3, out="d")
    assert main(["merge", "c", "d", "--out", "merged"]) == 4 and "wordings = 4" in capsys.readouterr().err
    assert main(["merge", "a", "d", "--out", "merged"]) == 0
    merged = hb.load("merged")
    assert stored(merged)["wordings"] == 3
    assert list(merged.decisions.query("game == 'die'").wording) == list(other.decisions.wording)


@pytest.mark.parametrize("wordings", [0, -1, 101, 2.5, "many"])
def test_a_number_out_of_range_is_refused_with_the_range(server, wordings):
    with pytest.raises(hb.UsageError, match="1 to 100 wordings"):
        run(server, wordings=wordings)
    Path("humanbench.toml").write_text(f"wordings = {json.dumps(wordings)}")
    with pytest.raises(hb.UsageError, match=r"humanbench\.toml.*1 to 100 wordings"):
        run(server)


def test_the_configuration_sets_the_wordings_and_the_call_wins(server):
    Path("humanbench.toml").write_text("wordings = 3")
    assert [stored(run(server, wordings=wordings))["wordings"] for wordings in (None, 2)] == [3, 2]


def test_early_stopping_is_refused_with_its_upgrade_step(server, capsys):
    step = "sequential is gone.*--humanbench-answers exact or --humanbench-units"
    with pytest.raises(hb.UsageError, match=step):
        run(server, sequential=True)
    assert main(["run", "--model=m", "--humanbench-sequential"]) == 4 and "is gone" in capsys.readouterr().err
    Path("humanbench.toml").write_text("sequential = true")
    with pytest.raises(hb.UsageError, match=rf"humanbench\.toml.*{step}"):
        run(server)
    assert not server.requests


def test_preview_prints_the_prompt_that_a_wording_sends(server, capsys):
    hb.run(model="m", url=server.url, game="dictator", perturbation="baseline", units=4, wordings=4, concurrency=1)
    capsys.readouterr()
    for number, request in enumerate(server.requests):
        assert main(["preview", "dictator", "--condition", "standard", "--wording", str(number)]) == 0
        shown = capsys.readouterr().out
        assert all(message["content"] in shown for message in request["messages"])
    assert len(set(map(prompt_of, server.requests))) == 4
    assert main(["preview", "dictator", "--wording", "100"]) == 4 and "0 to 99" in capsys.readouterr().err
