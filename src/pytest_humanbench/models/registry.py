"""From the name after --model to an entry."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

from msgspec.structs import replace

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.files import read_toml
from pytest_humanbench.formats import check_format, validated
from pytest_humanbench.models.access import checked_url
from pytest_humanbench.models.checkpoints import with_adapter_base
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.models.misplaced_keys import refuse_keys
from pytest_humanbench.models.services import ANY_SERVER, SERVER_KEY_VARIABLE, SERVICES

_NAMING = "Other models are named vllm:ID, local:ID or openai:ID, or reached with --humanbench-url."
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
    refuse_keys(name, {}, "--model")
    addresses = tuple(checked_url(url, "--humanbench-url") for url in urls)
    builtins = builtin_models()
    if name in entries:
        return _entry(name, entries[name], builtins, addresses, f"Model {name!r} in {where}")
    if not (addresses or name in builtins or _service_of(name)):
        raise UsageError(f"Unknown model {name!r}. {_nearest(name, [*entries, *builtins])} {_NAMING}")
    return _entry(name, {"source": name}, builtins, addresses, f"Model {name!r}")


def _service_of(name: str) -> str | None:
    """The service in SERVICE:ID, or None if the name has no such prefix."""
    prefix, colon, _ = name.partition(":")
    return prefix if colon and prefix in SERVICES else None


def _nearest(name: str, known: Sequence[str]) -> str:
    """A sentence that offers the name with its prefix corrected, or else one of the `known` names."""
    if os.path.exists(os.path.expanduser(name)):
        return f"To run these files, say what serves them: vllm:{name} or local:{name}."
    prefix, colon, model_id = name.partition(":")
    prefix_hint = suggestion(prefix, SERVICES)
    if colon and prefix_hint.startswith("Did you mean"):
        return prefix_hint.replace("'?", f":{model_id}'?")
    return suggestion(name, known)


def _entry(
    name: str, table: object, builtins: Mapping[str, ModelEntry], urls: tuple[str, ...], where: str
) -> ModelEntry:
    """The checked entry that a model's `table` describes, asked at `urls` if there are any."""
    if not isinstance(table, Mapping):
        raise UsageError(f'{where} must be a table, with at least source = "vllm:ID".')
    refuse_keys(name, table, where)
    if "name" in table:
        raise UsageError(f"{where}: the table's heading is the model's name. Remove `name`.")
    own = validated({"name": name, "service": "server", "source": name, **table}, ModelEntry, where)
    own_urls = tuple(checked_url(url, f"{where}, urls") for url in own.urls)
    entry = _with_source(own, table, builtins, bool(urls or own_urls), where)
    if not (urls or own_urls):
        entry = with_adapter_base(entry, where)

    if entry.family is None:
        families = (builtin.family for builtin in builtins.values() if builtin.source == entry.source)
        entry = replace(entry, family=next(families, None))
    if (urls or own_urls) and not entry.classical:
        entry = replace(entry, urls=urls or own_urls, service=ANY_SERVER if entry.managed else entry.service)
    if urls and entry.hosted and not entry.key_variable:
        # A service's own key is not sent to a URL that was meant for any model.
        entry = replace(entry, key_variable=SERVER_KEY_VARIABLE)
    _check(entry, where)
    return entry


def _with_source(
    own: ModelEntry, table: Mapping[str, Any], builtins: Mapping[str, ModelEntry], has_urls: bool, where: str
) -> ModelEntry:
    """The entry with its source resolved: SERVICE:ID is split, and a short name fills what `table` leaves out."""
    if service := _service_of(own.source):
        return replace(own, service=service, source=own.source.partition(":")[2])
    if own.source in builtins and ("service" not in table or own.managed):
        builtin = builtins[own.source]
        inheritable = ["family", "thinking", "service"]
        if not has_urls:  # a running server has its own window
            inheritable.append("context_length")
        inherited = {field: getattr(builtin, field) for field in inheritable if field not in table}
        return replace(own, source=builtin.source, **inherited)
    if has_urls or "service" in table:
        return own
    if "source" in table:
        hint = _nearest(own.source, list(builtins))
        raise UsageError(f"{where}: unknown source {own.source!r}. {hint} {_NAMING}")
    raise UsageError(f'{where} needs a source, such as "vllm:ID" or "llama3.1-70b", or urls.')


def _check(entry: ModelEntry, where: str) -> None:
    """Refuse what the fields' types allow and a run cannot use."""
    service = entry.served_by
    if not entry.source.strip():
        raise UsageError(f"{where}: the model's id is missing. Write {entry.service}:ID.")
    if service.kind in ("running", "hosted") and not (service.url or entry.urls):
        raise UsageError(f"{where}: say where the server runs, with --humanbench-url or the entry's urls.")
    if clashes := sorted(_OWN_BODY_FIELDS.intersection(entry.extra_body)):
        raise UsageError(
            f"{where}: extra_body may not set {clashes[0]}, which the run sets itself. "
            "Sampling settings go under sampling."
        )
    _check_sampling(entry.sampling, where)


def _check_sampling(sampling: Sampling, where: str) -> None:
    for field, value, fits, allowed in (
        ("temperature", sampling.temperature, lambda v: 0 <= v < math.inf, "0 or more"),
        ("top_p", sampling.top_p, lambda v: 0 < v <= 1, "above 0 and at most 1"),
        ("top_k", sampling.top_k, lambda v: 0 <= v < 2**31, "0 (off) or more"),
        ("min_p", sampling.min_p, lambda v: 0 <= v <= 1, "from 0 to 1"),
        ("max_tokens", sampling.max_tokens, lambda v: 1 <= v < 2**31, "1 or more"),
    ):
        if value is not None and not fits(value):
            raise UsageError(f"{where}: sampling.{field} is {value}, and must be {allowed}.")
