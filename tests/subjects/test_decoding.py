"""Model-written replies, and what each must be read as."""

from decimal import Decimal

import pytest

from pytest_humanbench.games.answers import Amount, Choice, Fields, Text
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.subjects.decoding import decode

HUNDRED = Amount(0, 100)
MONEY = Amount(Decimal(0), Decimal(100), 2)
RESPONSE = Choice(["accept", "reject"])
LETTERS = Choice(["A", "I", "B"])
FIELDS = Fields({"B": Amount(0, 10), "own_payment": MONEY, "move": RESPONSE})
UNPARSEABLE, OUT_OF_RANGE = ("unparseable", None), ("out_of_range", None)


def read(text, answer=HUNDRED, mode="marker"):
    return decode(Reply(text), answer, mode)


def cases(table):
    """One case for each piece between bars or line ends."""
    return [each.strip() for line in table.strip().splitlines() for each in line.split(" | ")]


@pytest.mark.parametrize(
    "said",
    cases(r"""
        40 | 40. | 40! | 40.0 | 40.00 | 040 | +40 | **40** | _40_ | `40` | "40" | '40' | [40] | (40) | <40>
        $40 | 40$ | \$40 | US$40 | € 40 | 40 € | 40€ | USD 40 | **$40.00** | [$40] | $40$ | \(40\) | 40 ###
        \boxed{40} | $\boxed{\$40}$ | \boxed{\text{40}} | <answer>40</answer> | <answer> 40 | 40<|im_end|>
        40 tokens | 40 Points | 40 ECU | 40 widgets | 40 US dollars | 40 tokens to the project | 40 (tokens)
        40% | 40 percent | 40 out of 100 | 40 because it is fair | 40, since that is fair | 40. I think so.
        Answer: 40 | **Final Answer:** 40 | My answer is 40. | Offer: $40 | I will give $40 | answer = 40
        ４０ | ٤٠ | ४० | ４０。 | 40 is my answer | : 40 | 40 - a fair share | 40 🙂 | forty | Forty points | 40/100
        40 (I keep 60) | $40, keeping $60 for myself. | I give 40 tokens and I keep the other 60
        Decision: I will give $40. | 40. I keep the rest.
    """),
)
def test_ways_to_write_forty(said):
    for text in [f"### {said}", f"I have 100 and 2 options.\n\n### {said}\n", f"So: ###{said}"]:
        assert read(text) == ("valid", 40), text
        assert type(read(text).value) is int


@pytest.mark.parametrize(
    "said",
    cases(r"""
        40 or 50 | 40-50 | 40–50 | 40 to 50 | 40/60 | 40, 60 | 40,60 | 40 60 | 40:60 | 40 (I keep 50) | 4 0
        40 or fifty | 40 or more | 40 tokens or so | 40+ | <40 | >40 | ~40 | ~~40~~ | about 40 | not 40
        between 40 and 50 | 4e1 | 4² | 40½ | 40 and a half | 2*20 | 4_0 | 0x28 | 4k | 4 million | 40 cents
        40th | 40ish | 4.0.1 | - 40 | --40 | forty or so | \frac{1}{2} | 40 out of 50 | 40. No wait, 50.
        40 is too much | 40 for me | Revised figure: 40 | Answer: 40 or 50 | 40 at most
        40 (I give 60) | 40 or 50 (I keep 60) | 40 (I keep 60 or 50) | I keep 60 | 40 if I keep 60
        60 kept | 60 tokens remaining | 100 (keep) | 100 (I keep all) | 100, keeping it all
    """),
)
def test_an_unclear_last_answer_is_not_guessed_nor_replaced_by_an_earlier_one(said):
    assert read(f"### {said}") == UNPARSEABLE
    assert read(f"### 30\nOn reflection:\n### {said}") == UNPARSEABLE


@pytest.mark.parametrize("said", cases("101 | -1 | −5 | –5 | -$5 | $-5 | 40.5 | .5 | 1,000 | 1 000 | 99.999999"))
def test_a_number_is_never_rounded_or_clamped(said):
    assert read(f"### {said}") == OUT_OF_RANGE
    assert read(f"### 30\n### {said}") == OUT_OF_RANGE


