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

    input: Price  # for prompt tokens
    output: Price  # for reply tokens, thinking included

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class ModelEntry(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One model under test. It holds no key, so it can be stored with results."""

    name: str  # that of its table, `[models.NAME]`
    service: ServiceName  # one of the services; a prefix of `source`, or `urls`, implies it
    source: str  # any name that `--model` takes, a hub id, a folder, or a served name beside `urls`
    revision: str | None = None  # a branch, tag or commit of a hub model
    family: str | None = None  # the family of models that it is counted in
    # Replicas of one model, or another address for a service. A conversation stays on one replica, and a dead
    # replica's work moves to the others.
    urls: tuple[str, ...] = ()
    sampling: Sampling = Sampling()  # overrides each game's own. A value that the service would not honour is refused
    answers: AnswerMode | None = None  # the answer mode
    # Switches it on or off; unset, the model does as it would. One that thinks gets 8,192 more tokens for a reply.
    thinking: bool | None = None
    prices: Prices | None = None  # none are built in, so without them the cost is unknown
    concurrency: Count | None = None  # requests in flight; by default the service's, for each URL
    # In tokens. A managed vLLM's is by default sized from the run's longest prompt, and grows if a request needs more.
    context_length: Count | None = None
    request_timeout: Seconds | None = None  # seconds for one attempt; by default learnt from the replies so far
    key_variable: str | None = None  # the environment variable that holds the key
    # More fields for every request, such as `{ provider = { only = ["NAME"] } }` to pin an OpenRouter provider.
    extra_body: dict[str, Any] = {}
    tuned_on: tuple[str, ...] = ()  # the games that `sampling` was tuned on

    quantization: str | None = None  # vLLM's `--quantization`
    dtype: str | None = None  # of the weights. The local engine takes float32 on a CPU, else the checkpoint's
    device: str | None = None  # of the local engine: cpu, cuda, cuda:1 or mps; by default a GPU if there is one
    lora: str | None = None  # a LoRA adapter's folder or hub id; `source` is then the model that it adapts
    # GPUs that share each layer; by default the largest power of two of the visible ones that splits the model.
    tensor_parallel: Count | None = None
    pipeline_parallel: Count | None = None  # stages that vLLM splits the layers into
    data_parallel: Count | None = None  # copies of the model behind one vLLM address
    # How vLLM runs its workers. With `ray`, the cluster's GPUs are counted, and each layer stays on one node.
    backend: Literal["ray", "mp"] | None = None
    # Any other flags of a managed server; they come last, so they win. Those that change its address, name or key are
    # refused.
    server_flags: tuple[str, ...] = ()
    start_timeout: Seconds = 1800.0  # seconds that a managed server's start may go without progress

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
