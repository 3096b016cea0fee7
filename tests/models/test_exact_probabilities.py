"""Probabilities and draws through vLLM's and llama-server's routes, against sums over the model's own rows."""

import zlib
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.stats import chisquare

from pytest_humanbench.models.exchange import Blank, Form, Sampling
from pytest_humanbench.models.odds import distance, weigh
from support.asking import ask, entry_at, request
from support.scoring_server import END, ScoringServer, Tokenizer

SERVERS = {
    "processed": {},
    "raw": {"logprobs_mode": "raw_logprobs"},
    "llama": {"dialect": "llamacpp"},
}
every_server = pytest.mark.parametrize("kind", SERVERS)


def numbers(low, high, decimals=0, prefix="### "):
    return Blank(prefix, low=str(low), high=str(high), decimals=decimals)


def options(*labels, prefix="### "):
    return Blank(prefix, options=labels)


def asked(*blanks, wants="probabilities", seed=0, reason_first=False, **sampling):
    return request(seed, form=Form(blanks, reason_first), wants=wants, sampling=Sampling(**sampling))


def replies_of(server, *requests, **settings):
    with server:
        return [each.reply for each in ask(entry_at(server), requests, **{"answers": "exact", **settings}).exchanges]


def noisy_model(tokenizer):
    """Every token can follow, and which are likely depends on what was written."""
    texts = [tokenizer.decode([token]) for token in range(tokenizer.size)]
    favoured = ("0", "1", "2", "5", "10", " 1", " 10", " ", " -", ".", " y", " n", "es", "o", "\n", "\n\n", END)
    lift = np.array([11.0 * (text in favoured) for text in texts])

    def model(prompt, written):
        logits = np.random.default_rng(zlib.crc32(repr(written).encode())).normal(size=len(texts)) + lift
        return np.exp(logits) / np.exp(logits).sum()

    return model


def by_hand(tokenizer, spellings, temperature, stem, only_usual=False):
    """Each spelling's probability after `stem`, over every split into tokens, from whole rows."""
    model = noisy_model(tokenizer)
    usual = {piece: token for token, piece in enumerate(tokenizer.pieces)}
    ends = [token for token, piece in enumerate(tokenizer.pieces) if piece.startswith(b"\n") or piece == END.encode()]

    def after(written, rest):
        row = model("", written) ** (1 / temperature)
        row /= row.sum()
        if not rest:
            return row[ends].sum()
        starts = [rest[:length] for length in range(1, len(rest) + 1) if rest[:length] in usual]
        starts = starts[-1:] if only_usual else starts
        return sum(row[usual[start]] * after((*written, usual[start]), rest[len(start) :]) for start in starts)

    found = defaultdict(float)
    for spelling, reply in spellings.items():
        found[reply] += after(tuple(tokenizer.within(stem)), spelling.encode())
    mass = sum(found.values())
    return {reply: share / mass for reply, share in found.items()}, mass


@every_server
@pytest.mark.parametrize("shape", ["digits", "whole", "sentencepiece"])
def test_numbers_and_options_have_the_models_own_probabilities(kind, shape):
    tokenizer = Tokenizer(shape)
    server = ScoringServer(model=noisy_model(tokenizer), shape=shape, **SERVERS[kind])
    blanks = numbers(0, 25), numbers(-2, 2), options("yes", "no")
    requests = [asked(blank, temperature=temperature) for temperature in (0.7, 1) for blank in blanks]
    replies = iter(replies_of(server, *requests))
    for temperature in (0.7, 1):
        joined = shape == "whole"
        whole = {f"{' ' * joined}{n}": f"### {n}" for n in range(26)}
        expected, mass = by_hand(tokenizer, whole, temperature, "###" if joined else "### ")
        reply = next(replies)
        assert distance(reply.probabilities, expected) < 1e-3
        assert joined or reply.allowed_mass == pytest.approx(mass, rel=0.01)
        expected, _ = by_hand(tokenizer, {f" {n}": f"### {n}" for n in range(-2, 3)}, temperature, "###")
        assert distance(next(replies).probabilities, expected) < 1e-3
        expected, _ = by_hand(tokenizer, {" yes": "### yes", " no": "### no"}, temperature, "###", only_usual=True)
        assert distance(next(replies).probabilities, expected) < 1e-3


@pytest.mark.parametrize("kind", ["processed", "llama"])
def test_the_server_applies_a_temperature_over_1(kind):
    server = ScoringServer(model=noisy_model(Tokenizer()), **SERVERS[kind])
    [reply] = replies_of(server, asked(numbers(0, 12), temperature=1.8))
    expected, mass = by_hand(Tokenizer(), {str(n): f"### {n}" for n in range(13)}, 1.8, "### ")
    assert distance(reply.probabilities, expected) < 1e-3
    assert reply.allowed_mass == pytest.approx(mass, rel=0.01)


