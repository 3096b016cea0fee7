"""A report as one self-contained HTML page, which needs neither a network nor JavaScript."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from pytest_humanbench import __version__
from pytest_humanbench.reports.charts.svg import page_style, without_style
from pytest_humanbench.reports.site.document import Section, Transcripts, walk
from pytest_humanbench.reports.site.transcripts import sample_calls

if TYPE_CHECKING:
    from jinja2 import Template

GENERATOR = '<meta name="generator" content="pytest-humanbench'
MOST_BYTES = 19_000_000
_CELL_BYTES = 24_000  # of transcripts, where there is room
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render_page(sections: Sequence[Section], most_bytes: int = MOST_BYTES) -> str:
    """Transcripts share the room that the rest leaves. If there is none, the per-model details go too."""

    def render(**context: object) -> str:
        return _UNPRINTABLE.sub(" ", _template().render(sections=sections, version=__version__, **context))

    room = most_bytes - len(render(details=True, calls={}).encode())
    if room < 0:
        return render(details=False, calls={})
    cells = [block for section in sections for block in walk(section.blocks) if isinstance(block, Transcripts)]
    share = min(_CELL_BYTES, room // max(1, len(cells)))
    return render(details=True, calls={cell.id: sample_calls(cell.path, share) for cell in cells})


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("pytest_humanbench.reports.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["chart_style"] = page_style()
    environment.filters |= {"kind": lambda block: type(block).__name__, "without_style": without_style}
    return environment.get_template("page.html")
