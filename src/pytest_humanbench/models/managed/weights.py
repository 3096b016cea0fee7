"""Where a model's files are, and an identity of its weights that a resumed run can compare."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from pytest_humanbench.errors import RunFailure

_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?(:[\w.-]+)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_MODEL_FILES = {".safetensors", ".bin", ".pt", ".pth", ".gguf", ".json", ".model", ".jinja", ".txt", ".py"}
_WHOLE_FILE_BYTES = 2**24
_SAMPLE_BYTES = 4096
_EVEN_SAMPLES = 256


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
        folder = _cache_folder(source) / "snapshots" / (_commit(source, revision) or "absent")
    try:
        config = json.loads((folder / name).read_bytes())
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


def identity(source: str, revision: str | None = None) -> str:
    """A hash of a folder's content, or a hub id with the commit that the server has just fetched."""
    if not os.path.exists(source):
        unresolved = f"{revision or 'main'} (commit unknown)"
        return f"{source}@{_commit(source, revision) or unresolved}"
    path = Path(source)
    digest = sha256()
    try:
        files = [path] if path.is_file() else [each for each in path.iterdir() if each.suffix in _MODEL_FILES]
        for file in sorted(filter(Path.is_file, files)):
            digest.update(os.fsencode(file.name) + b"\0" + _file_digest(file))
    except OSError as error:
        raise RunFailure(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    return f"sha256:{digest.hexdigest()[:32]}"


def _cache_folder(hub_id: str) -> Path:
    """Where the hub's library keeps a model."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    return Path(os.path.expanduser(cache), "models--" + hub_id.replace("/", "--"))


def _commit(hub_id: str, revision: str | None) -> str | None:
    """The commit that a revision stood for when it was last fetched."""
    if revision and _COMMIT.fullmatch(revision):
        return revision
    try:
        return (_cache_folder(hub_id) / "refs" / (revision or "main")).read_text().strip()
    except (OSError, ValueError):
        return None


def _file_digest(path: Path) -> bytes:
    """A hash of a file's content.

    Small files count in full. Large ones are sampled: evenly, and from the middle of every tensor.
    """
    size = path.stat().st_size
    digest = sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= _WHOLE_FILE_BYTES:
            digest.update(file.read())
            return digest.digest()
        offsets = list(range(0, size, size // _EVEN_SAMPLES))
        if path.suffix == ".safetensors":
            offsets += _tensor_middles(file)
        for offset in sorted(offsets):
            file.seek(min(max(offset, 0), size))
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.digest()


def _tensor_middles(file: BinaryIO) -> list[int]:
    """The offset of the middle of each tensor in a safetensors file."""
    length = int.from_bytes(file.read(8), "little")
    try:
        header = json.loads(file.read(min(length, _WHOLE_FILE_BYTES)))
        header.pop("__metadata__", None)
        return [8 + length + int(sum(tensor["data_offsets"])) // 2 for tensor in header.values()]
    except (ValueError, TypeError, KeyError, AttributeError):
        return []  # the server will say what is wrong with the file
