"""What every reader of a reply shares: its result, and the removal of decoration."""

import re
from typing import Any, Literal, NamedTuple, TypeAlias

Status: TypeAlias = Literal["valid", "refused", "unparseable", "out_of_range", "truncated"]


class Decoded(NamedTuple):
    """How a reply was read. `value` is None unless the status is `valid`."""

    status: Status
    value: Any = None


UNPARSEABLE = Decoded("unparseable")
OUT_OF_RANGE = Decoded("out_of_range")

# Not NFKC, which would turn "4²" into "42".
_CHARACTERS = {
    **{wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "−‐‑‒–—﹣➖"), "-"),
    ord("…"): "...",
    **dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"), ""),
    **dict.fromkeys(map(ord, "‘’"), "'"),
    **dict(zip(map(ord, "٫٬٪。"), ".,%.", strict=True)),
}
_THOUSANDS = re.compile(r"(?<=\d)(?:(?:[\u00a0\u2009\u202f']|\\,)(?=\d{3}(?!\d))| (?=0\d\d(?!\d)))|\{,\}")
_ESCAPE = re.compile(r"\\(?=[$%_*#])")
_DECORATION = re.compile(
    r"\\(?:boxed|fbox|text(?:bf|it|rm|tt)?|math(?:bf|it|rm)|displaystyle|left|right)\b|\\[()\[\],;! ]"
    r"|</?(?:answer|response|output|solution|final(?:_answer)?|b|i|em|strong|code|br)>|<\|\w{1,20}\|>|</s>"
    r"|\[END FINAL RESPONSE\]"
    r"|[*_`\"“”„«»「」【】\[\]{}]|(?<!\w)'|'(?!\w)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.) ")
_ANGLED = re.compile(r"<([^<>]*)>")


def plain(text: str) -> str:
    """One line without emphasis, quotes, LaTeX or any brackets but round ones, which can open a remark."""
    if not text.isascii():
        text = text.translate(_CHARACTERS)
    text = _THOUSANDS.sub(",", text)
    text = _ESCAPE.sub("", text)
    text = _DECORATION.sub(" ", text)
    text = _ANGLED.sub(r" \1 ", text)
    return " ".join(text.split())


def sentences(line: str) -> list[str]:
    """The sentences of a plain line."""
    return _SENTENCE_END.split(line)


def words(pattern: str) -> re.Pattern[str]:
    """A pattern for words, in any letter case."""
    return re.compile(pattern, re.IGNORECASE)
