"""What holds for any reply, and for real ones."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.games.answers import Amount, Choice, Fields, Text
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.subjects.decoding import decode
from pytest_humanbench.subjects.formats import form, instruction

AMOUNT, CHOICE = Amount(Decimal(-5), Decimal(50), 1), Choice(["A", "I", "accept"])
ANSWERS = [AMOUNT, CHOICE, Text(), Fields({"A": AMOUNT, "answer": CHOICE})]
PIECES = ["### ", "\n### ", "### A: ", '{"answer": ', "</think>", "Answer", "accept", " or ", "\\boxed{"]
replies = st.lists(st.sampled_from([*PIECES, *'\n "{}()<>*$%,.:-−0145٤²AIİße']) | st.text(max_size=2)).map("".join)


@st.composite
def amounts_with_a_value(draw):
    decimals = draw(st.integers(0, 4))
    steps = sorted(draw(st.lists(st.integers(-(10**8), 10**8), min_size=3, max_size=3)))
    low, value, high = (Decimal(each).scaleb(-decimals) for each in steps)
    return Amount(low, high, decimals), value


@given(amounts_with_a_value(), replies)
def test_an_allowed_number_is_read_back_after_any_reasoning(drawn, reasoning):
    amount, value = drawn
    assert decode(Reply(f"{reasoning}\n### {value:f}"), amount, "scored") == ("valid", value)
    assert decode(Reply(f'{{"answer": {value:f}}}'), amount, "json") == ("valid", value)


@given(st.lists(st.text("AIab1 .,*$(é▲", min_size=1).map(str.strip).filter(bool), min_size=2, unique_by=str.lower))
def test_every_line_of_a_scored_form_is_read_back(labels):
    choice = Choice(labels)
    fields = Fields({"b": choice, "B": choice})
    first, second = form(fields, False).blanks
    for option in choice.options:
        assert decode(Reply(f"Hm.\n### {option}"), choice, "scored").value is option
        assert decode(Reply(json.dumps({"answer": option})), choice, "json").value is option
        text = f"{first.prefix}{option}\n{second.prefix}{labels[0]}"
        assert decode(Reply(text), fields, "scored").value == {"b": option, "B": labels[0]}


@given(replies, st.sampled_from(["", "### ", '{"answer": ']))
def test_any_text_gives_an_allowed_value_or_none(text, start):
    for mode in ["marker", "json"]:
        amount, choice, *_ = decoded = [decode(Reply(start + text), answer, mode) for answer in ANSWERS]
        assert all((each.status == "valid") == (each.value is not None) for each in decoded)
        assert amount.value is None or (-5 <= amount.value <= 50 and amount.value * 10 % 1 == 0)
        assert choice.value in (None, *CHOICE.options)


@given(st.integers(0, 100), st.integers(0, 99), st.sampled_from([" or ", "-", "/", " to ", ", ", " ", " and "]))
def test_two_numbers_are_never_an_answer(first, second, between):
    assert decode(Reply(f"### {first}{between}{second}"), Amount(0, 100), "marker").value is None


@pytest.mark.parametrize("mode", ["marker", "json"])
@pytest.mark.parametrize("piece", ["9", "#", "(", "<", " ", "1,", "\n", "a ", "### x\n", '{"k":', '{"k" '])
def test_a_reply_stuck_in_a_loop_holds_no_answer(piece, mode):
    text = "### " + piece * (50_000 // len(piece)) + "x"
    assert [decode(Reply(text), each, mode).value for each in ANSWERS if each != Text()] == [None] * 3


@pytest.mark.parametrize("mode", ["marker", "json"])
@pytest.mark.parametrize("answer", [AMOUNT, CHOICE, ANSWERS[-1]])
def test_an_echo_of_the_instruction_is_no_answer(answer, mode):
    assert decode(Reply(instruction(answer, mode, True)), answer, mode).status == "unparseable"


def rows(reference_data, name, folder="replies"):
    return [json.loads(line) for line in (reference_data / folder / name).read_text("utf-8").splitlines()]


def test_small_models_answer_only_where_they_wrote_a_marker(reference_data):
    choices = {"ultimatum_responder": Choice(["accept", "reject"]), "pd": Choice(["cooperate", "defect"])}
    found = {}
    for at, row in enumerate(rows(reference_data, "small_model_replies.jsonl")):
        reply = Reply(row["reply"], row["finish_reason"])
        status, value = decode(reply, choices.get(row["game"], Amount(0, 100)), "marker")
        assert (status == "truncated") == (reply.finish == "length")
        if status == "valid":
            found[at] = value
    # Model-labelled, from every reply that holds a "#".
    assert found == {63: 60, 72: "reject", 80: 0, 82: "reject", 83: 67, 84: "cooperate", 86: 25, 88: 98}


def test_open_replies_hold_no_marker_answer(reference_data):
    replies = [Reply(row["reply"]) for row in rows(reference_data, "open_replies.jsonl")]
    assert {decode(reply, Amount(0, 300), "marker").value for reply in replies} == {None}


def test_real_prose_neither_hides_nor_withdraws_a_marker_answer(reference_data):
    for row in rows(reference_data, "open_replies.jsonl"):
        marker = f"### {row['value']:.0f}"
        for text in (f"{row['reply']}\n{marker}", f"{marker}\n{row['reply']}"):
            assert decode(Reply(text), Amount(0, 300), "marker").value == round(row["value"]), text


def test_the_reference_cases_are_read_rightly(reference_data):
    cases = rows(reference_data, "replies.jsonl", "cases")
    assert cases
    for case in cases:
        answer = Choice(case["options"]) if case["kind"] == "choice" else Amount(*case["bounds"])
        assert decode(Reply(case["reply"]), answer, "marker").value in [case["expected"], *case["also"]], case
