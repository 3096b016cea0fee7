"""Keys written into a model's entry, which is stored and published with its results. Errors never repeat one."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.secrets import URL_PASSWORD, environment_secrets, is_wordlike
from pytest_humanbench.models.services import SERVER_KEY_VARIABLE, SERVICES

_SECRET_NAME = re.compile(
    r"(^|_)(api_?keys?|key|key_id|token|secret|password|passwd|passphrase|credentials?|auth|authorization|bearer"
    r"|cookie|signature|sig)$"
)
_HARMLESS_NAME = re.compile(
    r"(cache|routing|sort|partition|idempotency|public|json|output|input)_key$"
    r"|(bos|eos|eot|pad|unk|sep|cls|mask|stop|start|begin|end|special|image|think|first|last|next|per)_token$"
    r"|allow_credentials$"
)
_KEY_SHAPE = re.compile(
    r"(?<![\w/-])(?:(?:sk|xai|pplx|nvapi|csk)-[\w-]{16,}|(?:hf|gsk|ghp|fw|r8)_\w{16,}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.)"
    r"|\bBearer +\S{8,}"
)
# A flag's name, or a name before a value in JSON, a query or an assignment.
_NAME_IN_TEXT = re.compile(r"""^--([\w.-]{1,80})|(?<![\w-])([\w-]{1,80})(?:["']\s*:\s*["']|=)""")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_USUAL_VARIABLE = re.compile(r"(?:[A-Z]{1,16}\d{0,4}[A-Z]?)(?:_+(?:[A-Z]{0,16}\d{0,4}[A-Z]?))*")


def refuse_keys(name: str, table: Mapping[str, Any], where: str) -> None:
    """Refuse an entry that holds a key: under a name that says so, in a key's shape, or equal to one in use."""
    variable = table.get("key_variable")
    if isinstance(variable, str) and not _names_a_variable(variable):
        raise UsageError(
            f"{where}: key_variable is the name of an environment variable, not the key itself. "
            'Write key_variable = "MY_KEY", and set MY_KEY.'
        )
    in_use = _keys_in_use(variable)
    if any(key in name for key in in_use):
        raise UsageError("A model's name holds a key, and would be stored with its results. Name it otherwise.")
    for field, value in table.items():
        if field in ("urls", "key_variable"):  # a URL's path is masked wherever it is shown
            continue
        if not (_is_secret_name(field) or _holds_key(value, in_use, free_form=field in ("extra_body", "server_flags"))):
            continue
        if field == "server_flags":
            raise UsageError(
                f"{where}: server_flags may not hold a key, since a command line is public. The server gets one of "
                "its own, and reads HF_TOKEN and other secrets from the environment."
            )
        raise UsageError(
            f"{where}: {field} holds a key, and a key does not belong in a file. Put it in an environment variable, "
            f'and name that with key_variable = "MY_KEY" (or use {SERVER_KEY_VARIABLE}).'
        )


def _names_a_variable(text: str) -> bool:
    """Whether it is set, or else is spelt as names are and keys are not: in short words of capitals."""
    if not _VARIABLE.fullmatch(text):
        return False
    return text in os.environ or (_USUAL_VARIABLE.fullmatch(text) is not None and text not in environment_secrets())


def _keys_in_use(variable: object) -> list[str]:
    variables = {"HF_TOKEN", str(variable), *(service.key_variable for service in SERVICES.values())}
    keys = (os.environ.get(name, "").strip() for name in variables if _VARIABLE.fullmatch(name))
    return [key for key in keys if not is_wordlike(key)]


def _holds_key(value: object, in_use: list[str], free_form: bool) -> bool:
    """Whether any text in `value` is a key. Only free-form fields are judged by names and shapes, as ids vary."""
    for name, text in _texts(value):
        if URL_PASSWORD.search(text) or any(key in text for key in in_use):
            return True
        names = [name, *(flag or other for flag, other in _NAME_IN_TEXT.findall(text))]
        if free_form and (_KEY_SHAPE.search(text) or any(map(_is_secret_name, names))):
            return True
    return False


def _texts(value: object) -> Iterator[tuple[str, str]]:
    """Every text in nested tables and lists, with the name that it stands under."""
    waiting = [("", value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, str) and value:
            yield name, value
        elif isinstance(value, Mapping):
            yield from (("", str(inner)) for inner in value)
            waiting += [(name if _is_secret_name(name) else str(inner), each) for inner, each in value.items()]
        elif isinstance(value, list | tuple):
            waiting += [(name, each) for each in value]


def _is_secret_name(name: str) -> bool:
    words = re.sub(r"[.-]|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return _SECRET_NAME.search(words) is not None and not _HARMLESS_NAME.search(words)
