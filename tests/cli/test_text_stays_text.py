"""A study's or a model's text drives neither a terminal nor a CI runner."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.output import inert
from support.fake_server import FakeServer
from support.running import options, run_humanbench

ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^\s*::|##(vso)?\[", re.MULTILINE)
PIECES = st.lists(st.sampled_from([*"\x1b\r\n\t\x9b\u202e :#[a±", "::error::", "##vso["])).map("".join)
STUDY = r"""
from pytest_humanbench import assert_above, finding
from pytest_humanbench.games.social.dictator import Dictator

TEXT = "\x1b[2J\n::error::made up ##[error]"

class Loud(Dictator):
    __doc__ = TEXT
    id = "loud"

@finding(Loud())
def test_misses(sample):
    assert_above(sample.per_unit(TEXT, lambda unit: unit.numbers("gift"), (0, 100)), 50)
"""


@given(PIECES)
def test_inert_text_is_inert_and_json_stays_json(text):
    assert not ACTIVE.search(inert(text)) and inert(inert(text)) == inert(text)
    assert isinstance(json.loads(inert(json.dumps(text, ensure_ascii=False))), str)


@pytest.mark.parametrize("command", ["run", "list", "unknown"])
def test_no_command_passes_it_on(tmp_path, command):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies/test_loud.py").write_text(STUDY)
    with FakeServer() as server:
        chosen = options(server, "::error::m", game="loud", units=9, perturbation="baseline", strict=True)
        arguments = {"run": ["run", "-rA", *chosen], "list": ["list"], "unknown": ["gate", "\x1b[2J\n::error::", "."]}
        output = run_humanbench(tmp_path, *arguments[command]).output
    assert ("[2J" in output or command == "list") and not ACTIVE.search(output), output