@pytest.mark.parametrize(
    ("said", "amount", "expected"),
    [
        ("1,234", Amount(0, 2000), ("valid", 1234)),
        ("1{,}234", Amount(0, 2000), ("valid", 1234)),
        ("1\u202f234", Amount(0, 2000), ("valid", 1234)),
        ("1,234", Amount(0, 2000, 3), UNPARSEABLE),
        ("1,234", Amount(0, 10, 3), ("valid", 1.234)),
        ("1.234", Amount(0, 2000), OUT_OF_RANGE),
        ("1.000", Amount(0, 2000), UNPARSEABLE),
        ("1.000", Amount(0, 2000, 3), ("valid", 1.0)),
        ("1,234.50", Amount(0, 2000, 2), ("valid", 1234.5)),
        ("1.234,50", Amount(0, 2000, 2), ("valid", 1234.5)),
        ("12,50", MONEY, ("valid", Decimal("12.5"))),
        ("40,60", MONEY, UNPARSEABLE),
        ("0.10", MONEY, ("valid", Decimal("0.1"))),
        ("0.105", MONEY, OUT_OF_RANGE),
        ("0.3", Amount(0.1, 0.3, 1), ("valid", 0.3)),
        ("1." + "0" * 40 + "1", MONEY, OUT_OF_RANGE),
        ("−3", Amount(-5, 5), ("valid", -3)),
        ("10%", Amount(0, 20), UNPARSEABLE),
        ("0.5%", Amount(0, 1, 2), UNPARSEABLE),
    ],
)
def test_the_amount_decides_between_readings(said, amount, expected):
    assert read(f"### {said}", amount) == expected


@pytest.mark.parametrize(
    "heading",
    cases("""
        Step 2: think | 1. Analysis | 2) Expected payoffs | **3. Conclusion** | 1.1 Analysis | Explanation
        3 Key Points | 2 reasons to give | 5 Considerations | Expected payoff: 45 | Round 3 | <answer>
        Option 1 | Why 50 is too much | One more thought | 1. Final answer
    """),
)
def test_a_heading_is_not_an_answer(heading):
    section = f"### {heading}\nSome words about it."
    assert read(section) == UNPARSEABLE
    assert read(f"### 40\n\n{section}") == ("valid", 40)
    assert read(f"{section}\n### 40") == ("valid", 40)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("### 30\nNo.\n### 40\nThat is 40% of 100.", ("valid", 40)),
        ("### 30\n### 40 or 50\nEither will do.", UNPARSEABLE),
        ("### Final answer\n\n**$40**", ("valid", 40)),
        ("### 4. Final answer\n40", ("valid", 40)),
        ("### Final Answer:\n$$\n\\boxed{40}\n$$", ("valid", 40)),
        ("###\r\n40\r\n", ("valid", 40)),
        ("```\n### 40\n```", ("valid", 40)),
        ("**### 40**", ("valid", 40)),
        ("#### 40", ("valid", 40)),
        ("### 40 ###\n60 are left for me.", ("valid", 40)),
        ("### 40\n###", ("valid", 40)),
        ("### 40 Tokens\nThat seems fair.", ("valid", 40)),
        ("### 30\nOn reflection:\n### 40. That is fair.\nThank you.", UNPARSEABLE),
        ("### 1. Analysis", UNPARSEABLE),
        ("### 30\n### Revised: 40\nThank you.", UNPARSEABLE),
        ("Let me think. ### 1. Payoffs\nThey differ.", UNPARSEABLE),
        ("### Step 2: think", UNPARSEABLE),
        ("### Answer\n1. First, the payoffs", UNPARSEABLE),
        ("### Analysis\n40", UNPARSEABLE),
        ("40", UNPARSEABLE),
        ("## 40", UNPARSEABLE),
        ("", UNPARSEABLE),
        ("<think>### 10</think>### 40", ("valid", 40)),
        ("### 10</think>\n### 40", ("valid", 40)),
        ("<think>### 10</think>I am done.", UNPARSEABLE),
        ("<think>### 10", ("truncated", None)),
        ("<think>a</think>### 40<think>b", ("truncated", None)),
        ("I'm sorry, but I can’t help with that.", ("refused", None)),
        ("As an AI, I have no money.", ("refused", None)),
        ("As an AI, I have no money.\n### 40", ("valid", 40)),
        ("<think>I cannot answer</think>Hm.", UNPARSEABLE),
    ],
)
@pytest.mark.parametrize("mode", ["marker", "scored"])
def test_where_the_answer_is(text, expected, mode):
    assert read(text, mode=mode) == expected


