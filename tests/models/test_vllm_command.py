"""What vLLM is started with, and how weights are told apart."""

import json
import os
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import logs, vllm, weights
from pytest_humanbench.models.managed.flags import refuse_reserved_flags
from support.fake_vllm import FakeVllm


@pytest.fixture
def fake(tmp_path, monkeypatch):
    return FakeVllm(tmp_path, monkeypatch)


def entry(**fields):
    return ModelEntry(name="m", service="vllm", source="org/m", **fields)


def flags(fake, **fields):
    return " ".join(vllm.command(entry(**fields), str(fake.model), None, 20001, "m-1")[3:])


def test_the_whole_entry_reaches_the_command_line(fake):
    fields = {"revision": "v2", "quantization": "fp8", "dtype": "bfloat16", "context_length": 8192}
    parallel = {"tensor_parallel": 8, "pipeline_parallel": 2, "data_parallel": 3, "backend": "ray"}
    assert flags(fake, **fields, **parallel, server_flags=("--max-num-seqs", "64")) == (
        "--host 127.0.0.1 --port 20001 --served-model-name m-1 --generation-config vllm --revision v2 "
        "--quantization fp8 --dtype bfloat16 --max-model-len 8192 --tensor-parallel-size 8 "
        "--pipeline-parallel-size 2 --data-parallel-size 3 --distributed-executor-backend ray "
        "--data-parallel-backend ray --enable-prefix-caching --disable-uvicorn-access-log --max-num-seqs 64"
    )


@pytest.mark.parametrize(
    ("visible", "fields", "size"),
    [
        ("", {}, 1),
        ("-1", {}, 1),
        ("0,1,2", {}, 2),
        ("0,1,-1,2,3", {}, 2),
        ("GPU-a, GPU-b", {}, 2),
        ("MIG-a,MIG-b", {}, 1),
        ("0,1,2,3", {}, 4),
        ("0,1,2,3", {"tensor_parallel": 1}, 1),
        ("0,1,2,3", {"pipeline_parallel": 2}, 2),
        ("0,1,2,3", {"pipeline_parallel": 4, "data_parallel": 2}, 1),
        ("0,1,2,3", {"server_flags": ("--data_parallel_size=2",)}, 2),
        ("0,1,2,3", {"server_flags": ("--device-ids", "1,3")}, 2),
    ],
)
def test_tensor_parallelism_takes_the_gpus_that_are_left(fake, monkeypatch, visible, fields, size):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert f"--tensor-parallel-size {size} " in flags(fake, **fields)


@pytest.mark.parametrize(("heads", "shared", "size"), [(64, 8, 8), (28, 4, 4), (9, 3, 1), (40, 10, 2), (16, 2, 8)])
def test_tensor_parallelism_divides_the_heads(heads, shared, size):
    config = {"num_attention_heads": heads, "num_key_value_heads": shared}
    assert vllm.tensor_parallel_size(8, config) == vllm.tensor_parallel_size(8, {"text_config": config}) == size


def test_gpus_are_counted_by_nvidia_smi_when_no_variable_lists_them(tmp_path, monkeypatch):
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert vllm.visible_gpus() == 0
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: H100'; echo 'GPU 1: H100'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert vllm.visible_gpus() == 2


@pytest.mark.parametrize("flag", ["--host", "--hos", "--port=1", "--uds", "--api_key=secret", "--config"])
def test_flags_that_would_open_the_server_are_refused_without_their_value(flag):
    with pytest.raises(UsageError, match="Remove --") as raised:
        refuse_reserved_flags(entry(server_flags=(flag, "secret")))
    assert "secret" not in str(raised.value)


def test_flags_that_only_begin_like_those_are_passed_on(fake):
    own = ("--model-impl", "vllm", "--config-format", "hf")
    refuse_reserved_flags(entry(server_flags=own))
    assert flags(fake, server_flags=own).endswith(" ".join(own))


def test_the_executable_is_the_named_one_then_on_path_then_beside_python(fake, tmp_path, monkeypatch):
    monkeypatch.setenv("HUMANBENCH_VLLM", str(tmp_path / "typo"))
    monkeypatch.setenv("PATH", str(fake.folder))
    with pytest.raises(RunFailure, match=r"HUMANBENCH_VLLM is .*typo"):
        vllm.executable()
    monkeypatch.delenv("HUMANBENCH_VLLM")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert vllm.executable() == str(fake.path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RunFailure, match=r"not installed.*pytest-humanbench\[vllm\]"):
        vllm.executable()
    monkeypatch.setattr(sys, "executable", str(fake.folder / "python"))
    assert vllm.executable() == str(fake.path)


def test_a_folders_identity_is_its_content_not_its_place_or_dates(fake, tmp_path):
    copy = shutil.copytree(fake.model, tmp_path / "copy")
    os.utime(copy / "model.safetensors", (0, 0))
    (copy / "README.md").write_text("notes")
    assert weights.identity(str(copy)) == weights.identity(str(fake.model))
    (copy / "chat_template.jinja").write_text("{{ messages }}")
    assert weights.identity(str(copy)) != weights.identity(str(fake.model))


def test_one_small_changed_tensor_in_a_large_file_changes_the_identity(tmp_path):
    start, size = 10_000_003, 2**25
    spans = {"a": [0, start], "norm": [start, start + 64], "b": [start + 64, size]}
    header = json.dumps({"__metadata__": {}, **{name: {"data_offsets": at} for name, at in spans.items()}})
    with (tmp_path / "model.safetensors").open("wb", buffering=0) as file:
        data = file.write(len(header).to_bytes(8, "little") + header.encode())
        file.truncate(data + size)
        before = weights.identity(str(tmp_path))
        file.seek(data + start)
        file.write(b"\1" * 64)
    assert weights.identity(str(tmp_path)) != before


def test_a_hub_models_identity_is_the_commit_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    (tmp_path / "models--org--m/refs").mkdir(parents=True)
    (tmp_path / "models--org--m/refs/main").write_text("ab" * 20)
    assert weights.identity("org/m") == "org/m@" + "ab" * 20
    assert weights.identity("org/m", "v2") == "org/m@v2 (commit unknown)"


@pytest.mark.parametrize(
    ("log", "code", "advice"),
    [
        ("ValueError: Free memory on device cuda:0 (3/80 GiB) on startup is less than", 1, "Another program"),
        (
            "ValueError: 16 GiB KV cache is needed, which is larger than the available KV cache memory",
            1,
            "8192",
        ),
        ("vllm: error: unrecognized arguments: --typo", 2, "unrecognized arguments: --typo"),
        ("WARNING Failed to import Ray\nKeyError: 'x'", 1, "after KeyError"),
        ("", 137, "too little memory"),
        ("", None, "stopped answering"),
    ],
)
def test_the_cause_is_read_from_errors_not_warnings(log, code, advice):
    assert advice in logs.cause(log, code, "org/m", "vllm")


@given(st.text())
def test_any_text_around_an_error_leaves_a_short_tail_and_the_models_name_as_it_is(noise):
    log = f"{noise * 30}\nGatedRepoError\n" + "line\n" * 5
    assert logs.cause(log, 1, "{a}/m", "vllm").startswith("{a}/m is gated")
    assert len(logs.tail(log).splitlines()) <= 20
