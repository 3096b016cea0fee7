"""What the model hub's library keeps on this machine. Nothing here uses the network."""

import os
import re
from pathlib import Path

_COMMIT = re.compile(r"[0-9a-f]{40}")


def cache_home() -> Path:
    """The user's folder for caches."""
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"))


def cache_folder(hub_id: str) -> Path:
    """Where a model is downloaded to."""
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or _home() / "hub"
    return _expanded(cache) / ("models--" + hub_id.replace("/", "--"))


def commit(hub_id: str, revision: str | None) -> str | None:
    """The commit that a revision stood for when it was last fetched."""
    if revision and _COMMIT.fullmatch(revision):
        return revision
    try:
        return (cache_folder(hub_id) / "refs" / (revision or "main")).read_text().strip()
    except (OSError, ValueError):
        return None


def stored_token() -> str:
    """The token that `hf auth login` saved; empty if there is none."""
    try:
        return _expanded(os.environ.get("HF_TOKEN_PATH") or _home() / "token").read_text().strip()
    except (OSError, ValueError):
        return ""


def _home() -> Path:
    return _expanded(os.environ.get("HF_HOME") or cache_home() / "huggingface")


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expandvars(os.path.expanduser(path)))
