"""The categories of words that the two dictator studies count, and the open word list."""

import re
import tomllib
from functools import cache
from pathlib import Path

from pytest_humanbench import Dictionary, UsageError, read_dic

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


def load_dictionary(path: str | Path | None) -> Dictionary:
    """The categories of compassion and empathy, from the user's file if there is one."""
    if not path:
        return open_list("psychological")
    dictionary = read_dic(Path(path), _OTHER_EDITIONS)
    if dictionary.categories.isdisjoint(COMPASSION):
        raise UsageError(f"{path} has no word in any of the categories {', '.join(COMPASSION)}. Use LIWC's names.")
    return dictionary


@cache
def open_list(table: str) -> Dictionary:
    """A table of the open word list. There, a word is in every category that has it or one of its stems."""
    data = tomllib.loads((Path(__file__).parent / "data" / "open_words.toml").read_text(encoding="utf-8"))
    entries: dict[str, set[str]] = {}
    for category, listed in data[table].items():
        for entry in re.split(r"\s*,\s*", listed.strip()):
            entries.setdefault(entry, set()).update([category, *data["within"].get(category, ())])
    for entry, categories in entries.items():
        stems = (f"{entry[:end]}*" for end in range(1, len(entry) + 1))
        categories.update(*(entries.get(stem, ()) for stem in stems))
    return Dictionary(OPEN_LIST, entries)
