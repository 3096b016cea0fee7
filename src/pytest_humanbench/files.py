"""Reading users' TOML files and writing ours, with errors that name the file and the fix."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec

from pytest_humanbench.errors import RunFailure, UsageError

MAX_TOML_BYTES = 64 * 2**20


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content. Raises a usage error if it cannot be read, or has more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= limit:
                # A pipe states no size. A file's own size spares a buffer as large as the limit.
                data = file.read(size or limit + 1)
                if len(data) <= limit:
                    return data
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    raise UsageError(f"{path} is larger than {limit // 2**20} MB, the limit for this kind of file.")


def text_encoding(data: bytes) -> str | None:
    """The codec that reads `data`: UTF-8, UTF-16 or Windows-1252. None if it is not text in any of them."""
    from charset_normalizer import from_bytes

    # With an empty sample the first that decodes wins. Judged by its looks, UTF-8's "xÉx" can lose to "xÃ‰x".
    match = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        return None
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def read_text(path: Path, limit: int = MAX_TOML_BYTES) -> str:
    """The text of a user's file, with no byte-order mark and with Unix line ends."""
    data = read_bytes(path, limit)
    encoding = text_encoding(data)
    if encoding is None:
        raise UsageError(f"{path} holds no plain text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text.")
    return re.sub(r"\r\n?", "\n", data.decode(encoding))


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        spaces = " Replace its no-break spaces with plain ones." if "\xa0" in text else ""
        raise UsageError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and decimals a point.{spaces}"
        ) from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into an error that users can act on."""
    try:
        yield
    except OSError as error:
        raise RunFailure(
            f"Cannot write {path}: {error.strerror}. Free some space, or choose a folder that can be written."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole, so that a failure loses nothing."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object, indent: bool = True) -> None:
    """Write `value` as strict JSON, in which NaN and infinities become null."""
    data = msgspec.json.encode(value)
    if indent:
        data = msgspec.json.format(data, indent=1)
    write_file(path, data + b"\n")


def file_name(name: str) -> str:
    """A safe file name that stays readable, and differs wherever the names do."""
    safe = re.sub(r"[^A-Za-z0-9_.=+-]+", "-", name).strip(".-")[-100:]
    if safe == name:
        return name
    digest = sha256(name.encode()).hexdigest()[:6]
    return f"{safe}-{digest}".lstrip(".-")


def data_files(kind: str, root: Path | None) -> dict[str, Path]:
    """The packaged TOML files of a kind by their stem, then the project's own, which win on a clash."""
    packaged = Path(str(resources.files(f"pytest_humanbench.{kind}")))
    folders = [packaged, root / kind] if root else [packaged]
    paths = (path for folder in folders for path in sorted(folder.glob("*.toml")))
    return {path.stem: path for path in paths if not path.name.startswith((".", "~"))}
