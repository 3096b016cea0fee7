"""Each page's address, relative to the folder that holds all but the first."""

import re
from functools import cache
from hashlib import sha256

from pytest_humanbench.reports.site.document import Value
from pytest_humanbench.reports.terminal.likeness import NO_DOMAIN

FOLDER = "pages"
HOME = "../index.html"
COMPARE, RELEASES, METHOD = "compare.html", "releases.html", "method.html"
_LONGEST = 60


@cache
def slug(name: str) -> str:
    """A name for files and fragments. It needs no quoting, and differs wherever names do, also in case alone."""
    safe = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[-_LONGEST:]
    if name and safe == name:
        return name
    return f"{safe}.{sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def model(name: str) -> str:
    return f"model-{slug(name)}.html"


def answers(name: str, part: str, game: str | None = None) -> str:
    """A model's findings and transcripts. A large run has a part for each domain."""
    return f"answers-{slug(name)}--{slug(part)}.html" + ("" if game is None else f"#{study_id(game)}")


def study_id(game: str) -> str:
    return f"study-{slug(game)}"


def study(game: str, section: str = "") -> str:
    return f"{study_id(game)}.html" + (section and f"#{section}")


def domain(name: str) -> str:
    return f"domain-{slug(name)}.html"


def table(title: str) -> str:
    return f"table-{slug(title.lower())}.html"


def to_study(game: str, text: str = "") -> Value:
    return Value(text or game, link=study(game))


def to_domain(name: str) -> Value:
    return Value(name or NO_DOMAIN, link=domain(name))
