"""The loop that serves requests: one thread, which shares each forward pass between them."""

import queue
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread
from typing import Any, Protocol

import msgspec
import numpy as np

from pytest_humanbench.models.local.body import BadRequest, Body, Completion
from pytest_humanbench.models.local.lru import Lru
from pytest_humanbench.models.local.reader import Prompt, Reader, Result, Work
from pytest_humanbench.models.local.sampler import Row
from pytest_humanbench.models.local.vocabulary import Tokens, Vocabulary
from pytest_humanbench.models.local.writer import Writer

LOGIT_ROWS = 512
PROMPT_TOKENS = 200_000
PATIENCE_SECONDS = 45


class Passes(Protocol):
    """A way to compute logits."""

    name: str
    most_requests: int  # served at once

    @property
    def most_tokens(self) -> int:
        """How many prompt tokens several requests may hold between them."""

    def unread(self, prompt: Tokens) -> int:
        """How many of a prompt's tokens no cache holds."""

    def open(self, prompt: Tokens) -> Any:
        """A context for one request."""

    def run(self, needs: Sequence[tuple[Any, Sequence[Tokens]]]) -> list[list[Row] | None]:
        """Logits after each context's paths, or None where a long prompt needs a further call."""


@dataclass(eq=False)
class _Job:
    body: Body
    start: Callable[[Body, Reader], Work[Any]]
    future: Future[Any] = field(default_factory=Future)
    arrived: float = field(default_factory=time.monotonic)
    prompt: Tokens = ()
    work: Any = None
    context: Any = None
    paths: Sequence[Tokens] = ()


class Engine:
    def __init__(self, passes: Passes, vocabulary: Vocabulary, context_length: int) -> None:
        self.passes = passes
        self.vocabulary = vocabulary
        self.context_length = context_length
        self.writer = Writer(vocabulary, context_length)
        self.pass_count = 0
        self._logits: Lru[Row] = Lru(LOGIT_ROWS * 4 * len(vocabulary.texts))
        self._prompts: Lru[Prompt] = Lru(PROMPT_TOKENS)
        self._arrivals: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._waiting: list[_Job] = []
        self._running: list[_Job] = []
        self._reading = False  # whether the next pass has a prompt or a tree in it already
        self._thread = Thread(target=self._serve, name="engine", daemon=True)
        self._thread.start()

    def complete(self, body: Body) -> Future[Completion]:
        """Cancelling the future drops the request."""
        return self.submit(body, self.writer.reply)

    def submit(self, body: Body, start: Callable[[Body, Reader], Work[Result]]) -> Future[Result]:
        job = _Job(body, start)
        self._arrivals.put(job)
        return job.future

    def close(self) -> None:
        self._arrivals.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while True:
            while not (self._arrivals.empty() and (self._waiting or self._running)):
                if (job := self._arrivals.get()) is None:
                    return
                if self._advance(job, None):
                    self._waiting.append(job)
            self._admit()
            if self._running:
                self._pass()

    def _admit(self) -> None:
        """Start waiting requests, up to the first that has a prompt to read: the next may share it."""
        if len(self._running) >= self.passes.most_requests:
            return
        # Cheapest first, so that conversations that are in the cache go on before they are pushed out.
        overdue = time.monotonic() - PATIENCE_SECONDS
        unread = {job: self.passes.unread(job.prompt) for job in self._waiting}
        for job in sorted(self._waiting, key=lambda job: unread[job] if job.arrived > overdue else -1):
            held = sum(map(len, {other.prompt for other in (job, *self._running)}))
            full = len(self._running) >= self.passes.most_requests or held > self.passes.most_tokens
            if self._running and (full or self._reading):
                return
            self._waiting.remove(job)
            if self._advance(job, []):
                job.context = self.passes.open(job.prompt)
                self._running.append(job)
                self._reading = unread[job] > 0 or len(job.paths) > 1

    def _pass(self) -> None:
        jobs, self._running, self._reading = self._running, [], False
        self.pass_count += 1
        try:
            results = self.passes.run([(job.context, job.paths) for job in jobs])
            if not all(np.isfinite(row.max()) for rows in results for row in rows or ()):
                raise FloatingPointError("The model's logits are not finite. Try the dtype float32.")
        except Exception as error:
            for job in jobs:
                if job.future.set_running_or_notify_cancel():
                    job.future.set_exception(error)
            return
        self._reading = any(rows is None for rows in results)
        pairs = zip(jobs, results, strict=True)
        self._running = [job for job, rows in pairs if rows is None or self._advance(job, rows)]

    def _advance(self, job: _Job, rows: list[Row] | None) -> bool:
        """Run a request until it needs logits; False once it is over."""
        if job.future.cancelled():
            return False
        try:
            if job.work is None:
                prompt = self._prompt(job.body)
                job.prompt, job.work = prompt.tokens, job.start(job.body, Reader(prompt, self._logits))
            job.paths = job.work.send(rows)
        except StopIteration as end:
            if job.future.set_running_or_notify_cancel():
                job.future.set_result(end.value)
        except Exception as error:
            if job.future.set_running_or_notify_cancel():
                job.future.set_exception(error)
        else:
            return True
        job.context = None
        return False

    def _prompt(self, body: Body) -> Prompt:
        key = msgspec.json.encode((body.messages, body.chat_template_kwargs))
        if (prompt := self._prompts.get(key)) is None:
            prompt = Prompt(self.vocabulary.prompt(body.messages, body.chat_template_kwargs or {}))
            if not prompt.tokens:
                raise BadRequest("The messages are empty.")
            self._prompts.put(key, prompt, len(prompt.tokens))
        return prompt
