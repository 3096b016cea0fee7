"""A request's view of the model: logits after its prompt and any further tokens.

Work is written as generators. Each yields the paths whose logits it lacks and is sent their rows, so that
the engine can serve many requests in one pass.
"""

import hashlib
from array import array
from collections.abc import Generator, Iterable, Sequence
from typing import TypeAlias, TypeVar

from pytest_humanbench.models.local.lru import Lru
from pytest_humanbench.models.local.sampler import Row
from pytest_humanbench.models.local.vocabulary import Tokens

Result = TypeVar("Result")
Work: TypeAlias = Generator[Sequence[Tokens], list[Row], Result]


class Prompt:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.digest = hashlib.blake2b(array("q", tokens), digest_size=16).digest()


class Reader:
    def __init__(self, prompt: Prompt, logits: Lru[Row]) -> None:
        self.prompt = prompt
        self._logits = logits
        self._admitted = False

    def rows(self, paths: Sequence[Tokens], likely: Iterable[Tokens] = ()) -> Work[list[Row]]:
        """Logits after each path. If that takes a pass, the `likely` paths are computed and kept too."""
        found = {path: self._kept(path) for path in paths}
        if not self._admitted and any(row is None for row in found.values()):
            yield ()  # wait for a turn, by when an equal request may have done the work
            self._admitted = True
            found = {path: self._kept(path) for path in paths}
        rows = {path: row for path, row in found.items() if row is not None}
        if missing := [path for path in found if path not in rows]:
            missing += [path for path in dict.fromkeys(likely) if path not in found and not self.has(path)]
            for path, row in zip(missing, (yield missing), strict=True):
                self._logits.put((self.prompt.digest, path), row, row.nbytes)
                rows[path] = row
        return [rows[path] for path in paths]

    def row_once(self, path: Tokens) -> Work[Row]:
        """Logits that are not worth keeping: those of freely generated text."""
        if not self._admitted:
            yield ()
            self._admitted = True
        return (yield [path])[0]

    def has(self, path: Tokens) -> bool:
        return self._kept(path) is not None

    def _kept(self, path: Tokens) -> Row | None:
        return self._logits.get((self.prompt.digest, path))
