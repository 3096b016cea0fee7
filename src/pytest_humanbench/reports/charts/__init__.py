"""The charts that commands write beside their results, each a standalone SVG string with a light and a dark theme.

`figures` has the same functions, which return the matplotlib figure. matplotlib is imported by the first chart.
"""

from pytest_humanbench.reports.charts import figures
from pytest_humanbench.reports.charts.inputs import Interval, Tone
from pytest_humanbench.reports.charts.svg import as_svg

__all__ = ["Interval", "Tone", "histograms", "intervals", "lines"]

histograms = as_svg(figures.histograms)
intervals = as_svg(figures.intervals)
lines = as_svg(figures.lines)
