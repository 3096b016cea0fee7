"""How much context a run needs, and whether its longest prompt fits, found out before the run."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from pytest_humanbench.errors import RunFailure
from pytest_humanbench.lab.rehearsal import Rehearsal
from pytest_humanbench.lab.roster import Model
from pytest_humanbench.models.exchange import Request, Sampling
from pytest_humanbench.models.managed.window import ContextDemand

# Even the smallest context in use holds this much.
ALWAYS_FITS = 1024
OWN_TESTS_CONTEXT = 32_768
# A model's answers can be longer than the rehearsal's, and its chat template adds to the prompt.
_PROMPT_MARGIN = 1.25
_PIECE = re.compile(r"[^\W\d]+|\d{1,3}|[^\w\s]+")
_SMALL_PIECE = re.compile(r"[^\W\d]{1,6}|\d|[^\w\s]|\n| (?=\d)")


class ContextPlan:
    """The longest request of each model, among the cells that have been planned."""

    def __init__(self) -> None:
        self._tokens: dict[str, int] = {}
        self._shared_with_tests: set[str] = set()

    def add(self, rehearsal: Rehearsal, models: Iterable[Model]) -> None:
        """Count a cell for the models that are asked in it."""
        for model in models:
            if model.entry.managed:
                self._tokens[model.name] = max(self._tokens.get(model.name, 0), _most_tokens(rehearsal, model))

    def share_with_tests(self, models: Iterable[str]) -> None:
        """Note that the user's own tests ask these models too, with prompts that no plan shows."""
        self._shared_with_tests.update(models)

    def demand(self, model: str, so_far: int) -> ContextDemand:
        wished = OWN_TESTS_CONTEXT if model in self._shared_with_tests else 0
        return ContextDemand(self._tokens.get(model, 0), wished, so_far)


def _most_tokens(rehearsal: Rehearsal, model: Model) -> int:
    """The cell's longest prompt with its longest reply, thinking included."""
    longest = rehearsal.longest
    text = longest.system + longest.user
    # A letter outside ASCII is often a token, where the estimate counts one for six.
    prompt = token_range(longest)[1] + len(text) - len(text.encode("ascii", "ignore"))
    reply = max(model.reply_limit(replace(longest, sampling=sampling)) for sampling in rehearsal.samplings)
    return round(prompt * _PROMPT_MARGIN) + reply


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
