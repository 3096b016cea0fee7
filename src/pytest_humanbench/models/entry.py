"""A model's entry: what it is, who serves it, and how it is asked."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from pytest_humanbench.models.exchange import AnswerMode, Sampling
from pytest_humanbench.models.services import SERVICES, Service

if TYPE_CHECKING:
    ServiceName: TypeAlias = str
else:  # so that decoding an entry refuses a name that the table lacks
    ServiceName = Literal[tuple(SERVICES)]

Count: TypeAlias = Annotated[int, Meta(ge=1)]
Seconds: TypeAlias = Annotated[float, Meta(gt=0, le=1e6)]
Price: TypeAlias = Annotated[float, Meta(ge=0, le=1e9)]


class Prices(Struct, frozen=True, forbid_unknown_fields=True):
    """Money per million tokens, in the user's own currency."""

    input: Price
    output: Price

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class ModelEntry(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One model under test. It holds no key, so it can be stored with results."""

    name: str
    service: ServiceName
    source: str  # a hub id, a folder, a served name or a classical player's name
    revision: str | None = None
    family: str | None = None
    urls: tuple[str, ...] = ()  # replicas of one model
    sampling: Sampling = Sampling()  # overrides a game's default
    answers: AnswerMode | None = None
    thinking: bool | None = None  # None: as the model does by itself
    prices: Prices | None = None
    concurrency: Count | None = None
    context_length: Count | None = None
    request_timeout: Seconds | None = None  # None: learnt from the replies so far
    key_variable: str | None = None
    extra_body: dict[str, Any] = {}
    tuned_on: tuple[str, ...] = ()  # the games that `sampling` was tuned on

    # Managed servers only.
    quantization: str | None = None
    dtype: str | None = None
    device: str | None = None
    lora: str | None = None
    tensor_parallel: Count | None = None  # None: from the visible GPUs
    pipeline_parallel: Count | None = None
    data_parallel: Count | None = None
    backend: Literal["ray", "mp"] | None = None
    server_flags: tuple[str, ...] = ()
    start_timeout: Seconds = 1800.0  # without progress

    @property
    def served_by(self) -> Service:
        """The row of the entry's service."""
        return SERVICES[self.service]

    @property
    def managed(self) -> bool:
        """Whether a run starts and stops the server itself."""
        return self.served_by.kind == "managed"

    @property
    def hosted(self) -> bool:
        """Whether a company runs the model, and bills for it."""
        return self.served_by.kind == "hosted"

    @property
    def paid(self) -> bool:
        """Whether calls cost money, as far as the entry tells."""
        if self.prices is None:
            return self.hosted
        return self.hosted or self.prices.cost(1, 1) > 0

    @property
    def classical(self) -> bool:
        """Whether this is a rule-based player, which has no server."""
        return self.served_by.kind == "classical"

    @property
    def default_answers(self) -> AnswerMode:
        return self.answers or self.served_by.answers[0]

    @property
    def default_concurrency(self) -> int:
        """How many requests are in flight, over all replicas."""
        return self.concurrency or self.served_by.concurrency * max(1, len(self.urls))

    @property
    def units_per_request(self) -> int:
        """How many units to keep in play for each request in flight."""
        return self.served_by.units_per_request
