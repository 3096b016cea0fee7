"""What a folder from a training pipeline holds: a whole checkpoint, an adapter, or only folders of those."""

import os
from pathlib import Path

from msgspec.structs import replace

from pytest_humanbench.errors import UsageError, listed
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.weights import read_config

ADAPTER_CONFIG = "adapter_config.json"
_MODEL_CONFIGS = ("config.json", "params.json")  # the second is Mistral's own format


def with_adapter_base(entry: ModelEntry, where: str) -> ModelEntry:
    """The entry with an adapter's folder moved from `source` to `lora`, and the model that it adapts in its place."""
    folder = Path(os.path.expanduser(entry.source))
    if not entry.managed or not os.path.isdir(folder):
        return entry
    if not os.path.isfile(folder / ADAPTER_CONFIG):
        _refuse_outer_folder(folder, where)
        return entry
    name_both = f'In an entry, set source to the whole model and lora = "{entry.source}".'
    if _is_checkpoint(folder):
        raise UsageError(
            f"{where}: {folder} holds both a model and an adapter, and nothing shows whether they are merged. "
            "Move the adapter's files to a folder of their own, and name the one that is meant."
        )
    if entry.lora:
        raise UsageError(f"{where}: the source is an adapter, and lora names another. {name_both}")
    base = read_config(str(folder), None, ADAPTER_CONFIG)
    name, revision = base.get("base_model_name_or_path"), base.get("revision")
    if not (name and isinstance(name, str) and name.isprintable()):
        raise UsageError(f"{where}: {folder / ADAPTER_CONFIG} does not say which model it adapts. {name_both}")
    if name.startswith(("/", ".", "~")) and not os.path.exists(os.path.expanduser(name)):
        raise UsageError(f"{where}: the adapter was trained on {name}, which is not on this machine. {name_both}")
    own_revision = entry.revision or (revision if isinstance(revision, str) else None)
    return replace(entry, source=name, revision=own_revision, lora=entry.source)


def own_tokenizer(adapter: str | None) -> str | None:
    """The adapter's folder, if its trainer saved a tokenizer there, since that has the template that it learnt."""
    return adapter if adapter and os.path.isfile(os.path.join(adapter, "tokenizer_config.json")) else None


def _is_checkpoint(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _MODEL_CONFIGS)


def _refuse_outer_folder(folder: Path, where: str) -> None:
    """A trainer's output folder has no model of its own, and we never guess which step is the release."""
    if _is_checkpoint(folder):
        return
    inner = [each.parent for name in (*_MODEL_CONFIGS, ADAPTER_CONFIG) for each in folder.glob(f"*/{name}")]
    if found := sorted(set(map(str, [*inner, *folder.glob("*.gguf")]))):
        raise UsageError(f"{where}: {folder} is not itself a checkpoint. Name one of those in it: {listed(found)}.")
