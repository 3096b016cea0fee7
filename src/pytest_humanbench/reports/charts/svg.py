"""Our figures as small SVG in the reader's light or dark theme.

Only the shapes and texts of matplotlib's own SVG are kept, with styles that a style sheet can select.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from pytest_humanbench.reports.charts.library import our_settings
from pytest_humanbench.reports.charts.theme import DARK, TEXT_SIZE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")

_NAMESPACE = "http://www.w3.org/2000/svg"
_LINK = "{http://www.w3.org/1999/xlink}href"
_PAINTS = ("fill", "stroke")
_DECIMAL = re.compile(r"-?\d+\.\d+")
# Set once on the root, or of no effect.
_IMPLIED = {("font-size", f"{TEXT_SIZE}px"), ("text-anchor", "start"), ("stroke-dashoffset", "0")}


def as_svg(build: Callable[Arguments, "Figure"]) -> Callable[Arguments, str]:
    """`build` as a function that returns SVG."""

    @wraps(build)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        return to_svg(build(*args, **kwargs))

    return draw


def to_svg(figure: "Figure") -> str:
    """One of our figures as SVG with no ids, dates or links. Nothing is clipped, and every marker is a dot."""
    written = io.StringIO()
    with our_settings():
        from matplotlib.backends.backend_svg import FigureCanvasSVG

        FigureCanvasSVG(figure).print_svg(written)
    source = fromstring(written.getvalue())
    shapes = list(_shapes(source))

    width, height = (str(round(inches * 72)) for inches in figure.get_size_inches())
    root = Element("svg", xmlns=_NAMESPACE, width=width, height=height, viewBox=f"0 0 {width} {height}", role="img")
    root.attrib |= {
        "class": "chart",
        "aria-label": str(figure.get_label()),
        "font-family": "system-ui,sans-serif",
        "font-size": str(TEXT_SIZE),
        "stroke-linejoin": "round",
    }
    used = {(paint, shape.get(paint, "")) for shape in shapes for paint in _PAINTS}
    SubElement(root, "style").text = _style_sheet(sorted(used))
    root.extend(shapes)
    return tostring(root, encoding="unicode") + "\n"


def _style_sheet(used: Iterable[tuple[str, str]]) -> str:
    """Swaps each (paint, light colour) for the dark one. A viewer that knows no CSS shows the light theme."""
    swaps = (f'.chart [{paint}="{light}"]{{{paint}:{DARK[light]}}}' for paint, light in used if light in DARK)
    return f"@media(prefers-color-scheme:dark){{{''.join(swaps)}}}"


def _shapes(source: Element) -> Iterator[Element]:
    """What matplotlib drew, in order, and out of its groups."""
    markers = {path.get("id"): path for path in source.iterfind(".//{*}defs/{*}path")}
    for element in _drawn(source):
        style = _style(element)
        match element.tag.removeprefix(f"{{{_NAMESPACE}}}"):
            case "path" if element.get("d"):
                shape = Element("path", style, d=_outline(element.attrib["d"]))
            case "use":
                marker = markers[element.attrib[_LINK].removeprefix("#")]
                radius = marker.attrib["d"].split()[2]  # a circle starts with "M 0 radius"
                x, y = (_rounded(element.attrib[name]) for name in "xy")
                shape = Element("circle", style, cx=x, cy=y, r=radius)
            case "text":
                shape = Element("text", style | _position(element))
                shape.text = element.text
            case _:
                continue
        yield shape


def _drawn(group: Element) -> Iterator[Element]:
    """Each element that is no group."""
    for element in group:
        yield from _drawn(element) if element.tag == f"{{{_NAMESPACE}}}g" else [element]


def _style(element: Element) -> dict[str, str]:
    """The style as attributes, which a style sheet can select and override."""
    declared = (each.partition(": ") for each in element.get("style", "").split("; ") if each)
    return {name: value for name, _, value in declared if name != "font-family" and (name, value) not in _IMPLIED}


def _position(text: Element) -> dict[str, str]:
    position = {name: _rounded(value) for name, value in text.items() if name in ("x", "y", "transform")}
    if position.get("transform", "").startswith(("rotate(0 ", "rotate(-0 ")):
        del position["transform"]
    return position


def _outline(path: str) -> str:
    """A path on one line. After a move, points are joined by lines without an "L"."""
    return _rounded(" ".join(step for step in path.split() if step != "L"))


def _rounded(numbers: str) -> str:
    return _DECIMAL.sub(lambda number: f"{round(float(number[0]), 1):zg}", numbers)
