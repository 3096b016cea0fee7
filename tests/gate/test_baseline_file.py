import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.cli import main
from pytest_humanbench.errors import UsageError
from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.baseline_file import baseline_text, read_baseline, save_baseline
from support.gate_runs import Claimed, arms, exact, level, stored_run
from support.stored_runs import store_run

UNITS = [1 / 3, None, [], [0.25, 1.0]]
CASES = {"game.level": level(UNITS), "game.meta": level(UNITS, "summary"), "game.effect": arms("effect", UNITS)}


@pytest.fixture
def saved(tmp_path):
    save_baseline(stored_run(CASES, folder=tmp_path / "run"), tmp_path / "baseline.json")
    return tmp_path / "baseline.json"


def units_of(measure):
    return [values for values, _ in measure.units_in(0)]


def test_each_measure_is_one_line_and_keeps_what_the_gate_reads(saved):
    assert sum('"packed"' in line for line in saved.read_text().splitlines()) == 2
    means, whole = map(units_of, read_baseline(saved).measures.values())
    assert (means, whole) == ([[0.333333], None, [], [0.625]], [[0.333333], None, [], [0.25, 1]])


def test_a_baseline_holds_each_exact_value_once():
    paths = exact("game.standard.baseline", [[0.001, 0.003] * 250], [0, 1] * 250)
    (stored,) = make_baseline(stored_run({"game.finding": Claimed("level", [paths], "binary")})).measures.values()
    assert stored.units_in(0) == [([0], 0.25), ([1], 0.75)]


def test_48_wordings_of_101_answers_take_under_15_kilobytes():
    chances = np.random.default_rng(0).dirichlet(np.full(101, 0.5), 48)
    claimed = Claimed("level", [exact("game.standard.baseline", chances, range(101))], "rows")
    assert len(baseline_text(make_baseline(stored_run({"game.level": claimed})))) < 15_000


def test_other_line_ends_and_formatting_do_no_harm(saved):
    baseline, text = read_baseline(saved), saved.read_text()
    for other in (text.replace("\n", "\r\n"), json.dumps(json.loads(text), indent=4, sort_keys=True)):
        saved.write_bytes(other.encode())
        assert read_baseline(saved) == baseline


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.lists(st.floats(-1e30, 1e30), max_size=3), min_size=1, max_size=5))
def test_any_values_survive_the_file(tmp_path_factory, units):
    path = tmp_path_factory.mktemp("baseline") / "baseline.json"
    save_baseline(stored_run({"game.level": level(units)}), path)
    (found,) = read_baseline(path).measures.values()
    assert units_of(found) == [unit and pytest.approx(unit, rel=1e-5) for unit in units]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"packed":"eJ', '"packed":"eK'), "checksum"),
        (lambda text: "\n".join(line for line in text.splitlines() if "game.level" not in line), "checksum"),
        (lambda text: text.replace('"cases"', '<<<<<<< HEAD\n"cases"'), "damaged"),
        (lambda text: text.replace('"format": 2', '"format": 99'), "Upgrade"),
        (lambda text: "", "not a baseline"),
        (lambda text: '{"format": 1, "model": "results"}', "not a baseline"),
    ],
)
def test_damage_is_refused(saved, damage, words):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(UsageError, match=words):
        read_baseline(saved)


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"status": "stopped"}, "resume"), ({"sequential": True}, "fixed"), ({"errors": ["a.b[baseline]"]}, r"a\.b")],
)
def test_a_partial_run_leaves_the_old_baseline_alone(saved, fields, words):
    before = saved.read_bytes()
    with pytest.raises(UsageError, match=words):
        save_baseline(stored_run(CASES, **fields), saved)
    assert saved.read_bytes() == before


def test_replies_to_a_probe_do_not_make_up_for_unplayed_games(tmp_path):
    def chatting(turn):
        return "Lovely weather." if turn.game.probe else None

    run = store_run(tmp_path / "run", "m", chatting, "money_request.effect", "money_request.disguise", size=7)
    assert {result.verdict for result in run.results.findings} == {"too_few_valid", "replicated"}
    with pytest.raises(UsageError, match="enough valid answers"):
        save_baseline(run, tmp_path / "baseline.json")


def test_accepting_loses_nothing(saved, tmp_path, capsys):
    before, notes = saved.read_bytes(), tmp_path / "notes.txt"
    notes.write_text("mine")
    for name in ("new", "other"):
        stored_run(CASES, 1, tmp_path / "out" / name).save()
    assert main(["accept", str(tmp_path / "out"), str(saved)]) == 4
    assert main(["accept", str(tmp_path / "out/new"), str(notes)]) == 4
    assert main(["accept", str(tmp_path / "out/new"), str(notes / "baseline.json")]) == 4
    assert (saved.read_bytes(), notes.read_text()) == (before, "mine")
    assert main(["accept", str(tmp_path / "out/new"), str(saved)]) == 0
    assert read_baseline(saved).seed == 1
    assert (tmp_path / "out/new/replaced-baseline-1.json").read_bytes() == before
