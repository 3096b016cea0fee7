import re

import pytest

from pytest_humanbench.lab.store import transcript_path
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.reports.site.transcripts import sample_calls
from support.stored_runs import store_calls

CELL = "dictator.standard.baseline"


def test_transcripts_are_sampled_from_start_to_end_and_survive_damage(tmp_path):
    path = transcript_path(tmp_path, CELL)
    assert sample_calls(path, 9000) == []
    store_calls(tmp_path, CELL, [("rules" + "." * 5000 + "question", f"### {unit}") for unit in range(1, 101)])
    early, middle, late = sample_calls(path, 9000)
    assert [int(each.parts[-1][1][4:]) for each in (early, middle, late)] == pytest.approx([1, 46, 91], abs=1)
    assert re.fullmatch(r"rules\.+\n\[… [\d,]+ characters left out …\]\n\.+question", early.parts[0][1])
    store_calls(tmp_path, "short", [("Give?", "### 1"), ("Give?", "### 2"), ("Give?", "### 3")])
    short = transcript_path(tmp_path, "short")
    short.write_bytes(short.read_bytes()[:-20])
    assert [each.parts[-1][1] for each in sample_calls(short, 9000)] == ["### 1", "### 2"]
    path.write_bytes(path.read_bytes()[:300] + path.read_bytes()[301:])
    assert sample_calls(path, 9000) == []


def test_an_exact_call_is_shown_as_its_likeliest_answers(tmp_path):
    probabilities = {f"### {gift}": 0.01 for gift in range(12)} | {"### 50": 0.63, "### 20": 0.25}
    store_calls(tmp_path, CELL, [("Give?", Reply("", allowed_mass=0.442, probabilities=probabilities))])
    [excerpt] = sample_calls(transcript_path(tmp_path, CELL), 9000)
    lines = dict(excerpt.parts)["likeliest answers"].splitlines()
    assert lines[:3] == [" 63.0%  ### 50", " 25.0%  ### 20", "  1.0%  ### 0"]
    assert lines[10:] == ["  4.0%  4 other answers", "Allowed answers held 44.2% of the model's probability."]
