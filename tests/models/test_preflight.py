import json

import pytest

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.models.registry import resolve_model
from support.asking import ask, entry_at, request
from support.fake_server import Completion, FakeServer, HttpFault, is_probe

KEY = "a-secret-of-some-length"


def rejecting(test, fault):
    return FakeServer(lambda body: fault if test(body) else f"### {body.get('seed')}", answer_probes=True)


def has_system(body):
    return body["messages"][0]["role"] == "system"


def test_a_plain_server_needs_three_calls_and_no_change():
    with FakeServer() as server:
        asked = ask(entry_at(server))
    assert (asked.texts, asked.notes, asked.client.info["adaptations"]) == (["### 5"], [], [])
    assert asked.client.info["preflight_calls"] == len(server.probes) == 3
    assert [asked.exchanges[0].sent] == server.requests


def test_a_wrong_name_is_found_before_any_game():
    with FakeServer(models=["mistral"], strict_names=True) as server:
        with pytest.raises(UsageError, match="Did you mean 'mistral'"):
            ask(entry_at(server, source="mistrel"))
        assert not server.requests


def test_a_server_that_lists_another_name_is_used_with_a_warning():
    with FakeServer(models=["other"]) as server:
        asked = ask(entry_at(server))
    assert asked.client.info["listed_models"] == ["other"]
    assert "lists ['other']" in asked.notes[0]


@pytest.mark.parametrize(
    "card",
    [
        {"id": "llama3.1-70b"},
        {"id": "meta-llama/Llama-3.1-70B-Instruct"},
        {"id": "prod", "root": "/weights/Meta-Llama-3.1-70B-Instruct"},
    ],
)
def test_a_short_name_finds_its_served_name(card):
    with FakeServer(models=["other", card], strict_names=True) as server:
        asked = ask(resolve_model("llama3.1-70b", {}, [server.url]))
    assert asked.client.served_name == server.requests[0]["model"] == card["id"]


def test_version_weights_and_window_are_recorded():
    card = {"id": "m", "owned_by": "vllm", "root": "org/id", "max_model_len": 2048}
    with FakeServer(models=[card], routes={"/version": {"version": "0.35.0"}}) as server:
        client = ask(entry_at(server)).client
    assert (client.info["server_version"], client.info["weights"]) == ("0.35.0", "org/id")
    assert client.context_tokens == 2048


OLLAMA_ROUTES = {
    "/api/version": {"version": "v1"},
    "/api/ps": {"models": [{"name": "m:latest", "digest": "abc", "context_length": 4096}]},
}
LLAMA_ROUTES = {"/props": {"build_info": "v1", "model_path": "abc", "default_generation_settings": {"n_ctx": 4096}}}


@pytest.mark.parametrize(
    ("source", "owner", "routes"),
    [("m", "llamacpp", LLAMA_ROUTES), ("m", "library", OLLAMA_ROUTES), ("ollama:m", "someone", OLLAMA_ROUTES)],
)
def test_other_servers_are_identified_through_their_own_routes(source, owner, routes):
    with FakeServer(models=[{"id": "m:latest", "owned_by": owner}], routes=routes) as server:
        info = ask(entry_at(server, source=source)).client.info
    assert (info["server_version"], info["weights"], info["context_tokens"]) == ("v1", "abc", 4096)


@pytest.mark.parametrize(("source", "variable"), [("m", "HUMANBENCH_API_KEY"), ("openai:m", "OPENAI_API_KEY")])
def test_keys(source, variable, monkeypatch):
    with FakeServer(lambda body: f"I saw {KEY}", key=KEY) as server:
        monkeypatch.setenv(variable, "wrong")
        with pytest.raises(RunFailure, match=f"refused the key.*{variable}"):
            ask(entry_at(server, source=source))
        monkeypatch.setenv(variable, KEY + "\n")
        asked = ask(entry_at(server, source=source))
        assert asked.texts == ["I saw [key]"]
        assert KEY not in json.dumps(asked.client.info)
        server.answer = lambda body: HttpFault(401, f"{KEY} has expired\x1b[2J")
        with pytest.raises(RunFailure, match=r"\[key\] has expired \[2J"):
            ask(entry_at(server, source=source))


def test_a_services_key_is_not_sent_to_the_command_lines_url(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    with FakeServer() as server:
        ask(resolve_model("openrouter:x", {}, [server.url]))
    assert KEY not in str(server.last_headers)
    assert server.last_headers["X-OpenRouter-Cache"] == "false"


def test_a_missing_key_is_a_usage_error(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with FakeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with pytest.raises(UsageError, match="Set the environment variable OPENAI_API_KEY"):
            ask(resolve_model("openai:x", {}))


@pytest.mark.parametrize("source", ["m", "openai:m"])
def test_an_unreachable_url_fails_at_once(source):
    with FakeServer() as server:
        pass
    with pytest.raises(RunFailure, match=r"cannot reach.*connection refused"):
        ask(entry_at(server, source=source), silence=1000)


@pytest.mark.parametrize(
    "fault",
    [
        HttpFault(400, "System role not supported"),
        HttpFault(500, "Conversation roles must alternate"),
        HttpFault(400, "Bad request"),
    ],
)
def test_a_rejected_system_role_is_folded_and_recorded(fault):
    with rejecting(has_system, fault) as server:
        asked = ask(entry_at(server))
    folded = [{"role": "user", "content": "You are in a study.\n\nHow much do you give?"}]
    assert asked.exchanges[0].sent["messages"] == folded
    assert ["folded" in note for note in asked.client.info["adaptations"]] == [True]


@pytest.mark.parametrize("field", ["temperature", "top_k", "seed"])
def test_a_rejected_field_is_dropped_and_recorded(field):
    with rejecting(lambda body: field in body, HttpFault(400, f"'{field}' is not supported")) as server:
        asked = ask(entry_at(server))
    assert field not in asked.exchanges[0].sent
    assert asked.client.dropped == {field} - {"seed"}
    assert [note.split()[0] for note in asked.client.info["adaptations"]] == [field]


def test_a_rejected_token_limit_is_renamed():
    with rejecting(lambda body: "max_tokens" in body, HttpFault(400, "No.", param="max_tokens")) as server:
        asked = ask(entry_at(server), [request(sampling=Sampling(max_tokens=77))])
    assert asked.exchanges[0].sent["max_completion_tokens"] == 77


def test_a_server_that_rejects_everything_is_quoted():
    with rejecting(lambda body: True, HttpFault(400, "Closed today")) as server:
        with pytest.raises(RunFailure, match="Closed today"):
            ask(entry_at(server))
        assert len(server.probes) <= 5


def test_a_rejected_schema_is_never_dropped():
    fault = HttpFault(400, "response_format is unknown")
    server = rejecting(lambda body: "response_format" in body, fault)
    with server, pytest.raises(RunFailure, match="marker answers"):
        ask(entry_at(server), [request(schema={"type": "object"})])


def test_a_stuck_sampler_is_a_warning():
    with FakeServer(answer_probes=True) as server:
        asked = ask(entry_at(server))
    assert len({probe["seed"] for probe in server.probes}) == 4
    assert asked.client.info["stuck_sampler"] and "same text" in asked.notes[0]
    assert asked.texts == ["### 5"]


def test_a_model_that_thinks_gets_room_for_it():
    def answer(body):
        return Completion(None, "length", "Hmm") if is_probe(body) or body["max_tokens"] < 1000 else "### 5"

    with FakeServer(answer, answer_probes=True) as server:
        assert ask(entry_at(server)).texts == ["### 5"]
