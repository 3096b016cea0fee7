"""The command line and environment of `vllm serve`. vLLM is run as a program and never imported."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.checkpoints import own_tokenizer
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.flags import as_arguments, flag_value, revision
from pytest_humanbench.models.managed.logs import FailedStart
from pytest_humanbench.models.managed.parallel import parallel_flags
from pytest_humanbench.models.managed.weights import model_config, read_config

_LORA_RANKS = (16, 32, 64, 128, 256, 320, 512)  # what --max-lora-rank takes, from its default upwards
_MOST_SEQUENCES = 1024  # vLLM refuses more sequences than a batch has tokens, 2,048 on smaller GPUs
_LISTED_TOKENS = 200  # enough for other sampling settings to be tried on one reading
_SMALL_BLOCKS = 16  # tokens; a hit in the prefix cache is whole blocks, and the rest is computed for each answer
_OWN_BLOCKS = re.compile(r"kv_lora_rank|index_|indexer|sparse_att")  # in the config of latent or sparse attention
_LONGEST_WAIT = 2_000_000  # seconds; vLLM's limit in milliseconds must fit 31 bits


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


def sizes_context(entry: ModelEntry) -> bool:
    return not (entry.context_length or flag_value(entry.server_flags, "--max-model-len"))


def command(
    entry: ModelEntry,
    source: str,
    adapter: str | None,
    port: int,
    served_name: str,
    failures: Sequence[FailedStart] = (),
) -> list[str]:
    """The command that serves `source`. The entry's own flags come last, where they win."""
    config = model_config(source, revision(entry))
    # On an H100 vLLM sets memory aside for 1,024 sequences, which a model that nearly fills it cannot spare.
    sequences = max(entry.default_concurrency, entry.served_by.concurrency)
    has_own_batch = flag_value(entry.server_flags, "--max-num-seqs", "--max-num-batched-tokens")
    options = {
        "--host": "127.0.0.1",
        "--port": port,
        "--served-model-name": f"{served_name}-base" if adapter else served_name,
        # Otherwise the model's generation_config.json sets every sampler that a request leaves out.
        "--generation-config": "vllm",
        "--revision": entry.revision,
        "--tokenizer": own_tokenizer(adapter),
        "--quantization": entry.quantization,
        "--dtype": entry.dtype,
        "--max-model-len": entry.context_length,
        "--max-num-seqs": None if has_own_batch else min(sequences, _MOST_SEQUENCES),
        "--logprobs-mode": "processed_logprobs",
        "--max-logprobs": _LISTED_TOKENS,
        "--block-size": _block_size(entry, config, failures),
        **parallel_flags(entry, config, _programs(), failures),
    }
    return [
        *(executable(), "serve", source),
        *as_arguments(options),
        *(_lora_flags(adapter, served_name) if adapter else ()),
        "--enable-prefix-caching",
        "--enable-prompt-tokens-details",
        "--disable-uvicorn-access-log",  # a line for every request would push the cause out of the log's tail
        *entry.server_flags,
    ]


def _block_size(entry: ModelEntry, config: dict[str, Any], failures: Sequence[FailedStart]) -> int | None:
    """Small blocks, or None to let vLLM choose: a size that is given rules out every kernel that needs another."""
    has_own_kernels = flag_value(entry.server_flags, "--block-size", "--attention-backend", "--kv-cache-dtype")
    if has_own_kernels or any(_OWN_BLOCKS.match(name) and value for name, value in config.items()):
        return None
    return None if any(failure.may_need_other_blocks for failure in failures) else _SMALL_BLOCKS


def environment(entry: ModelEntry, key: str) -> dict[str, str | None]:
    own_port = os.environ.get("VLLM_PORT", "")
    return {
        "VLLM_API_KEY": key,
        # Its own limit counts a download that is still moving. Ours counts the time without progress.
        "VLLM_ENGINE_READY_TIMEOUT_S": str(_LONGEST_WAIT),
        "VLLM_USE_RUST_FRONTEND": "0",  # it would be handed the key on its command line
        "VLLM_NO_USAGE_STATS": os.environ.get("VLLM_NO_USAGE_STATS", "1"),
        # Kubernetes puts a URL here if there is a service named vllm, and vLLM then refuses to start.
        "VLLM_PORT": own_port if own_port.isdecimal() else None,
        "PATH": _programs(),
    }


def _programs() -> str:
    """PATH, and then vLLM's own environment, where it expects to find ninja and ray."""
    own = os.path.dirname(os.path.realpath(executable()))
    return os.pathsep.join([*os.get_exec_path(), own])


def _lora_flags(adapter: str, served_name: str) -> list[str]:
    module = f"{served_name}={adapter}"
    if "," in module:  # vLLM reads anything with a comma as JSON
        module = json.dumps({"name": served_name, "path": adapter})
    rank = _largest_rank(adapter)
    allowed_rank = min((each for each in _LORA_RANKS if each >= rank), default=rank)
    return ["--enable-lora", "--lora-modules", module, "--max-lora-rank", str(allowed_rank)]


def _largest_rank(adapter: str) -> int:
    """The largest rank of any of the adapter's layers; 0 if it has not been fetched yet."""
    config = read_config(adapter, None, "adapter_config.json")
    by_layer = config.get("rank_pattern")
    ranks = [config.get("r"), *(by_layer.values() if isinstance(by_layer, dict) else ())]
    return max((rank for rank in ranks if isinstance(rank, int)), default=0)
