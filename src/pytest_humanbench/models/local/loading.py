"""From a hub id, a folder or a GGUF file to a running engine."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
import transformers
from huggingface_hub import errors as hub_errors

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.models.checkpoints import own_tokenizer
from pytest_humanbench.models.local.adapters import adapted
from pytest_humanbench.models.local.engine import Engine, Passes
from pytest_humanbench.models.local.packed import ATTENTION, PackedPasses
from pytest_humanbench.models.local.plain import PlainPasses
from pytest_humanbench.models.local.vocabulary import Vocabulary

CPU_CACHE_BYTES = 640 * 2**20
UNSTATED_CONTEXT_LENGTH = 8192
_PLACE = "pretrained_model_name_or_path"

log = logging.getLogger(__name__)


def load(
    source: str,
    revision: str | None = None,
    device: str = "auto",
    dtype: str = "auto",
    cache_bytes: int | None = None,
    adapter: str | None = None,
) -> tuple[Engine, dict[str, str]]:
    """The engine, and what it runs on. Raises RunFailure with the cause and the fix."""
    files = {**_files(source), "revision": revision, "trust_remote_code": False}
    tokenizer_files = {**files, _PLACE: own, "gguf_file": None} if (own := own_tokenizer(adapter)) else files
    place = _device(device)
    try:
        config = transformers.AutoConfig.from_pretrained(**files)
        tokenizer = transformers.AutoTokenizer.from_pretrained(**tokenizer_files)
        model, loaded = transformers.AutoModelForCausalLM.from_pretrained(
            files.pop(_PLACE),
            dtype="float32" if dtype == "auto" and place.type == "cpu" else dtype,
            output_loading_info=True,
            **files,
        )
        if missing := sorted(loaded["missing_keys"]):
            # transformers would fill them with random numbers
            raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
        model = model.to(place)
        if adapter:
            model = adapted(model, source, adapter)
        engine = _engine(model.eval(), tokenizer, cache_bytes)
    except RunFailure:
        raise
    except Exception as error:
        raise RunFailure(_explain(source, revision, error)) from error
    versions = {
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
        "device": str(place),
        "dtype": str(model.dtype).removeprefix("torch."),
        "passes": engine.passes.name,
    }
    if commit := getattr(config, "_commit_hash", None):
        versions["revision"] = commit
    return engine, versions


def _files(source: str) -> dict[str, Any]:
    """How transformers is told where a hub model, a folder or a GGUF file is."""
    if not (source.startswith(("/", ".", "~")) or Path(source).exists()):
        return {_PLACE: source}
    path = Path(source).expanduser()
    if path.suffix.lower() == ".gguf" and path.is_file():
        return {_PLACE: str(path.parent), "gguf_file": path.name}
    if not (path / "config.json").is_file():
        raise RunFailure(
            f"{path} is not a checkpoint: it has no config.json. "
            "Name a folder written by save_pretrained, a GGUF file, or a hub id such as owner/name."
        )
    return {_PLACE: str(path)}


def _device(name: str) -> Any:
    """The torch device, once it has been seen to work."""
    if name == "auto":
        available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        name = next(kind for kind, there in available.items() if there)
    try:
        return torch.zeros(1, device=name).device
    except Exception as error:
        raise RunFailure(f"The device {name!r} cannot be used ({_first_line(error)}). Try cpu.") from error


def _engine(model: Any, tokenizer: Any, cache_bytes: int | None) -> Engine:
    config = model.config.get_text_config()
    context_length = getattr(config, "max_position_embeddings", None) or UNSTATED_CONTEXT_LENGTH
    if cache_bytes is None:
        cache_bytes = _cache_bytes(model)
    plain = PlainPasses(model)
    size = len(plain.logits(plain.open((0,)), ()))  # may differ from the tokenizer's
    packs = _attends_fully(config, context_length) and _switch_to_packed(model, size)
    passes: Passes = PackedPasses(model, cache_bytes) if packs else plain
    stops = _stop_tokens(tokenizer, config, model.generation_config)
    vocabulary = Vocabulary(tokenizer, size, (stop for stop in stops if stop < size))
    if not vocabulary.decode(vocabulary.encode("1")).strip():
        raise ValueError("its tokenizer files are missing")
    return Engine(passes, vocabulary, context_length)


def _cache_bytes(model: Any) -> int:
    """Memory for earlier prompts. A larger model takes more for each token, and a repeated game needs thousands."""
    if model.device.type == "cuda":
        return int(torch.cuda.mem_get_info(model.device)[0] // 3)
    return int(max(CPU_CACHE_BYTES, min(model.get_memory_footprint() // 2, psutil.virtual_memory().available // 3)))


def _stop_tokens(*owners: Any) -> set[int]:
    """Every token that any of these says ends a turn."""
    stops: set[int] = set()
    for owner in owners:
        ids = getattr(owner, "eos_token_id", None)
        stops.update([ids] if isinstance(ids, int) else ids or ())
    return stops


def _attends_fully(config: Any, context_length: int) -> bool:
    """Whether every token sees all before it, at any length. A short trial pass would not show that."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("dynamic", "longrope"):
        return False
    if kinds := getattr(config, "layer_types", None):
        return set(kinds) == {"full_attention"}
    window = getattr(config, "sliding_window", None)
    return not window or window >= context_length


