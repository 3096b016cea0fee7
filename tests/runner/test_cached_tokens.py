"""Computed and cached tokens: as the server counts them, or not at all; and as the dry run foresees them."""

import json
import re
from pathlib import Path

import pytest

import pytest_humanbench as hb
from pytest_humanbench.reports.terminal.summary import summary_lines
from pytest_humanbench.results.runs import read_run
from support.fake_server import Completion, FakeServer
from support.sites import text_in

GIFTS = {"model": "m", "game": "dictator", "perturbation": "baseline", "answers": "marker"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counting(cached):
    usage = {"prompt_tokens": 100, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": cached}}
    return Completion("### 30", extra={"usage": usage})


def summary():
    return "\n".join(summary_lines(read_run(Path("reports/m"))))


def splits():
    results = json.loads(Path("reports/m/results.json").read_text())
    return [(each["computed_tokens"], each["cached_tokens"]) for each in (results, *results["cells"])]


def test_the_servers_count_is_stored_and_shown_over_a_resume():
    with FakeServer(lambda body: counting(80)) as server:
        hb.run(**GIFTS, url=server.url, units=4)
        hb.run(**GIFTS, url=server.url, units=10, resume=True)
    assert splits() == [(200, 800)] * 2
    assert "200 computed (20%), 800 cached" in text_in(Path("reports"), "model-*")
    assert "200 computed (20%), 800 cached" in summary()


def test_a_count_for_only_some_calls_is_none():
    with FakeServer(lambda body: counting(None if len(server.requests) == 3 else 80)) as server:
        hb.run(**GIFTS, url=server.url, units=10)
    assert splits() == [(None, None)] * 2
    assert "Prompt tokens" not in summary()


def test_the_dry_run_splits_the_tokens(capsys):
    def dry_run(**options):
        hb.run(**GIFTS | {"model": "local:any", "dry_run": True} | options)
        return capsys.readouterr().out.replace(",", "")

    sampled = dry_run(units=1000)
    prompt, computed = (int(re.search(rf"  {name}: (\d+)", sampled)[1]) for name in ("tokens", "computed tokens"))
    assert 0.03 < computed / prompt < 0.1  # the last block of each prompt
    assert "computed" not in dry_run(model="openai:any")


def test_the_dry_run_shows_exact_cells_and_says_where_that_is_open(capsys):
    hb.run(**GIFTS | {"model": "vllm:any/model", "url": "http://unasked.invalid/v1", "answers": None}, dry_run=True)
    assert "exact if the server and the model turn out to allow it" in capsys.readouterr().out
    hb.run(**GIFTS | {"model": "local:any", "answers": "exact"}, dry_run=True)
    shown = capsys.readouterr().out
    assert re.search(r"baseline +exact +1 +1\n", shown) and "turn out" not in shown
    assert "requests: 1\n" in shown
