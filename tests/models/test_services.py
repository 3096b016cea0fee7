"""The table of services is the only place that knows one by name."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_humanbench import models
from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.access import base_urls
from pytest_humanbench.models.registry import resolve_model
from pytest_humanbench.models.services import SERVICES
from support.asking import ask
from support.fake_server import FakeServer

# In a process of its own, so that the row is there before anything reads the table, as a contributor's would be.
WITH_A_NEW_ROW = """
import sys
from pytest_humanbench.models.services import SERVICES, Service

SERVICES["acme"] = Service(name="acme", title="Acme", url=sys.argv[1], key_variable="ACME_API_KEY")

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.registry import resolve_model
from support.asking import ask

print(ask(resolve_model("acme:big", {})).texts)
print(resolve_model("mine", {"mine": {"service": "acme", "source": "big"}}).hosted)
for name in ("acmi:big", "misspelt"):
    try:
        resolve_model(name, {"misspelt": {"service": "acmi"}})
    except UsageError as error:
        print(error)
"""


def test_a_hosted_service_is_one_row():
    environment = {**os.environ, "ACME_API_KEY": "acme-key", "PYTHONPATH": os.pathsep.join(sys.path)}
    with FakeServer(lambda body: "### 7", key="acme-key") as server:
        command = [sys.executable, "-c", WITH_A_NEW_ROW, server.url]
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    answers, hosted, wrong_prefix, wrong_service = printed.splitlines()
    assert (answers, hosted) == ("['### 7']", "True")
    assert "Did you mean 'acme:big'" in wrong_prefix
    assert "Did you mean 'acme'" in wrong_service
    [body] = server.requests
    assert body["model"] == "big"
    assert set(body) == {"model", "messages", "temperature", "top_p", "max_tokens", "seed"}


def test_no_code_compares_a_service_with_a_name():
    def reads_service(node):
        return isinstance(node, ast.Attribute) and node.attr == "service"

    found = []
    for path in Path(models.__file__).parents[1].rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            compared = isinstance(node, ast.Compare) and reads_service(node.left)
            matched = isinstance(node, ast.Match) and reads_service(node.subject)
            if compared or matched:
                found.append(f"{path.name}:{node.lineno}")
    assert found == []


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_a_row_says_how_its_server_is_reached(service):
    assert (service.launcher is not None) == (service.kind == "managed")
    assert service.kind != "hosted" or service.url.startswith("https://")


@pytest.mark.parametrize(
    ("name", "classical", "units"), [("classical:selfish", True, 2), ("local:x", False, 1), ("vllm:x", False, 2)]
)
def test_an_entry_tells_the_lab_how_to_play_it(name, classical, units):
    entry = resolve_model(name, {})
    assert (entry.classical, entry.units_per_request) == (classical, units)


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("localhost", "http://localhost:11434/v1"),
        ("localhost:9", "http://localhost:9/v1"),
        ("https://localhost", "https://localhost/v1"),
    ],
)
def test_ollamas_variable_may_hold_a_bare_host(address, url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", address)
    assert base_urls(resolve_model("ollama:x", {})) == (url,)


def test_a_service_that_can_fetch_a_missing_model_says_how():
    with FakeServer(models=["other"], strict_names=True) as server, pytest.raises(UsageError, match="ollama pull x"):
        ask(resolve_model("ollama:x", {}, [server.url]))
