"""The local engine against plain transformers, in process."""

import json
import threading
from collections import Counter
from fractions import Fraction

import msgspec
import numpy as np
import pytest

from pytest_humanbench.models.exchange import BadRequest, Blank, Form, Sampling
from pytest_humanbench.models.local.body import Body
from pytest_humanbench.models.local.engine import PROMPT_TOKENS
from pytest_humanbench.models.local.reader import EncodedPrompt
from pytest_humanbench.models.odds import TOLERANCE, distance, weigh
from pytest_humanbench.tuning import space
from support.tiny_model import save_tiny_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
load = pytest.importorskip("pytest_humanbench.models.local.loading").load

PERCENT = Blank("### ", low="0", high="100")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Threads that wait for each other are slow on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def start():
    engines = []

    def start(source, **options):
        engines.append(load(str(source), device="cpu", **options)[0])
        return engines[-1]

    yield start
    for engine in engines:
        engine.close()


@pytest.fixture
def engine(start, folder):
    return start(folder)


def body(*blanks, user="How many?", reason_first=False, **fields):
    if blanks:
        fields["form"] = msgspec.to_builtins(Form(blanks, reason_first))
    return msgspec.convert({"messages": [{"role": "user", "content": user}], **fields}, Body)


def ask(engine, *blanks, **fields):
    return engine.complete(body(*blanks, **fields)).result()


def ask_many(engine, count, *blanks, **fields):
    futures = [engine.complete(body(*blanks, seed=seed, **fields)) for seed in range(count)]
    return [future.result() for future in futures]


def scored(engine, blank, user="How many?", **fields):
    """The engine's probability of every answer, before it is conditioned on an allowed one."""
    reply = ask(engine, blank, user=user, wants="probabilities", **fields)
    return {text.removeprefix(blank.prefix): share * reply.allowed_mass for text, share in reply.probabilities.items()}


def shares(masses):
    return {answer: mass / sum(masses.values()) for answer, mass in masses.items()}


class Reference:
    """Plain transformers: one whole pass for each answer."""

    def __init__(self, source, user="How many?"):
        self.model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        chat = [{"role": "user", "content": user}]
        self.prompt = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
        pieces = self.tokenizer.get_vocab().items()
        self.ends = [token for piece, token in pieces if piece.startswith(("Ċ", "čĊ"))]
        self.ends.append(self.tokenizer.eos_token_id)

    def probability(self, given, tokens, temperature=1.0):
        ids = torch.tensor([self.prompt + self.tokenizer.encode(given) + tokens])
        with torch.no_grad():
            rows = (self.model(ids, logits_to_keep=len(tokens) + 1).logits[0] / temperature).softmax(-1).double()
        return float(rows[range(len(tokens)), tokens].prod() * rows[-1, self.ends].sum())

    def numbers(self, numbers, given="### ", temperature=1.0):
        return {str(n): self.probability(given, self.tokenizer.encode(str(n)), temperature) for n in numbers}


@pytest.mark.parametrize(
    ("config", "passes"),
    [
        ({}, "packed"),
        ({"model_type": "qwen3", "head_dim": 8}, "packed"),
        ({"model_type": "mistral", "sliding_window": 16}, "plain"),
        ({"model_type": "lfm2", "layer_types": ["conv", "full_attention"]}, "plain"),
        ({"model_type": "mamba"}, "plain"),
    ],
)
def test_scores_match_plain_transformers(start, tmp_path, config, passes):
    engine = start(save_tiny_model(tmp_path, **config))
    assert engine.passes.name == passes
    expected = Reference(tmp_path).numbers(range(13))
    assert scored(engine, Blank("### ", low="0", high="12")) == pytest.approx(expected, rel=1e-3, abs=0)


def test_scores_hold_over_long_prompts_and_reused_prefixes(engine, folder):
    history = "".join(f"Round {round}: gave {round * 7 % 20}\n" for round in range(50))
    for user in (history + "How many?", history + "Round 50: gave 3\nHow many?", history[:300] + "And now?"):
        expected = Reference(folder, user).numbers(range(3))
        found = scored(engine, Blank("### ", low="0", high="2"), user)
        assert found == pytest.approx(expected, rel=1e-3, abs=0)
    next_round = engine.vocabulary.prompt(body(user=history + "Next?").messages, {})
    assert engine.passes.unread(next_round) < 30


