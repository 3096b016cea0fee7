import pytest
from msgspec.structs import replace

from pytest_humanbench.results.ladder import baseline_means, ladder, replication, spreads
from pytest_humanbench.results.ranking import rank, short_name, without_places
from pytest_humanbench.results.tiers import Claim
from support.players import uniform
from support.stored_runs import humanlike, refusing, store_run


@pytest.fixture
def run(tmp_path):
    def store(model, player=uniform, *names, **keywords):
        return store_run(tmp_path / str(len(list(tmp_path.iterdir()))), model, player, *names, **keywords)

    return store


def names(board):
    return [[entry.name for entry in group.entries] for group in board.groups]


def test_models_are_ordered_by_distance_and_ties_are_shown(run):
    runs = [run("a-uniform"), run("human-1", humanlike), run("human-2", humanlike, seed=1), run("mute", refusing)]
    entries = rank(runs).groups[0].entries
    assert {entry.name: entry.ranks for entry in entries} == {
        "human-1": (1, 2),
        "human-2": (1, 2),
        "a-uniform": (3, 3),
        "mute": None,
    }
    assert entries[0].results.distance.value < entries[1].results.distance.value
    assert entries[0].tied_with == [entries[1].name]


def test_a_tie_does_not_pass_along_a_chain(run):
    runs = [run(name) for name in "abc"]
    for each, value in zip(runs, (0.1, 0.2, 0.3), strict=True):
        each.results.distance = replace(each.results.distance, value=value, interval=(value - 0.06, value + 0.06))
    assert [entry.ranks for entry in rank(runs).groups[0].entries] == [(1, 2), (1, 3), (2, 3)]


@pytest.mark.parametrize(
    ("findings", "change", "reason"),
    [
        ((), {"answers": "json"}, "answer mode"),
        ((), {"size": 20}, "sizes"),
        ((), {"battery": 2}, "battery version"),
        (("dictator.distribution",), {}, "findings"),
        ((), {"perturbation": ("baseline", "paraphrase")}, "findings"),
    ],
)
def test_unlike_runs_are_not_ranked_together(run, findings, change, reason):
    board = rank([run("a"), run("b"), run("other", uniform, *findings, **change)])
    assert names(board) == [["a", "b"], ["other"]]
    assert board.groups[1].differs_in == [reason]


def test_other_prompts_or_margins_keep_runs_apart(run):
    usual, reworded, lenient = run("a"), run("b"), run("c")
    reworded.results.cells[0].prompts = "other"
    lenient.head.anchors = {id: replace(each, margin=20) for id, each in lenient.head.anchors.items()}
    assert [group.differs_in for group in rank([usual, reworded, lenient]).groups] == [[], ["prompts"], ["anchors"]]


def test_stopped_and_sequential_runs_are_left_out_with_the_reason(run):
    reason = "The server at http://gpu7:8000/v1 died, see /home/ann/out/server.log. More follows."
    board = rank([run("a"), run("b", sequential=True), run("c", status="stopped", stop_reason=reason)])
    assert names(board) == [["a"]]
    assert "early stopping" in board.left_out["b"]
    assert "(The server at (an address) died, see …/server.log)" in board.left_out["c"]


def test_a_reference_row_is_measured_on_its_groups_games_only(run):
    wide = run("classical:random", uniform, "dictator", "ultimatum", reference=True)
    board = rank([run("a", answers="scored"), wide])
    model, row = board.groups[0].entries
    assert row.ranks is None and model.ranks == (1, 1)
    assert row.results.distance.value == pytest.approx(wide.results.by_study[0].distance) != wide.results.distance.value
    assert names(board)[1] == ["classical:random"]  # its other game is not lost


@pytest.mark.parametrize(("games", "size", "reason"), [(("dictator",), 40, "played 1 of the 2"), ((), 20, "sizes")])
def test_a_reference_row_on_other_games_or_sizes_has_no_distance(run, games, size, reason):
    both = ("dictator", "ultimatum")
    board = rank([run("a", uniform, *both), run("classical:x", uniform, *games or both, size=size, reference=True)])
    row = board.groups[0].entries[1]
    assert row.results.distance is None and reason in row.not_comparable


def test_runs_of_one_name_stay_apart(run):
    assert sorted(names(rank([run("m"), run("m", seed=1)]))[0]) == ["m (seed 0)", "m (seed 1)"]
    assert names(rank([run("local:/a/ckpt"), run("local:/b/ckpt")])) == [["local:ckpt (run 1)", "local:ckpt (run 2)"]]


