import io
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_humanbench.reports import charts
from pytest_humanbench.reports.charts import figures
from pytest_humanbench.reports.charts.svg import to_svg
from pytest_humanbench.reports.charts.theme import DARK, GREY, SERIES, TONES, WASH

pytestmark = pytest.mark.filterwarnings("error")

SVG = "{http://www.w3.org/2000/svg}"
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def shapes(svg, tag, **attributes):
    found = ElementTree.fromstring(svg).iter(SVG + tag)
    return [each for each in found if all(each.get(name) == str(value) for name, value in attributes.items())]


def texts(svg):
    return [each.text for each in shapes(svg, "text")]


def ticks(svg):
    labels = shapes(svg, "text", **{"text-anchor": "middle"})
    return {float(each.text.replace("−", "-")): float(each.get("x")) for each in labels}


def span(path):
    """The left and right ends."""
    xs = [float(number) for number in NUMBER.findall(path.get("d"))[::2]]
    return min(xs), max(xs)


def every_kind(text, values=(1, 2, 3), library=charts):
    rows = [charts.Interval(text, value, value, None, margin=1, tone="misses") for value in values]
    return [
        library.lines(text, {text: list(enumerate(values))}, x_label=text, y_label=text),
        library.histograms(text, range(len(values)), {text: values}, marks={"mean": 1}),
        library.intervals(text, rows),
    ]


def python(code, **env):
    """The standard error of a new process, which must succeed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MPL", "XDG_"))}
    finished = subprocess.run([sys.executable, "-c", code], env=inherited | env, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stderr


def test_an_interval_and_its_margin_lie_where_the_axis_says():
    svg = charts.intervals("t", [charts.Interval("a", 2, 1, 3, margin=1, tone="misses")])
    x = ticks(svg)
    (dot,) = shapes(svg, "circle", fill=TONES["misses"])
    (line,) = shapes(svg, "path", stroke=TONES["misses"])
    margin, _in_the_legend = shapes(svg, "path", opacity=WASH)
    assert (float(dot.get("cx")), dot.get("r")) == (x[2], "3.5")
    assert span(line) == (x[1], x[3])
    assert span(margin) == (x[-1], x[1])


def test_a_missing_value_breaks_the_line():
    svg = charts.lines("t", {"m": [(1, 1), (2, 2), (3, None), (4, 1), (5, 2)]})
    line, _in_the_legend = shapes(svg, "path", stroke=SERIES[0])
    assert line.get("d").count("M") == 2


def test_a_long_line_has_dots_only_where_a_point_stands_alone():
    svg = charts.lines("t", {"m": [(x, None if x in (19, 21) else x) for x in range(40)]})
    assert [float(dot.get("cx")) for dot in shapes(svg, "circle")] == [ticks(svg)[20]]


def test_people_are_grey_and_take_no_colour_from_the_models():
    svg = charts.lines("t", {"People": [(0, 0)], "m": [(1, 1)]})
    assert [dot.get("fill") for dot in shapes(svg, "circle")] == [GREY, SERIES[0]]


@pytest.mark.parametrize("text", ["$5 or $10", r"$\frac{ \$", "_private", "<b>&amp;", "独裁者 게임 🙂", "لعبة खेल"])
def test_text_stays_text(text):
    for svg in every_kind(text):
        assert ElementTree.fromstring(svg).get("aria-label") == text
        assert texts(svg).count(text) >= 2  # the title, and a label or the legend


def test_wide_letters_get_twice_the_room():
    narrow, wide = (charts.intervals("t", [charts.Interval(letter * 10, 1, 0, 1)]) for letter in "a漢")
    assert ticks(wide)[0] > ticks(narrow)[0] + 50


def test_a_long_label_fills_two_lines():
    assert {"漢" * 14, "漢" * 13 + "…"} <= set(texts(charts.intervals("t", [charts.Interval("漢" * 50, 1)])))


numbers = st.none() | st.just(float("nan")) | st.just(float("inf")) | st.floats(-1e15, 1e15)


@settings(max_examples=15, deadline=None)
@given(st.text(st.characters(), max_size=80), st.lists(numbers, max_size=6))
@example("\ud800\n" + "漢" * 300, [])
@example("", [1e-300, 2e-300])
@example("", [-1e300, 10**30])
def test_any_text_and_numbers_give_well_formed_svg(text, values):
    for svg in every_kind(text + "<script>&\x00", values):
        for element in ElementTree.fromstring(svg).iter():
            assert element.tag != SVG + "script"
            geometry = " ".join(element.get(name, "") for name in ("d", "x", "y", "cx", "cy", "transform"))
            assert "nan" not in geometry and "inf" not in geometry


def test_every_colour_has_a_dark_one():
    for svg in every_kind("t"):
        (style,) = shapes(svg, "style")
        painted = set(re.findall(r' (fill|stroke)="(#\w+)"', svg))
        assert painted
        for paint, colour in painted:
            swap = f'[{paint}="{colour}"]{{{paint}:{DARK[colour]}}}'
            assert swap in style.text


def test_a_users_settings_neither_reach_a_chart_nor_change():
    plain = [to_svg(figure) for figure in every_kind("t", library=figures)]
    own = {"text.usetex": True, "font.size": 30, "figure.autolayout": True, "axes.grid": True, "figure.facecolor": "r"}
    with matplotlib.rc_context(own):
        before = matplotlib.rcParams.copy()
        assert [to_svg(figure) for figure in every_kind("t", library=figures)] == plain
        assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_figure_can_be_saved_for_print(kind, start):
    for figure in every_kind(r"$\frac{ $", library=figures):
        figure.savefig(file := io.BytesIO(), format=kind)
        assert file.getvalue().startswith(start)


def test_matplotlib_is_imported_by_the_first_chart_and_pyplot_never():
    code = """
import sys
from pytest_humanbench.reports import charts
assert "matplotlib" not in sys.modules
charts.lines("t", {"m": [(0, 1)]})
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
assert sys.modules["matplotlib"].get_backend() == "pdf"
"""
    assert python(code, MPLBACKEND="pdf") == ""


def test_a_first_chart_is_quiet_with_no_home_and_a_missing_backend(tmp_path):
    (home := tmp_path / "a file").touch()
    code = "from pytest_humanbench.reports import charts; charts.lines('漢', {'m': [(0, 1)]})"
    assert python(code, HOME=str(home), MPLBACKEND="not_installed") == ""
