"""Figures as files for print."""

from io import BytesIO

from pytest_humanbench.reports.charts.library import our_settings
from pytest_humanbench.reports.paper.table import PaperTable

_DOTS_PER_INCH = 300
_SETTINGS = {
    "font.size": 8.5,
    "pdf.fonttype": 42,  # TrueType, which publishers ask for and editors can change
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": "cycler(color=['#0072b2', '#d55e00'])",  # told apart with any colour vision
    "hatch.color": "white",
    "hatch.linewidth": 0.5,
}


def figure_files(table: PaperTable) -> dict[str, bytes]:
    """By suffix. The user's style does not reach them, and they hold no date, so the same run gives the same bytes."""
    pdf, png = BytesIO(), BytesIO()
    with our_settings(_SETTINGS):
        figure = table.figure()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.set_layout_engine("none")  # it is laid out now
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}
