"""Hashes of a checkpoint's files: of every byte, and of samples."""

import json
import os
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import BinaryIO

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.files import write_file
from pytest_humanbench.models.managed.hub import cache_home

SETTLED_SECONDS = 2  # a file system's clock may be this coarse, so a newer file can change with no new date

_SMALL_FILE_BYTES = 2**24
_BLOCK_BYTES = 2**22
_SAMPLE_BYTES = 4096
_EVEN_SAMPLES = 256


def whole_digest(path: Path, stop: Event) -> bytes:
    """A hash of every byte. That of a large file is kept until the file is next written to, moved or touched."""
    status = path.stat()
    if status.st_size <= _SMALL_FILE_BYTES:
        return sha256(path.read_bytes()).digest()
    kept = _keeping_place(path)
    with suppress(OSError):
        if len(known := kept.read_bytes()) == sha256().digest_size:
            return known
    is_settled = time.time() - status.st_ctime >= SETTLED_SECONDS
    digest = sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            if stop.is_set():
                raise CancelledError
            digest.update(block)
    if is_settled and _keeping_place(path) == kept:
        with suppress(RunFailure):  # a home folder that cannot be written only costs time
            write_file(kept, digest.digest())
    return digest.digest()


def _keeping_place(path: Path) -> Path:
    """Where the hash of a file in its present state is kept."""
    status = path.stat()
    # No copying tool can set the time of the last change. The samples are for mounts that make it up.
    state = (os.path.realpath(path), status.st_ino, status.st_mtime_ns, status.st_ctime_ns, sampled_digest(path))
    return cache_home() / "pytest-humanbench" / "digests" / sha256(ascii(state).encode()).hexdigest()


def sampled_digest(path: Path) -> bytes:
    """A quick hash, which stored runs hold, so it may not change.

    Small files count in full. Large ones are sampled: evenly, and from the middle of every tensor.
    """
    size = path.stat().st_size
    digest = sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= _SMALL_FILE_BYTES:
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
        header = json.loads(file.read(min(length, _SMALL_FILE_BYTES)))
        header.pop("__metadata__", None)
        return [8 + length + int(sum(tensor["data_offsets"])) // 2 for tensor in header.values()]
    except (ValueError, TypeError, KeyError, AttributeError):
        return []  # the server will say what is wrong with the file
