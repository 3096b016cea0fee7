"""Everything that a server says passes through here before it is shown or stored."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.models.secrets import scrubber

_LONGEST_LINE = 400
_CI_COMMAND = re.compile(r"##(?=(vso)?\[)")  # CI runners obey these anywhere in a line
_LIBRARY_LOGS = ("httpx2", "openai._base_client")  # they hold URLs and a server's headers


class Cleaner:
    """Takes out keys, and from all but a model's own words whatever could drive a terminal or a CI runner."""

    def __init__(self, keys: Iterable[str], model: str) -> None:
        self._scrubber = scrubber(*keys)
        self._model = model
        self._label = lru_cache(maxsize=64)(self.line)  # every reply repeats the same few

    def line(self, text: str) -> str:
        """The text as one short line."""
        if text.removesuffix(":latest") == self._model:  # the user's own word, which a weak key may be part of
            return text
        scrubbed = self._scrubber.text(text[: 20 * _LONGEST_LINE])
        printable = "".join(each if each.isprintable() else " " for each in scrubbed)
        return _CI_COMMAND.sub("## ", " ".join(printable.split()))[:_LONGEST_LINE]

    def log(self, text: str) -> str:
        """The lines of a log, each behind a bar, so that none opens with a CI command."""
        return "\n".join(f"| {self.line(line)}" for line in self._scrubber.text(text).splitlines())

    @contextmanager
    def library_logs(self) -> Iterator[None]:
        """Clean what the HTTP libraries log meanwhile, which pytest shows and stores at a `log_level` of INFO."""

        def clean(record: logging.LogRecord) -> bool:
            record.msg, record.args = self._scrubber.text(record.getMessage()), None
            record.exc_info = None  # its text would quote the server
            return True

        loggers = [logging.getLogger(name) for name in _LIBRARY_LOGS]
        for logger in loggers:
            logger.addFilter(clean)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(clean)

    def data(self, value: Any, depth: int = 6) -> Any:
        """A JSON value with each text in it as a line, and nothing below `depth`."""
        if isinstance(value, str):
            return self.line(value)
        if isinstance(value, list):
            return [self.data(each, depth - 1) for each in value] if depth else None
        if isinstance(value, dict):
            return {name: self.data(each, depth - 1) for name, each in value.items()} if depth else None
        return value

    def reply(self, reply: Reply) -> Reply:
        return replace(
            reply,
            text=self._scrubber.reply(reply.text),
            thinking=reply.thinking and self._scrubber.reply(reply.thinking),
            ended=self._label(reply.ended),
            provider=self._label(reply.provider),
            model=self._label(reply.model),
        )