def _switch_to_packed(model: Any, size: int) -> bool:
    """Give the model packed attention, if a trial gives the logits of plain passes. Returns whether it did."""
    prompt = tuple(size * index // 13 for index in range(1, 13))
    rounds = [[(), prompt[:2], prompt[4:7]], [prompt[:3]]]
    plain = PlainPasses(model)
    expected = np.array([plain.logits(plain.open(prompt), path) for paths in rounds for path in paths])
    original = model.config._attn_implementation
    try:
        model.set_attn_implementation(ATTENTION)
        packed = PackedPasses(model, cache_bytes=0)
        context = packed.open(prompt)
        found = np.concatenate([np.array(packed.run([(context, paths)])[0]) for paths in rounds])
        tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
        if np.abs(found - expected).mean() <= tolerance * expected.std():
            return True
    except Exception as error:
        log.info("Packed passes do not suit this architecture: %s", _first_line(error))
    model.set_attn_implementation(original)
    return False


def _explain(source: str, revision: str | None, error: BaseException) -> str:
    """Why a model did not load, and the fix. transformers wraps the hub's errors in its own."""
    causes = []
    link: BaseException | None = error
    while link is not None and link not in causes:
        causes.append(link)
        link = link.__cause__ or link.__context__

    def caused_by(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if caused_by(hub_errors.GatedRepoError):
        return f"{source} is gated. Accept its licence on its Hugging Face page, then set HF_TOKEN."
    if caused_by(hub_errors.RevisionNotFoundError):
        return f"{source} has no revision {revision!r}. Name one of its branches, tags or commits."
    if caused_by(hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError):
        return f"{source} is neither a folder nor a known model. Check the name; if private, set HF_TOKEN."
    if caused_by(hub_errors.LocalEntryNotFoundError, hub_errors.HfHubHTTPError):
        return (
            f"{source} is not in the cache and could not be downloaded. "
            "Check the name, the network and HF_HUB_OFFLINE, or name a folder."
        )
    if caused_by(MemoryError) or any(text in str(error) for text in ("out of memory", "allocate memory")):
        return f"{source} does not fit: out of memory. Use a smaller model, the dtype bfloat16, or vLLM."
    if caused_by(ImportError):
        return f"{source} needs a package that is missing ({_first_line(error)}). Install it with pip."
    return (
        f"{source} is not a checkpoint that transformers {transformers.__version__} can run: "
        f"{_first_line(error)}. Name a complete causal language model with its tokenizer."
    )


def _first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
