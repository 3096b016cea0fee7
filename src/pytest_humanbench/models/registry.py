"""From the name after --model to an entry."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any, get_args
from urllib.parse import urlsplit

from msgspec.structs import replace

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.files import read_toml
from pytest_humanbench.formats import check_format, validated
from pytest_humanbench.models.entry import ModelEntry, Service

SERVER_KEY_VARIABLE = "HUMANBENCH_API_KEY"

_SERVICES = get_args(Service)
_NAMING = "Other models are named vllm:ID, local:ID or openai:ID, or reached with --humanbench-url."
_KEY_FIELDS = {"api_key", "api-key", "apikey", "key", "token", "authorization"}
_OWN_BODY_FIELDS = {
    "model", "messages", "n", "stream", "seed", "response_format", "form",
    "temperature", "top_p", "top_k", "min_p", "max_tokens", "max_completion_tokens",
}  # fmt: skip


@cache
def builtin_models() -> Mapping[str, ModelEntry]:
    """The built-in short names."""
    path = Path(__file__).parent / "data" / "models.toml"
    data = read_toml(path)
    check_format(data.get("format"), 1, path)
    tables = data["models"].items()
    return MappingProxyType({name: _entry(name, table, {}, (), str(path)) for name, table in tables})


def resolve_model(
    name: str,
    entries: Mapping[str, Mapping[str, Any]],
    urls: Sequence[str] = (),
    where: str = "the configuration",
) -> ModelEntry:
    """The entry for `name`, among the user's `entries` (read from `where`) and the built-in ones.

    With `urls`, from --humanbench-url, the model is asked there and nothing is started.
    """
    if not name.strip() or not name.isprintable():
        raise UsageError(f"{name!r} is not a model's name. Try --model smollm2-135m.")
    if "://" in name:
        raise UsageError("--model takes a name, not a URL. Give the URL with --humanbench-url.")
    addresses = tuple(checked_url(url, "--humanbench-url") for url in urls)
    builtins = builtin_models()
    if name in entries:
        return _entry(name, entries[name], builtins, addresses, f"Model {name!r} in {where}")
    if not (addresses or name in builtins or _service_of(name)):
        raise UsageError(f"Unknown model {name!r}. {_nearest(name, [*entries, *builtins])} {_NAMING}")
    return _entry(name, {"source": name}, builtins, addresses, f"Model {name!r}")


def checked_url(url: str, where: str) -> str:
    """A server's base URL. Errors never repeat it, as it may hold a secret."""
    example = "Write it like http://127.0.0.1:8000/v1."
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise UsageError(f"{where}: this is not a valid http or https URL. {example}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            f"{where}: a URL is stored with results, so it may not hold a user name, a password or a query. "
            f"Put the key in {SERVER_KEY_VARIABLE}. {example}"
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return f"{parts.scheme}://{parts.netloc}{path}"


def _service_of(name: str) -> str | None:
    prefix, colon, _ = name.partition(":")
    return prefix if colon and prefix in _SERVICES else None


def _nearest(name: str, known: Sequence[str]) -> str:
    prefix, colon, rest = name.partition(":")
    if colon and (hint := suggestion(prefix, _SERVICES)).startswith("Did you mean"):
        return hint.replace("'?", f":{rest}'?")
    return suggestion(name, known)


def _entry(
    name: str, table: object, builtins: Mapping[str, ModelEntry], urls: tuple[str, ...], where: str
) -> ModelEntry:
    if not isinstance(table, Mapping):
        raise UsageError(f'{where} must be a table, with at least source = "vllm:ID".')
    extra_body = table.get("extra_body")
    if _KEY_FIELDS & {key.lower() for key in [*table, *(extra_body if isinstance(extra_body, dict) else ())]}:
        raise UsageError(
            f"{where}: a key does not belong in a file. Put it in an environment variable, "
            f'and name that with key_variable = "MY_KEY" (or use {SERVER_KEY_VARIABLE}).'
        )
    if "name" in table:
        raise UsageError(f"{where}: the table's heading is the model's name. Remove `name`.")
    own = validated({"name": name, "service": "server", "source": name, **table}, ModelEntry, where)
    own_urls = tuple(checked_url(url, f"{where}, urls") for url in own.urls)
    running = bool(urls or own_urls)

    if service := _service_of(own.source):
        entry = replace(own, service=service, source=own.source.partition(":")[2])
    elif own.source in builtins and table.get("service") in (None, "vllm", "local"):
        builtin = builtins[own.source]
        # A running server has its own window.
        inherited = ["source", "family", "thinking", "service", *(() if running else ["context_length"])]
        entry = replace(own, **{f: getattr(builtin, f) for f in inherited if f == "source" or f not in table})
    elif running or "service" in table:
        entry = own
    elif "source" in table:
        hint = _nearest(own.source, list(builtins))
        raise UsageError(f"{where}: unknown source {own.source!r}. {hint} {_NAMING}")
    else:
        raise UsageError(f'{where} needs a source, such as "vllm:ID" or "llama3.1-70b", or urls.')

    if entry.family is None:
        entry = replace(entry, family=next((b.family for b in builtins.values() if b.source == entry.source), None))
    if running and entry.service != "classical":
        entry = replace(entry, urls=urls or own_urls, service="server" if entry.managed else entry.service)
    if urls and entry.hosted and not entry.key_variable:
        # A service's own key is not sent to a URL that was meant for any model.
        entry = replace(entry, key_variable=SERVER_KEY_VARIABLE)
    _check(entry, where)
    return entry


def _check(entry: ModelEntry, where: str) -> None:
    if not entry.source.strip():
        raise UsageError(f"{where}: the model's id is missing. Write {entry.service}:ID.")
    if entry.service in ("server", "llama-server") and not entry.urls:
        raise UsageError(f"{where}: say where the server runs, with --humanbench-url or the entry's urls.")
    if entry.key_variable is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", entry.key_variable):
        raise UsageError(f"{where}: key_variable is the name of an environment variable, not the key itself.")
    if any(re.match(r"--(api[-_]key|hf[-_]token)", flag) for flag in entry.server_flags):
        raise UsageError(
            f"{where}: server_flags may not hold a key. The server gets one of its own, and reads HF_TOKEN."
        )
    if clashes := sorted(_OWN_BODY_FIELDS.intersection(entry.extra_body)):
        raise UsageError(
            f"{where}: extra_body may not set {clashes[0]}, which the run sets itself. "
            "Sampling settings go under sampling."
        )
    sampling = entry.sampling
    for field, value, fits, allowed in (
        ("temperature", sampling.temperature, lambda v: 0 <= v < math.inf, "0 or more"),
        ("top_p", sampling.top_p, lambda v: 0 < v <= 1, "above 0 and at most 1"),
        ("top_k", sampling.top_k, lambda v: 0 <= v < 2**31, "0 (off) or more"),
        ("min_p", sampling.min_p, lambda v: 0 <= v <= 1, "from 0 to 1"),
        ("max_tokens", sampling.max_tokens, lambda v: 1 <= v < 2**31, "1 or more"),
    ):
        if value is not None and not fits(value):
            raise UsageError(f"{where}: sampling.{field} is {value}, and must be {allowed}.")
