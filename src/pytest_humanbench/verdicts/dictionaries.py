"""Counting words by category, with the open word list or a user's LIWC `.dic` file."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_text, read_toml
from pytest_humanbench.formats import check_format

FORMAT = 1
OPEN_LIST = "the open word list (model-written, not LIWC)"

# The categories of Ma 2024, by their names in LIWC2015.
COMPASSION = {
    "posemo": "positive emotion", "social": "social", "relig": "religion", "affiliation": "affiliation",
    "certain": "certainty", "family": "family", "drives": "drives", "affect": "affect",
}  # fmt: skip
EMPATHY = {
    "i": "first person singular", "focuspresent": "present focus", "ppron": "personal pronouns", "sad": "sadness",
    "discrep": "discrepancy", "verb": "verbs", "adverb": "adverbs", "cogproc": "cognitive processes",
    "pronoun": "pronouns", "affect": "affect",
}  # fmt: skip
_OTHER_EDITIONS = {
    "present": "focuspresent", "cogmech": "cogproc", "verbs": "verb", "adverbs": "adverb",
    "emo_pos": "posemo", "emo_sad": "sad", "certitude": "certain",
}  # fmt: skip

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_HEADING = re.compile(r"([0-9]{1,9})\s+(\w+)(?:\s.*)?")
# LIWC2007 makes a few categories depend on the neighbouring word: `<of>131/125`, `(02 134)125/464`.
_CONDITION = re.compile(r"(?:<[^<>]*>|\([^()]*\))[0-9]+(?:/([0-9]+))?")


class Counts(NamedTuple):
    words: int
    categories: Counter[str]

    def per_hundred(self, category: str) -> float:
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

    def count(self, text: str) -> Counts:
        words = _WORD.findall(_folded(text))
        found: list[str] = []
        start = 0
        while start < len(words):
            for length in (*sorted(self._phrase_lengths.get(words[start], ()), reverse=True), 1):
                if categories := self._find(" ".join(words[start : start + length])):
                    found += categories
                    break
            start += length
        return Counts(len(words), Counter(found))

    def _look_up(self, text: str) -> set[str] | None:
        stems = (f"{text[:end]}*" for end in range(min(len(text), 100), text.rfind(" ") + 1, -1))
        return next((self._entries[entry] for entry in (text, *stems) if entry in self._entries), None)


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def load_dictionary(path: str | None) -> Dictionary:
    """The categories of compassion and empathy, from the user's file if there is one."""
    return read_dic(Path(path)) if path else packaged("psychological")


@cache
def packaged(table: str) -> Dictionary:
    """A table of the open word list. There, a word is in every category that has it or one of its stems."""
    path = Path(__file__).parent / "data" / "open_words.toml"
    data = read_toml(path)
    check_format(data.get("format"), FORMAT, path)
    entries: dict[str, set[str]] = {}
    for category, listed in data[table].items():
        for entry in re.split(r"\s*,\s*", listed.strip()):
            entries.setdefault(entry, set()).update([category, *data["within"].get(category, ())])
    for entry, categories in entries.items():
        categories.update(*(entries.get(f"{entry[:end]}*", ()) for end in range(1, len(entry) + 1)))
    return Dictionary(OPEN_LIST, entries)


def read_dic(path: Path) -> Dictionary:
    """Numbered categories between two lines of `%`, then each entry with its categories' numbers."""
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
        names[int(heading[1])] = _OTHER_EDITIONS.get(heading[2].casefold(), heading[2].casefold())
    entries: dict[str, set[str]] = {}
    for number, line in lines[fences[1] + 1 :]:
        entry, categories = _read_entry(line, names, f"{path}, line {number}")
        if entry and categories:
            entries.setdefault(entry, set()).update(categories)
    dictionary = Dictionary(path.name, entries)
    if dictionary.categories.isdisjoint(COMPASSION):
        raise UsageError(f"{path} has no word in any of the categories {', '.join(COMPASSION)}. Use LIWC's names.")
    return dictionary


def _read_entry(line: str, names: Mapping[int, str], where: str) -> tuple[str, set[str]]:
    """The entry is empty for what words alone cannot match: an emoticon, or a phrase with a condition."""
    entry, *rest = line.split("\t", 1) if "\t" in line else re.split(r" +(?=[0-9]+(?: |$)|<|\([0-9])", line, maxsplit=1)
    numbers = _CONDITION.sub(r"\1", "".join(rest)).split()
    if not rest or not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        raise UsageError(f"{where}: write a word and its categories' numbers, with tabs between, not {line[:60]!r}.")
    if unknown := [number for number in numbers if int(number) not in names]:
        raise UsageError(f"{where}: there is no category {unknown[0]}. List it between the two lines of %.")
    entry = _folded(entry.strip().strip('"'))
    words = " ".join(_WORD.findall(entry)) if re.fullmatch(r"\w[\w' -]*\*?", entry) else ""
    return words and words + "*" * entry.endswith("*"), {names[int(number)] for number in numbers}
