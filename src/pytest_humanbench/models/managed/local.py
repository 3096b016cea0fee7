"""The command line and environment of the local engine."""

import sys
from collections.abc import Sequence

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.flags import as_arguments
from pytest_humanbench.models.managed.logs import FailedStart

_UNKNOWN_FIELDS = ("quantization", "tensor_parallel", "pipeline_parallel", "data_parallel", "backend")


def check(entry: ModelEntry) -> None:
    for name in _UNKNOWN_FIELDS:
        if getattr(entry, name):
            raise UsageError(f"The local engine has no {name}. Remove it from {entry.name}, or use vLLM.")


def sizes_context(entry: ModelEntry) -> bool:
    return False  # the engine sets no memory aside for it


def command(
    entry: ModelEntry,
    source: str,
    adapter: str | None,
    port: int,
    served_name: str,
    failures: Sequence[FailedStart] = (),
) -> list[str]:
    options = {
        "--port": port,
        "--served-name": served_name,
        "--adapter": adapter,
        "--revision": entry.revision,
        "--device": entry.device,
        "--dtype": entry.dtype,
    }
    engine = [sys.executable, "-m", "pytest_humanbench.models.local"]
    return [*engine, *as_arguments(options), *entry.server_flags, source]


def environment(entry: ModelEntry, key: str) -> dict[str, str | None]:
    return {"HUMANBENCH_ENGINE_KEY": key}
