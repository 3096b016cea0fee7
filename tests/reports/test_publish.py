"""What a report writes, removes and leaves alone."""

import json
import os
import re

import pytest
from msgspec.structs import replace

from pytest_humanbench.cli import main
from pytest_humanbench.files import write_json
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.gate.report import GATE
from pytest_humanbench.reports.site import cache, digest
from pytest_humanbench.reports.site.publish import publish, publish_folder
from pytest_humanbench.results.runs import Run
from support.fake_server import FakeServer
from support.players import uniform
from support.running import options, run_humanbench
from support.sites import HOSTILE, gate, generous, read, rows, text_in
from support.stored_runs import store_calls, store_run

CELL = "dictator.standard.baseline"


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def test_no_output_names_a_folder_of_the_machine(tmp_path):
    checkpoint = tmp_path / "private" / "ckpt"
    private = {"weights": f"{checkpoint}@abc", "entry": {"source": str(checkpoint)}, "judges": [f"local:{checkpoint}"]}
    private["server"] = {"flags": [str(checkpoint)]}
    gated = store_run(tmp_path / "a", f"local:{checkpoint}", uniform, release="v1", **private)
    baseline = Run(gated.folder, replace(gated.results, model=f"vllm:{checkpoint}", weights=f"{checkpoint}@old"))
    write_json(gated.folder / GATE, replace(gate(gated, baseline), notes=[f"Read from {checkpoint}."]))
    store_run(tmp_path / "b", "b", uniform, status="stopped", stop_reason=f"Cannot write {checkpoint}: disk full.")
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "site")]) == 0
    for path in filter(os.path.isfile, (tmp_path / "site").rglob("*")):
        assert not re.search(f"private/|{tmp_path.name}".encode(), path.name.encode() + path.read_bytes()), path
    assert "local:ckpt (v1)" in rows(tmp_path / "site")


def test_the_pages_of_what_is_gone_are_removed_and_no_users_file_is(tmp_path):
    out = tmp_path / "site"
    publish([store_run(tmp_path / "a", "old", uniform, "money_request")], out)
    mine = [out / "figures/mine.svg", out / "badges/mine.json", out / "pages/mine.html", tmp_path / "outside.svg"]
    mine.append(out / "pages/domain-strategy.html")
    for path in mine:
        path.write_text("mine")
    (copy := out / "pages/my-copy.html").write_bytes((out / "pages/model-old.html").read_bytes())
    listing = json.loads(read(out / "leaderboard.json"))
    write_json(out / "leaderboard.json", {**listing, "files": [*listing["files"], "figures/../../outside.svg"]})
    assert {"pages/study-money_request.html", "pages/model-old.html", "badges/old.svg"} <= {*listing["files"]}

    publish([store_run(tmp_path / "b", "new", uniform)], out)
    assert {read(path) for path in mine} == {"mine"} and copy.exists()
    assert not [*out.glob("*/*money_request*"), *out.glob("*/*old*")]
    assert len(list(out.glob(".humanbench_cache/*.msgpack"))) == 1


def test_someone_elses_page_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    lines = publish([store_run(tmp_path / "a", "m", uniform)], tmp_path)
    assert read(tmp_path / "index.html") == "my home page" and "is not ours" in lines[-1]


def test_damaged_evidence_is_a_note_after_a_run_and_an_error_for_the_command(tmp_path, capsys):
    store_run(tmp_path / "a", "whole", uniform)
    (store_run(tmp_path / "b", "torn", uniform).folder / "evidence.json").write_text('{"format": 1, "anch')
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "site")]) == 4
    assert "evidence.json is damaged" in capsys.readouterr().err and not (tmp_path / "site").exists()
    assert "evidence.json is damaged" in publish_folder(tmp_path)[0]
    assert "whole" in rows(tmp_path) and "torn" not in rows(tmp_path)


def test_only_a_run_that_changed_is_read_again(tmp_path, monkeypatch):
    read_again = []
    monkeypatch.setattr(cache, "digest_of", lambda run: read_again.append(run.results.model) or digest.digest_of(run))
    for name in "ab":
        store_calls(store_run(tmp_path / name, name, uniform).folder, CELL, [("Give?", f"{name} replied")])
    publish_folder(tmp_path)
    pages = {path: (read(path), path.stat().st_ino) for path in tmp_path.glob("pages/*")}
    publish_folder(tmp_path)
    assert read_again == ["a", "b"] and pages == {path: (read(path), path.stat().st_ino) for path in pages}

    store_run(tmp_path / "b", "b", generous)
    next(tmp_path.glob("a/transcripts/*")).unlink()
    publish_folder(tmp_path)
    assert rows(tmp_path, "dictator")["b"]["level"] == "✗ 100"
    assert "b replied" in text_in(tmp_path) and "a replied" not in text_in(tmp_path)

    for path in tmp_path.glob(".humanbench_cache/*.msgpack"):
        path.write_bytes(path.read_bytes()[:100])
    publish_folder(tmp_path)
    assert read_again == ["a", "b"] * 3


def test_a_real_run_publishes_its_replies_as_text(tmp_path):
    summary = tmp_path / "summary"
    with FakeServer(lambda body: f"{HOSTILE}\n### 30") as server:
        chosen = options(server, model=HOSTILE, game="dictator", perturbation="baseline", units=10, release=HOSTILE)
        finished = run_humanbench(tmp_path, "run", *chosen, env={"GITHUB_STEP_SUMMARY": str(summary)})
    assert finished.code == 0, finished.output
    assert f"{HOSTILE}\n### 30" in text_in(finished.out, "answers-*") and HOSTILE in text_in(finished.out, "releases")
    assert Dictator.__doc__.partition("\n")[0] in text_in(finished.out, "study-dictator")
    assert not any("<script>" in read(path) for path in finished.out.rglob("*.html"))
    assert read(summary).count("# Leaderboard") == 1 and "<script" not in read(summary)
    assert not any(value.startswith("=") for row in finished.decisions(HOSTILE) for value in row.values())