def test_an_option_takes_the_space_of_the_prefix_into_its_first_token(engine, folder):
    reference = Reference(folder)
    encode = reference.tokenizer.encode
    assert len(encode(" A")) == 1
    found = scored(engine, Blank("### ", options=("A", "AB", "yes")))
    expected = {option: reference.probability("###", encode(f" {option}")) for option in found}
    with torch.no_grad():
        first = reference.model(torch.tensor([reference.prompt + encode("###")])).logits[0, -1].softmax(-1)
    spaced = [token for piece, token in reference.tokenizer.get_vocab().items() if piece.startswith("Ġ")]
    space = float(first[spaced].sum())
    assert found == pytest.approx({key: value / space for key, value in expected.items()}, rel=1e-3, abs=0)


def test_negative_numbers_and_decimals_keep_their_odds(engine, folder):
    reference = Reference(folder)
    found = scored(engine, Blank("### ", low="-1", high="0.3", decimals=1))
    assert {Fraction(answer) for answer in found} == {Fraction(tenths, 10) for tenths in range(-10, 4)}
    spellings = {n: [n] if "." in n else [n, f"{n}.0"] for n in found}
    assert len(found) == 14
    encode = reference.tokenizer.encode
    ratios = [found[n] / sum(reference.probability("###", encode(f" {each}")) for each in spellings[n]) for n in found]
    assert ratios == pytest.approx([ratios[0]] * len(ratios), rel=1e-3)


def test_every_spelling_counts_where_tokens_hold_several_digits(start, tmp_path):
    engine = start(save_tiny_model(tmp_path, merge_digits=True))
    reference = Reference(tmp_path)

    def total(*spellings):
        ids = reference.tokenizer.convert_tokens_to_ids
        return sum(reference.probability("###", ids(spelling.split())) for spelling in spellings)

    found = scored(engine, PERCENT)
    assert set(found) == set(map(str, range(101)))
    assert found["25"] / found["7"] == pytest.approx(total("Ġ2 5", "Ġ 25", "Ġ 2 5") / total("Ġ 7"), rel=1e-3)


@pytest.mark.parametrize(("low", "high", "temperature"), [(0, 120, 1.0), (10, 60, 2.5)])
def test_lazy_draws_follow_the_conditional_distribution(engine, folder, low, high, temperature):
    expected = Reference(folder).numbers(range(low, high + 1), temperature=temperature)
    mass = sum(expected.values())
    replies = ask_many(engine, 3000, Blank("### ", low=str(low), high=str(high)), temperature=temperature)
    counts = Counter(reply.text.removeprefix("### ") for reply in replies)
    assert set(counts) <= set(expected)
    drawn = np.cumsum([counts[answer] for answer in expected]) / len(replies)
    # 0.036 is the Kolmogorov-Smirnov bound at the 0.001 level.
    assert np.abs(drawn - np.cumsum(list(expected.values())) / mass).max() < 0.036
    assert np.mean([reply.allowed_mass for reply in replies]) == pytest.approx(mass, rel=0.05)


@pytest.mark.parametrize("temperature", [0.7, 1.0])
def test_probabilities_match_plain_transformers_whatever_the_seed(engine, folder, temperature):
    expected = Reference(folder).numbers(range(301), temperature=temperature)  # too many nodes for one pass
    blank = Blank("### ", low="0", high="300")
    found = scored(engine, blank, temperature=temperature, seed=1)
    assert distance(shares(found), shares(expected)) < 1e-5
    assert sum(found.values()) == pytest.approx(sum(expected.values()), rel=1e-4)
    assert scored(engine, blank, temperature=temperature, seed=2) == found


@pytest.mark.parametrize(
    ("blanks", "sampling"),
    [
        ([Blank("### ", low="0", high="20")], {"temperature": 0.7}),
        ([Blank("### ", low="0", high="1", decimals=1)], {"temperature": 2, "top_p": 0.9}),
        ([Blank("### a: ", low="0", high="3"), Blank("### b: ", low="8", high="11")], {"top_k": 9}),
    ],
)
def test_draws_agree_with_the_probabilities(engine, blanks, sampling):
    from scipy.stats import chisquare

    exact = ask(engine, *blanks, wants="probabilities", **sampling)
    drawn = ask_many(engine, 4000, *blanks, **sampling)
    counts = Counter(reply.text.removesuffix(".0") for reply in drawn if reply.text)
    assert exact.text == ""
    assert len(counts) > 1
    assert set(counts) <= set(exact.probabilities)
    expected = counts.total() * np.array(list(exact.probabilities.values()))
    assert chisquare([counts[text] for text in exact.probabilities], expected).pvalue > 0.001
    assert np.mean([reply.allowed_mass for reply in drawn]) == pytest.approx(exact.allowed_mass, rel=0.05)


