"""What is stored is never lost or displaced by less, and users' own files stay theirs."""

import json
from pathlib import Path

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.lab.identity import difference
from support.fake_server import BAD_KEY
from support.releases import good, make_baseline, play, regressed, stored_files

PLACE = Path("reports/fake")
BOTH = ["dictator", "ultimatum"]


def timeless(folder):
    return json.loads((folder / "results.json").read_text()) | {"finished": None}


def test_a_narrower_resume_keeps_every_finding(server):
    play(server, game=BOTH)
    before, files = timeless(PLACE), stored_files(PLACE)
    assert play(server, game="dictator", resume=True)[0] == 0
    assert timeless(PLACE) == before
    changed = {str(name) for name, content in stored_files(PLACE).items() if content != files[name]}
    assert changed <= {"results.json", "run.json"}


def test_parts_that_are_added_by_resuming_make_the_whole(server):
    whole = play(server, game=BOTH, out="whole")[1]
    for game in BOTH:
        grown = play(server, game=game, resume=True)[1]
    assert grown.findings.equals(whole.findings) and grown.decisions.equals(whole.decisions)


@pytest.mark.parametrize("units", [10, 30])
def test_a_resume_at_another_size_sets_the_run_aside_whole(server, units):
    play(server)
    files = stored_files(PLACE)
    assert len(play(server, units=units, resume=True)[1].decisions) == units
    assert stored_files("reports/earlier/fake-1") == files and len(server.requests) == max(units, 20)


def test_a_failed_gate_outlasts_a_resume_and_another_gate(server, tmp_path):
    baseline, server.answer = make_baseline(tmp_path), regressed
    assert play(server, baseline=baseline)[0] == 1
    failed = (PLACE / "gate.json").read_bytes()
    assert play(server, resume=True, save_baseline="own.json")[0] == 0
    assert (PLACE / "gate.json").read_bytes() == failed
    assert main(["gate", "own.json", "reports"]) == 0
    assert (PLACE / "replaced-gate-1.json").read_bytes() == failed


@pytest.mark.parametrize("answered", [0, 5])
def test_a_rerun_that_fails_displaces_nothing(server, answered):
    play(server)
    files, board = stored_files(PLACE), Path("reports/leaderboard.md").read_text()
    server.requests.clear()
    server.answer = lambda body: good(body) if len(server.requests) <= answered else BAD_KEY
    assert play(server, concurrency=1)[0] == 3
    assert stored_files(PLACE) == files and Path("reports/leaderboard.md").read_text() == board

    server.answer = good
    server.requests.clear()
    assert play(server, resume=True)[1].folder == PLACE.absolute() and len(server.requests) == 20 - answered
    assert stored_files("reports/earlier/fake-1") == files and not Path("reports/unfinished").exists()


def test_a_resume_that_fails_leaves_finished_results(server):
    play(server)
    before, server.answer = timeless(PLACE), lambda body: BAD_KEY
    assert play(server, game=BOTH, resume=True)[0] == 3
    assert timeless(PLACE) == before


def test_a_stopped_run_is_finished_as_it_was_selected(server):
    assert play(server, max_calls=5)[0] == 2
    result = hb.run(model="fake", url=server.url, resume=True)
    assert set(result.findings.game) == {"dictator"} and len(server.requests) == 20


def test_users_files_are_neither_replaced_nor_moved(server, tmp_path, capsys):
    play(server, save_baseline=PLACE / "pinned.json")
    ours = stored_files(PLACE).keys() - {Path("pinned.json")}
    figure = next(Path("reports/figures").iterdir())
    theirs = [Path("reports", name) for name in ("leaderboard.md", "leaderboard.json", "index.html", "badges/fake.svg")]
    theirs += [figure, PLACE / "notes.txt"]
    for path in theirs:
        path.write_text("My notes on humanbench.")
    assert play(server, baseline=PLACE / "pinned.json", seed=0)[0] == 0
    assert {path.read_text() for path in theirs} == {"My notes on humanbench."}
    assert "leaderboard.md is not ours" in capsys.readouterr().out
    assert stored_files("reports/earlier/fake-1").keys() == ours

    pinned = (PLACE / "pinned.json").read_bytes()
    assert main(["gate", str(PLACE / "pinned.json"), "reports", "--junitxml", str(PLACE / "pinned.json")]) == 4
    assert (PLACE / "pinned.json").read_bytes() == pinned


def test_another_programs_run_is_not_set_aside(server):
    PLACE.mkdir(parents=True)
    (PLACE / "run.json").write_text('{"steps": 3}')
    code, error = play(server)
    assert code == 4 and "is not a run" in str(error) and not server.probes


@pytest.mark.parametrize("name", ["earlier", "Unfinished", "figures", "pages", "index.html"])
def test_a_name_that_the_output_uses_is_refused_at_once(server, name):
    code, error = play(server, name)
    assert code == 4 and "another name" in str(error) and not server.probes


@pytest.mark.parametrize(
    ("flags", "is_other"),
    [
        (["--seed=1", "--gpu_memory_utilization", "0.8", "--enforce-eager"], False),
        (["--seed", "1", "--chat-template", "t.jinja"], True),
        (["--seed", "1", "-q", "fp8"], True),
        (["--seed", "1", "--max-num-seqs", "8", "-q", "fp8"], True),
        (["--seed", "2"], True),
        ([], True),
    ],
)
def test_only_flags_of_capacity_may_change_within_a_run(flags, is_other):
    assert bool(difference({"server_flags": ["--seed", "1"]}, {"server_flags": flags})) == is_other