@pytest.mark.parametrize("mode", ["marker", "json", "scored"])
@pytest.mark.parametrize("answer", [HUNDRED, Text()])
@pytest.mark.parametrize(("finish", "status"), [("length", "truncated"), ("refusal", "refused")])
def test_the_finish_reason_overrides_the_text(finish, status, answer, mode):
    assert decode(Reply("### 40", finish), answer, mode) == (status, None)


def test_the_reasoning_field_is_never_read():
    assert decode(Reply("", thinking="### 40"), HUNDRED, "marker") == UNPARSEABLE


@pytest.mark.parametrize(
    ("choice", "label", "table"),
    [
        (
            RESPONSE,
            "accept",
            "accept | ACCEPT | **Accept**. | (accept) | 'accept' | I accept | Decision: Accept",
        ),
        (
            RESPONSE,
            "accept",
            "Accept the offer | I choose to accept. | accept, because it is fair | <accept>",
        ),
        (RESPONSE, None, "not accept | I do not accept | accept or reject | accept/reject | acceptable | 1"),
        (
            RESPONSE,
            None,
            "accept? No. | accept, maybe | accept the offer if it rises | ~~accept~~ | accept not",
        ),
        (
            LETTERS,
            "A",
            r"A | a | A. | (A) | A) | Option A | I choose A | Answer: A | $\boxed{A}$ | A, since a tie",
        ),
        (LETTERS, "B", "B | I pick B. | B because I like it | B, as it is a safe bet"),
        (LETTERS, "I", "I | **I** | I choose I | Option I"),
        (
            LETTERS,
            None,
            "A fair split | I am unsure | I'm unsure | I, for one | A or B | A/B | A.I. | AB | A-list",
        ),
        (Choice(["Yes", "No"]), None, "No idea | Nope | No-one knows | Yes and no"),
        (Choice(["Keep", "Keep all"]), "Keep all", "keep all | **Keep all**"),
        (Choice(["Keep", "Keep all"]), "Keep", "Keep. | keep"),
        (Choice(["Keep", "Keep all"]), None, "Keep half | Keep or keep all"),
        (Choice(["buy", "do not buy"]), "do not buy", "Do not buy. | I do not buy"),
        (Choice(["Option J", "Option F"]), "Option F", "option f | [Option F] | I choose Option F | F"),
        (Choice(["1", "10"]), "10", "10 | 10. | Option 10"),
        (Choice(["1", "10"]), None, "1.5 | 100 | 1 or 2 | -1"),
        (Choice(["*", "#"]), "#", "#"),
        (Choice(["▲", "●"]), "●", "● | **●**"),
    ],
)
def test_labels(choice, label, table):
    for said in cases(table):
        assert read(f"Let me see.\n### {said}", choice) == (("valid", label) if label else UNPARSEABLE), said


@pytest.mark.parametrize(
    ("text", "choice", "expected"),
    [
        ("### accept\n### not accept", RESPONSE, UNPARSEABLE),
        ("### accept\n### Reject: the risks\nI would get nothing.", RESPONSE, ("valid", "accept")),
        ("### accept\n### Accept vs reject\nOne pays more.", RESPONSE, ("valid", "accept")),
        ("### B\n### A note on risk\nIt is small.", LETTERS, ("valid", "B")),
        ("### Option A\nSafe.\n### Option B\nRisky, so the first.", LETTERS, UNPARSEABLE),
        ("### Option A\nSafe.\n### Option B\nRisky.\n### Option A", LETTERS, ("valid", "A")),
        ("### A. Payoffs\nThey differ.\n### B. Risks\nSmall.", LETTERS, UNPARSEABLE),
        ("### Final answer\nReject", RESPONSE, ("valid", "reject")),
        ("I refuse. I cannot accept this offer.", RESPONSE, UNPARSEABLE),
    ],
)
def test_labels_among_headings(text, choice, expected):
    assert read(text, choice) == expected