@pytest.mark.parametrize(
    "blank", [Blank("### ", low="-1", high="1", decimals=1), Blank("### ", options=("A", "AB", "yes"))]
)
def test_steps_serve_every_setting_that_is_tuned(engine, blank):
    steps = ask(engine, blank, wants="steps", temperature=0.7).steps
    for setting in [Sampling(0), *space.settings(space.FINE)]:
        asked = ask(engine, blank, wants="probabilities", **msgspec.to_builtins(setting))
        weighed = weigh(steps, setting)
        assert distance(weighed.probabilities, asked.probabilities) < TOLERANCE, setting
        assert (weighed.allowed_mass, weighed.error) == (pytest.approx(asked.allowed_mass, rel=0.01), 0)


def test_steps_are_left_out_where_they_are_not_one_small_tree(engine):
    two = Blank("### ", low="1", high="2")
    for blanks in ([two, two], [Blank("### ", low="0", high="2100")]):
        reply = ask(engine, *blanks, wants="steps", temperature=0.3)
        assert reply.steps is None
        assert sum(reply.probabilities.values()) == pytest.approx(1)


def test_cached_tokens_are_those_that_no_pass_read(engine):
    first, same, sibling = (ask(engine, PERCENT, user="Rules. " * 9 + end, wants="probabilities") for end in "aab")
    assert (first.cached_tokens, same.cached_tokens) == (0, same.prompt_tokens)
    assert sibling.cached_tokens == len("<|user|>\n" + "Rules. " * 9) - 9  # "es" is one token


def test_prompts_share_a_pass_once_their_common_start_is_read(engine, monkeypatch):
    run, sent = engine.passes.run, threading.Event()
    monkeypatch.setattr(engine.passes, "run", lambda needs: sent.wait(30) and run(needs))
    yes = Blank("### ", options=("yes", "no"))
    futures = [engine.complete(body(yes, user="Rules. " * 9 + end, wants="probabilities")) for end in "abcdefgh"]
    sent.set()
    cached = [future.result().cached_tokens for future in futures]
    assert engine.pass_count == 2
    assert cached[0] == 0 < min(cached[1:])


def test_equal_prompts_and_new_settings_need_no_further_pass(engine):
    ask_many(engine, 200, PERCENT)
    assert engine.pass_count <= 8
    before = engine.pass_count
    ask_many(engine, 200, PERCENT, temperature=2.5, top_k=40)
    assert engine.pass_count == before


@pytest.mark.parametrize(("high", "decimals"), [("100000", 0), ("1", 20)])
def test_wide_ranges(engine, high, decimals):
    for reply in ask_many(engine, 10, Blank("### ", low="0", high=high, decimals=decimals)):
        assert 0 <= Fraction(reply.text.removeprefix("### ")) <= Fraction(high)


def test_no_answer_is_invented_when_the_sampler_leaves_none(engine):
    reply = ask(engine, Blank("### ", options=("left", "right")), temperature=0)
    assert (reply.text, reply.allowed_mass) == ("", 0)
    reply = ask(engine, Blank("### ", options=("left", "right")), PERCENT, temperature=0, wants="probabilities")
    assert (reply.probabilities, reply.allowed_mass) == ({}, 0)


def test_fields_follow_reasoning_and_report_the_smallest_mass(engine, folder):
    first, second = Blank("### a: ", low="0", high="9"), Blank("### b: ", low="3", high="4")
    reply = ask(engine, first, second, seed=1)
    reference = Reference(folder)
    given = reply.text.rpartition(" ")[0] + " "
    masses = (
        sum(reference.numbers(range(10), "### a: ").values()),
        sum(reference.numbers([3, 4], given).values()),
    )
    assert reply.allowed_mass == pytest.approx(min(masses), rel=1e-3)

    for seed in range(5):
        reply = ask(engine, second, reason_first=True, max_tokens=6, top_k=8, min_p=0.0, seed=seed)
        free = ask(engine, max_tokens=6, top_k=8, seed=seed).text.rstrip()
        assert reply.finish == "stop"
        assert reply.text in ("", *(f"{free}\n### b: {n}".removeprefix("" if free else "\n") for n in (3, 4)))


def test_reasoning_stops_where_the_model_starts_a_marker_line(engine):
    script = iter(engine.vocabulary.encode("So ### is it.\n### 99\nmore"))

    class ScriptedReader:
        prompt = EncodedPrompt((1, 2, 3))

        def row_once(self, path):
            yield from ()
            return np.where(np.arange(len(engine.vocabulary.texts)) == next(script), 0, -99).astype(np.float32)

        def rows(self, paths, likely):
            yield from ()
            return [np.zeros(len(engine.vocabulary.texts), np.float32) for _ in paths]

    request = body(Blank("### ", low="5", high="5"), reason_first=True, seed=0)
    with pytest.raises(StopIteration) as end:
        next(engine.writer.reply(request, ScriptedReader()))
    assert end.value.value.text == "So ### is it.\n### 5"


