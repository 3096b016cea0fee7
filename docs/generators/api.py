"""The public Python API, from its signatures and docstrings."""

import inspect
import re
import runpy
from functools import cached_property
from pathlib import Path

import pytest_humanbench

field_comments = runpy.run_path(str(Path(__file__).parents[1] / "field_comments.py"))["field_comments"]

# Each section, with the parts of the package whose names it holds.
SECTIONS = {
    "Running": ("runner", "pilot", "errors"),
    "Games": ("games",),
    "Findings": ("findings", "evidence", "people"),
    "Statistics and word counts": ("stats", "tables"),
}
# The methods and properties that are meant for users. A class's others may change.
MEMBERS = {
    "Combined": ("frame",),
    "Decision": ("number",),
    "Dictionary": ("count",),
    "Game": ("play", "condition"),
    "Measure": ("share", "mean", "means", "valid_share"),
    "Result": ("findings", "decisions", "probabilities", "tables", "export"),
    "Sample": ("answers", "choices", "share", "paths", "by_problem", "per_unit", "units"),
    "Seat": ("ask", "observe", "note", "name"),
    "StudyPlan": ("frame",),
    "Table": ("seat", "rounds", "ask_all", "together", "record", "rng", "counterbalance", "deal", "judges"),
    "Unit": ("select", "numbers"),
    "WordCounts": ("per_hundred",),
}
MADE_BY_USERS = ("Amount", "Choice", "Dictionary", "Fields", "Size", "Text")
WITH_FIELDS = ("Decision", "Game", "Unit")


def call(name, function):
    """How it is called, without the annotations."""
    signature = inspect.signature(function)
    kept = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    awaited = "await " if inspect.iscoroutinefunction(function) else ""
    return f"{awaited}{name}{inspect.Signature(kept)}"


def described(thing):
    """Its own docstring, in which a line that explains a parameter becomes an item of a list."""
    if not thing.__doc__:
        raise ValueError(f"{thing!r} is public, and needs a docstring.")
    return re.sub(r"(?m)^(\w+(?:, \w+)*): ", r"- `\1`: ", inspect.cleandoc(thing.__doc__))


def entry(name, thing):
    is_called = inspect.isfunction(thing) or name in MADE_BY_USERS
    parts = [f"### {name}", f"`{call(name, thing)}`" if is_called else "", described(thing)]
    if name in WITH_FIELDS:
        rows = (f"| `{field}` | {comment} |" for field, comment in field_comments(thing).items())
        parts.append("\n".join(["| Field | Meaning |", "|---|---|", *rows]))
    for member in MEMBERS.get(name, ()):
        part, shown = getattr(thing, member), f"{name}.{member}"
        is_read = isinstance(part, property | cached_property)
        parts += [f"#### `{shown if is_read else call(shown, part)}`", described(part)]
    return "\n\n".join(filter(None, parts))


def pages():
    section_of = {part: title for title, parts in SECTIONS.items() for part in parts}
    entries = {title: [] for title in SECTIONS}
    for name in sorted(pytest_humanbench.__all__, key=str.lower):
        thing = getattr(pytest_humanbench, name)
        entries[section_of[thing.__module__.split(".")[1]]].append(entry(name, thing))
    parts = [
        "# The Python API",
        "Generated from the docstrings. These are the names that `pytest_humanbench` exports; its other modules may\n"
        "change. [From Python](../python.md) and [writing studies](../studies.md#a-game-in-python) show them in use.",
    ]
    for title, own in entries.items():
        parts += [f"## {title}", *own]
    return {"reference/api.md": "\n\n".join(parts) + "\n"}