@pytest.mark.parametrize(
    ("model", "shown"),
    [
        ("local:/home/Ann Lee/runs/ckpt-9/", "local:ckpt-9"),
        ("vllm:../private/ckpt", "vllm:ckpt"),
        ("local:C:\\Users\\ann\\ckpt", "local:ckpt"),
        ("/srv/ckpt@abc", "ckpt@abc"),
        ("vllm:meta-llama/Llama-3.1-8B", "vllm:meta-llama/Llama-3.1-8B"),
        ("ollama:qwen2.5:7b", "ollama:qwen2.5:7b"),
    ],
)
def test_only_a_folder_is_shortened(model, shown):
    assert short_name(model) == shown


def test_a_slash_in_prose_is_no_path():
    text = "3/4 of org/model and/or </script>"
    assert without_places(text) == text


def test_the_ladder_counts_families_and_not_models(run):
    results = run("m").results

    def tier(*roster):
        made = [
            replace(results, family=family, reference=family == "classical", claims=[Claim("c", tier, "", False, {})])
            for family, tier in roster
        ]
        return ladder(made)[0].tier

    assert tier(("a", 0), ("classical", 3)) == 0
    assert tier(("a", 0), (None, 1)) == 1
    assert tier(("a", 2), ("a", 2), ("b", 3), (None, 3)) == 1
    assert tier(("a", 2), ("b", 3), ("c", 3)) == 2
    assert tier(("a", 3), ("b", 3), ("c", 3)) == 3


def test_between_model_sd_leaves_out_references_and_unusable_runs(run):
    runs = [run("a"), run("b", humanlike), run("mute", refusing), run("classical:x", seed=3, reference=True)]
    (spread,) = spreads(baseline_means(entry.run.cases()) for entry in rank(runs).groups[0].models)
    a, b = (next(f.estimate for f in each.results.findings if f.id == "dictator.level") for each in runs[:2])
    assert spread.between.sd == pytest.approx(100 * abs(a - b) / 2**0.5)
    assert 0.8 < spread.between.i_squared < 1


@pytest.mark.parametrize(
    ("verdicts", "outcome"),
    [
        (("replicated", "replicated"), "replicates"),
        (("replicated", "not_replicated"), "does not replicate"),
        (("too_few_valid", "not_replicated"), "does not replicate"),
        (("replicated", "inconclusive"), "undecided"),
        (("replicated", "not_applicable"), "undecided"),
        (("not_applicable", "not_applicable"), "not played"),
    ],
)
def test_an_experiment_replicates_only_if_all_its_hypotheses_do(run, verdicts, outcome):
    def edit(cases):
        own = [case.result for case in cases if case.result.needed_for_tier == 1]
        for result, verdict in zip(own, verdicts, strict=True):
            result.kind, result.verdict = "effect", verdict

    assert replication(rank([run("m", edit=edit)]).groups[0].entries[0], "dictator") == outcome


def test_an_effect_that_bears_no_tier_is_no_hypothesis(run):
    def edit(cases):
        found = {case.result.kind: case.result for case in cases}
        found["effect"].verdict = "replicated"
        found["meta"].kind, found["meta"].verdict = "effect", "not_replicated"

    assert replication(rank([run("m", edit=edit)]).groups[0].entries[0], "dictator") == "replicates"


def test_a_few_units_rank_nobody_apart(run):
    entries = rank([run(f"seed {seed}", uniform, size=1, seed=seed) for seed in (1, 2)]).groups[0].entries
    assert entries[0].results.distance.value < entries[1].results.distance.value
    assert [entry.ranks for entry in entries] == [(1, 2), (1, 2)]


def test_a_deselected_hypothesis_leaves_the_experiment_undecided(run):
    def edit(cases):
        cases[0].result.verdict = "replicated"

    stored = run("m", uniform, "public_goods.decline", size=4, edit=edit)
    assert replication(rank([stored]).groups[0].entries[0], "public_goods") == "undecided"


def test_a_run_graded_by_earlier_rules_is_ranked_apart(run):
    runs = [run("a"), run("b"), run("old")]
    runs[-1].results = replace(runs[-1].results, tier_rules=1)
    board = rank(runs)
    assert (names(board), board.groups[1].differs_in) == ([["a", "b"], ["old"]], ["tier rules"])


def test_hypotheses_that_chance_passes_do_not_make_a_replication(run):
    stored = run("a", humanlike, "dictator")
    assert replication(rank([stored]).groups[0].entries[0], "dictator") == "replicates"
    stored.results = replace(
        stored.results, findings=[replace(each, counted=False) for each in stored.results.findings]
    )
    assert replication(rank([stored]).groups[0].entries[0], "dictator") == "undecided"
