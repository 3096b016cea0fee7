"""Reading users' TOML files and writing ours, with errors that name the file and the fix."""

import codecs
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
    try:
        with path.open("rb") as file:
            # A pipe states no size, so the reading is bounded as well.
            if (size := os.fstat(file.fileno()).st_size) <= limit and len(
                data := file.read(size or limit + 1)
            ) <= limit:
                return data
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    raise UsageError(f"{path} is larger than {limit // 2**20} MB, the limit for this kind of file.")


def unicode_encoding(data: bytes) -> str:
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def read_text(path: Path, limit: int = MAX_TOML_BYTES) -> str:
    """A user's text file: UTF-8, or UTF-16 with a byte-order mark."""
    data = read_bytes(path, limit)
    try:
        return re.sub(r"\r\n?", "\n", data.decode(unicode_encoding(data)))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8.") from None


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
    """Strict JSON: NaN and infinities become null."""
    data = msgspec.json.encode(value)
    write_file(path, (msgspec.json.format(data, indent=1) if indent else data) + b"\n")


def file_name(name: str) -> str:
    """A safe file name that stays readable, and differs wherever the names do."""
    safe = re.sub(r"[^A-Za-z0-9_.=+-]+", "-", name).strip(".-")[-100:]
    return safe if safe == name else f"{safe}-{sha256(name.encode()).hexdigest()[:6]}".lstrip(".-")


def data_files(kind: str, root: Path | None) -> dict[str, Path]:
    """The packaged TOML files of a kind by their stem, then the project's own, which win on a clash."""
    folders = [Path(str(resources.files(f"pytest_humanbench.{kind}"))), *([root / kind] if root else [])]
    paths = (path for folder in folders for path in sorted(folder.glob("*.toml")))
    return {path.stem: path for path in paths if not path.name.startswith((".", "~"))}
