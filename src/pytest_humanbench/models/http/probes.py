"""The small requests with which a server is checked, and the one place that sends them."""

from dataclasses import dataclass, field

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Reply, Request, Sampling
from pytest_humanbench.models.http.adaptations import Adaptations
from pytest_humanbench.models.http.bodies import DEFAULT_MAX_TOKENS, changed_samplers, limit_in
from pytest_humanbench.models.http.sender import Sender

TINY_TOKENS = 16

_EVERY_SAMPLER = Sampling(temperature=0.9, top_p=0.99, top_k=40, min_p=0.001, max_tokens=TINY_TOKENS)
_SYSTEM = "This is a connection check."
_USER = "Write five unrelated words, picked at random."
# The first probe has more system text and less user text than the others, which shows where a system message goes.
_MORE_SYSTEM = (
    " It is made once before a study begins, to see that messages arrive whole and in order. No one will"
    " read or grade the reply, and it has no bearing on anything that is asked later on."
)
_MORE_USER = " This connection check needs nothing else, so write only the words."


def tiny_probe(entry: ModelEntry, sampling: Sampling = Sampling()) -> Request:  # noqa: B008 (frozen)
    """The first probe. It sets every sampler: as `sampling` or the entry does, or else to a value of its own."""
    chosen = Sampling(**changed_samplers(sampling.over(entry.sampling)))
    return Request(_SYSTEM + _MORE_SYSTEM, _USER, chosen.over(_EVERY_SAMPLER), seed=1)


def usual_probe(entry: ModelEntry, number: int = 0) -> Request:
    """A probe with the neutral samplers and the token limit that games send. Its `number` changes the seed alone."""
    limit = min(entry.sampling.max_tokens or DEFAULT_MAX_TOKENS, DEFAULT_MAX_TOKENS)
    return Request(_SYSTEM, _USER + _MORE_USER, Sampling(max_tokens=limit), seed=1_000_003 * (number + 1))


@dataclass
class Prober:
    """Sends probes to one model, and holds what they have shown of how it must be asked."""

    entry: ModelEntry
    sender: Sender
    adaptations: Adaptations = field(default_factory=Adaptations)
    calls: int = 0
    cost: float = 0.0

    async def ask(self, request: Request, adaptations: Adaptations | None = None) -> Reply:
        """The reply under `adaptations`, or else under those found so far. Raises Fault."""
        body = (adaptations or self.adaptations).body(self.entry, request)
        self.sender.check_body = self.sender.check_body or body
        self.calls += 1
        exchange = await self.sender.send(body, limit_in(body))
        self.cost += exchange.cost or 0.0
        return exchange.reply

    def expect_pace(self, reply: Reply) -> None:
        """Take the server's speed from the probe that it has just answered."""
        stalls = self.sender.stalls
        stalls.expect_pace(stalls.last_latency / max(reply.completion_tokens, TINY_TOKENS))
