"""reference/commands.md, from the commands' own parsers."""

import argparse
from contextlib import suppress
from importlib import import_module
from unittest.mock import patch

from pytest_humanbench.cli import COMMANDS
from pytest_humanbench.options import OPTIONS, PREFIX

GENERATED = "Generated from the commands' help by `python docs/make_reference.py`."
# `anchor import` has other options with a study.
FORMS = {"anchor": {"anchor import": [], "anchor import with a study": ["--study", "ID"]}}
OF_A_RUN = {PREFIX + name for name in OPTIONS}
SHARES_RUN = "It also takes the options of [run](#run), but for those that concern a run's verdicts."


def parser_of(module, arguments=()):
    """The parser that a command builds, caught as it prints its help."""
    with patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help, suppress(SystemExit):
        import_module(f"pytest_humanbench.{module}").main([*arguments, "--help"])
    return print_help.call_args.args[0]


def spelling(action):
    value = action.metavar or ("{" + ",".join(action.choices) + "}" if action.choices else action.dest.upper())
    value = " ".join(value) if isinstance(value, tuple) else value
    if not action.option_strings:
        return f"`{value}{' ...' * (action.nargs in ('*', '+'))}`"
    *aliases, flag = action.option_strings
    return ", ".join(f"`{each}`" for each in (*aliases, flag if action.nargs == 0 else f"{flag} {value}"))


def row(action):
    if not action.help:
        raise LookupError(f"Give {spelling(action)} a help text.")
    required = " (required)" * bool(action.required and action.option_strings)
    meaning = action.help.replace("%%", "%").replace("*", r"\*")
    return f"| {spelling(action)} | {meaning}{required} |"


def section(title, parser):
    actions = [each for each in parser._actions if each.help != argparse.SUPPRESS and each.dest != "help"]
    own = [each for each in actions if title == "run" or each.dest not in OF_A_RUN]
    yield f"## {title}"
    yield f"`{parser.prog}`: {parser.description.strip().removesuffix('.')}."
    yield "\n".join(["| Argument | Meaning |", "|---|---|", *map(row, own)])
    if len(own) < len(actions):
        yield SHARES_RUN
    if parser.epilog:
        yield parser.epilog


def pages():
    parts = ["# Reference: commands and options", GENERATED]
    for command in COMMANDS:
        for title, arguments in FORMS.get(command, {command: []}).items():
            parts += section(title, parser_of(f"cli.{command}", arguments))
    parts += section("The local engine", parser_of("models.local.__main__"))
    return {"reference/commands.md": "\n\n".join(parts) + "\n"}
