"""humanbench export: a stored run as figures, tables, data and a methods text for a paper."""

from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.cli import table_options
from pytest_humanbench.errors import counted
from pytest_humanbench.pilot.combining import combined
from pytest_humanbench.pilot.inputs import stored_run
from pytest_humanbench.reports.paper.export import chosen_studies, export
from pytest_humanbench.results.played import played_study


@table_options.errors_as_text()
def main(arguments: Sequence[str]) -> int:
    parser = table_options.table_parser("export")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a model's folder, or a folder that holds one run")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: paper)")
    for name, metavar, what in (("--study", "ID", "only this study"), ("--domain", "NAME", "only this domain's")):
        parser.add_argument(name, metavar=metavar, action="append", default=[], help=f"{what} (repeatable)")
    people = f"{table_options.TABLE_FILE} of people's answers to one study, in place of its anchors"
    parser.add_argument("--people", dest="table", type=Path, metavar="TABLE", help=people)
    parser.add_argument("--combine", action="store_true", help="add `humanbench combine`'s estimates from those people")
    table_options.add_reading_options(parser)
    chosen = parser.parse_args(arguments)

    given = (name for name, value in vars(chosen).items() if value and name not in ("folder", "out", "study", "domain"))
    for name in () if chosen.table else given:
        parser.error(f"--{name.replace('_', '-')} needs people's answers. Name their table with --people")
    told = table_options.told(chosen) if chosen.table else None
    out = chosen.out or Path("paper")
    run = stored_run(chosen.folder)
    first, *others = chosen_studies(run, chosen.study, chosen.domain)
    also = [combined(played_study(run, first), told)] if told and chosen.combine and not others else []
    if others:
        print(f"Exporting {len(others) + 1} studies. Their figures take a second or two each.", flush=True)
    paths = export(run, out, [first, *others], (), told, also)
    kinds = {"figure": "figures/*.pdf", "table": "tables/*.tex", "data file": "data/*.csv"}
    counts = ", ".join(counted(sum(path.match(pattern) for path in paths), kind) for kind, pattern in kinds.items())
    print(f"Written to {out}: {counts}, codebook.csv and methods.md.")
    print(f"To see them all, run `pdflatex main` twice in {out}.")
    return 0
