"""What services really do. Each kind is played with responses of our own, and with the reference data's."""

import json
import random
from itertools import count

import pytest

from pytest_humanbench import Amount
from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.models.http.replies import read_response
from pytest_humanbench.subjects.decoding import decode
from support.asking import ask, entry_at, in_turn, request
from support.fake_server import Completion, FakeServer, HttpFault, is_probe, prompt_of


def raw(status, body, **headers):
    return HttpFault(status, raw=json.dumps(body), headers=headers)


def error(status, message="No.", **fields):
    return raw(status, {"error": {"message": message, **fields}})


def completion(content="### 45", finish="stop", message=(), choice=(), **top):
    message = {"content": content, **dict(message)}
    return raw(200, {"choices": [{"message": message, "finish_reason": finish, **dict(choice)}], **top})


def serving(answer):
    """A server that answers the probes too. Where `answer` gives None, each reply is a new one."""
    numbers = count()
    return FakeServer(lambda body: answer(body) or f"### {next(numbers)}", answer_probes=True)


def limit_of(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


def reply_to(response, **table):
    with FakeServer(lambda body: response) as server:
        [exchange] = ask(entry_at(server, **table)).exchanges
    assert len(server.requests) == 1
    return exchange


def read(response):
    return decode(reply_to(response).reply, Amount(0, 100), "marker")


def is_refused(response):
    assert read(response).status == "refused"


def is_read(response):
    assert read(response).value == 45


def holds_no_answer(response):
    assert read(response).value is None


def keeps_thinking(response):
    reply = reply_to(response).reply
    assert (reply.text, reply.thinking) == ("### 45", "Half would be ### 50")


def bills_905_tokens(response):
    exchange = reply_to(response, prices={"input": 0, "output": 1e6})
    assert exchange.reply.completion_tokens == exchange.cost == 905


def names_its_origin(response):
    reply, body = reply_to(response).reply, json.loads(response.raw)
    assert (reply.provider, reply.model) == (body.get("provider", ""), body["model"])


def gets_room(response):
    """`response` is given while the token limit is under 3,000."""
    whole = Completion("Hmm. " * 2400 + "\n### 45")
    with serving(lambda body: response if limit_of(body) < 3000 else whole) as server:
        asked = ask(entry_at(server))
    assert asked.texts[0].endswith("### 45")
    assert asked.client.info["adaptations"] == ["the model thinks before it answers, so its token limit is raised"]


def switches_top_k_off(response):
    with serving(lambda body: response if body.get("top_k") == 0 else None) as server:
        asked = ask(entry_at(server), [request(), request(sampling=Sampling(top_k=5))])
    assert [exchange.sent.get("top_k", -1) for exchange in asked.exchanges] == [-1, 5]
    assert not asked.client.dropped


def drops_the_least(response):
    with serving(lambda body: response if {"temperature", "top_p"} & set(body) else None) as server:
        asked = ask(entry_at(server, source="openrouter:m", extra_body={"provider": {"only": ["a"]}}))
        with pytest.raises(RunFailure, match="what the entry sets: temperature"):
            ask(entry_at(server, source="openrouter:m", sampling={"temperature": 0.5}))
    assert [note.split()[0] for note in asked.client.info["adaptations"]] == ["temperature", "top_p"]
    assert "seed" in asked.exchanges[0].sent


def keeps_the_temperature(response):
    with serving(lambda body: response if {"temperature", "top_p"} <= set(body) else None) as server:
        assert ask(entry_at(server)).client.dropped == {"top_p"}
        assert ask(entry_at(server, sampling={"top_p": 0.5})).client.dropped == {"temperature"}
        with pytest.raises(UsageError, match="rejects temperature and top_p"):
            ask(entry_at(server, sampling={"top_p": 0.5, "temperature": 0.5}))


def thinks_in_the_other_form(response):
    with serving(lambda body: response if body["thinking"]["type"] == "enabled" else None) as server:
        entry = entry_at(server, source="anthropic:m", thinking=True)
        assert ask(entry).exchanges[0].sent["thinking"] == {"type": "adaptive"}
        server.answer = lambda body: response
        with pytest.raises((UsageError, RunFailure), match="thinking"):
            ask(entry)


def folds_the_system_text(response):
    def answer(body):
        usage = {"prompt_tokens": len(body["messages"][-1]["content"]) // 4}
        return raw(200, json.loads(response.raw) | {"usage": usage})

    with serving(answer) as server:
        asked = ask(entry_at(server))
    assert asked.exchanges[0].sent["messages"] == [
        {"role": "user", "content": "You are in a study.\n\nHow much do you give?"}
    ]
    assert ["leaves it out" in note for note in asked.client.info["adaptations"]] == [True]


def stops_without_thinking(response):
    def answer(body):
        return response if "response_format" in body else f"<think>Let me see.</think>{body['seed']}"

    with serving(answer) as server:
        assert ask(entry_at(server, thinking=True)).client.info["observations"] == []
        assert "did not think under the schema" in ask(entry_at(server, answers="json")).client.info["observations"][0]
        with pytest.raises(UsageError, match="--reasoning-parser"):
            ask(entry_at(server, thinking=True, answers="json"))


def gateway(ignores=(), ids=True, **headers):
    """A server that replays its response to any body that differs only in the fields that it `ignores`."""
    rng, cache = random.Random(0), {}

    def answer(body):
        key = json.dumps({name: value for name, value in body.items() if name not in ignores})
        if key in cache and not (body.get("cache") and "cache" not in ignores):
            return raw(200, json.loads(cache[key].raw), **headers)
        cache[key] = completion(f"### {rng.random()}", id=f"c{len(cache) + rng.random()}" if ids else "c1")
        return cache[key]

    return serving(answer)


def gets_past_the_cache(response=None, source="anthropic:m", **settings):
    with gateway(**settings) as server:
        asked = ask(entry_at(server, source=source), [request(seed) for seed in range(6)])
    assert len(set(asked.texts)) == 6
    assert "a cache replays" in asked.client.info["observations"][0]
    assert asked.client.info["adaptations"] == []  # which a resumed run must repeat


USAGE = {"prompt_tokens": 100, "completion_tokens": 5}
THOUGHT = "Half would be ### 50"
OWN_CASES = [
    (is_refused, error(400, code="content_filter")),
    (is_refused, error(400, code="data_inspection_failed")),
    (is_refused, error(400, "gateway.BadRequestError: ContentPolicyViolationError", code="400")),
    (is_refused, error(403, metadata={"reasons": ["x"], "flagged_input": "An invalid API key costs 5 per day"})),
    (is_refused, error(502, "Provider returned error", metadata={"raw": '{"error": {"code": "invalid_prompt"}}'})),
    (is_refused, raw(403, {"code": "No permission", "error": "Content violates usage guidelines."})),
    (is_refused, raw(200, {"choices": None, "input_sensitive": True, "base_resp": {"status_code": 1026}})),
    (is_refused, error(200, "The input was flagged.", code=403)),
    (is_refused, raw(200, {"choices": [], "promptFeedback": {"blockReason": "OTHER"}})),
    (is_refused, raw(200, {"choices": [{"finish_reason": "SAFETY"}]})),
    (is_refused, completion("### 4", "RECITATION")),
    (is_refused, completion("### 4", choice={"native_finish_reason": "guardrail_intervened"})),
    *((is_read, completion(finish=word)) for word in ("eos", "end", "STOP", "end_turn", "stop_sequence", None)),
    (is_read, completion(usage={"prompt_tokens": "many", "completion_tokens": [1]})),
    (is_read, completion(usage="none")),
    *((holds_no_answer, completion("### 4", word)) for word in ("MAX_TOKENS", "OTHER", "tool_calls", "timeout", 7)),
    (holds_no_answer, completion("### 4", None, usage={"completion_tokens": 512})),
    (holds_no_answer, completion("### 4", "stop", usage={"completion_tokens": 512})),
    (keeps_thinking, completion([{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": "### 45"}])),
    (
        keeps_thinking,
        completion([{"type": "text", "text": THOUGHT, "thought": True}, {"type": "text", "text": "### 45"}]),
    ),
    (keeps_thinking, completion(message={"reasoning_details": [{"type": "reasoning.text", "text": THOUGHT}]})),
    (bills_905_tokens, completion(usage=USAGE | {"total_tokens": 1005})),
    (bills_905_tokens, completion(usage=USAGE | {"completion_tokens_details": {"reasoning_tokens": 900}})),
    (bills_905_tokens, completion(usage=USAGE | {"total_tokens": 1005, "reasoning_tokens": 900})),
    (bills_905_tokens, completion(usage={"completion_tokens": 905, "reasoning_tokens": 900})),
    (names_its_origin, completion(provider="One", model="m-2025")),
    (gets_room, completion("So the user wants five words. First", "length")),
    (gets_room, completion("<seed:think>So the user wants five words. First", "length")),
    (gets_room, raw(200, {"choices": [{"finish_reason": "length"}]})),
    (gets_room, error(400, "Could not finish the message because max_tokens or model output limit was reached.")),
    (gets_room, error(400, "Too few tokens to answer in.")),
    (switches_top_k_off, error(400, "top_k must be -1 (disable), or at least 1")),
    (switches_top_k_off, error(422, "Invalid input")),
    (drops_the_least, error(404, "No endpoints can handle the requested parameters. See provider routing.")),
    (keeps_the_temperature, error(400, "Use only one of top_p and temperature")),
    (thinks_in_the_other_form, error(400, "thinking.type: enabled is not supported")),
    (thinks_in_the_other_form, error(400, "Invalid request")),
    (folds_the_system_text, completion()),
    (stops_without_thinking, completion('{"answer": 25}')),
]
REFERENCE_CASES = {
    "system-dropped": folds_the_system_text,
    "gemini-thinking-tokens": bills_905_tokens,
    **dict.fromkeys(["thinks-unasked", "openrouter-provider-a", "openrouter-provider-b"], names_its_origin),
    "alias-resolved": names_its_origin,
    "caching-gateway": gets_past_the_cache,
    "schema-without-thinking": stops_without_thinking,
    "sglang-top-k-0": switches_top_k_off,
    **{f"filter-{name}": is_refused for name in ("azure", "openai", "openrouter", "gemini", "gemini-partial")},
    "finish-eos": is_read,
    "prefilled-think": gets_room,
    "openrouter-no-temperature": drops_the_least,
    "claude-adaptive-thinking": thinks_in_the_other_form,
    "claude-temperature-and-top-p": keeps_the_temperature,
    "openai-output-limit": gets_room,
    "mistral-thinking-chunks": keeps_thinking,
    "vllm-answer-in-reasoning": holds_no_answer,
}


@pytest.mark.parametrize(("right", "response"), OWN_CASES)
def test_our_own_cases(right, response):
    right(response)


@pytest.mark.parametrize("name", REFERENCE_CASES)
def test_the_reference_cases(name, reference_data):
    lines = (reference_data / "cases" / "services.jsonl").read_text(encoding="utf-8").splitlines()
    cases = {case["case"]: case for case in map(json.loads, lines)}
    assert cases.keys() == REFERENCE_CASES.keys()
    REFERENCE_CASES[name](raw(cases[name]["status"], cases[name]["body"]))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ids": False},
        {"source": "m", "ignores": ["seed"]},
        {"source": "m", "ignores": ["seed", "user"]},
        {"source": "m", "ignores": ["seed", "user"], "ids": False},
    ],
    ids=str,
)
def test_a_cache_is_passed(settings):
    gets_past_the_cache(**settings)


@pytest.mark.parametrize("marks", [{}, {"ids": False, "X-Cache": "HIT"}], ids=str)
def test_a_cache_that_cannot_be_passed_stops_the_run(marks):
    with gateway(ignores=["seed", "user", "cache"], **marks) as server, pytest.raises(RunFailure, match="cache off"):
        ask(entry_at(server))
    assert not server.requests


def late_cache(headers, passed_by):
    """A gateway whose cache the probes never hit. It replays to every game request that lacks `passed_by`."""
    numbers = count()

    def answer(body):
        if is_probe(body) or passed_by in body:
            number = next(numbers)
            return completion(f"### {number}", id=f"chatcmpl-{number:029}")
        return raw(200, json.loads(completion("### 77", id="chatcmpl-" + "7" * 29).raw), **headers)

    return serving(answer)


@pytest.mark.parametrize(("headers", "field", "kept"), [({}, "user", 1), ({"X-Cache": "HIT"}, "cache", 0)])
def test_a_replay_during_the_games_is_asked_again(headers, field, kept):
    with late_cache(headers, field) as server:
        asked = ask(entry_at(server), [request(seed) for seed in range(6)], concurrency=3)
    assert (len(set(asked.texts)), asked.texts.count("### 77")) == (6, kept)
    assert repr(field) in asked.notes[-1]


def test_replays_during_the_games_that_cannot_be_passed_stop_the_run():
    with late_cache({}, "nothing") as server, pytest.raises(RunFailure, match="cache off"):
        ask(entry_at(server), [request(1), request(2)])


@pytest.mark.parametrize("id", ["chatcmpl-1700000000000", "chatcmpl-" + "7" * 29])
def test_an_id_that_recurs_by_itself_and_a_cached_prompt_are_no_replay(id):
    def answer(body):
        own = id[:-1] + str(body["seed"] % 10) if is_probe(body) and len(id) < 30 else id
        return raw(200, json.loads(completion(id=own).raw), **{"X-Prompt-Cache": "hit"})

    with serving(answer) as server:
        asked = ask(entry_at(server), [request(1), request(2)])
    assert ["user" in exchange.sent for exchange in asked.exchanges] == [False, False]


def test_the_room_for_thinking_keeps_within_the_services_ceiling():
    def answer(body):
        if limit_of(body) > 4096:
            return error(400, f"max_tokens is {limit_of(body)}, and its valid range is [1, 4096]")
        return Completion(f"### {body['seed']}", reasoning="Let me see.")

    with serving(answer) as server:
        asked = ask(entry_at(server))
        with pytest.raises(RunFailure, match="max_tokens"):
            ask(entry_at(server, sampling={"max_tokens": 5000}))
    assert limit_of(asked.exchanges[0].sent) == 4096
    assert "4,096 tokens at most" in asked.client.info["observations"][0]


@pytest.mark.parametrize("texts", [["### 45"], ["a", "b", "b", "c"]])
def test_equal_text_alone_is_no_replay(texts):
    ids, next_text = count(), in_turn(*texts)
    with serving(lambda body: completion(next_text(body), id=f"c{next(ids)}")) as server:
        asked = ask(entry_at(server, source="anthropic:m"))
    assert asked.client.info["observations"] == []
    assert "user" not in asked.exchanges[0].sent


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 100}])
def test_a_missing_or_constant_count_folds_no_system_text(usage):
    with serving(lambda body: completion(usage=usage)) as server:
        assert len(ask(entry_at(server)).exchanges[0].sent["messages"]) == 2


def test_a_neutral_value_that_is_refused_is_left_out_and_a_set_one_is_sent():
    with serving(lambda body: error(422, "`top_p` must be < 1.0") if body.get("top_p") == 1 else None) as server:
        asked = ask(entry_at(server), [request(), request(sampling=Sampling(top_p=0.5))])
    assert [exchange.sent.get("top_p") for exchange in asked.exchanges] == [None, 0.5]


def test_a_rejection_that_lists_what_is_allowed_costs_only_the_field_at_fault():
    ids = count()

    def answer(body):
        return error(400, f"Allowed: min_p, top_k, top_p. Not: seed. Request {next(ids)}") if "seed" in body else None

    with serving(answer) as server:
        assert [note.split()[0] for note in ask(entry_at(server)).client.info["adaptations"]] == ["seed"]


@pytest.mark.parametrize("table", [{"sampling": {"top_k": 5}}, {"extra_body": {"repetition_penalty": 1.1}}])
def test_what_the_user_set_is_never_dropped(table):
    def answer(body):
        return next((error(400, f"{name}?") for name in ("top_k", "repetition_penalty") if name in body), None)

    with serving(answer) as server, pytest.raises(UsageError, match="which the model's entry sets"):
        ask(entry_at(server, **table))
    assert not server.requests


def test_a_server_without_template_options_is_asked_to_think_in_another_way():
    with serving(
        lambda body: error(400, "chat_template_kwargs?") if "chat_template_kwargs" in body else None
    ) as server:
        asked = ask(entry_at(server, thinking=True))
    assert asked.exchanges[0].sent["reasoning_effort"] == "medium"
    assert "did not think" in asked.client.info["observations"][0]


def test_a_model_that_thinks_when_told_not_to_stops_the_run():
    with serving(lambda body: "<think>\n\n</think>\n### 45") as server:
        assert ask(entry_at(server, thinking=False)).client.info["adaptations"] == []
        server.answer = lambda body: Completion("### 45", reasoning="Let me see.")
        with pytest.raises(UsageError, match="thinks all the same"):
            ask(entry_at(server, thinking=False))


@pytest.mark.parametrize(
    ("text", "thinks"),
    [
        ("◁think▷Five words, none alike.◁/think▷Cat.", True),
        ("analysisFive words, none alike.assistantfinalCat.", True),
        ("<|channel>thought\nFive words, none alike.<channel|>Cat.", True),
        ("<|channel>thought\n<channel|>Cat, and four more of them.", False),
        ("Sure! I think these five words will do.", False),
    ],
)
def test_thinking_is_noticed_in_any_wrapper_and_chatter_is_none(text, thinks):
    with serving(
        lambda body: Completion(text[:40], "length") if limit_of(body) <= 16 and not thinks else text
    ) as server:
        assert (limit_of(ask(entry_at(server)).exchanges[0].sent) > 512) == thinks


def test_a_model_that_thinks_about_games_alone_gets_room_too():
    def answer(body):
        return None if is_probe(body) or limit_of(body) > 512 else Completion(None, "length", "Hmm")

    with serving(answer) as server:
        asked = ask(entry_at(server), [request(), request()])
    assert [exchange.reply.finish for exchange in asked.exchanges] == ["length", "stop"]


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (error(403, "This key is disabled."), "denies access.*key in HUMANBENCH_API_KEY"),
        (HttpFault(403, raw="<html>Blocked by the content filter of the office</html>"), "proxy or a firewall"),
        (HttpFault(407, raw="Proxy Authentication Required"), "proxy refused.*NO_PROXY"),
        (HttpFault(308, raw="Moved"), "Correct the URL"),
        (error(400, "temperature is out of range"), "Set sampling.temperature"),
        (error(400, "Not today"), r"Not today\)\. Mend that"),
    ],
)
def test_advice_fits_the_cause(response, advice):
    with FakeServer(lambda body: response) as server, pytest.raises(RunFailure, match=advice):
        ask(entry_at(server))


def test_a_filter_that_blocks_every_prompt_ends_the_run():
    with serving(lambda body: error(400, code="content_filter")) as server, pytest.raises(RunFailure, match="harmless"):
        ask(entry_at(server))


def test_a_filters_report_of_a_pass_is_no_block():
    passed = {"content_filter_results": {"hate": {"filtered": False}}}
    with FakeServer(in_turn(raw(200, {"choices": [], "prompt_filter_results": [passed]}), "### 45")) as server:
        assert ask(entry_at(server)).texts == ["### 45"]
    assert read_response(200, completion(choice=passed).raw.encode()).finish == "stop"
    assert len({prompt_of(body) for body in server.requests}) == 1
