"""Limits on a response, proxies, and whose credentials go where. Every address is a server of the test's own."""

import gzip
import os
from itertools import repeat

import pytest

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.models.http import transport
from pytest_humanbench.models.registry import resolve_model
from support.asking import ask, entry_at, in_turn, request
from support.fake_server import FakeServer, HttpFault, Trickle
from support.fake_vllm import FakeVllm

BOTH_TRANSPORTS = pytest.mark.parametrize("source", ["m", "openai:m"])


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def address(server):
    return server.url.removesuffix("/v1")


@BOTH_TRANSPORTS
@pytest.mark.parametrize("shape", ["reply", "error", "packed"])
def test_an_endless_response_ends_the_run(source, shape):
    endless = Trickle(repeat(b"x" * 2**16), status=500 if shape == "error" else 200)
    if shape == "packed":
        endless = Trickle([gzip.compress(bytes(2**25), 1)], headers={"Content-Encoding": "gzip"})
    with FakeServer(lambda body: endless) as server, pytest.raises(RunFailure, match="over 8 MB"):
        ask(entry_at(server, source=source), [request()] * 8, concurrency=8)
    assert len(server.requests) <= 8


@BOTH_TRANSPORTS
def test_a_long_reply_is_read_whole(source):
    with FakeServer(lambda body: "word " * 200_000) as server:
        assert ask(entry_at(server, source=source), [request()] * 2, concurrency=2).texts == ["word " * 200_000] * 2


@BOTH_TRANSPORTS
@pytest.mark.parametrize(("drop", "words"), [(b"x", "still arriving"), (b" ", "no reply in")])
def test_a_drip_ends_the_run(source, drop, words, monkeypatch):
    monkeypatch.setattr(transport, "BODY_SECONDS", 0.03)
    server = FakeServer(lambda body: Trickle(repeat(drop), pause=0.01))
    with server, pytest.raises(RunFailure, match=f"cut off 4 times.*{words}"):
        ask(entry_at(server, source=source, request_timeout=5 if drop.strip() else 0.3), silence=100)


def test_blanks_before_a_reply_are_no_drip(monkeypatch):
    monkeypatch.setattr(transport, "BODY_SECONDS", 0.01)
    reply = b'{"choices": [{"message": {"content": "### 5"}, "finish_reason": "stop"}]}'
    with FakeServer(in_turn(Trickle([b"\n"] * 5 + [reply], pause=0.02), "### 6")) as server:
        assert ask(entry_at(server)).texts == ["### 5"]


@BOTH_TRANSPORTS
@pytest.mark.parametrize(("no_proxy", "reply"), [("", "proxy"), ("127.0.0.1", "direct"), ("127.0.0.0/8", "direct")])
def test_the_proxy_variables_are_honoured(source, no_proxy, reply, monkeypatch):
    with FakeServer(lambda body: "direct") as server, FakeServer(lambda body: "proxy") as proxy:
        monkeypatch.setenv("HTTP_PROXY", address(proxy))
        monkeypatch.setenv("NO_PROXY", no_proxy)
        assert ask(entry_at(server, source=source)).texts == [reply]


def test_a_managed_server_is_never_proxied(tmp_path, monkeypatch):
    vllm = FakeVllm(tmp_path, monkeypatch)
    monkeypatch.chdir(tmp_path)
    with FakeServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", address(proxy))
        try:
            [exchange] = ask(resolve_model(f"vllm:{vllm.model}", {})).exchanges
        finally:
            vllm.kill_leftovers()
    assert (proxy.probes, proxy.requests) == ([], [])
    assert exchange.reply.model == str(vllm.model)  # and not the name of this launch


@BOTH_TRANSPORTS
@pytest.mark.parametrize("failure", ["refuses a tunnel", "refuses a request", "is down"])
def test_a_proxys_failure_is_blamed_on_the_proxy(source, failure, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-key-for-the-server")
    refusal = HttpFault(403, raw="<html>Denied</html>")
    with FakeServer() as server, FakeServer(lambda body: refusal, answer_probes=True) as proxy:
        monkeypatch.setenv("ALL_PROXY", address(proxy).replace("//", "//me:pr0xy-password@"))
        url = server.url.replace("http", "https") if failure == "refuses a tunnel" else server.url
        if failure == "is down":
            proxy.stop()
        with pytest.raises(RunFailure, match="NO_PROXY") as error:
            ask(entry_at(source=source, urls=[url], key_variable="MY_KEY"))
    assert "pr0xy-password" not in str(error.value)
    assert "Bring the server back" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "by_option", "own"), [("openai:m", False, True), ("openai:m", True, False), ("gemini:m", False, False)]
)
def test_openais_headers_go_to_its_own_account_alone(name, by_option, own, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-gateway: for-openai\nauthorization: Bearer for-openai")
    for variable in ("GEMINI_API_KEY", "HUMANBENCH_API_KEY"):
        monkeypatch.setenv(variable, "its-own-key")
    with FakeServer() as server:
        ask(resolve_model(name, {}, [server.url]) if by_option else entry_at(server, source=name))
    assert ("for-openai" in str(server.last_headers)) == own
    assert own or server.last_headers.getall("Authorization") == ["Bearer its-own-key"]


def test_ollama_is_not_sent_another_servers_key(monkeypatch):
    monkeypatch.setenv("HUMANBENCH_API_KEY", "for-another-server")
    monkeypatch.delenv("OLLAMA_API_KEY", raising=False)
    with FakeServer() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        ask(resolve_model("ollama:m", {}))
    assert "Authorization" not in server.last_headers
