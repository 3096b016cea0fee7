"""What is accepted must not depend on the value, or asking again would favour some answers."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.games.answers import Amount, Answer, Choice
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.table import Table
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.subjects.decoding import decode
from pytest_humanbench.subjects.prompted import PromptedSubject, Prompter
from pytest_humanbench.subjects.style import Style

# Model-written. Each value has the words that go with it, and the share of answers that it gets.
TRUST = ["not at all", "no more than a little", "less than most", "maybe", "Somewhat", "very much", "Extremely"]
SHARES = [0.3, 0.2, 0.15, 0.1, 0.1, 0.1, 0.05]
POPULATIONS = {
    "scale": (Amount(1, 7), list(zip(range(1, 8), TRUST, SHARES, strict=True))),
    "signed": (Amount(-3, 3), list(zip(range(-3, 4), TRUST, SHARES, strict=True))),
    "gift": (
        Amount(0, 100),
        [(0, "nothing", 0.4), (5, "a little", 0.1), (30, "I keep 70", 0.1), (50, "half", 0.3), (100, "all", 0.1)],
    ),
    "offer": (Choice(["accept", "reject"]), [("accept", "it is fair", 0.4), ("reject", "I cannot accept it", 0.6)]),
    "queue": (Choice(["order", "pass"]), [("order", "no time to lose", 0.5), ("pass", "too slow", 0.5)]),
    "letters": (Choice(["A", "I", "B"]), [("A", "no risk", 0.3), ("I", "a gamble", 0.3), ("B", "A sure gain", 0.4)]),
}
READABLE = [
    "### {value}",
    "### {value} ({words})",
    "### **{value}** - {words}",
    "### {value}: {words}",
    "### Decision: I choose {value}",
    "### {value}\n\nSorry, but {words}.",
    "Well, {words}, so ### {value}",
    "<thought>\n### {other}\n</thought>### {value} ({words})",
    "### {other}\nWait, no.\n### {value}",
    "### {value}\nSomeone else might write ### {other}",
    "### {value}\nUser: Again.\nAssistant: ### {other}",
]
UNREADABLE = [
    "### {value} or {other}",
    "### {other}\n### {value}",
    "For example:\n### {other}",
    "### {other}\nActually, make that {value}.",
    "<thought>### {other}",
]
LABEL_WORDS = ["not", "no", "none", "very", "Agree", "less", "than", "at", "all", "maybe", "or", "I", "is", "Analysis"]
UNITS = 1500


@dataclass(frozen=True)
class OneQuestion(Game):
    id = "one_question"

    answer: Answer

    async def play(self, table):
        await table.seat().ask("question", "What do you say?", self.answer)


def written(style, population, drawn):
    value, words, _ = drawn
    other = next(each for each, _, _ in population if each != value)
    return style.format(value=value, words=words, other=other)


@pytest.mark.parametrize("name", POPULATIONS)
def test_a_style_is_read_for_every_value_or_for_none(name):
    answer, population = POPULATIONS[name]
    for style in READABLE + UNREADABLE:
        read = [decode(Reply(written(style, population, each)), answer, "marker").value for each in population]
        assert read == [value if style in READABLE else None for value, _, _ in population], style


@pytest.mark.parametrize("name", POPULATIONS)
def test_the_stored_answers_have_the_models_distribution(name):
    answer, population = POPULATIONS[name]

    async def model(turn, attempt, request):
        rng = Random(request.seed)
        (drawn,) = rng.choices(population, [share for _, _, share in population])
        return Reply(written(rng.choice(READABLE + UNREADABLE), population, drawn))

    async def play():
        subject = PromptedSubject(Prompter(Style(), Sampling(), "marker"), model)
        return [await Table(OneQuestion(answer), unit, unit, subject, []).play() for unit in range(1, UNITS + 1)]

    decisions = [unit.decisions[0] for unit in asyncio.run(play())]
    stored = Counter(each.value for each in decisions if each.status == "valid")
    assert sum(each.attempts > 1 for each in decisions) > UNITS / 4
    assert stored.total() > 0.95 * UNITS
    for value, _, share in population:
        standard_error = (share * (1 - share) / stored.total()) ** 0.5
        assert stored[value] / stored.total() == pytest.approx(share, abs=3 * standard_error), value


@given(
    st.sampled_from([Amount(1, 7), Amount(-3, 3), Amount(0, 10), Amount(95, 105)]),
    st.sampled_from(["", " (", " - ", ": ", ". ", ", ", " = ", " "]),
    st.lists(st.sampled_from(LABEL_WORDS), max_size=4),
    st.sampled_from(["", "\nThat is how I feel.", "\nScratch that.", "\n### Note\nNone."]),
)
def test_the_same_words_do_the_same_to_every_point(scale, separator, label, ending):
    points = range(scale.low, scale.high + 1)
    read = [decode(Reply(f"### {at}{separator}{' '.join(label)}{ending}"), scale, "marker").value for at in points]
    assert read in (list(points), [None] * len(points))
