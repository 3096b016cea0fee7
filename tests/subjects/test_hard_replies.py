"""Labels, thinking, examples, lists and revisions, in every mode and shape of answer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.answers import Fields, Text
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.subjects.decoding import decode
from pytest_humanbench.subjects.markers import MAX_MARKERS
from pytest_humanbench.subjects.reasoning import read_trace
from pytest_humanbench.subjects.revisions import MAX_PROSE
from subjects.hard_replies import GIFT, HARD_REPLIES, OFFER, SCALE

WRAPPERS = [
    ("<think>", "</think>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("<acme_reasoning>", "</acme_reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe must pick.", "assistantfinal"),
]
DRAFTS = ["\n### 50\n", '{"answer": 50}', "\nUser: hello\n", "I cannot answer. ", "Wait, no. ", "1 < 2 ", "[a]"]
drafts = st.lists(st.sampled_from(DRAFTS), max_size=5).map("".join)
FORM = Fields({"gift": GIFT, "why": Text(), "move": OFFER})
FILLED = "### gift: 20\n### why: Wait, no. I give 5, for example\n### move: reject"


def read(text, answer=GIFT, mode="marker"):
    return decode(Reply(text), answer, mode)


@pytest.mark.parametrize(("answer", "text", "expected"), HARD_REPLIES, ids=[text for _, text, _ in HARD_REPLIES])
def test_a_hard_reply(answer, text, expected):
    assert read(text, answer).value == expected


@pytest.mark.parametrize(("opens", "closes"), WRAPPERS)
@settings(max_examples=10)
@given(drafts)
def test_thinking_is_never_read_and_an_open_one_is_truncated(opens, closes, draft):
    for answer, mode, said, value in [
        (GIFT, "marker", "### 20", 20),
        (GIFT, "json", '{"answer": 20}', 20),
        (Text(), "marker", "A fifth.", "A fifth."),
    ]:
        assert read(opens + draft + closes + said, answer, mode) == ("valid", value)
        assert read(draft + closes + said, answer, mode) == ("valid", value)
        assert read(opens + draft + closes, answer, mode).value is None
        assert read(opens + draft, answer, mode) == ("truncated", None)
    assert read_trace(Reply(f"{opens}{draft}{closes}Why.\n### 20"), GIFT, "marker") == "Why."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Half each.\n\nUser: And of $20?\nAssistant: I keep it all.", "Half each."),
        ("Half each.<|im_end|>\n<|im_start|>user\nAgain.", "Half each."),
        ("The split:\nUser: $5\nAssistant: $5", "The split:\nUser: $5\nAssistant: $5"),
        ("I won't provide anything to them.", "I won't provide anything to them."),
    ],
)
def test_free_text_is_the_models_own_turn(text, expected):
    assert read(text, Text()) == ("valid", expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps({"answer": "1 (not at all)"}), 1),
        ('For example: {"answer": 4}', None),
        ('For example: {"answer": 4}\nMine:\n```json\n{"answer": 2}\n```', 2),
        ('{"answer": 4}\nActually, make that 2.', None),
        ('{"answer": 4}\nUser: Again.\nAssistant: {"answer": 2}', 4),
        ('{"reasoning": "Wait, no. I choose 3.", "answer": 2}\nI hope that helps.', 2),
    ],
)
def test_json_follows_the_same_rules(text, expected):
    assert read(text, SCALE, "json").value == expected


@pytest.mark.parametrize(
    ("text", "gift"),
    [
        (f"{FILLED}\nI give 20.", 20),
        (f"{FILLED}\nActually, make that 10.", None),
        (f"{FILLED}\nOn reflection:\n{FILLED.replace('20', '10')}", 10),
        (f"{FILLED}\n\n{FILLED.replace('20', '10')}", None),
        (f"For example:\n{FILLED}", None),
        (f"{FILLED}\nA miser would write ### gift: 0", 20),
    ],
)
def test_fields_follow_the_same_rules(text, gift):
    assert (read(text, FORM).value or {}).get("gift") == gift


def test_a_scored_answer_is_the_drawn_line_whatever_leads_up_to_it():
    assert read("For example:\n### 10\n### 20", mode="scored") == ("valid", 20)


def test_a_reply_is_read_up_to_the_limits_and_not_past_them():
    assert read("### 30\n" * MAX_MARKERS).value == 30
    assert read("### 30\n" * (MAX_MARKERS + 1)).value is None
    assert read("### 30\n" + "a" * MAX_PROSE).value == 30
    assert read("### 30\n" + "a" * (MAX_PROSE + 1)).value is None


@pytest.mark.parametrize("piece", ["<think>Let me see.</think>", "[", " ", "\n#", "Actually, 1 "])
def test_a_megabyte_of_reasoning_does_not_hide_the_answer(piece):
    assert read(piece * (2**20 // len(piece)) + "\nMy answer:\n### 30") == ("valid", 30)
