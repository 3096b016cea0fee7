"""A managed server's flags: writing ours, and reading the user's `server_flags`."""

import os
import re
from collections.abc import Mapping, Sequence

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.secrets import scrub

_OWN_ADDRESS = "the server speaks HTTP on a loopback port. For one of your own, use --humanbench-url"
_REFUSED_FLAGS = {
    **dict.fromkeys(("--host", "--port", "--uds", "--ssl-keyfile", "--ssl-certfile"), _OWN_ADDRESS),
    **dict.fromkeys(("--headless", "--grpc", "--grpc-port"), _OWN_ADDRESS),
    **dict.fromkeys(("--served-model-name", "--served-name"), "each launch gets a name of its own"),
    "--api-key": "each launch gets a key of its own",
    "--hf-token": "a command line is public. Set HF_TOKEN",
    "--model": "the entry's source names the model",
    **dict.fromkeys(("--lora-modules", "--adapter"), "the entry's lora names the adapter"),
    "--config": "a file could change the address or the key. List its flags in server_flags",
}
# A password in a URL, or a field named like a key in a URL's query, a JSON value or a dotted flag.
_CREDENTIAL = re.compile(
    r"""://[^/\s]*:[^/\s]*@|[?&.'"]((hf|api|access|auth|session)[-_]token|token|api[-_]?key|[\w-]*secret[\w-]*"""
    r"""|password|authorization|x-amz-signature)(['"]?\s*[:=]|$)""",
    re.IGNORECASE,
)


def refuse_reserved_flags(entry: ModelEntry) -> None:
    """Refuse flags that would open the server to others, or change what the run sets itself."""
    for flag in map(_flag_name, entry.server_flags):
        for reserved, reason in _REFUSED_FLAGS.items():
            # vLLM takes any unambiguous beginning of a flag for the flag.
            if flag.startswith("--") and reserved.startswith(flag):
                raise UsageError(f"Remove {flag} from the server_flags of {entry.name}: {reason}.")


def refuse_keys(entry: ModelEntry) -> None:
    """Refuse a key in anything that goes on the command line, which other users see and results store."""
    addresses = {"source": entry.source, "lora": entry.lora or ""}
    arguments = [(field, address) for field, address in addresses.items() if "://" in address]
    arguments += [("server_flags", flag) for flag in entry.server_flags]
    for field, argument in arguments:
        if _holds_key(argument):
            raise UsageError(
                f"There seems to be a key in a model's {field}, and a server's command line is public. "
                "Remove it, and give it to the server in an environment variable, such as HF_TOKEN."
            )


def _holds_key(argument: str) -> bool:
    if os.path.exists(os.path.expanduser(argument)):
        return False  # a folder's name may hold the value of a variable such as CACHE_KEY
    return bool(_CREDENTIAL.search(argument)) or scrub(argument) != argument


def _flag_name(argument: str) -> str:
    return argument.partition("=")[0].replace("_", "-")


def flag_value(flags: Sequence[str], *names: str) -> str | None:
    """The last value given to any of `names`, as `--name value` or `--name=value`."""
    found = None
    for argument, following in zip(flags, [*flags[1:], ""], strict=False):
        if _flag_name(argument) in names:
            found = argument.partition("=")[2] or following
    return found


def revision(entry: ModelEntry) -> str | None:
    """The revision that the server will load: a flag wins over the entry's field."""
    return flag_value(entry.server_flags, "--revision") or entry.revision


def as_arguments(options: Mapping[str, object]) -> list[str]:
    """Each flag followed by its value, leaving out those that have none."""
    arguments = []
    for flag, value in options.items():
        if value is not None:
            arguments += [flag, str(value)]
    return arguments
