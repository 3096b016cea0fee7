"""Keys are masked however a server writes them, and honest text is left alone."""

import base64
import html
import json
from urllib.parse import quote

import pytest

from pytest_humanbench.models.secrets import scrub, scrubber

KEY = "mAde/up+Zq81x&Vt7/Lk2=Pw93HdY6"

WRITINGS = {
    "plain": KEY,
    "slashes escaped": KEY.replace("/", "\\/"),
    "escaped twice": json.dumps(KEY.replace("/", "\\/"))[1:-1],
    "unicode escapes": "".join(f"\\u{ord(each):04x}" for each in KEY),
    "percent": quote(KEY, safe=""),
    "percent twice": quote(quote(KEY, safe=""), safe=""),
    "html": html.escape(KEY).replace("/", "&#x2F;"),
    "hex": KEY.encode().hex().upper(),
    "base64": base64.b64encode(KEY.encode()).decode(),
    "utf-16": "\0".join(KEY),
    "wrapped": f"{KEY[:9]}\n{KEY[9:20]}\x1b[0m{KEY[20:]}",
    "decoded as a form": KEY.replace("+", " "),
    "lower case": KEY.lower(),
    "cut": KEY[:17],
}


@pytest.mark.parametrize("written", WRITINGS.values(), ids=WRITINGS)
def test_a_key_is_masked_however_it_is_written(written):
    assert scrub(f"50% of İ\n said {written} and {written}.", KEY) == "50% of İ\n said [key] and [key]."


@pytest.mark.parametrize("before", ["Bearer ", "a:", "abc"])
def test_a_key_is_masked_inside_longer_base64(before):
    left = scrub(base64.b64encode(f"{before}{KEY}!".encode()).decode(), KEY)
    assert "[key]" in left
    assert len(left) < 22


def test_the_environments_secrets_are_masked(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "t0ken-of-the-hub")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:pr0xy%2Fpass@127.0.0.1:1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: Bearer g4teway-secret")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "not-a-secret")
    text = "t0ken-of-the-hub pr0xy/pass g4teway-secret not-a-secret"
    assert scrub(text) == "[key] [key] [key] not-a-secret"


@pytest.mark.parametrize("key", ["1234", "none", "anything"])
def test_a_key_that_could_be_an_answer_is_masked_in_errors_and_kept_in_replies(key):
    assert scrub(f"bad key {key}", key) == "bad key [key]"
    assert scrubber(key).reply(f"### {key}, Bearer {key}") == f"### {key}, Bearer [key]"
