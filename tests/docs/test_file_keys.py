"""The reference describes every key of the files that users write."""

import runpy
from typing import get_args

import msgspec
import pytest

from support.running import ROOT

KEYS = runpy.run_path(str(ROOT / "docs" / "generators" / "keys.py"))
SHAPES = [shape for _, _, tables in KEYS["FILES"].values() for shape in tables.values()]


def structs_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        yield annotation
    for inner in get_args(annotation):
        yield from structs_in(inner)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_each_key_has_a_description(shape):
    assert [key for key, _, _, meaning in KEYS["keys_of"](shape) if not meaning] == []


def test_each_inner_table_has_a_section():
    inner = {each for shape in SHAPES for field in msgspec.structs.fields(shape) for each in structs_in(field.type)}
    # The keys `when` and `scores` say all that these two hold.
    assert {each.__name__ for each in inner - set(SHAPES)} == {"ItemChange", "ScoreTable"}


def test_a_comment_belongs_to_one_field():
    comments_in = runpy.run_path(str(ROOT / "docs" / "field_comments.py"))["comments_in"]
    source = 'class A:\n    # One\n    # and two.\n    a: int\n    b: int  # Three.\n    c: str = "# no comment"\n'
    assert comments_in(source) == {"a": "One and two.", "b": "Three.", "c": ""}