@every_server
def test_scripted_replies_come_back_with_their_mass_whatever_the_seed(kind):
    server = ScoringServer(lambda prompt: {"40": 0.4, "5": 0.1, "5.0": 0.1, "400": 0.2}, **SERVERS[kind])
    one, other = replies_of(server, *(asked(numbers(0, 50, 1), seed=seed) for seed in (1, 2)))
    assert one.probabilities == pytest.approx({"### 40": 2 / 3, "### 5": 1 / 3})
    assert (one.allowed_mass, one.text) == (pytest.approx(0.6), "")
    assert one == other


@every_server
@pytest.mark.parametrize(
    ("sampling", "expected"),
    [({"temperature": 0}, {"### 1": 1}), ({"top_k": 2}, {"### 1": 0.625, "### 2": 0.375})],
)
def test_greedy_and_cut_sampling(kind, sampling, expected):
    server = ScoringServer(lambda prompt: {"1": 0.5, "2": 0.3, "3": 0.2}, **SERVERS[kind])
    [reply] = replies_of(server, asked(numbers(1, 3), **sampling))
    assert reply.probabilities == pytest.approx(expected)


@every_server
def test_settings_that_leave_no_answer_give_none(kind):
    server = ScoringServer(lambda prompt: {"1": 0.2}, **SERVERS[kind])
    wants = ("probabilities", "draw")
    listed, drawn = replies_of(server, *(asked(numbers(1, 3), temperature=0, wants=each) for each in wants))
    assert (listed.probabilities, listed.allowed_mass) == ({}, 0)
    assert (drawn.text, drawn.allowed_mass) == ("", 0)


@every_server
def test_the_mass_of_options_is_given_the_space(kind):
    server = ScoringServer(lambda prompt: {"yes": 0.3, "no": 0.1, "maybe": 0.1, "###:": 0.5}, **SERVERS[kind])
    [reply] = replies_of(server, asked(options("yes", "no")))
    assert reply.probabilities == pytest.approx({"### yes": 0.75, "### no": 0.25})
    assert reply.allowed_mass == pytest.approx(0.8)


@every_server
def test_steps_serve_other_settings_without_a_call(kind):
    server = ScoringServer(model=noisy_model(Tokenizer()), **SERVERS[kind])
    [reply] = replies_of(server, asked(numbers(0, 12), wants="steps", temperature=0.3))
    spellings = {str(n): f"### {n}" for n in range(13)}
    assert distance(reply.probabilities, by_hand(Tokenizer(), spellings, 0.3, "### ")[0]) < 1e-3
    tried = weigh(reply.steps, Sampling(temperature=0.9))
    assert distance(tried.probabilities, by_hand(Tokenizer(), spellings, 0.9, "### ")[0]) < 1e-3


TWO_LINES = {"### a: 1\n### b: yes": 0.3, "### a: 1\n### b: no": 0.1, "### a: 2\n### b: no": 0.2}
TWO_LINES["### a: 2\n### b: what"] = 0.2
TWO_BLANKS = numbers(1, 2, prefix="### a: "), options("yes", "no", prefix="### b: ")
JOINT = {"### a: 1\n### b: yes": 0.375, "### a: 1\n### b: no": 0.125, "### a: 2\n### b: no": 0.5}


@every_server
def test_later_blanks_see_earlier_answers(kind):
    [reply] = replies_of(ScoringServer(lambda prompt: TWO_LINES, **SERVERS[kind]), asked(*TWO_BLANKS))
    assert reply.probabilities == pytest.approx(JOINT)
    assert reply.allowed_mass == pytest.approx(0.5 * 0.8 + 0.5 * 0.5)


@pytest.mark.parametrize(("kind", "temperature", "most"), [("processed", 0.7, 2), ("raw", 1, 2), ("raw", 0.7, 3)])
@pytest.mark.parametrize("high", [100, 1000])
def test_a_prompt_costs_vllm_few_requests(kind, temperature, most, high):
    server = ScoringServer(**SERVERS[kind])
    [reply] = replies_of(server, asked(numbers(0, high), temperature=temperature))
    assert server.calls.total() == most
    assert reply.requests == most - 1
    assert 0 < reply.cached_tokens < reply.prompt_tokens


