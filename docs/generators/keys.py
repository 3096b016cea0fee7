"""The keys of the files that users write, from their schemas and the comment beside each field."""

import inspect
import json
import runpy
from pathlib import Path

import msgspec.inspect as types
from msgspec import NODEFAULT

from pytest_humanbench.lab.perturbations import _PerturbationFile
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.people.anchors import ANCHOR_FILE, Anchor, HeldOutSites, HumanStudy
from pytest_humanbench.people.margins import Sites
from pytest_humanbench.studies.questionnaire import design, finding_schema, item_tables, mistakes, rows, schema
from pytest_humanbench.subjects.style import Style

field_comments = runpy.run_path(str(Path(__file__).parents[1] / "field_comments.py"))["field_comments"]

# By page: its title, the section of studies.md that explains it, and its tables.
FILES = {
    "reference/study-file.md": (
        "A study's file",
        "a-study-in-one-file",
        {
            "The top of the file": schema.StudyFile,
            "`[items.NAME]`": schema.ItemTable,
            "`[conditions.NAME]`": schema.ConditionTable,
            "`[trials]`": schema.TrialsTable,
            "`[participants]`": schema.ParticipantsTable,
            "`[findings.NAME]`": finding_schema.FindingTable,
            "`[findings.NAME.answers]`": finding_schema.AnswersTable,
            "`[people]`": finding_schema.PeopleTable,
        },
    ),
    "reference/anchor-file.md": (
        "An anchor's file",
        "anchors",
        {
            "The top of the file": ANCHOR_FILE.shape,
            "`[study]`": HumanStudy,
            "`[anchors.NAME]`": Anchor,
            "`[anchors.NAME.sites]`": Sites,
            "`[study.held_out]`": HeldOutSites,
        },
    ),
    "reference/perturbation-file.md": (
        "A perturbation's file",
        "perturbations",
        {"The top of the file": _PerturbationFile, "`[style]`": Style, "`[sampling]`": Sampling},
    ),
}
# Reading the file works these out.
NOT_WRITTEN = {Anchor: ("id", "study", "margin_from", "distribution_margin_from")}
STUDY_LIMITS = {
    "Conditions": design.MAX_CONDITIONS,
    "Combinations of levels within participants": design.MAX_WITHIN,
    "Items": item_tables.MAX_ITEMS,
    "Items over all combinations": item_tables.MAX_ITEMS_IN_ALL,
    "Lettered options of an item": item_tables.MAX_LETTERED,
    "Questions for one participant": mistakes.MAX_QUESTIONS,
    "Rows of a table of trials or participants": rows.MAX_ROWS,
    "Its columns": rows.MAX_COLUMNS,
    "Its size, in MB": rows.MAX_BYTES // 2**20,
}
_PLAIN = {
    types.StrType: "text",
    types.IntType: "number",
    types.FloatType: "number",
    types.BoolType: "true or false",
    types.ListType: "list",
    types.TupleType: "list",
    types.VarTupleType: "list",
    types.DictType: "table",
    types.StructType: "table",
}


def forms(kind):
    """The ways in which a value of this type is written in TOML, which has no None."""
    if isinstance(kind, types.UnionType):
        return [form for each in kind.types for form in forms(each)]
    if isinstance(kind, types.LiteralType):
        return [f"`{json.dumps(value)}`" for value in kind.values]
    return [] if isinstance(kind, types.NoneType) else [_PLAIN[type(kind)]]


def default(field):
    if field.required:
        return "required"
    is_empty = field.default is NODEFAULT or field.default in (None, "")
    return "" if is_empty else f"`{json.dumps(field.default)}`"


def keys_of(shape):
    """A row for each key: its name, its forms, its default and its meaning."""
    comments = field_comments(shape)
    return [
        (f"`{field.encode_name}`", ", ".join(dict.fromkeys(forms(field.type))), default(field), comments[field.name])
        for field in types.type_info(shape).fields
        if field.name not in NOT_WRITTEN.get(shape, ())
    ]


def section(title, shape):
    lines = ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
    lines += [f"| {' | '.join(row)} |" for row in keys_of(shape)]
    return "\n\n".join([f"## {title}", inspect.cleandoc(shape.__doc__), "\n".join(lines)])


def pages():
    made = {}
    for name, (title, explained_in, tables) in FILES.items():
        opening = f"Generated from the schema. [Writing studies](../studies.md#{explained_in}) shows the keys in use."
        made[name] = "\n\n".join([f"# {title}", opening, *(section(*table) for table in tables.items())]) + "\n"
    limits = "".join(f"| {what} | {most:,} |\n" for what, most in STUDY_LIMITS.items())
    made["reference/study-file.md"] += f"\n## Limits\n\n| What | At most |\n|---|---|\n{limits}"
    return made
