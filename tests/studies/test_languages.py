"""A study in another language: no English in its prompts, and its replies read as that language writes them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.answers import Amount, Choice, Option, Scale
from pytest_humanbench.games.language import ENGLISH, language_files, packaged_language
from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.subjects import formats
from pytest_humanbench.subjects.allowed import answer_count
from pytest_humanbench.subjects.decoding import decode
from support.study_files import requests_of, study_of

WORDLESS = """
format = 2
language = "{}"
text = "☂"
[items.a]
question = "①?"
range = [0.5, 2]
decimals = 1
[items.b]
question = "②?"
range = [1, 5]
labels = {{ 1 = "☹", 5 = "☺" }}
[items.c]
question = "③?"
options = {{ x = "☀", y = "☁" }}
"""
OTHERS = [code for code in language_files() if code != "en"]
# Those of the English sentences' words that some other language has too.
SHARED = {"json", "object", "form", "format", "come"}
AGREE = Scale(1, 7, 0, ((1, "Strongly disagree"), (4, "Neither"), (5, "Somewhat agree"), (7, "Strongly agree")))
HOURS = Scale(1, 3, 0, ((1, "half an hour"), (2, "$1,000"), (3, "1 to 2 hours")))
CHINESE = Scale(1, 5, 0, ((1, "非常不同意"), (5, "非常同意")))
TENANT = Choice([Option("pay", "J", "Pay it"), Option("move", "F", "Move out"), Option("two", "Q", "Pay it twice")])


def words_of(text):
    return set(re.findall(r"\w{4,}", re.sub(r"\{\w+\}", "", text).lower()))


def read(text, answer, code="en", mode="marker"):
    status, value = decode(Reply(text), answer, mode, packaged_language(code))
    return value if status == "valid" else None


@pytest.mark.parametrize("code", OTHERS)
def test_no_prompt_holds_english(tmp_path, code):
    [game] = study_of(tmp_path, WORDLESS.format(code)).games.values()
    perturbations = load_perturbations()
    applicable = [name for name, each in perturbations.items() if not each.obstacle(game)]
    assert set(perturbations) - set(applicable) == {"drawn_persona", "us_adults"}
    requests = [each for name in applicable for mode in ("marker", "json") for each in requests_of(game, name, mode)]
    sent = [text for each in requests for text in (each.system, each.user)]
    sent += [formats.reminder(status, game.language) for status in ("truncated", "refused")]
    sent += [requests_of(game, player=lambda turn: None)[-1].user]
    english = " ".join([*structs.astuple(ENGLISH.sentences), *game.language.translations])
    assert words_of(" ".join(sent)) & words_of(english) <= SHARED


def test_each_sentence_has_the_placeholders_of_the_english_one():
    for code in OTHERS:
        pairs = zip(*(structs.astuple(each.sentences) for each in (packaged_language(code), ENGLISH)), strict=True)
        for own, english in pairs:
            assert own and sorted(re.findall(r"\{\w*\}?", own)) == sorted(re.findall(r"\{\w*\}?", english))


def test_an_unknown_language_runs_once_the_study_gives_the_sentences(tmp_path):
    text = WORDLESS.format("gsw")
    with pytest.raises(UsageError, match="no sentences in 'gsw'") as refused:
        study_of(tmp_path, text)
    keys = str(refused.value).rpartition(": ")[2].rstrip(".").split(", ")
    german = packaged_language("de").sentences
    text += "[sentences]\n" + "".join(f'{key} = "{getattr(german, key)}"\n' for key in keys)
    [game] = study_of(tmp_path, text).games.values()
    assert "eine Zahl von 0,5 bis 2" in requests_of(game)[0].user
    perturbations = load_perturbations()
    assert "think_in_steps" in perturbations["step_by_step"].obstacle(game)
    assert "[translations]" in perturbations["prosocial_persona"].obstacle(game)
    assert not perturbations["order_swap"].obstacle(game)


def test_a_study_replaces_a_sentence(tmp_path):
    text = WORDLESS.format("de") + '[sentences]\nopening = "Du {{bist}} dabei."\nearlier_answer = "{{Du}}: {answer}"'
    request = requests_of(study_of(tmp_path, text).games["standard"], player=lambda turn: 1.5)[1]
    assert request.system == "Du {bist} dabei." and "{Du}: 1,5\n" in request.user


@pytest.mark.parametrize(
    ("code", "text", "answer", "expected"),
    [
        ("de", "### 2,5", Amount(0, 10, 1), 2.5),
        ("de", "### 2.5", Amount(0, 10, 1), 2.5),
        ("de", "### -2,5", Amount(-5, 0, 1), -2.5),
        ("de", "### 40,60", Amount(0, 100, 2), 40.6),
        ("de", "### 1.000", Amount(0, 5000), 1000),
        ("de", "### 1,250", Amount(0, 5000, 3), 1.25),
        ("de", "### 1.250,5 Euro", Amount(0, 5000, 1), 1250.5),
        ("fr", "### 12 500", Amount(0, 50_000), 12_500),
        ("de", "### 3,4", Amount(1, 7), None),
        ("de", "### 3 oder 4", Amount(1, 7), None),
        ("de", "### 5 Tausend", Amount(0, 9000), None),
        ("de", "### 5\nKorrektur: 3", Amount(1, 7), None),
        ("de", "### Meine Antwort: 5", Amount(1, 7), 5),
        ("de", "### <Antwort>\n5", Amount(1, 7), 5),
        ("de", "### Fünf", Amount(1, 7), 5),
        ("de", "### J, weil es billiger ist", TENANT, "pay"),
        ("de", "### J oder F", TENANT, None),
        ("de", "### Tee oder Kaffee", Choice(["Tee oder Kaffee", "Wasser"]), "Tee oder Kaffee"),
        ("de", "### 7 – sehr fair", Scale(1, 7, 0, ((1, "sehr unfair"), (7, "sehr fair"))), 7),
        ("ar", "### ٣٫٥", Amount(0, 10, 1), 3.5),
        ("hi", "### उत्तर: ४", Amount(1, 7), 4),
        ("zh", "### 五", Amount(1, 7), 5),
        ("zh", "### ５（非常同意）", CHINESE, 5),
        ("zh", "### 5非常同意", CHINESE, 5),
        ("zh", "### 选项J", TENANT, "pay"),
        ("zh", "### 3万", Amount(0, 90_000), None),
        ("ja", "### 回答：３", Amount(1, 7), 3),
        ("ru", "### Ответ: 6", Amount(1, 7), 6),
    ],
)
def test_replies_are_read_as_the_language_writes_them(code, text, answer, expected):
    assert read(text, answer, code) == expected


def test_json_is_read_by_the_languages_key():
    assert read('{"antwort": 2.5}', Amount(0, 9, 1), "de", "json") == 2.5
    assert read('{"antwort": "2,5"}', Amount(0, 9, 1), "de", "json") == 2.5
    assert read('{"antwort": 1.125}', Amount(0, 5000, 3), "de", "json") == 1.125
    assert list(formats.schema(Amount(0, 9), True, packaged_language("de"))["properties"]) == ["begruendung", "antwort"]


@pytest.mark.parametrize(("code", "answer"), [("de", Amount(-1, 1, 2)), ("ar", Amount(0, 12)), ("hi", Amount(0, 2, 1))])
def test_a_scored_reply_may_be_any_number_in_the_languages_own_spelling(code, answer):
    [blank] = formats.form(answer, False, packaged_language(code)).blanks
    values = {read(blank.prefix + option, answer, code, "exact") for option in blank.options}
    assert None not in values and len(values) == answer_count(answer)
    assert {"de": "-0,50", "ar": "١٢", "hi": "१.५"}[code] in blank.options


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("### 5 - Somewhat agree", AGREE, 5),
        ("### 1 (strongly disagree)", AGREE, 1),
        ("### **7 = Strongly agree**\nIt seems right.", AGREE, 7),
        ("### 5. Somewhat agree\nIt seems right.", AGREE, 5),
        ("### Answer: 4 (Neither)", AGREE, 4),
        ("### Somewhat agree", AGREE, 5),
        ("### 6 - Strongly agree", AGREE, 6),
        ("### 2 - Strongly agree", AGREE, None),
        ("### 5 - Strongly agree", AGREE, None),
        ("### Answer: 7 (strongly disagree)", AGREE, None),
        ("### 5 - Somewhat agree, or 6", AGREE, None),
        ("### 2", AGREE.swapped(), 6),
        ("### 1 - Strongly agree", AGREE.swapped(), 7),
        ("### Strongly agree", AGREE.swapped(), 7),
        ("### 7 - Strongly agree", AGREE.swapped(), None),
        ("### 1 (half an hour)", HOURS, 1),
        ("### 2 = $1,000", HOURS, 2),
        ("### 1 to 2 hours", HOURS, 3),
        ("### 3: 1 to 2 hours", HOURS, 3),
        ("### J) Pay it", TENANT, "pay"),
        ("### F. Move out\nThe rent is too high.", TENANT, "move"),
        ("### Q - Pay it twice", TENANT, "two"),
        ("### Move out", TENANT, "move"),
        ("### Move out, because it is too dear", TENANT, "move"),
        ("### J) Move out", TENANT, None),
        ("### J) Pay it twice", TENANT, None),
        ("### Pay it, or move out", TENANT, None),
    ],
)
def test_a_reply_may_repeat_a_label_but_not_contradict_it(text, answer, expected):
    assert read(text, answer) == expected


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(sorted(language_files())),
    st.text("0123456789.,- \n#()J٣五e", max_size=20),
    st.sampled_from([AGREE, AGREE.swapped(), HOURS, TENANT, Amount(-5, 5000, 3)]),
)
def test_any_reply_gives_an_allowed_answer_or_none(code, text, answer):
    value = read(f"### {text}", answer, code)
    assert value is None or (value in answer.options if answer is TENANT else answer.low <= value <= answer.high)
