"""Counting words by category, with a word list or a LIWC `.dic` file."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_text

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_HEADING = re.compile(r"([0-9]{1,9})\s+(\w+)(?:\s.*)?")
# LIWC2007 makes a few categories depend on the neighbouring word: `<of>131/125`, `(02 134)125/464`.
_CONDITION = re.compile(r"(?:<[^<>]*>|\([^()]*\))[0-9]+(?:/([0-9]+))?")


class WordCounts(NamedTuple):
    """How many words a text has, and how many of them are in each category."""

    words: int
    categories: Counter[str]

    def per_hundred(self, category: str) -> float:
        """The words of this category, for each hundred of the text."""
        return 100 * self.categories[category] / self.words if self.words else 0.0


class Dictionary:
    """Entries are words, stems that end in `*`, or phrases. Text counts under its most specific entry alone."""

    def __init__(self, name: str, entries: Mapping[str, set[str]]) -> None:
        self.name = name
        self.categories = frozenset[str]().union(*entries.values())
        self._entries = entries
        self._phrase_lengths: dict[str, set[int]] = {}
        for first, *rest in map(str.split, entries):
            if rest:
                self._phrase_lengths.setdefault(first, set()).add(len(rest) + 1)
        self._find = lru_cache(maxsize=2**16)(self._look_up)

    def count(self, text: str) -> WordCounts:
        """The text's words, by category."""
        words = _WORD.findall(_folded(text))
        found: list[str] = []
        start = 0
        while start < len(words):
            for length in (*sorted(self._phrase_lengths.get(words[start], ()), reverse=True), 1):
                if categories := self._find(" ".join(words[start : start + length])):
                    found += categories
                    break
            start += length
        return WordCounts(len(words), Counter(found))

    def _look_up(self, text: str) -> set[str] | None:
        stems = (f"{text[:end]}*" for end in range(min(len(text), 100), text.rfind(" ") + 1, -1))
        return next((self._entries[entry] for entry in (text, *stems) if entry in self._entries), None)


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def read_dic(path: Path, renamed: Mapping[str, str] | None = None) -> Dictionary:
    """A `.dic` file's dictionary, with the categories in `renamed` under their new names.

    The file has numbered categories between two lines of `%`, then each entry with its categories' numbers.
    """
    lines = [(number, line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    fences = [index for index, (_, line) in enumerate(lines) if line == "%"]
    if len(fences) < 2:
        raise UsageError(
            f"{path} is not a LIWC .dic file: that lists numbered categories between two lines of %, and then the "
            "words. Export the dictionary in that format."
        )
    names: dict[int, str] = {}
    for number, line in lines[fences[0] + 1 : fences[1]]:
        if not (heading := _HEADING.fullmatch(line)) or int(heading[1]) in names:
            raise UsageError(f"{path}, line {number}: write a new number, a tab and a category, not {line[:60]!r}.")
        name = heading[2].casefold()
        names[int(heading[1])] = (renamed or {}).get(name, name)
    entries: dict[str, set[str]] = {}
    for number, line in lines[fences[1] + 1 :]:
        entry, categories = _read_entry(line, names, f"{path}, line {number}")
        if entry and categories:
            entries.setdefault(entry, set()).update(categories)
    return Dictionary(path.name, entries)


def _read_entry(line: str, names: Mapping[int, str], where: str) -> tuple[str, set[str]]:
    """The entry and its categories. It is empty for what words cannot match: an emoticon, or a conditional phrase."""
    entry, *rest = line.split("\t", 1) if "\t" in line else re.split(r" +(?=[0-9]+(?: |$)|<|\([0-9])", line, maxsplit=1)
    numbers = _CONDITION.sub(r"\1", "".join(rest)).split()
    if not rest or not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        raise UsageError(f"{where}: write a word and its categories' numbers, with tabs between, not {line[:60]!r}.")
    if unknown := [number for number in numbers if int(number) not in names]:
        raise UsageError(f"{where}: there is no category {unknown[0]}. List it between the two lines of %.")
    entry = _folded(entry.strip().strip('"'))
    words = " ".join(_WORD.findall(entry)) if re.fullmatch(r"\w[\w' -]*\*?", entry) else ""
    if words and entry.endswith("*"):
        words += "*"
    return words, {names[int(number)] for number in numbers}