def test_the_tokens_of_a_wide_range_are_asked_only_of_the_nodes_that_they_can_follow():
    tokenizer = Tokenizer("groups")
    server = ScoringServer(model=noisy_model(tokenizer), shape="groups")
    [reply] = replies_of(server, asked(numbers(0, 100), temperature=1))
    expected, mass = by_hand(tokenizer, {str(n): f"### {n}" for n in range(101)}, 1, "### ")
    assert reply.probabilities == pytest.approx(expected)
    assert reply.allowed_mass == pytest.approx(mass)
    # All 195 nodes, and once more the two that can be followed by several digits at once.
    assert (reply.requests, reply.completion_tokens) == (2, 195 + 2)


def test_options_are_spelt_once_and_in_one_request():
    server = ScoringServer(lambda prompt: {"B": 1})
    replies_of(server, *[asked(options(*"ABCDEFG"))] * 2)
    assert (server.calls["/tokenize"], server.calls.total()) == (2, 4), "the options and the prompt, once each"


def test_an_option_that_holds_a_special_token_or_other_scripts():
    labels = (f"a{END}b", "да", "是")
    for kind in ("processed", "llama"):
        server = ScoringServer(lambda prompt: {"да": 0.6, "是": 0.2}, **SERVERS[kind])
        [reply] = replies_of(server, asked(options(*labels)))
        assert reply.probabilities == pytest.approx({"### да": 0.75, "### 是": 0.25})


def test_more_answers_than_one_request_takes_tokens():
    server = ScoringServer(lambda prompt: {"7": 0.5, "399": 0.5}, shape="groups")
    [reply] = replies_of(server, asked(numbers(0, 400)))
    assert reply.probabilities == pytest.approx({"### 7": 0.5, "### 399": 0.5})


def assert_drawn_from(replies, expected):
    counts = Counter(reply.text for reply in replies)
    assert set(counts) <= set(expected)
    assert chisquare([counts[text] for text in expected], [p * len(replies) for p in expected.values()]).pvalue > 0.001


def mean_mass(replies):
    return np.mean([reply.allowed_mass for reply in replies])


def draws(server, count, *blanks, **settings):
    return replies_of(server, *(asked(*blanks, wants="draw", seed=seed, **settings) for seed in range(count)))


@pytest.mark.parametrize("kind", ["processed", "llama"])
def test_draws_follow_the_probabilities_and_their_mean_mass_is_the_mass(kind):
    script = {"-1": 0.2, "10": 0.1, "1.5": 0.1, "100": 0.2, "1 or so": 0.2, "###:": 0.2}
    replies = draws(ScoringServer(lambda prompt: script, **SERVERS[kind]), 300, numbers(-10, 10, 1))
    assert_drawn_from(replies, {"### -1": 0.5, "### 10": 0.25, "### 1.5": 0.25})
    assert mean_mass(replies) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("kind", ["processed", "llama"])
def test_draws_of_several_blanks(kind):
    replies = draws(ScoringServer(lambda prompt: TWO_LINES, **SERVERS[kind]), 400, *TWO_BLANKS)
    assert_drawn_from(replies, JOINT)
    assert mean_mass(replies) == pytest.approx(0.7, abs=0.12)


@pytest.mark.parametrize("kind", ["processed", "llama"])
def test_a_refusing_model_is_drawn_from_the_tree_and_shows_no_mass(kind):
    server = ScoringServer(lambda prompt: {"7": 3e-5, "54321": 1e-5, "54329x": 4e-5}, **SERVERS[kind])
    replies = draws(server, 30, numbers(0, 10**6))
    assert_drawn_from(replies, {"### 7": 0.75, "### 54321": 0.25})
    assert mean_mass(replies) == 0


def test_a_cut_is_made_among_the_tokens_that_finish_the_prefix():
    server = ScoringServer(lambda prompt: {"###:": 0.7, "yes": 0.2, "no": 0.1}, "llamacpp")
    assert_drawn_from(draws(server, 100, options("yes", "no"), top_k=2), {"### yes": 2 / 3, "### no": 1 / 3})


@every_server
def test_a_model_that_keeps_to_the_form_takes_one_request_a_draw(kind):
    one, again = replies_of(ScoringServer(**SERVERS[kind]), *[asked(numbers(0, 100), wants="draw")] * 2)
    assert (one.text, one.allowed_mass, one.requests) == ("### 5", 1, 1)
    assert one == again


@every_server
def test_reasoning_and_free_text(kind):
    script = {"It is fair.\n### why: to be kind\n### give: 5": 1}
    blanks = Blank("### why: ", max_tokens=30), numbers(0, 10, prefix="### give: ")
    server = ScoringServer(lambda prompt: script, **SERVERS[kind])
    [reply] = replies_of(server, asked(*blanks, wants="draw", reason_first=True))
    assert ({reply.text: 1}, reply.finish, reply.allowed_mass) == (script, "stop", 1)
