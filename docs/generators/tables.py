"""How tables of answers are read, from the docstrings and the limits of the modules that read them."""

import inspect
import runpy
from importlib import import_module
from pathlib import Path

from pytest_humanbench.findings.checks.tables import ComparedCondition
from pytest_humanbench.tables import limits, workbooks

field_comments = runpy.run_path(str(Path(__file__).parents[1] / "field_comments.py"))["field_comments"]

# Each heading, with the module whose docstring stands under it.
TOPICS = {
    "Files": "tables.rows",
    "SPSS and Stata": "tables.datasets",
    "z-Tree": "tables.ztree",
    "JSON in a cell": "tables.keys",
    "Screens": "tables.screens",
    "Rows that are skipped": "tables.body",
    "Wide tables": "tables.columns",
    "Numbers": "tables.numbers",
    "Codes for no answer": "tables.codes",
    "Previews and tests": "tables.previews",
    "People": "tables.units",
    "Groups": "tables.groups",
    "Counts": "tables.counts",
    "A run's own tables": "tables.runs",
    "A study's columns": "studies.recorded.matching",
    "A study's codes": "studies.recorded.codes",
    "Scales that may be shifted or reversed": "studies.recorded.guards",
    "Judging": "studies.recorded.judging",
    "Tables of a group and its measure": "studies.recorded.by_group",
    "Imported anchors": "people.importing",
    "Comparing conditions": "findings.checks.tables",
}
LIMITS = {
    "A file, or a workbook unpacked, in MB": limits.MAX_BYTES // 2**20,
    "Rows. A wide row counts once for each round, and a row of counts once for each person": limits.MAX_ROWS,
    "The line of the header": limits.MAX_TITLE_ROWS,
    "Columns": limits.MAX_COLUMNS,
    "Rows of a workbook's sheet": workbooks.MAX_SHEET_ROWS,
    "Columns of a workbook's sheet": workbooks.MAX_SHEET_COLUMNS,
    "A row, in MB": limits.MAX_ROW_BYTES // 2**20,
    "A cell, in MB": limits.MAX_CELL_BYTES // 2**20,
    "Conditions": limits.MAX_CONDITIONS,
    "Rounds": limits.MAX_ROUNDS,
    "Sites": limits.MAX_SITES,
}


def table(header, rows):
    return "\n".join([f"| {' | '.join(header)} |", "|---|---|", *(f"| {' | '.join(row)} |" for row in rows)])


def pages():
    parts = [
        "# How tables are read",
        "Generated from the modules that read them. [Your own data](../your-data.md) shows the commands.",
    ]
    for title, module in TOPICS.items():
        parts += [f"## {title}", inspect.getdoc(import_module(f"pytest_humanbench.{module}"))]
    parts += [
        "## The JSON of compare",
        inspect.getdoc(ComparedCondition).replace("None", "null"),
        "Beside these keys stand `format`, `warnings` and, with `--by`, `conditions` and `effects`.",
        table(("Key", "Meaning"), ((f"`{key}`", text) for key, text in field_comments(ComparedCondition).items())),
        "## Limits",
        table(("What", "At most"), ((what, f"{most:,}") for what, most in LIMITS.items())),
    ]
    return {"reference/tables.md": "\n\n".join(parts) + "\n"}
