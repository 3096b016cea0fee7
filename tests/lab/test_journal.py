"""Stored lines are read whole or refused, and are never passed over in silence."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.lab.journal import FORMAT, Header, Journal, read_header, read_lines


class Note(Struct):
    text: str


def append(path, *texts):
    journal = Journal(path, Header(FORMAT, "cell", "prompts", {}))
    for text in texts:
        journal.append(Note(text))
    journal.close()


def texts(path):
    return [note.text for note in read_lines(path, Note)]


def written(path, format, *lines):
    header = json.dumps({"format": format, "cell": "cell", "prompts": "prompts", "sampling": {}})
    path.write_text("\n".join([header, *lines]))
    return path


@given(st.lists(st.text(max_size=5), min_size=1, max_size=3), st.data())
def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_goes_on(tmp_path_factory, notes, data):
    path = tmp_path_factory.mktemp("cut") / "cell.jsonl"
    append(path, *notes)
    whole = path.read_bytes()
    end = data.draw(st.integers(whole.index(b"\n"), len(whole)))
    path.write_bytes(whole[:end])
    kept = notes[: whole[: end + 1].count(b"\n") - 1]
    assert texts(path) == kept
    append(path, "next")
    assert texts(path) == [*kept, "next"]


@pytest.mark.parametrize(
    ("format", "line"),
    [(FORMAT, '{"text": "cut o'), (FORMAT, '{"other": 1}'), (FORMAT, '{"text": 1}'), (1, '{"other": 1}')],
)
def test_a_line_that_does_not_fit_is_an_error(tmp_path, format, line):
    path = written(tmp_path / "cell.jsonl", format, '{"text": "a"}', line, '{"text": "b"}\n')
    with pytest.raises(UsageError, match=r"cell\.jsonl, line 3 is damaged.*delete that line"):
        texts(path)


def test_format_1_may_hold_a_cut_line_anywhere_and_is_migrated_before_it_grows(tmp_path):
    path = written(tmp_path / "cell.jsonl", 1, '{"text": "a"}', '{"text": "cut o', '{"text": "b"}')
    before = path.read_bytes()
    assert texts(path) == ["a", "b"] and path.read_bytes() == before
    append(path, "c")
    assert (texts(path), read_header(path).format) == (["a", "b", "c"], FORMAT)


def test_a_later_format_is_refused(tmp_path):
    with pytest.raises(UsageError, match="Upgrade"):
        texts(written(tmp_path / "cell.jsonl", FORMAT + 1))