def test_a_text_blank_is_one_line(engine):
    for reply in ask_many(engine, 10, Blank("### note: ", max_tokens=8), PERCENT):
        note, number = reply.text.split("\n")
        assert note.startswith("### note: ")
        assert 0 <= int(number.removeprefix("### ")) <= 100


@pytest.mark.parametrize("config", [{}, {"model_type": "mistral", "sliding_window": 16}])
def test_greedy_text_matches_transformers_whatever_the_generation_config(start, tmp_path, config):
    save_tiny_model(tmp_path, seed=2, **config)
    reference = Reference(tmp_path)
    tokens = reference.model.generate(torch.tensor([reference.prompt]), max_new_tokens=12, do_sample=False)[0]
    assert len(tokens) > len(reference.prompt) + 5
    transformers.GenerationConfig(repetition_penalty=9.0, do_sample=True, top_k=2).save_pretrained(tmp_path)
    reply = ask(start(tmp_path), temperature=0, max_tokens=12)
    assert reply.text == reference.tokenizer.decode(tokens[len(reference.prompt) :], skip_special_tokens=True)


def test_answers_do_not_depend_on_order_batching_or_caches(start, folder):
    bodies = [
        body(
            *blanks,
            user="Rules. " * 9 + "Round. " * (seed % 4),
            seed=seed,
            max_tokens=12,
            reason_first=reason,
        )
        for seed in range(8)
        for blanks, reason in [((), False), ((PERCENT,), False), ((PERCENT, PERCENT), True)]
    ]
    alone, together = start(folder, cache_bytes=0), start(folder)
    expected = [alone.complete(one).result() for one in bodies]
    found = [future.result() for future in [together.complete(one) for one in reversed(bodies)]][::-1]
    assert [reply.text for reply in found] == [reply.text for reply in expected]
    assert [r.allowed_mass or 0 for r in found] == pytest.approx([r.allowed_mass or 0 for r in expected], rel=1e-3)
    assert together.pass_count < alone.pass_count / 2


def json_format(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}


@pytest.mark.parametrize("temperature", [0, 1, 5])
def test_json_obeys_the_schema(engine, temperature):
    wanted = json_format(
        why={"type": "string"},
        count={"type": "integer", "minimum": -20, "maximum": 300},
        price={"type": "number", "minimum": 0.5, "maximum": 3, "multipleOf": 0.25},
        side={"type": "string", "enum": ['say "a"', "B"]},
    )
    for reply in ask_many(engine, 12, response_format=wanted, temperature=temperature, max_tokens=10):
        answer = json.loads(reply.text)
        assert list(answer) == ["why", "count", "price", "side"]
        assert answer["count"] in range(-20, 301)
        assert answer["price"] * 4 in range(2, 13)
        assert answer["side"] in ('say "a"', "B")


@pytest.mark.parametrize(
    ("request_body", "message"),
    [
        (body(max_tokens=20_000), "maximum context length is 16384"),
        (body(PERCENT, user="x" * 16_380), "maximum context length"),
        (body(PERCENT, user="x" * (PROMPT_TOKENS + 1)), "maximum context length"),
        (body(PERCENT, PERCENT, wants="probabilities"), "at most 4096 replies"),
        (body(Blank("### ", low="0", high="1e400"), wants="steps"), "at most 4096 replies"),
        (body(Blank("### "), wants="probabilities"), "free text"),
        (body(Blank("### ", options=())), "at least one option"),
        (body(Blank("### ", low="1")), "both `low` and `high`"),
        (body(response_format=json_format(a={"type": "array"})), "flat object"),
        (body(response_format=json_format(a={"type": "integer"})), "minimum and a maximum"),
    ],
)
def test_a_bad_request_is_explained_and_the_engine_goes_on(engine, request_body, message):
    with pytest.raises(BadRequest, match=message):
        engine.complete(request_body).result()
    assert ask(engine, PERCENT, seed=0).text.startswith("### ")


@pytest.mark.real_model
def test_smollm2_scores_match_plain_transformers(start):
    source, user = "HuggingFaceTB/SmolLM2-135M-Instruct", "Split 100 points. How many do you give away?"
    found = scored(start(source), PERCENT, user, temperature=0.7)
    expected = Reference(source, user).numbers([*range(0, 100, 7), 50, 100], temperature=0.7)
    # The reference takes a whole pass for each answer. benchmarks/exact_answers.py compares them all.
    assert len(found) == 101
    assert {answer: found[answer] for answer in expected} == pytest.approx(expected, rel=1e-3, abs=0)
