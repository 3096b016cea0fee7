"""humanbench compare: any table of answers against any table of human answers."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pytest_humanbench.cli import Parser, table_options
from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_file
from pytest_humanbench.findings.checks.tables import compare
from pytest_humanbench.people.anchors import HumanStudy
from pytest_humanbench.reports.terminal.compared_tables import comparison_json, comparison_plot, comparison_text

SIDES = """Each option from --column to --encoding applies to both tables. For one table alone, put sample- or
human- before its name: --sample-where game=dictator, --human-column offer."""


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """A million units are a million lists, which the collector would search again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_cycle_collection()
def main(arguments: Sequence[str]) -> int:
    parser = Parser("compare", SIDES)
    parser.add_argument("sample", type=Path, metavar="SAMPLE", help="a CSV, TSV or xlsx file, or a run's decisions.csv")
    parser.add_argument("humans", type=Path, metavar="HUMANS", help="a CSV, TSV or xlsx file")
    table_options.add_table_options(parser, ("sample", "human"))
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also write a plot")
    chosen = parser.parse_args(arguments)

    sample_query = table_options.query(chosen, chosen.sample, "sample")
    human_query = table_options.query(chosen, chosen.humans, "human")
    if bool(sample_query.by) != bool(human_query.by):
        raise UsageError("Conditions need a column in both tables: --by, or --sample-by and --human-by.")
    if chosen.plot and chosen.plot.suffix.lower() != ".svg":
        raise UsageError(f"The plot is an SVG file, so its name must end in .svg, which {chosen.plot} does not.")
    study = HumanStudy(chosen.humans.name, str(chosen.humans), "unstated", True, "unstated", True)
    template = table_options.template(chosen, study, "human units" if human_query.unit else "people")

    sample, humans = table_options.read_aloud(sample_query), table_options.read_humans(human_query)
    comparison = compare(sample, humans, template)
    table_options.warn(comparison.notes)
    if chosen.json:
        hopeless = [each.outlook for each in comparison.conditions if each.units_needed is None]
        table_options.warn(hopeless)
        print(comparison_json(comparison, [*sample.notes, *humans.notes, *comparison.notes, *hopeless]))
    else:
        print(comparison_text(comparison))
    if chosen.plot:
        label = table_options.label(human_query)
        write_file(chosen.plot, comparison_plot(comparison, sample, humans, label, template.range))
    return 0
