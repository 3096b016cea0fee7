import subprocess
import sys

import pytest

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.registry import builtin_models, resolve_model

URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("name", "service", "source"),
    [
        ("llama3.1-70b", "vllm", "meta-llama/Llama-3.1-70B-Instruct"),
        ("smollm2-135m", "local", "HuggingFaceTB/SmolLM2-135M-Instruct"),
        ("vllm:org/id", "vllm", "org/id"),
        ("local:./my folder", "local", "./my folder"),
        ("ollama:llama3:8b", "ollama", "llama3:8b"),
        ("openrouter:org/id:free", "openrouter", "org/id:free"),
        ("openai:x", "openai", "x"),
        ("anthropic:x", "anthropic", "x"),
        ("gemini:x", "gemini", "x"),
        ("classical:selfish", "classical", "selfish"),
    ],
)
def test_names_resolve(name, service, source):
    entry = resolve_model(name, {})
    assert (entry.name, entry.service, entry.source) == (name, service, source)
    assert entry.default_answers == ("scored" if service == "local" else "marker")


def test_every_builtin_has_a_family_and_only_smollm_runs_locally():
    for name, entry in builtin_models().items():
        assert entry.family and (entry.context_length is None) == (entry.service == "vllm")
        assert entry.service == ("local" if name.startswith("smollm2") else "vllm")
        assert resolve_model(name, {}) == entry


def test_an_entry_builds_on_a_short_name():
    table = {
        "source": "qwen2.5-7b",
        "revision": "abc",
        "context_length": 4096,
        "sampling": {"temperature": 1},
    }
    entry = resolve_model("mine", {"mine": table | {"prices": {"input": 2, "output": 10}}})
    assert (entry.source, entry.family, entry.context_length) == ("Qwen/Qwen2.5-7B-Instruct", "qwen", 4096)
    assert (entry.managed, entry.revision, entry.sampling.temperature) == (True, "abc", 1.0)
    assert entry.prices.cost(500_000, 100_000) == 2.0


def test_an_entry_under_a_short_name_adjusts_it():
    entry = resolve_model("llama3.1-8b", {"llama3.1-8b": {"tensor_parallel": 2}})
    assert (entry.service, entry.family, entry.tensor_parallel) == ("vllm", "llama", 2)


@pytest.mark.parametrize("name", ["anything", "llama3:8b", "smollm2-135m", "vllm:org/id"])
def test_with_a_url_nothing_is_started(name):
    entry = resolve_model(name, {}, [URL + "/"])
    assert (entry.service, entry.urls, entry.default_answers) == ("server", (URL,), "marker")
    assert entry.family == ("smollm2" if name == "smollm2-135m" else None)
    assert entry.context_length is None


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lama3.1-70b", "Did you mean 'llama3.1-70b'"),
        ("opnai:gpt", "Did you mean 'openai:gpt'"),
        ("mien", "Did you mean 'mine'"),
        ("vllm:", "id is missing"),
        ("", "not a model's name"),
        (URL, "--humanbench-url"),
    ],
)
def test_bad_names(name, words):
    with pytest.raises(UsageError, match=words):
        resolve_model(name, {"mine": {}})


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"sorce": "x"}, "Did you mean 'source'"),
        ({"source": "qwen2.5-7"}, "Did you mean 'qwen2.5-7b'"),
        ({"source": 3}, "Expected `str`"),
        ({"concurrency": 0}, "concurrency"),
        ({"urls": URL}, "array"),
        ({"sampling": {"top_p": 0}}, "top_p"),
        ({"sampling": {"temperature": float("nan")}}, "temperature"),
        ({"prices": {"input": -1, "output": 1}}, "prices"),
        ({"extra_body": {"n": 4}}, "may not set n"),
        ({"api_key": "hunter2"}, "key_variable"),
        ({"key_variable": "sk-hunter2"}, "not the key itself"),
        ({"server_flags": ["--api-key=hunter2"]}, "may not hold a key"),
        ({"key_variable": "gsk_hunter2hunter2"}, "not the key itself"),
        ({"extra_body": {"a": [{"headers": {"X-Api-Key": "hunter2"}}]}}, "extra_body holds a key"),
        ({"extra_body": {"auth": {"value": "hunter2"}}}, "extra_body holds a key"),
        ({"extra_body": {"accessToken": "hunter2"}}, "extra_body holds a key"),
        ({"extra_body": {"note": "Bearer hunter2hunter2"}}, "extra_body holds a key"),
        ({"extra_body": {"note": "hunter2-in-use"}}, "extra_body holds a key"),
        ({"lora": "https://me:hunter2@127.0.0.1/adapter"}, "lora holds a key"),
        ({"server_flags": ["--loader-config", '{"s3_secret_access_key": "hunter2"}']}, "may not hold a key"),
        ({"server_flags": ["--hf-overrides.token", "hunter2"]}, "may not hold a key"),
        ({"server_flags": ["--traces", "http://127.0.0.1/x?api_key=hunter2"]}, "may not hold a key"),
        ({"urls": ["http://me:hunter2@127.0.0.1/v1"]}, "password"),
        ({"urls": ["http://127.0.0.1/v1?key=hunter2"]}, "query"),
        ({"urls": ["127.0.0.1:8000/hunter2"]}, "not a valid"),
        ({"urls": ["http://127.0.0.1:hunter2/v1"]}, "not a valid"),
        ({"source": "llama-server:m"}, "where the server runs"),
    ],
)
def test_bad_entries_name_their_place_and_no_secret(table, words, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hunter2-in-use")
    with pytest.raises(UsageError, match=words) as error:
        resolve_model("mine", {"mine": {"source": "vllm:x", **table}}, where="humanbench.toml")
    assert "'mine' in humanbench.toml" in str(error.value)
    assert "hunter2" not in str(error.value)


def test_names_that_only_sound_like_keys_are_taken():
    table = {
        "source": "vllm:org/sk-llama-7b-instruct-v2",
        "key_variable": "STAGING_2_API_KEY",
        "extra_body": {"prompt_cache_key": "a", "chat_template_kwargs": {"eos_token": "</s>"}, "min_tokens": 1},
        "server_flags": ["--tokenizer", "org/id", "--max-num-batched-tokens=8", "--allow-credentials"],
    }
    assert resolve_model("mine", {"mine": table}).extra_body == table["extra_body"]


def test_planning_imports_no_network_library():
    code = (
        "import sys; from pytest_humanbench.models import registry; registry.builtin_models();"
        "from pytest_humanbench.models.http import bodies;"
        "sys.exit(bool({'aiohttp', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
