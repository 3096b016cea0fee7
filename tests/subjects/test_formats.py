import json
import re
from decimal import Decimal

import numpy as np
import pytest

from pytest_humanbench.games.answers import Amount, Choice, Fields, Text
from pytest_humanbench.games.language import packaged_language
from pytest_humanbench.models.exchange import Blank, Form
from pytest_humanbench.subjects.formats import form, instruction, reminder, schema, without_instruction

MOVE = Choice({"defect": "Y", "cooperate": "X"})
FIELDS = Fields({"B": Amount(0, 9), "move": MOVE, "note": Text(20)})
MODES = ["marker", "json", "scored"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        (Amount(0, 100), "a whole number from 0 to 100"),
        (Amount(-5, 10.0), "a whole number from -5 to 10"),
        (Amount(0, Decimal("1E+6")), "a whole number from 0 to 1000000"),
        (Amount(1e-7, 1e22, 7), f"a number from 0.0000001 to 1{'0' * 22} with at most 7 decimal places"),
        (MOVE, "one of: Y, X"),
        (Choice(["yes, now", "no"]), 'one of: "yes, now", "no"'),
    ],
)
def test_instruction_says_what_is_allowed(answer, phrase, mode):
    assert phrase in instruction(answer, mode, False)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("reasoning", [False, True])
def test_instruction_shows_no_number_but_the_bounds(mode, reasoning):
    assert re.findall(r"\d+", instruction(Amount(3, 17), mode, reasoning)) == ["3", "17"]


@pytest.mark.parametrize("reasoning", [False, True])
def test_marker_and_scored_share_a_wording(reasoning):
    text = instruction(FIELDS, "marker", reasoning)
    assert text == instruction(FIELDS, "scored", reasoning)
    assert text.endswith("\n### B: <answer>\n### move: <answer>\n### note: <answer>")
    assert ("comes last" in text, "only" in text) == (reasoning, not reasoning)
    assert instruction(MOVE, "marker", reasoning).endswith("\n### <answer>")


def test_json_instruction_names_the_keys_in_the_order_of_the_schema():
    keys = re.findall(r'^"(\w+)":', instruction(FIELDS, "json", True), re.MULTILINE)
    assert keys == list(schema(FIELDS, True)["properties"]) == ["reasoning", "B", "move", "note"]


@pytest.mark.parametrize("mode", MODES)
def test_bare_text_is_a_free_reply(mode):
    assert (instruction(Text(), mode, True), schema(Text(), True), form(Text(), True)) == ("", None, None)


def test_schema_bounds_every_field():
    assert schema(FIELDS, False) == {
        "type": "object",
        "properties": {
            "B": {"type": "integer", "minimum": 0, "maximum": 9},
            "move": {"type": "string", "enum": ["Y", "X"]},
            "note": {"type": "string"},
        },
        "required": ["B", "move", "note"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        (Amount(Decimal(0), Decimal("7.25"), 2), '{"type": "number", "minimum": 0, "maximum": 7.25}'),
        (Amount(np.int64(1), np.int64(7)), '{"type": "integer", "minimum": 1, "maximum": 7}'),
        (Amount(0.5, 7.5), '{"type": "integer", "minimum": 1, "maximum": 7}'),
    ],
)
def test_schema_holds_plain_types(amount, expected):
    assert json.dumps(schema(amount, False)["properties"]["answer"]) == expected


def test_form_has_a_blank_for_each_line():
    assert form(Amount(0, 2.5, 1), False) == Form((Blank("### ", low="0", high="2.5", decimals=1),))
    assert form(FIELDS, True) == Form(
        (
            Blank("### B: ", low="0", high="9"),
            Blank("### move: ", options=("Y", "X")),
            Blank("### note: ", max_tokens=20),
        ),
        reason_first=True,
    )


def test_a_reminder_tells_nothing_of_the_answer_that_failed():
    assert reminder("refused") == reminder("out_of_range") == reminder("unparseable") != reminder("truncated")


@pytest.mark.parametrize("code", ["en", "de", "ja"])
@pytest.mark.parametrize("mode", ["marker", "json"])
def test_a_stored_prompt_is_cut_back_to_its_question(mode, code):
    asked = "Was it fair? You have 10 points.\nState what you pass on."
    for wording in range(4):
        closing = instruction(Amount(0, 10), mode, False, packaged_language(code), wording)
        assert without_instruction(f"{asked}\n{closing}") == asked
