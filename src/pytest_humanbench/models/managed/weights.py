"""Where a model's files are, and an identity of its weights that a resumed run can compare.

An identity reads `MODEL + ADAPTER #FILES`. MODEL and ADAPTER are each a hub id with its commit, or a quick hash of a
folder. FILES is a hash of every byte of the local files that shape the answers. Early runs stored no FILES.
"""

import asyncio
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import flags, hub
from pytest_humanbench.models.managed.digests import sampled_digest, whole_digest

_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?(:[\w.-]+)?")
_IDENTITY = re.compile(r"(?P<parts>.*?)(?: #(?P<files>[0-9a-f]{32}))?", re.DOTALL)
_UNKNOWN = "(commit unknown)"
_SAMPLED_FILES = {".safetensors", ".bin", ".pt", ".pth", ".gguf", ".json", ".model", ".jinja", ".txt", ".py"}
_MODEL_FILES = _SAMPLED_FILES | {".tiktoken", ".v1", ".v2", ".v3", ".v7"}
# What a trainer leaves beside a checkpoint. No server reads it, and an optimizer is several times the model's size.
_TRAINING_FILE = re.compile(r"(optimizer|scheduler|scaler|rng_state|trainer_state|training_args).*|\w+_results\.json")
_FILE_FLAGS = ("--chat-template", "--tokenizer", "--hf-config-path", "--generation-config")
_QUANTIZATION_FILES = ("quantize_config.json", "quant_config.json", "hf_quant_config.json")
_READERS = 8


def locate(source: str, what: str) -> str:
    """`source` as a server takes it: a path that exists, or else what may be a hub id."""
    path = os.path.expanduser(source)
    if os.path.exists(path):
        return os.path.abspath(path)
    if _HUB_ID.fullmatch(source) or re.match(r"\w+://", source):
        return source
    raise RunFailure(
        f"The {what} folder {os.path.abspath(path)} does not exist. "
        "Correct the path, or give a hub id such as HuggingFaceTB/SmolLM2-135M-Instruct."
    )


def read_config(source: str, revision: str | None, name: str) -> dict[str, Any]:
    """A JSON file from the model's folder or the hub's cache. Empty if it is not on this machine."""
    folder = Path(source)
    if not os.path.exists(source):
        folder = hub.cache_folder(source) / "snapshots" / (hub.commit(source, revision) or "absent")
    try:
        config = json.loads((folder / name).read_bytes())
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


def model_config(source: str, revision: str | None) -> dict[str, Any]:
    """The language model's settings, with its quantisation's. Empty if config.json is not on this machine."""
    config = read_config(source, revision, "config.json")
    inner = config.get("text_config")  # of a model that also takes images
    if isinstance(inner, dict):
        config |= inner
    for name in _QUANTIZATION_FILES:
        if config and not config.get("quantization_config"):
            config["quantization_config"] = read_config(source, revision, name)
    return config


def current_weights(entry: ModelEntry) -> str | None:
    """The identity that the entry's server would report, found without starting it or using the network.

    Returns None for a server that the run does not start, a folder that cannot be read, and a hub model that is not
    in the cache. A large file is read in full only if it has changed since it was last hashed.
    """
    if not entry.managed:
        return None
    try:
        found = _served_weights(entry, Event())
    except RunFailure:
        return None
    return None if _UNKNOWN in found else found


async def read_weights(entry: ModelEntry) -> str:
    """The identity of what the entry's server loads. Cancelling this ends the reading, which can take minutes."""
    stop = Event()
    try:
        return await asyncio.to_thread(_served_weights, entry, stop)
    finally:
        stop.set()


def same_weights(stored: str, current: str) -> bool:
    """Whether two identities are of the same weights, as far as the less exact one can tell."""
    stored_parts, stored_files = _split(stored)
    current_parts, current_files = _split(current)
    if not (stored_files and current_files):
        return stored_parts == current_parts
    return stored_files == current_files and _hub_parts(stored_parts) == _hub_parts(current_parts)


def same_files(first: str, second: str) -> bool:
    """Whether two identities agree on the local files, whatever was fetched from the hub between them."""
    return _split(first)[1] == _split(second)[1]


def identity(source: str, revision: str | None = None) -> str:
    """A quick hash of a folder, or a hub id with the commit that was last fetched."""
    if not os.path.exists(source):
        unresolved = f"{revision or 'main'} {_UNKNOWN}"
        return f"{source}@{hub.commit(source, revision) or unresolved}"
    path = Path(source)
    digest = sha256()
    with _reading(path):
        files = [path] if path.is_file() else [each for each in path.iterdir() if each.suffix in _SAMPLED_FILES]
        for file in sorted(filter(Path.is_file, files)):
            digest.update(os.fsencode(file.name) + b"\0" + sampled_digest(file))
    return f"sha256:{digest.hexdigest()[:32]}"


def _split(weights: str) -> tuple[str, str | None]:
    found = _IDENTITY.fullmatch(weights)
    assert found, "the pattern takes any text"
    return found["parts"], found["files"]


def _hub_parts(parts: str) -> str:
    return re.sub(r"sha256:\w+", "", parts)


def _served_weights(entry: ModelEntry, stop: Event) -> str:
    places = {"model": locate(entry.source, "model")}
    parts = identity(places["model"], flags.revision(entry))
    if entry.lora:
        places["adapter"] = locate(entry.lora, "adapter")
        parts += f" + {identity(places['adapter'])}"
    places |= {flag: flags.flag_value(entry.server_flags, flag) or "" for flag in _FILE_FLAGS}
    with _reading(Path(places["model"])):
        files = {
            f"{role}/{name}": file
            for role, place in places.items()
            if os.path.exists(place)
            for name, file in _model_files(Path(place))
        }
        return f"{parts} #{_digest_of(files, stop)}" if files else parts


def _model_files(place: Path) -> Iterator[tuple[str, Path]]:
    """The files that a server may read from a folder, with their names in it; or the one file that `place` is."""
    if place.is_file():
        yield "", place
        return
    names = {path.name for path in place.iterdir() if path.suffix in _MODEL_FILES}
    names = {name for name in names if not _TRAINING_FILE.fullmatch(name)}
    names.update(f"{path.parent.name}/{path.name}" for path in place.glob("additional_chat_templates/*.jinja"))
    # An index may name shards in a folder below. Other folders there are usually other checkpoints.
    for index in place.glob("*.index.json"):
        shards = read_config(str(place), None, index.name).get("weight_map")
        if isinstance(shards, dict):
            names.update(map(str, shards.values()))
    yield from ((name, place / name) for name in names if (place / name).is_file())


def _digest_of(files: dict[str, Path], stop: Event) -> str:
    names = sorted(files)
    digest = sha256()
    with ThreadPoolExecutor(_READERS) as readers:
        try:
            contents = list(readers.map(lambda name: whole_digest(files[name], stop), names))
        finally:
            stop.set()  # after an error or Ctrl-C, the other readers need not finish
    for name, content in zip(names, contents, strict=True):
        digest.update(os.fsencode(name) + b"\0" + content)
    return digest.hexdigest()[:32]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunFailure(f"Cannot read {error.filename or path}: {error.strerror}. Check its permissions.") from None
