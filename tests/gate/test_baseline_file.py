import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.cli import main
from pytest_humanbench.errors import UsageError
from pytest_humanbench.gate.baseline_file import read_baseline, save_baseline
from support.gate_runs import arms, level, stored_run
from support.stored_runs import store_run

UNITS = [1 / 3, None, [], [0.25, 1.0]]
CASES = {"game.level": level(UNITS), "game.meta": level(UNITS, "summary"), "game.effect": arms("effect", UNITS)}


@pytest.fixture
def saved(tmp_path):
    save_baseline(stored_run(CASES, folder=tmp_path / "run"), tmp_path / "baseline.json")
    return tmp_path / "baseline.json"


def test_each_measure_is_one_rounded_line(saved):
    lines = [line for line in saved.read_text().splitlines() if '"units"' in line]
    assert len(lines) == 2
    assert '"units":[[0.333333],null,[],[0.625]]' in lines[0] and '"units":[[0.333333],null,[],[0.25,1]]' in lines[1]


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
    assert found.units == [unit and pytest.approx(unit, rel=1e-5) for unit in units]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace("0.625", "0.626"), "checksum"),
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
