"""The command line and environment of `vllm serve`. vLLM is run as a program and never imported."""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.vllm_weights import read_config

_LORA_RANKS = (16, 32, 64, 128, 256, 320, 512)  # what --max-lora-rank takes, from its default upwards

_OWN_ADDRESS = "the server speaks HTTP on a loopback port. For one of your own, use --humanbench-url"
_REFUSED_FLAGS = {
    **dict.fromkeys(("--host", "--port", "--uds", "--ssl-keyfile", "--ssl-certfile"), _OWN_ADDRESS),
    **dict.fromkeys(("--headless", "--grpc", "--grpc-port"), _OWN_ADDRESS),
    **dict.fromkeys(("--served-model-name", "--served-name"), "each launch gets a name of its own"),
    "--api-key": "each launch gets a key of its own",
    "--hf-token": "a command line is public. Set HF_TOKEN",
    "--model": "the entry's source names the model",
    "--lora-modules": "the entry's lora names the adapter",
    "--config": "a file could change the address or the key. List its flags in server_flags",
}


def refuse_reserved_flags(entry: ModelEntry) -> None:
    for flag in map(_flag_name, entry.server_flags):
        for reserved, reason in _REFUSED_FLAGS.items():
            # vLLM takes any unambiguous beginning of a flag for the flag.
            if flag.startswith("--") and reserved.startswith(flag):
                raise UsageError(f"Remove {flag} from the server_flags of {entry.name}: {reason}.")


def _flag_name(argument: str) -> str:
    return argument.partition("=")[0].replace("_", "-")


def flag_value(flags: Sequence[str], *names: str) -> str | None:
    """The last value given to any of `names`, as `--name value` or `--name=value`."""
    found = None
    for argument, following in zip(flags, [*flags[1:], ""], strict=False):
        if _flag_name(argument) in names:
            found = argument.partition("=")[2] or following
    return found


def revision(entry: ModelEntry) -> str | None:
    return flag_value(entry.server_flags, "--revision") or entry.revision


def executable() -> str:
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
    text = config.get("text_config")
    config = text if isinstance(text, dict) else config
    heads, shared = config.get("num_attention_heads"), config.get("num_key_value_heads")

    def fits(size: int) -> bool:
        if isinstance(heads, int) and heads % size:
            return False
        return not isinstance(shared, int) or shared < 1 or shared % size == 0 or size % shared == 0

    return max(filter(fits, (1 << power for power in range(max(gpus, 1).bit_length()))))


def _parallel_flags(entry: ModelEntry, source: str) -> dict[str, object]:
    def size(own: int | None, *names: str) -> int | None:
        given = flag_value(entry.server_flags, *names) or ""
        return int(given) if given.isdecimal() else own

    tensor = size(entry.tensor_parallel, "--tensor-parallel-size", "-tp")
    pipeline = size(entry.pipeline_parallel, "--pipeline-parallel-size", "-pp")
    data = size(entry.data_parallel, "--data-parallel-size", "-dp")
    if tensor is None:
        chosen = flag_value(entry.server_flags, "--device-ids")
        share = (len(chosen.split(",")) if chosen else visible_gpus()) // ((pipeline or 1) * (data or 1))
        tensor = tensor_parallel_size(share, read_config(source, revision(entry), "config.json"))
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
        flags += ["--max-lora-rank", str(next((each for each in _LORA_RANKS if each >= rank), rank))]
    return flags


def command(entry: ModelEntry, source: str, adapter: str | None, port: int, served_name: str) -> list[str]:
    """The entry's own flags come last, where they win."""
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


def as_arguments(options: Mapping[str, object]) -> list[str]:
    return [part for flag, value in options.items() if value is not None for part in (flag, str(value))]


def environment(entry: ModelEntry, key: str) -> dict[str, str]:
    return {
        "VLLM_API_KEY": key,
        "VLLM_ENGINE_READY_TIMEOUT_S": str(math.ceil(entry.start_timeout)),
        "VLLM_USE_RUST_FRONTEND": "0",  # it would be handed the key on its command line
        "VLLM_NO_USAGE_STATS": os.environ.get("VLLM_NO_USAGE_STATS", "1"),
    }
