"""How weights are told apart."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import digests
from pytest_humanbench.models.managed.weights import current_weights, same_weights

LARGE = 2**24 + 2**20
BETWEEN_SAMPLES = 10_000
# What the first release stored for the model and the adapter below.
RELEASED = "sha256:0780742bf80366f68232a3278bcd43f0 + sha256:bc62b75d7fd5336514547ab9607ecf69"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.chdir(tmp_path)
    contents = {
        "model/config.json": '{"model_type": "llama"}',
        "model/chat_template.jinja": "{{ messages }}",
        "model/additional_chat_templates/default.jinja": "{{ messages }}",
        "model/model.safetensors.index.json": json.dumps({"weight_map": {"a": "tensors/a.safetensors"}}),
        "model/tensors/a.safetensors": "weights",
        "model/model.safetensors": "",
        "adapter/adapter_config.json": '{"r": 8}',
        "adapter/adapter_model.safetensors": "weights",
        "own.j2": "{{ messages }}",
    }
    for name, text in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    os.truncate("model/model.safetensors", LARGE)


def weights(**fields):
    usual = {"source": "model", "lora": "adapter", "server_flags": ("--chat-template", "own.j2")}
    return current_weights(ModelEntry(**{"name": "m", "service": "vllm", **usual, **fields}))


def overwrite(name, at=0):
    """Change one byte, and put the file's dates back."""
    before = os.stat(name)
    while os.stat(name).st_ctime_ns == before.st_ctime_ns:  # until the file system's clock has moved
        with open(name, "r+b") as file:
            file.seek(at)
            file.write(b" ")
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "at"),
    [
        ("model/model.safetensors", BETWEEN_SAMPLES),
        ("model/config.json", 0),
        ("model/chat_template.jinja", 0),
        ("model/additional_chat_templates/default.jinja", 0),
        ("model/tensors/a.safetensors", 0),
        ("adapter/adapter_config.json", 0),
        ("adapter/adapter_model.safetensors", 0),
        ("own.j2", 0),
    ],
)
def test_one_byte_overwritten_in_place_makes_other_weights(name, at, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_SECONDS", 0)
    before = weights()
    overwrite(name, at)
    assert not same_weights(before, weights())


def test_a_copy_with_other_dates_and_a_trainers_files_is_the_same():
    shutil.copytree("model", "copy")
    os.utime("copy/model.safetensors", (0, 0))
    assert weights(source="copy") == weights()
    for name in ("README.md", "optimizer.pt", "eval_results.json"):
        Path("copy", name).write_text("{}")
    assert same_weights(weights(), weights(source="copy"))


def test_a_large_file_is_read_once_it_has_settled_and_not_again(monkeypatch):
    first = weights()
    monkeypatch.setattr(digests, "SETTLED_SECONDS", time.time())
    shutil.rmtree("cache", ignore_errors=True)
    assert weights() == first and not Path("cache").exists()
    monkeypatch.setattr(digests, "SETTLED_SECONDS", 0)
    assert weights() == first
    monkeypatch.setattr(digests, "_BLOCK_BYTES", "reading would fail")
    assert weights() == first


def test_what_the_first_release_stored_still_compares():
    assert same_weights(RELEASED, weights()) and same_weights(weights(), RELEASED)
    overwrite("model/model.safetensors")
    assert not same_weights(RELEASED, weights())


def test_a_hub_model_is_its_commit_in_the_cache():
    assert weights(source="org/m") is None
    ref = Path("hub/models--org--m/refs/main")
    ref.parent.mkdir(parents=True)
    ref.write_text("ab" * 20)
    assert weights(source="org/m", lora=None, server_flags=()) == "org/m@" + "ab" * 20
    before = weights(source="org/m")
    ref.write_text("cd" * 20)
    assert not same_weights(before, weights(source="org/m"))


@pytest.mark.parametrize("fields", [{"source": "./gone"}, {"lora": "org/adapter"}, {"service": "openai"}])
def test_what_cannot_be_known_is_none(fields):
    assert weights(**fields) is None
