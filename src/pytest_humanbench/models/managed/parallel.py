"""How vLLM spreads a model over the GPUs."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.flags import flag_value
from pytest_humanbench.models.managed.logs import FailedStart

_SPLIT_WIDTHS = (
    "intermediate_size", "moe_intermediate_size", "shared_expert_intermediate_size", "ffn_dim", "n_inner",
)  # fmt: skip
_GROUP_KEYS = ("group_size", "q_group_size", "weight_block_size", "block_structure")


def parallel_flags(
    entry: ModelEntry, config: Mapping[str, Any], programs: str, failures: Sequence[FailedStart]
) -> dict[str, object]:
    """The sizes and backends. Unless the user says, tensor parallelism takes all the GPUs that it can.

    Once memory has run out, pipeline stages take those that it cannot. `programs` is the PATH that vLLM gets.
    """

    def size(own: int | None, *names: str) -> int | None:
        given = flag_value(entry.server_flags, *names) or ""
        return int(given) if given.isdecimal() else own

    tensor = size(entry.tensor_parallel, "--tensor-parallel-size", "-tp")
    pipeline = size(entry.pipeline_parallel, "--pipeline-parallel-size", "-pp")
    data = size(entry.data_parallel, "--data-parallel-size", "-dp")
    if tensor is None:
        chosen = flag_value(entry.server_flags, "--device-ids")
        here = len(chosen.split(",")) if chosen else visible_gpus()
        in_all = _cluster_gpus(programs) if entry.backend == "ray" else 0
        in_all = in_all or here * (size(None, "--nnodes") or 1)
        each = in_all // ((pipeline or 1) * (data or 1))
        # The GPUs that share a layer talk all the time, so they stay on one node.
        most = min([each, here or each, *(shards - 1 for shards in _refused_sizes(failures))])
        sizes = _tensor_sizes(most, config)
        tensor = max(sizes)
        if pipeline is None and any(start.lacked_memory for start in failures):
            tensor = max(sizes, key=lambda shards: (each // shards * shards, shards))
            pipeline = each // tensor if each // tensor > 1 else None
    return {
        "--tensor-parallel-size": tensor,
        "--pipeline-parallel-size": pipeline,
        "--data-parallel-size": data,
        "--distributed-executor-backend": entry.backend,
        "--data-parallel-backend": entry.backend if (data or 1) > 1 else None,
    }


def visible_gpus() -> int:
    """How many of this node's GPUs a server that we start could use."""
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        if (listed := os.environ.get(variable)) is not None:
            # CUDA stops at the first entry that names no device, and shows a process one MIG slice only.
            names = [name.strip() for name in listed.split(",")]
            devices = list(takewhile(lambda name: name.isdigit() or name[:4] in ("GPU-", "MIG-"), names))
            return min(len(devices), 1) if "MIG-" in listed else len(devices)
    listing = _printed_by("nvidia-smi", "-L")
    return 1 if "MIG-" in listing else sum(line.startswith("GPU ") for line in listing.splitlines())


def _cluster_gpus(programs: str) -> int:
    """How many GPUs the running Ray cluster has; 0 if there is none."""
    ray = shutil.which("ray", path=programs)
    usage = re.search(r"/(\d+)\.0 GPU\b", _printed_by(ray, "status")) if ray else None
    return int(usage[1]) if usage else 0


def _printed_by(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _refused_sizes(failures: Sequence[FailedStart]) -> list[int]:
    """The numbers of shards that vLLM refused, for a reason that the config may not show."""
    sizes = [flag_value(start.command, "--tensor-parallel-size") for start in failures if start.split_unevenly]
    return [int(size) for size in sizes if size and size.isdecimal()]


def _tensor_sizes(gpus: int, config: Mapping[str, Any]) -> list[int]:
    """The numbers of shards that the model splits into: powers of two, as its padded vocabulary must divide too."""
    powers_of_two = [1 << power for power in range(1, gpus.bit_length())]
    return [1, *(size for size in powers_of_two if _heads_split(config, size) and _layers_split(config, size))]


def _heads_split(config: Mapping[str, Any], shards: int) -> bool:
    """Whether each shard gets whole heads. Several may share a copy of one key and value head."""
    heads = _count(config, "num_attention_heads", "n_head", "n_heads")
    shared = _count(config, "num_key_value_heads", "num_kv_heads", "n_head_kv") or shards
    return heads % shards == 0 and (shared % shards == 0 or shards % shared == 0)


def _layers_split(config: Mapping[str, Any], shards: int) -> bool:
    """Whether each shard of each layer is a whole number of columns, and of the quantisation's groups."""
    heads = _count(config, "num_attention_heads")
    attention = heads * _count(config, "v_head_dim", "head_dim") or _count(config, "hidden_size")
    widths = [attention, *(_count(config, key) for key in _SPLIT_WIDTHS)]
    groups = [1, *_group_sizes(config.get("quantization_config"))]
    # A width that holds no whole number of groups even unsplit is padded, or is not quantised.
    return all(width % (shards * group) == 0 for width in widths for group in groups if width % group == 0)


def _group_sizes(quantization: object) -> Iterator[int]:
    """The sizes of the groups of weights that share a scale, wherever the method's settings keep them."""
    if not isinstance(quantization, dict):
        return
    for key, value in quantization.items():
        if key in _GROUP_KEYS:
            sizes = value if isinstance(value, list) else [value]
            yield from (size for size in sizes if isinstance(size, int) and size > 0)
        else:
            yield from _group_sizes(value)


def _count(config: Mapping[str, Any], *keys: str) -> int:
    """The first of these settings that the config has; 0 if it has none."""
    return next((value for key in keys if isinstance(value := config.get(key), int) and value > 0), 0)
