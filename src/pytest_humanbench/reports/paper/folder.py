"""An export's folder, in which only files that an export wrote, and that nobody has changed since, are replaced."""

import os
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from pytest_humanbench.errors import UsageError, listed
from pytest_humanbench.files import write_file, write_json, writing
from pytest_humanbench.formats import Format

LISTING = "export.json"


class _Listing(Struct, forbid_unknown_fields=True):
    format: int
    exported: dict[str, list[str]]  # each file's digest; while it is being replaced, the old one too


_LISTING_FILE = Format(_Listing)


def check_folder(out: Path) -> None:
    """What can be known before the files are made."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Name a folder for the export.")
    _exported(out)


def write_export(out: Path, files: Mapping[str, bytes]) -> None:
    """Nothing is written if a file of the user's is in the way."""
    digests = {name: sha256(content).hexdigest() for name, content in files.items()}
    before = _exported(out)
    found = {name: _digest(out / name) for name in {*files, *before} if os.path.lexists(out / name)}
    ours = {name: digest for name, digest in found.items() if digest in (*before.get(name, ()), digests.get(name))}
    if foreign := sorted(found.keys() & files.keys() - ours.keys()):
        raise UsageError(
            f"{out} holds files that an export did not write, or that were edited since: {listed(foreign, 5)}. "
            "Nothing was written. Move them, or choose another folder."
        )
    # So that an export which is interrupted can be made again.
    both = {name: [each[name] for each in (ours, digests) if name in each] for name in sorted({*ours, *digests})}
    write_json(out / LISTING, _Listing(_LISTING_FILE.version, both))
    for name in ours.keys() - files.keys():
        with writing(out / name):
            (out / name).unlink()
    for name, content in files.items():
        write_file(out / name, content)
    write_json(out / LISTING, _Listing(_LISTING_FILE.version, {name: [each] for name, each in digests.items()}))


def _exported(out: Path) -> dict[str, list[str]]:
    if not os.path.lexists(out / LISTING):
        return {}
    try:
        listing = _LISTING_FILE.read_json(out / LISTING)
    except UsageError:
        raise UsageError(f"{out / LISTING} is no export's list of files. Move it, or choose another folder.") from None
    return {
        name: each for name, each in listing.exported.items() if (out / name).resolve().is_relative_to(out.resolve())
    }


def _digest(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return sha256(path.read_bytes()).hexdigest()
    return ""
