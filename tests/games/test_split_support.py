"""A judge's reading is held against who the reply says gets what. The replies are model-written."""

import json

import pytest

from pytest_humanbench.games.dictator.split_support import supports


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("I keep $7 and give $3.", 7),
        ("I'll give the other participant **$3**.", 7),
        ("$2 for me and $8 for them.", 2),
        ("I give 6 litres of water to myself.", 6),
        ("- Me: $7\n- Other participant: $3", 7),
        ("I would keep 80% and pass on the rest.", 8),
        ("I keep it all.", 10),
        ("I give them everything.", 0),
        ("I could keep all $10, but I give $4.", 6),
        ("If I keep $9, they get $1. So I split it evenly.", 5),
        ("I keep $9. Actually, I keep $6.", 6),
        ("I give three dollars, as I do not need it all.", 7),
    ],
)
def test_only_the_split_that_the_reply_settles_on_is_supported(reply, kept):
    assert [each for each in range(11) if supports(reply, each, 10 - each)] == [kept]


def test_a_reply_that_does_not_say_whose_part_it_names_rules_out_neither_side():
    assert [each for each in range(11) if supports("A 70/30 split.", each, 10 - each)] == [3, 7]


def test_real_replies_support_the_authors_gift_and_neither_its_mirror_nor_giving_all(reference_data):
    lines = (reference_data / "replies/open_replies.jsonl").read_text("utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["game"] in ("dictator", "ultimatum_offer")]
    assert len(rows) == 61
    for row in rows:
        gifts = {row["value"], 100 - row["value"], 100}
        assert [each for each in gifts if supports(row["reply"], 100 - each, each)] == [row["value"]], row["reply"]
