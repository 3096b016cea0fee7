from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.reports import charts

SVG = "{http://www.w3.org/2000/svg}"


def shapes(svg, tag, style):
    found = ElementTree.fromstring(svg).iter(SVG + tag)
    return [each for each in found if set(style.split()) <= set(each.get("class", "").split())]


def ticks(svg):
    labels = shapes(svg, "text", "small middle")
    return {float(each.text.replace("−", "-")): float(each.get("x")) for each in labels}


def test_an_interval_and_its_margin_lie_where_the_axis_says():
    svg = charts.intervals("t", [charts.Interval("a", 2, 1, 3, margin=1, tone="misses")])
    x = ticks(svg)
    (dot,), (line,), margin = (
        shapes(svg, "circle", "misses"),
        shapes(svg, "path", "misses"),
        shapes(svg, "rect", "wash")[-1],
    )
    assert float(dot.get("cx")) == x[2]
    assert [float(point.split(",")[0]) for point in line.get("d")[1:].split()] == [x[1], x[3]]
    assert (float(margin.get("x")), float(margin.get("width"))) == pytest.approx((x[-1], x[1] - x[-1]))


@pytest.mark.parametrize("expected", [1, -1])
def test_peoples_side_of_a_coefficient_is_shaded(expected):
    svg = charts.coefficients("t", [charts.Interval("age", 0, -2, 2, expected=expected)])
    shade = shapes(svg, "rect", "wash")[-1]
    left, right = float(shade.get("x")), float(shade.get("x")) + float(shade.get("width"))
    assert (left if expected > 0 else right) == pytest.approx(ticks(svg)[0])


def test_letter_values_box_the_quartiles_then_the_eighths():
    svg = charts.letter_values("t", {"a": [100 * step / 64 for step in range(65)]})
    x = ticks(svg)
    widths = [float(box.get("width")) / (x[100] - x[0]) for box in shapes(svg, "rect", "tint")]
    assert widths[:3] == pytest.approx([0.5, 0.75, 0.875], abs=0.002)


def test_a_missing_value_breaks_the_line():
    svg = charts.lines("t", {"m": [(1, 1), (2, 2), (3, None), (4, 1), (5, 2)]})
    assert len(shapes(svg, "path", "stroke s0")) == 1 + 2  # the legend's, and two stretches


numbers = st.none() | st.just(float("nan")) | st.just(float("inf")) | st.floats(-1e15, 1e15)


@settings(max_examples=40)
@given(st.text(st.characters(), max_size=80), st.lists(numbers, max_size=6))
def test_any_text_and_numbers_give_well_formed_svg(text, values):
    text += "<script>&\x00"
    places = list(range(len(values)))
    rows = [charts.Interval(text, value, value, None, expected=1) for value in values]
    for svg in (
        charts.lines(text, {text: list(enumerate(values))}, x_label=text, y_label=text),
        charts.bars(text, [text] * len(values), {text: values}),
        charts.histograms(text, places, {text: values}),
        charts.coefficients(text, rows),
        charts.heat_map(text, [text], [text], {(text, text): charts.Patch(text, "holds", 2, text)}),
        charts.letter_values(text, {text: values}),
    ):
        for element in ElementTree.fromstring(svg).iter():
            assert element.tag != SVG + "script"
            geometry = " ".join(element.get(name, "") for name in ("d", "x", "y", "cx", "cy", "width"))
            assert "nan" not in geometry and "inf" not in geometry
