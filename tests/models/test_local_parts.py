"""The local engine's parts that need no model."""

import re
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.models.exchange import BadRequest
from pytest_humanbench.models.local.body import Message
from pytest_humanbench.models.local.prefixes import PrefixCache
from pytest_humanbench.models.local.vocabulary import Vocabulary
from pytest_humanbench.models.numerals import Numerals
from pytest_humanbench.models.sampler import Sampler
from pytest_humanbench.models.trees import NumberTree, OptionTree
from support.tiny_model import tiny_tokenizer

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@given(st.integers(-130, 130), st.integers(0, 40), st.integers(0, 2), st.sampled_from([1, 5, 25]))
def test_walking_a_range_reaches_exactly_its_numbers_with_no_dead_end(low, span, decimals, step):
    numerals = Numerals(low, low + span, decimals, step)
    reached, open_texts = set(), [""] if numerals.begins("") else []
    while open_texts:
        text = open_texts.pop()
        longer = [text + character for character in "-.0123456789" if numerals.begins(text + character)]
        assert longer or numerals.spells(text)
        if numerals.spells(text):
            assert re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text)
            assert len(text) <= numerals.longest
            reached.add(Fraction(text) * 10**decimals)
        open_texts += longer
    assert reached == {units for units in range(low, low + span + 1) if units % step == 0}


def test_spellings():
    numerals = Numerals.between("-1", "10", 2)
    assert all(map(numerals.spells, ["5", "5.0", "5.50", "-0.01", "10.00"]))
    assert not any(map(numerals.spells, ["05", "5.", ".5", "-0", "-0.0", "5.001", "10.01", "+5", ""]))


@pytest.mark.parametrize("bounds", [("2", "1", 0), ("0.2", "0.8", 0), ("a", "1", 0), ("0", "1", -1)])
def test_impossible_ranges_are_refused(bounds):
    with pytest.raises(BadRequest):
        Numerals.between(*bounds)


@pytest.mark.parametrize(
    "sampler",
    [
        Sampler(0.5),
        Sampler(3.0, 7),
        Sampler(1.0, 0, 0.8),
        Sampler(2.0, 0, 1.0, 0.1),
        Sampler(1.5, 40, 0.9, 0.05),
    ],
)
def test_sampling_settings_match_transformers(sampler):
    logits = np.random.default_rng(0).normal(0, 3, 500).astype(np.float32)
    scores = torch.from_numpy(logits)[None]
    for warper in (
        transformers.TemperatureLogitsWarper(sampler.temperature),
        transformers.TopKLogitsWarper(sampler.top_k or 500),
        transformers.TopPLogitsWarper(sampler.top_p),
        transformers.MinPLogitsWarper(sampler.min_p),
    ):
        scores = warper(None, scores)
    weights = sampler.weights(logits)
    assert weights / weights.sum() == pytest.approx(scores.softmax(-1)[0].numpy(), abs=1e-6)


def test_tokens_are_drawn_by_their_probability():
    rng = np.random.default_rng(0)
    logits = np.log(np.array([0.7, 0.2, 0.1], np.float32))
    draws = [Sampler().draw(logits, rng) for _ in range(4000)]
    assert np.bincount(draws) / 4000 == pytest.approx([0.7, 0.2, 0.1], abs=0.025)


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple), max_size=25), st.integers(8, 30))
def test_prefix_cache_returns_each_prefix_its_own_states_within_budget(prompts, tokens_held):
    def states(prompt):
        return torch.tensor([[hash(prompt[: end + 1])] for end in range(len(prompt))])

    cache = PrefixCache(8 * tokens_held)
    for prompt in prompts:
        known = cache.known(prompt)
        assert [row for part in cache.take(prompt) for row in part.tolist()] == states(prompt)[:known].tolist()
        cache.add(prompt, states(prompt)[known:])
        assert cache.known(prompt) == len(prompt)
        assert cache.used <= cache.budget


USER_ONLY = "{% for m in messages if m.role != 'system' %}[{{ m.content }}]{% endfor %}"
REJECTS_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + USER_ONLY


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (None, "rules\n\nquestion\n\n"),
        (USER_ONLY, "[rules\n\nquestion]"),
        (REJECTS_SYSTEM, "[rules\n\nquestion]"),
        ("{{ strftime_now('%Y') }} {{ mood }} {{ messages[0].content }}", "2025 calm rules"),
    ],
)
def test_every_template_keeps_the_system_message(template, expected):
    tokenizer = tiny_tokenizer(chat_template=template)
    vocabulary = Vocabulary(tokenizer, len(tokenizer), [])
    prompt = vocabulary.prompt([Message("system", "rules"), Message("user", "question")], {"mood": "calm"})
    assert tokenizer.decode(prompt) == expected


def test_sentencepiece_adds_no_space_and_no_byte_spelling_to_an_answer():
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁#-.aB0123456789"]
    merges = [("#", "#"), ("##", "#"), ("▁", "###"), ("▁", "-"), ("▁", "a"), ("▁", "B")]
    pieces += ["".join(pair) for pair in merges]
    tokenizer = transformers.LlamaTokenizer({piece: at for at, piece in enumerate(pieces)}, merges)
    vocabulary = Vocabulary(tokenizer, len(pieces), [2])

    def spellings(tree):
        paths = [path for path in tree.top(100) if tree.node(path).answer]
        return {" ".join(pieces[token] for token in tree.stem + path) for path in paths}

    numbers = NumberTree(vocabulary, "### ", Numerals(-1, 1, 0))
    assert spellings(numbers) == {"### ▁- 1", "### ▁ - 1", "### ▁ 0", "### ▁ 1"}
    assert spellings(OptionTree(vocabulary, "\n### ", ["a", "B"])) == {"<0x0A> ### ▁a", "<0x0A> ### ▁B"}
    assert [pieces[token] for token in vocabulary.starting_with(("\n",))] == ["<0x0A>"]


@pytest.mark.parametrize(
    ("weights", "free", "cache"), [(500, 20_000, 640), (6_800, 20_000, 3_400), (6_800, 3_000, 1_000)]
)
def test_a_cpus_cache_grows_with_the_model_while_memory_lasts(monkeypatch, weights, free, cache):
    loading = pytest.importorskip("pytest_humanbench.models.local.loading")
    monkeypatch.setattr(loading.psutil, "virtual_memory", lambda: SimpleNamespace(available=free * 2**20))
    model = SimpleNamespace(device=SimpleNamespace(type="cpu"), get_memory_footprint=lambda: weights * 2**20)
    assert loading._cache_bytes(model) == cache * 2**20
