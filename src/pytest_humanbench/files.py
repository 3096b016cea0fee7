"""Reading users' TOML files and writing ours, with errors that name the file and the fix."""

import errno
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib import resources
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from pytest_humanbench.errors import RunFailure, UsageError

MAX_TOML_BYTES = 64 * 2**20
MAX_TOML_DEPTH = 32
_KEY_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_LONG_NUMBER = re.compile(r"[=,\[]\s*+[-+]?\d[\da-fA-Fxo_.]{1000}")
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{MAX_TOML_DEPTH}}}", re.MULTILINE)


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
    too_deep = UsageError(f"{path} nests tables or lists more than {MAX_TOML_DEPTH} deep. Flatten them.")
    too_large = UsageError(f"{path} holds a whole number of more than 64 bits. Write a smaller one, or quote it.")
    # The parser's time grows with the square of a key's parts, and it takes 100 bytes for each digit.
    if "[" * 1000 in text or _DEEP_KEY.search(text):
        raise too_deep
    if _LONG_NUMBER.search(text):
        raise too_large
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        spaces = " Replace its no-break spaces with plain ones." if "\xa0" in text else ""
        raise UsageError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and decimals a point.{spaces}"
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise too_large from None
    level: list[Any] = [document]
    for _ in range(MAX_TOML_DEPTH):
        values = [value for each in level for value in (each.values() if isinstance(each, dict) else each)]
        if any(type(value) is int and value.bit_length() > 64 for value in values):
            raise too_large
        if not (level := [value for value in values if isinstance(value, dict | list)]):
            return document
    raise too_deep


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into an error that users can act on."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some space" if is_full else "Choose a place that can be written"
        raise RunFailure(f"Cannot write {path}: {error.strerror}. {advice}.") from None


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


def is_replaceable(path: Path, mark: bytes) -> bool:
    """Whether `path` is free, or opens as the files that we write there do. `mark` is a pattern."""
    if not path.is_file():
        return not path.is_dir()
    with suppress(OSError), path.open("rb") as file:
        opening = file.read(2000)
        return not opening or bool(re.search(mark, opening))
    return False


def check_replaceable(path: Path, mark: bytes, kind: str) -> None:
    if not is_replaceable(path, mark):
        raise UsageError(f"{path} exists and is not {kind} of ours. Move it, or name another file.")


def replace_keeping(path: Path, content: bytes, folder: Path, kind: str) -> Path | None:
    """Write the file. Other content that it had is kept in `folder`, and that copy is returned."""
    with writing(path):
        before = path.read_bytes() if path.is_file() else b""
    is_other = before not in (b"", content)
    copy = next(free for n in count(1) if not (free := folder / f"replaced-{kind}-{n}.json").exists())
    if is_other:
        write_file(copy, before)
    write_file(path, content)
    return copy if is_other else None


def write_json(path: Path, value: object, indent: bool = True) -> None:
    write_file(path, as_json(value, indent))


def as_json(value: object, indent: bool = True) -> bytes:
    """Strict JSON, in which NaN and infinities become null."""
    data = msgspec.json.encode(value)
    return (msgspec.json.format(data, indent=1) if indent else data) + b"\n"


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
