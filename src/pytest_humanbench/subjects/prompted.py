"""A model in a seat: render, call, decode, and ask again while the reply is invalid."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeAlias

from msgspec.structs import replace

from pytest_humanbench.games.answers import Fields, Text
from pytest_humanbench.games.table import Response, Turn, derive_seed
from pytest_humanbench.models.exchange import SCORED_MODES, AnswerMode, Reply, Request, Sampling
from pytest_humanbench.subjects import formats
from pytest_humanbench.subjects.decoding import decode
from pytest_humanbench.subjects.personas import drawn_columns
from pytest_humanbench.subjects.render import Prompt, render
from pytest_humanbench.subjects.style import Style

ATTEMPTS = 3
# Room for a model that explains itself unasked: a truncated reply is a lost decision.
ANSWER_TOKENS = 512
REASONING_TOKENS = 1024

Call: TypeAlias = Callable[[Turn, int, Request], Awaitable[Reply]]


@dataclass(frozen=True)
class Prompter:
    """Turns a turn into the request for it."""

    style: Style
    sampling: Sampling
    mode: AnswerMode

    def for_judge(self) -> "Prompter":
        """The prompter of a judge, which is not perturbed and gives its likeliest reading."""
        # Scoring at temperature 0 gives nothing unless the likeliest reply happens to be allowed.
        mode = "json" if self.mode in SCORED_MODES else self.mode
        return Prompter(Style(), Sampling(temperature=0.0, max_tokens=self.sampling.max_tokens), mode)

    def prompt(self, turn: Turn) -> Prompt:
        return render(turn, self.style, self.mode)

    def request(self, turn: Turn, prompt: Prompt, attempt: int = 1, reminder: str = "") -> Request:
        seat = turn.seat
        conversation = derive_seed(seat.table.seed, seat.number)
        sampling = self.sampling
        if seat.temperature is not None:
            sampling = replace(sampling, temperature=seat.temperature)
        if not sampling.max_tokens:
            sampling = replace(sampling, max_tokens=_room(prompt))
        return Request(
            system=prompt.system,
            user=f"{prompt.user}\n{reminder}" if reminder else prompt.user,
            sampling=sampling,
            seed=derive_seed(conversation, turn.number, attempt) % 2**31,
            schema=formats.schema(prompt.answer, prompt.reasoning, prompt.language) if self.mode == "json" else None,
            form=formats.form(prompt.answer, prompt.reasoning, prompt.language) if self.mode in SCORED_MODES else None,
            conversation=conversation,
        )


def _room(prompt: Prompt) -> int:
    """The most tokens that a reply to this prompt may take."""
    answer = prompt.answer
    if isinstance(answer, Text):
        return answer.max_tokens + (REASONING_TOKENS if prompt.reasoning else 0)
    parts = answer.parts.values() if isinstance(answer, Fields) else ()
    free_text = sum(part.max_tokens for part in parts if isinstance(part, Text))
    return free_text + (REASONING_TOKENS if prompt.reasoning else ANSWER_TOKENS)


@dataclass(frozen=True)
class PromptedSubject:
    prompter: Prompter
    call: Call

    async def respond(self, turn: Turn) -> Response:
        prompt = self.prompter.prompt(turn)
        turn.seat.traits = drawn_columns(turn.seat, self.prompter.style)
        reminder = ""
        for attempt in range(1, ATTEMPTS + 1):
            reply = await self.call(turn, attempt, self.prompter.request(turn, prompt, attempt, reminder))
            status, value = decode(reply, prompt.answer, self.prompter.mode, prompt.language)
            if status == "valid":
                break
            reminder = formats.reminder(status, prompt.language)
        return Response(status, value, attempt, reply.allowed_mass)
