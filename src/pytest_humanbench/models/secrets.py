"""The one place where keys are taken out of what a server sent, before it is shown or stored."""

import html
import os
import re
from base64 import b64encode, urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

MASK = "[key]"

_FRAGMENT = 12  # so much of a key is masked on its own, since servers cut and wrap what they repeat
_SHORTEST = 8  # a shorter key could be part of any text

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|AUTHORIZATION|PAT)S?(_ID|_?\d+)?$"
)
URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_WELL_KNOWN = re.compile(r"\b(?:sk-[\w*.-]{8,}|hf_[A-Za-z0-9*]{24,})")  # services echo a key with its middle starred
_LONG_WORD = re.compile(rf"[!-~]{{{_SHORTEST},}}")
_ESCAPE = re.compile(
    r"\\{1,8}(?:u00|x)(?P<backslashed>[0-9a-fA-F]{2})"
    r"|%(?:25){0,3}(?P<percent>[0-9a-fA-F]{2})"
    r"|&(?:amp;){0,3}(?P<entity>#?\w{2,8};)"
    r"|\x1b\[[0-9;]{0,20}m|\\{1,8}|[\x00-\x1f\xad\u200b-\u200f\u2060\ufeff\ufffd]"
)


def scrub(text: str, *keys: str) -> str:
    """The text without `keys`, or any secret of the environment such as HF_TOKEN, however they are written."""
    return scrubber(*keys).text(text)


def scrubber(*keys: str) -> "Scrubber":
    """A scrubber of `keys` and the environment's secrets, for those who clean many texts."""
    return _scrubber(frozenset(keys), frozenset(environment_secrets()))


def environment_secrets() -> Iterator[str]:
    """The values of variables that are named like secrets, and the passwords and headers inside others."""
    for name, value in os.environ.items():
        name = name.upper()
        found = URL_PASSWORD.findall(value)
        found += map(unquote, list(found))
        is_file = os.path.isabs(value) and os.path.exists(value)
        if _SECRET_NAME.search(name) and not (is_file or name.endswith(("CACHE_KEY", "PUBLIC_KEY"))):
            found.append(value.strip())
        elif name.endswith("_HEADERS"):
            found += [line.split()[-1].split(":")[-1] for line in value.splitlines() if line.strip()]
        yield from (secret for secret in found if not is_wordlike(secret))


class Scrubber:
    """Masks a fixed set of keys: plain, escaped, in base64 or hex, in either case, whole or in part."""

    def __init__(self, keys: Iterable[str]) -> None:
        # A server that decodes a key as a form's field turns each + into a blank.
        written = {each for key in keys if len(key) >= 4 for each in (key, key.replace("+", " "))}
        keys = sorted(written, key=len, reverse=True)
        self._keys = [key for key in keys if not is_wordlike(key)]
        self._words = "|".join(re.escape(key) for key in keys if is_wordlike(key))
        self._spellings = {spelling.lower() for key in self._keys for spelling in _spellings(key)}
        self._fragments = {fragment for spelling in self._spellings for fragment in _fragments(spelling)}

    def text(self, text: str) -> str:
        """The text with every key masked."""
        if self._words:
            text = re.sub(rf"(?<![A-Za-z0-9])(?:{self._words})(?![A-Za-z0-9])", MASK, text)
        return self.reply(text)

    def reply(self, text: str) -> str:
        """A model's words with the keys masked. A key like `none` or `1234` could be its answer, and stays."""
        if self._words and "Bearer " in text:
            text = re.sub(rf"Bearer (?:{self._words})", f"Bearer {MASK}", text)
        for key in self._keys:
            text = text.replace(key, MASK)
        if self._fragments and self._may_hold_key(text):
            text = self._masked(text)
        if "sk-" in text or "hf_" in text:
            text = _WELL_KNOWN.sub(MASK, text)
        return text

    def _may_hold_key(self, text: str) -> bool:
        """A quick look, which nearly every reply passes."""
        long_words = " ".join(_LONG_WORD.findall(_unescaped(text))).lower()
        return bool(long_words) and any(fragment in long_words for fragment in self._fragments)

    def _masked(self, text: str) -> str:
        """The text with each stretch masked that spells a fragment once its escapes are undone."""
        plain = _unescaped(text).encode("ascii", "replace").decode().lower()
        spans = []
        for spelling in self._spellings:
            for fragment in _fragments(spelling, step=1):
                spans += [found.span() for found in re.finditer(re.escape(fragment), plain)]
        places = _Places(text)
        pieces: list[str] = []
        done = 0
        for start, end in sorted(spans):
            start = places.after(start)
            if start > done or not pieces:
                pieces += [text[done:start], MASK]
            done = max(done, places.after(end))
        return "".join([*pieces, text[done:]])


class _Places:
    """From a place in the unescaped text back to the text itself."""

    def __init__(self, text: str) -> None:
        self._plain = [0]
        self._shifts = [0]
        for escape in _ESCAPE.finditer(text):
            start = escape.start() - self._shifts[-1]
            meant = _meaning(escape)
            self._plain.append(start + 1)
            self._shifts.append(self._shifts[-1] + len(escape[0]) - len(meant))

    def after(self, characters: int) -> int:
        """Where the text has spelt so many characters."""
        return characters + self._shifts[bisect_right(self._plain, characters) - 1]


@lru_cache(maxsize=32)
def _scrubber(keys: frozenset[str], secrets: frozenset[str]) -> Scrubber:
    return Scrubber(keys | secrets)


def is_wordlike(key: str) -> bool:
    """Whether honest text could hold the key by chance, as it does placeholders such as `none`."""
    return len(key) < _SHORTEST or (len(key) < _FRAGMENT and key.isalpha())


def _spellings(key: str) -> Iterator[str]:
    """The key as it reads once escapes are undone, and in the encodings that hide its letters."""
    data = key.encode(errors="replace")
    yield _unescaped(key)
    yield key.replace("\\", "")
    yield data.hex()
    for encode in (b64encode, urlsafe_b64encode):
        # Inside a longer text it starts at any of three places, and its edges mix with their neighbours.
        for before in range(3):
            encoded = encode(bytes(before) + data).decode()
            yield encoded[(0, 2, 3)[before] : (before + len(data)) * 4 // 3]


def _fragments(spelling: str, step: int = 4) -> list[str]:
    if len(spelling) < _SHORTEST:
        return []
    last = max(len(spelling) - _FRAGMENT, 0)
    return [spelling[start : start + _FRAGMENT] for start in (*range(0, last, step), last)]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_meaning, text)


def _meaning(escape: re.Match[str]) -> str:
    """The character that an escape stands for; nothing for a backslash, a line break or a colour."""
    if code := escape["backslashed"] or escape["percent"]:
        return chr(int(code, 16))
    if entity := escape["entity"]:
        return html.unescape(f"&{entity}")[:1]
    return ""
