"""humanbench anchor import: a table of human answers becomes an anchor file of the project."""

import argparse
import os.path
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_humanbench.cli import table_options
from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.files import data_files, write_file
from pytest_humanbench.people.anchors import Anchor, HumanStudy
from pytest_humanbench.people.importing import anchor_file, can_show_equivalence, imported_anchors, outlook
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.settings import load_settings
from pytest_humanbench.tables.labels import check_shares

UNSTATED = "Not stated"


@table_options.errors_as_text()
def main(arguments: Sequence[str]) -> int:
    chosen = _parser().parse_args(arguments)
    name = chosen.name or re.sub(r"[^\w-]+", "_", chosen.table.stem).strip("_").lower()
    path = _destination(name, chosen.table, chosen.force)
    query = table_options.query(chosen, chosen.table, round=chosen.round)
    if query.round and not query.unit:
        raise UsageError("--round needs --unit, the column that says which rows belong to one person or group.")
    study = HumanStudy(
        citation=chosen.citation or name,
        source=chosen.source or f"Imported from {chosen.table.name}",
        licence=chosen.licence or UNSTATED,
        first_hand=not chosen.second_hand,
        protocol=chosen.protocol or UNSTATED,
        same_protocol=not chosen.other_protocol,
    )
    template = table_options.template(chosen, study, chosen.unit_name or ("units" if query.unit else "people"))
    answers = table_options.read_humans(query)
    check_shares([answers.share_labels] if answers.share_labels else [])
    if answers.of_groups and not chosen.unit_name:
        template = replace(template, unit="groups")
    label = chosen.description or table_options.label(query)
    anchors = list(imported_anchors(name, label, answers, template))
    # In an ASCII locale, the other letters of an argument arrive as escaped bytes.
    write_file(path, anchor_file(anchors).encode(errors="surrogateescape").decode(errors="replace"))
    print(f"Wrote {path}")
    for anchor in anchors:
        print("", *map(one_line, _summary(anchor)), sep="\n")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = table_options.table_parser("anchor")
    parser.add_argument("action", choices=["import"])
    parser.add_argument("table", type=Path, metavar="TABLE", help=f"{table_options.TABLE_FILE} of human answers")
    table_options.add_table_options(parser)
    parser.add_argument("--round", metavar="C", help="the column of rounds, in a table with a row for each")
    parser.add_argument("--name", help="write anchors/NAME.toml (default: the table's name)")
    parser.add_argument("--force", action="store_true", help="replace an anchor file of that name")
    study = parser.add_argument_group("what reports say about the study")
    study.add_argument("--citation", metavar="TEXT", help="short, such as 'Forsythe et al. 1994'")
    study.add_argument("--description", metavar="TEXT", help="what was answered")
    study.add_argument("--source", metavar="TEXT", help="the publication, and where the table came from")
    study.add_argument("--licence", metavar="TEXT", help="of the data")
    study.add_argument("--protocol", metavar="TEXT", help="who took part, and under which rules")
    study.add_argument("--unit-name", metavar="TEXT", help="what the units are, such as groups")
    study.add_argument("--second-hand", action="store_true", help="the table is a third party's copy")
    study.add_argument("--other-protocol", action="store_true", help="people played other rules than the game's")
    return parser


def _destination(name: str, table: Path, force: bool) -> Path:
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise UsageError(f"{name!r} cannot name an anchor file. Give a --name of letters, digits, _ and -.")
    path = Path(load_settings({}, Path.cwd()).root) / "anchors" / f"{name}.toml"
    table_options.check_not_an_input(path, [table])
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists. Choose another --name, or add --force to replace it.")
    if name in data_files("anchors", None) and not force:
        raise UsageError(f"{name} is a packaged study. Choose another --name, or add --force to take its place.")
    return path


def _summary(anchor: Anchor) -> list[str]:
    if anchor.path:
        return [f"{anchor.id}: {anchor.description}", f"  Means: {', '.join(map(number, anchor.path))}."]
    mean, sd = anchor.moments()
    lines = [f"{anchor.id}: mean {number(mean)}, SD between units {number(sd)}", f"  {outlook(anchor)[1]}"]
    if not can_show_equivalence(anchor):
        lines.append("  It is written without a margin: it can be shown in plots, but no level is judged against it.")
    return lines