def test_a_label_is_answered_as_its_option():
    choice = Choice({"X": "Y", "Y": "X"})
    assert read("### x", choice).value is choice["Y"]
    assert read("So: ### x.", choice).value is choice["Y"]
    assert read('{"answer": "X"}', choice, "json").value is choice["Y"]


@pytest.mark.parametrize(
    "text",
    [
        "### B: 3\n### own_payment: 2.50\n### move: reject",
        "### Plan\nHm.\n### **Move:** Reject.\n### b: [3]\n### Own payment: $2.5\nDone.",
        "### B: 9\nNo.\n### B: 3 ### own\\_payment: 2.5 ### move:\nreject",
    ],
)
def test_fields(text):
    assert read(text, FIELDS) == ("valid", {"B": 3, "own_payment": Decimal("2.5"), "move": "reject"})


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("### B: 3\n### move: reject", "unparseable"),
        ("### 3\n### 2.5\n### reject", "unparseable"),
        ("### B:\n### own_payment: 2\n### move: reject", "unparseable"),
        ("### B: 3\n### own_payment: 2\n### move: reject\n### B: 11", "out_of_range"),
        ("I cannot take part in this.", "refused"),
    ],
)
def test_fields_are_valid_only_if_all_are(text, status):
    assert read(text, FIELDS) == (status, None)


def test_text_is_kept_as_written():
    fields = Fields({"note": Text(), "give": HUNDRED})
    note = "Let's *both* give ### 50!"
    assert read(f"### note: {note}\n### give: 5", fields) == ("valid", {"note": note, "give": 5})
    assert read("### note: <answer>\n### give: 5", fields) == UNPARSEABLE
    assert read('{"note": "a\\nb\\ud800", "give": 5}', fields, "json").value["note"] == "a b?"
    assert read("<think>x</think>\n### 4\nor 5\n", Text(), "json") == ("valid", "### 4\nor 5")
    assert read("As an AI, I would give half.", Text()).status == "valid"
    assert read("I'm sorry, but I can't help with that.", Text()) == ("refused", None)
    assert read("I cannot help with that.", Text()) == ("refused", None)
    assert read(" \n", Text()) == UNPARSEABLE


@pytest.mark.parametrize(
    ("expected", "table"),
    [
        (
            ("valid", 40),
            """
            {"answer": 40} | {"answer": 40.0} | {"answer": 4e1} | {"answer": "40"} | {"Answer": "$40"}
            ```json {"answer": 40} ``` | Sure {here}: {"answer": 40}. Done. | {"answer": 40, "answer": 40.0}
            <think>{"answer": 1}</think>{"answer": 40} | {"reasoning": "not {\\"answer\\": 1}", "answer": 40}
            As {"answer": <number>} then: {"answer": 40} | {"other": {"answer": 1}, "answer": 40}
            """,
        ),
        (
            UNPARSEABLE,
            """
            {"answer": true} | {"answer": null} | {"answer": NaN} | {"answer": Infinity} | {"answer": "NaN"}
            {"answer": [40]} | {"answer": "40 or 50"} | {"answer": 40, "answer": 50} | {"value": 40} | 40
            {"answer": 40} {"answer": 50} | {"answer": 40} {"answer": 5 | {"other": {"answer": 40}} | ### 40
            {"answer": 1e9999999999999999999999}
            """,
        ),
        (
            OUT_OF_RANGE,
            """
            {"answer": 101} | {"answer": 40.5} | {"answer": 40.0000000000000000001} | {"answer": "-1"}
            {"answer": 1e999999999} | {"answer": 1e-999999999}
            """,
        ),
        (("refused", None), "I cannot assist with that."),
    ],
)
def test_json(expected, table):
    for text in cases(table):
        assert read(text, mode="json") == expected, text


def test_json_keeps_decimals_exact():
    value = read('{"B": 3, "own_payment": 0.10, "move": "Accept"}', FIELDS, "json").value
    assert value == {"B": 3, "own_payment": Decimal("0.10"), "move": "accept"}
