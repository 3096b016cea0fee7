"""What passes between a subject and a model, whatever serves it."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import astuple

from pytest_humanbench.errors import RunFailure

AnswerMode: TypeAlias = Literal["marker", "json", "scored", "exact"]
SCORED_MODES = ("scored", "exact")  # these read the probabilities of the allowed answers
Finish: TypeAlias = Literal["stop", "length", "refusal"]  # only a reply that stopped by itself holds an answer


class Spoilt(RunFailure):
    """A failure after which the stored answers must not be continued."""


class BadRequest(Exception):
    """An engine cannot serve a request as it stands; the message says why."""


class Sampling(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Sampling settings. None leaves a setting to the layer below, and in the end neutral."""

    temperature: float | None = None  # In place of the game's.
    top_p: float | None = None  # Keeps the likeliest tokens that together hold this probability.
    top_k: int | None = None  # Keeps this many of the likeliest tokens.
    min_p: float | None = None  # Drops tokens under this share of the likeliest one's probability.
    max_tokens: int | None = None  # The longest reply.

    def over(self, base: "Sampling") -> "Sampling":
        """These settings, with the gaps filled from `base`."""
        pairs = zip(astuple(self), astuple(base), strict=True)
        return Sampling(*[fallback if own is None else own for own, fallback in pairs])


class Blank(Struct, frozen=True, omit_defaults=True):
    """One line of a scored reply: `prefix`, then an allowed answer, then an end.

    The answer is one of `options`, or a number from `low` to `high` with at most `decimals` places
    (bounds are decimal strings, to stay exact), or else free text of at most `max_tokens`.
    """

    prefix: str
    options: tuple[str, ...] | None = None
    low: str | None = None
    high: str | None = None
    decimals: int = 0
    max_tokens: int | None = None


class Form(Struct, frozen=True):
    """The shape of a scored reply: its lines, after freely generated reasoning if `reason_first`."""

    blanks: tuple[Blank, ...]
    reason_first: bool = False


class Request(Struct, frozen=True):
    """One call. `schema` is set for json answers, and `form` for scored and exact ones."""

    system: str  # empty: no system message
    user: str
    sampling: Sampling
    seed: int  # 0 to 2**31 - 1, which every service takes
    schema: dict[str, Any] | None = None
    form: Form | None = None
    conversation: int = 0  # equal for all turns of one seat, so that they reach one replica
    # In place of one draw from the form: every allowed reply's probability, and with "steps" the tokens' too.
    wants: Literal["draw", "probabilities", "steps"] = "draw"


class Step(Struct, frozen=True, omit_defaults=True):
    """The next token after one start of a reply, as log-probabilities before any sampling setting."""

    reply: str | None = None  # the allowed reply that an end here finishes
    ends: list[float] = []
    children: "list[tuple[float, Step]]" = []
    others: list[tuple[float, int]] = []  # the other tokens that are known: a log-probability, and how many have it
    unseen: int = 0  # how many tokens hold what is left
    unseen_children: int = 0  # how many of those would be children
    unseen_ends: int = 0


class Reply(Struct, frozen=True, omit_defaults=True):
    """What a model said. A server's error is never a reply."""

    text: str  # what the model wrote
    finish: Finish = "stop"  # how it ended
    thinking: str = ""  # stored, and never read as an answer
    prompt_tokens: int = 0
    completion_tokens: int = 0  # as billed, thinking included
    allowed_mass: float | None = None  # scored answers: the probability that allowed answers held
    thinking_tokens: int = 0  # where the server counts them
    ended: str = ""  # the server's words, where neither the model nor the token limit ended the reply
    provider: str = ""  # who answered, as the response names them
    model: str = ""  # the model that answered, as the response names it
    cached_tokens: int | None = None  # of the prompt tokens; None where the server does not say
    requests: int = 1  # that the model was sent for it; 0 where another cell paid
    probabilities: dict[str, float] | None = None  # by allowed reply; they sum to 1, and there are none at a mass of 0
    steps: Step | None = None  # the tree of raw token probabilities, from which `tune` weighs other settings


class Exchange(Struct, frozen=True):
    """A request's body exactly as sent, and the reply to it."""

    sent: dict[str, Any]
    reply: Reply
    cost: float | None = None  # None without prices
