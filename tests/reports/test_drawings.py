"""The site's drawings put each number where their axes say."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_humanbench.findings.records import Diagnostic
from pytest_humanbench.reports.overlays import overlays
from pytest_humanbench.reports.site.diagnostics import table_blocks
from pytest_humanbench.reports.site.document import Gallery
from pytest_humanbench.reports.site.drawing import Axis, Plane, Strip
from support.sites import generous
from support.stored_runs import store_run


def drawings(rows, chart):
    galleries = (block for block in table_blocks(Diagnostic("t", rows, chart=chart)) if isinstance(block, Gallery))
    panels = [panel for gallery in galleries for panel in gallery.panels]
    return [each.drawing for panel in panels for each in panel.rows or [panel]]


def boxes(svg, pen):
    found = (each for each in ElementTree.fromstring(svg).iter("rect") if pen in each.get("class"))
    return [tuple(float(each.get(name).rstrip("%")) for name in ("x", "width")) for each in found]


def test_an_interval_lies_on_its_axis_and_an_open_end_runs_to_the_edge():
    svg = Strip(Axis(-100, 100)).interval(0, -50, 20, "closed").interval(None, 50, None, "open").svg()
    assert (boxes(svg, "closed"), boxes(svg, "open")) == ([(25, 35)], [(75, 25)]) and svg.count('cx="50%"') == 1


def test_a_line_passes_through_its_ticks_and_breaks_at_a_missing_value():
    plane = Plane(Axis(0, 4), Axis(0, 20))
    plane.line([(0, 0), (1, 10), (2, None), (3, 20), (4, 0)], "pen0")
    root = ElementTree.fromstring(plane.svg("t"))
    xs = {each.text: each.get("x") for each in root.iter("text") if not each.get("class")}
    ys = {each.text: int(each.get("y")) - 4 for each in root.iter("text") if each.get("class")}
    stretches = [each.get("d") for each in root.iter("path") if each.get("class") == "line pen0"]
    assert stretches == [f"M{xs['0']} {ys['0']} {xs['1']} {ys['10']}", f"M{xs['3']} {ys['20']} {xs['4']} {ys['0']}"]


def test_a_bar_of_zero_differs_from_a_gap():
    zero, gap, four = (boxes(svg, "pen0") for svg in drawings([{"x": "a", "y": y} for y in (0, None, 4)], "bars"))
    assert 0 < zero[0][1] < 1 and (gap, four) == ([], [(0, 100)])


@pytest.mark.parametrize(("expected", "shaded"), [(1, [(50, 50)]), (-1, [(0, 50)]), (0, [])])
def test_peoples_side_of_a_coefficient_is_shaded(expected, shaded):
    (svg,) = drawings([{"factor": "age", "estimate": 1, "expected": expected}], "coefficients")
    assert boxes(svg, "shade") == shaded


def test_letter_values_box_the_quartiles_then_the_eighths():
    (svg,) = drawings([{"quantiles": list(range(65))}], "letter_values")
    assert boxes(svg, "pen0")[:3] == [(25, 50), (12.5, 75), (6.25, 87.5)]


def test_a_histogram_holds_peoples_shares_and_the_models(tmp_path):
    run = store_run(tmp_path, "m", generous)
    (gifts,) = overlays(run.cases(), run.head.anchors)
    assert dict(zip(gifts.xs, gifts.model, strict=True))[100] == 1
    assert sum(x * share for x, share in zip(gifts.xs, gifts.people, strict=True)) == pytest.approx(25.7, abs=0.5)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text(max_size=20), st.lists(st.none() | st.floats(-1e15, 1e15) | st.just(float("nan")), max_size=5))
@example("", [1e-320, 2e-320])
@example("", [-1e300, 10**30])
def test_any_text_and_numbers_give_well_formed_drawings(text, values):
    rows = [{"x": value, text: value, "estimate": value, "quantiles": values} for value in values]
    for chart in ("lines", "bars", "histogram", "coefficients", "letter_values"):
        for svg in drawings(rows, chart):
            assert ElementTree.fromstring(svg).tag == "svg" and not re.search(r"\b(nan|inf)\b", svg)
