"""The command line and environment of `vllm serve`. vLLM is run as a program and never imported."""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.flags import as_arguments, flag_value, revision
from pytest_humanbench.models.managed.weights import read_config

_LORA_RANKS = (16, 32, 64, 128, 256, 320, 512)  # what --max-lora-rank takes, from its default upwards


def check(entry: ModelEntry) -> None:
    if entry.device:
        raise UsageError(f"Remove device from {entry.name}: vLLM takes its GPUs from CUDA_VISIBLE_DEVICES.")


def executable() -> str:
    """The path of the vllm program."""
    if named := os.environ.get("HUMANBENCH_VLLM"):
        if found := shutil.which(os.path.expanduser(named)):
            return os.path.abspath(found)
        raise RunFailure(
            f"HUMANBENCH_VLLM is {named!r}, which is not an executable file. "
            "Set it to the path of the vllm program, or unset it."
        )
    if found := shutil.which("vllm") or shutil.which("vllm", path=os.path.dirname(sys.executable)):
        return os.path.abspath(found)
    raise RunFailure(
        "vLLM is not installed: there is no vllm program on PATH. Install it with "
        "pip install 'pytest-humanbench[vllm]', or set HUMANBENCH_VLLM to the program in another "
        "environment. Without a GPU, use --model local:MODEL, or --humanbench-url for a running server."
    )


def visible_gpus() -> int:
    """How many GPUs a server that we start could use."""
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        if (listed := os.environ.get(variable)) is not None:
            # CUDA stops at the first entry that names no device, and shows a process one MIG slice only.
            names = [name.strip() for name in listed.split(",")]
            devices = list(takewhile(lambda name: name.isdigit() or name[:4] in ("GPU-", "MIG-"), names))
            return min(len(devices), 1) if "MIG-" in listed else len(devices)
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    return 1 if "MIG-" in listing else sum(line.startswith("GPU ") for line in listing.splitlines())


def tensor_parallel_size(gpus: int, config: Mapping[str, Any]) -> int:
    """The most of `gpus` that the heads split over: a power of two, as other sizes must divide too."""
    if isinstance(config.get("text_config"), dict):
        config = config["text_config"]
    heads = config.get("num_attention_heads")
    shared = config.get("num_key_value_heads")

    def fits(size: int) -> bool:
        if isinstance(heads, int) and heads % size:
            return False
        return not isinstance(shared, int) or shared < 1 or shared % size == 0 or size % shared == 0

    powers_of_two = [1 << power for power in range(max(gpus, 1).bit_length())]
    return max(filter(fits, powers_of_two))


def _parallel_flags(entry: ModelEntry, source: str) -> dict[str, object]:
    """How the model is spread over GPUs. Unless the user says, tensor parallelism takes all that it can."""

    def size(own: int | None, *names: str) -> int | None:
        given = flag_value(entry.server_flags, *names) or ""
        return int(given) if given.isdecimal() else own

    tensor = size(entry.tensor_parallel, "--tensor-parallel-size", "-tp")
    pipeline = size(entry.pipeline_parallel, "--pipeline-parallel-size", "-pp")
    data = size(entry.data_parallel, "--data-parallel-size", "-dp")
    if tensor is None:
        chosen = flag_value(entry.server_flags, "--device-ids")
        gpus = len(chosen.split(",")) if chosen else visible_gpus()
        groups = (pipeline or 1) * (data or 1)
        config = read_config(source, revision(entry), "config.json")
        tensor = tensor_parallel_size(gpus // groups, config)
    return {
        "--tensor-parallel-size": tensor,
        "--pipeline-parallel-size": pipeline,
        "--data-parallel-size": data,
        "--distributed-executor-backend": entry.backend,
        "--data-parallel-backend": entry.backend if (data or 1) > 1 else None,
    }


def _lora_flags(adapter: str, served_name: str) -> list[str]:
    flags = ["--enable-lora", "--lora-modules", f"{served_name}={adapter}"]
    rank = read_config(adapter, None, "adapter_config.json").get("r")
    if isinstance(rank, int):
        allowed_rank = min((each for each in _LORA_RANKS if each >= rank), default=rank)
        flags += ["--max-lora-rank", str(allowed_rank)]
    return flags


def command(entry: ModelEntry, source: str, adapter: str | None, port: int, served_name: str) -> list[str]:
    """The command that serves `source`. The entry's own flags come last, where they win."""
    options = {
        "--host": "127.0.0.1",
        "--port": port,
        "--served-model-name": f"{served_name}-base" if adapter else served_name,
        # Otherwise the model's generation_config.json sets every sampler that a request leaves out.
        "--generation-config": "vllm",
        "--revision": entry.revision,
        "--quantization": entry.quantization,
        "--dtype": entry.dtype,
        "--max-model-len": entry.context_length,
        **_parallel_flags(entry, source),
    }
    return [
        *(executable(), "serve", source),
        *as_arguments(options),
        *(_lora_flags(adapter, served_name) if adapter else ()),
        "--enable-prefix-caching",
        "--disable-uvicorn-access-log",  # a line for every request would push the cause out of the log's tail
        *entry.server_flags,
    ]


def environment(entry: ModelEntry, key: str) -> dict[str, str]:
    return {
        "VLLM_API_KEY": key,
        "VLLM_ENGINE_READY_TIMEOUT_S": str(math.ceil(entry.start_timeout)),
        "VLLM_USE_RUST_FRONTEND": "0",  # it would be handed the key on its command line
        "VLLM_NO_USAGE_STATS": os.environ.get("VLLM_NO_USAGE_STATS", "1"),
    }
