"""Where a model that the run does not start is asked, and with what key."""

import os
import re
from urllib.parse import urlsplit

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.secrets import MASK, scrub
from pytest_humanbench.models.services import SERVER_KEY_VARIABLE

_PLAIN_SEGMENT = re.compile(r"v\d+[a-z]*\d*|[a-z]{0,11}|[a-z]{1,11}-[a-z]{1,8}")


def base_urls(entry: ModelEntry) -> tuple[str, ...]:
    """The entry's own URLs, or else the one in its service's variable, or else the service's usual one."""
    if entry.urls:
        return entry.urls
    service = entry.served_by
    if service.url_variable and (address := os.environ.get(service.url_variable)):
        if service.default_port and "://" not in address:
            port = "" if ":" in address else f":{service.default_port}"
            address = f"http://{address}{port}"
        return (checked_url(address, service.url_variable),)
    assert service.url, "resolve_model refuses an entry with no address"
    return (service.url,)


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


def path_secrets(url: str) -> list[str]:
    """The parts of a URL's path that are no plain words. Some gateways take their key there."""
    return [segment for segment in urlsplit(url).path.split("/") if not _PLAIN_SEGMENT.fullmatch(segment)]


def shown_url(url: str) -> str:
    """The URL as it may be shown and stored."""
    parts = urlsplit(url)
    hidden = path_secrets(url)
    path = "/".join(MASK if segment in hidden else segment for segment in parts.path.split("/"))
    return scrub(f"{parts.scheme}://{parts.netloc}{path}")


def key_variable(entry: ModelEntry) -> str:
    """The environment variable that holds the model's key."""
    if entry.key_variable:
        return entry.key_variable
    return SERVER_KEY_VARIABLE if entry.urls and not entry.hosted else entry.served_by.key_variable


def uses_own_account(entry: ModelEntry) -> bool:
    """Whether the model is asked with the account that the openai SDK reads from the environment."""
    service = entry.served_by
    at_own_address = not entry.urls or key_variable(entry) == service.key_variable
    return service.takes_openai_account and at_own_address


def read_key(entry: ModelEntry) -> str:
    """The model's key; empty where a server may need none."""
    variable = key_variable(entry)
    key = os.environ.get(variable, "").strip()
    if not key and entry.hosted and not entry.urls:
        raise UsageError(f"{entry.name} needs a key. Set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no key has, such as a line break. Set it again.")
    return key
