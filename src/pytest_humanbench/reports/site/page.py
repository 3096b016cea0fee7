"""Pages as HTML, which needs no network. Only sorting, filtering and comparing need their script."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING

from pytest_humanbench import __version__
from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.document import Element, Section, SitePage, Value

if TYPE_CHECKING:
    from jinja2 import Environment

GENERATOR = '<meta name="generator" content="pytest-humanbench'
ASSET_MARK = "/* Part of pytest-humanbench's site"
_ASSETS = ("site.css", "tables.js", "compare.js")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render_page(page: SitePage, menu: Sequence[Value]) -> str:
    base = f"{links.FOLDER}/" if page.link == links.HOME else ""
    sections = [block for block in page.blocks if isinstance(block, Section) and block.blocks]
    return render("page.html", page=page, sections=sections, menu=menu, base=base, version=__version__)


def render_blocks(blocks: Sequence[Element]) -> str:
    """For any page but the first."""
    return render("blocks.html", blocks=blocks, base="")


def render(template: str, **context: object) -> str:
    return _UNPRINTABLE.sub(" ", _environment().get_template(template).render(**context))


def assets() -> dict[str, str]:
    """By their paths in the site."""
    folder = resources.files(__package__) / "templates"
    return {f"{links.FOLDER}/{name}": (folder / name).read_text(encoding="utf-8") for name in _ASSETS}


def _href(link: str, base: str) -> str:
    if link.startswith("#"):
        return link
    return link.removeprefix("../") if base and link.startswith("../") else base + link


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "href": _href}
    return environment
