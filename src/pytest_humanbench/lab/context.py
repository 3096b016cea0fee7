"""Whether a run's longest prompt fits a model's context, found out before the run."""

import re

from msgspec.structs import replace

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.models.exchange import Request, Sampling

# Even the smallest context in use holds this much.
ALWAYS_FITS = 1024
_PIECE = re.compile(r"[^\W\d]+|\d{1,3}|[^\w\s]+")
_SMALL_PIECE = re.compile(r"[^\W\d]{1,6}|\d|[^\w\s]|\n| (?=\d)")


def token_range(request: Request) -> tuple[int, int]:
    """The prompt's tokens under a frugal tokenizer, and under one that spells out every digit."""
    text = f"{request.system}\n{request.user}"
    return len(_PIECE.findall(text)), len(_SMALL_PIECE.findall(text)) + 40


def too_long(model: str, game: str, request: Request, context: int) -> str | None:
    """The reason, where no tokenizer could fit the prompt."""
    fewest, most = token_range(request)
    if fewest <= context:
        return None
    return (
        f"The longest prompt of {game} has {fewest:,} to {most:,} tokens, and the context of {model} holds "
        f"{context:,}. Give the model a longer context, or choose other games with --humanbench-game."
    )


def probe(model: str, game: str, request: Request, context: int | None) -> Request | None:
    """A one-token request with which the server settles a close case; None where the prompt surely fits."""
    if context and (reason := too_long(model, game, request, context)):
        raise RunFailure(reason)
    if token_range(request)[1] <= (context or ALWAYS_FITS):
        return None
    return replace(request, sampling=Sampling(max_tokens=1).over(request.sampling), schema=None, form=None)
