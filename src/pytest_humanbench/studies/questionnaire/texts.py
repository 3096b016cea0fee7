"""A study's texts: their placeholders, paraphrases and variants."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.wording import PARAPHRASE, verbatim, wording
from pytest_humanbench.studies.questionnaire.names import check_size, under
from pytest_humanbench.studies.questionnaire.schema import Written
from pytest_humanbench.tables.names import column_key

PLAIN = "plain"
MAX_INSERTED = 1_000_000
_BRACES = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}|[{}]")


@dataclass(frozen=True)
class Phrasing:
    """A text with placeholders, each by its `column_key`."""

    pieces: tuple[str, ...]  # one more than there are placeholders
    placeholders: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        text = verbatim(text.strip())
        pieces, placeholders, end = [""], [], 0
        for match in _BRACES.finditer(text):
            pieces[-1] += text[end : match.start()]
            end = match.end()
            if match[1]:
                placeholders.append(column_key(match[1]))
                pieces.append("")
            elif len(match[0]) == 2:
                pieces[-1] += match[0][0]
            else:
                near = text[max(0, match.start() - 15) : end + 15]
                raise UsageError(f"A brace in {near!r} has no partner. For a brace as text, write it twice.")
        pieces[-1] += text[end:]
        return cls(tuple(pieces), tuple(placeholders))

    def filled(self, values: Mapping[str, str]) -> str:
        """The values are inserted and never read, so their braces stay text."""
        if not self.placeholders:
            return self.pieces[0].strip()
        inserted = sum(len(values[name]) for name in self.placeholders)
        check_size(inserted, MAX_INSERTED, "characters in one text's placeholders", "Shorten what fills them")
        rest = (values[name] + piece for name, piece in zip(self.placeholders, self.pieces[1:], strict=True))
        return (self.pieces[0] + "".join(rest)).strip()


@dataclass(frozen=True)
class Words:
    """One text of a study, in all the ways that it is put."""

    key: str  # where it stands in the file
    plain: Phrasing
    paraphrases: tuple[Phrasing, ...] = ()
    variants: Mapping[str, Phrasing] = field(default_factory=dict)  # such as moral and risk

    @classmethod
    def parse(cls, written: Written, key: str) -> Self:
        if not isinstance(written, dict):
            written = {PLAIN: written}
        with under(key):
            if not _listed(written.get(PLAIN, [])):
                raise UsageError(f"A text with the variants {', '.join(written)} also needs one named plain.")
            plain, *paraphrases = map(Phrasing.parse, [*_listed(written[PLAIN]), *_listed(written.get(PARAPHRASE, []))])
            variants = {}
            for name, text in written.items():
                if name not in (PLAIN, PARAPHRASE):
                    if not isinstance(text, str):
                        raise UsageError(f"The variant {name} must be one text. Only paraphrases may be a list.")
                    variants[name] = Phrasing.parse(text)
        return cls(key, plain, tuple(paraphrases), variants)

    @classmethod
    def literal(cls, text: str, key: str) -> Self:
        """A text without placeholders, whatever braces it holds."""
        return cls(key, Phrasing((verbatim(text),), ()))

    @property
    def phrasings(self) -> Iterator[Phrasing]:
        yield from (self.plain, *self.paraphrases, *self.variants.values())

    def filled(self, values: Mapping[str, str], pooled: Callable[..., str] = wording) -> str:
        """The text with its alternatives, from which the wording and a perturbation pick."""
        plain, *paraphrases = (each.filled(values) for each in (self.plain, *self.paraphrases))
        named = {name: each.filled(values) for name, each in self.variants.items()}
        if paraphrases:
            named[PARAPHRASE] = paraphrases.pop(0)
        return pooled(plain, *paraphrases, **named) if named else plain


def _listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts
