"""What a release exported still exists: its names, their parameters, and each command's options.

To pin a release, run this with its Python: `cd tests && python -m released.test_public_names COMMIT`.
A name goes only with an upgrade step in the changelog; then delete its line from the pins.
"""

import argparse
import dataclasses
import inspect
import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

import pytest_humanbench
from pytest_humanbench.cli import COMMANDS, main

FOLDER = Path(__file__).parent
RELEASES = sorted(FOLDER.glob("*.public.json"))
# A user is handed these, and never builds one.
HANDED_OVER = {"Sample", "Seat", "Table", "Unit"}


def parameters(function):
    """As in a signature, without annotations and default values: `name`, `optional=`, `*`, `*rest`."""
    plain = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "")[1:-1].replace(",", "").split()


def members(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    ours = [base for base in kind.__mro__ if base.__module__.startswith("pytest_humanbench")]
    names = {name for base in ours for name in vars(base)} | {field.name for field in fields}
    return sorted(name for name in names if not name.startswith("_"))


def public_names():
    """Each name's parameters, or None where it is not called."""
    found = {}
    for name in pytest_humanbench.__all__:
        value = getattr(pytest_humanbench, name)
        is_class = inspect.isclass(value)
        is_built = not (name in HANDED_OVER or (is_class and issubclass(value, BaseException)))
        found[name] = parameters(value) if is_built else None
        for member in members(value) if is_class else ():
            held = getattr(value, member, None)
            found[f"{name}.{member}"] = parameters(held) if inspect.isfunction(held) or inspect.ismethod(held) else None
    return found


def options_of(command):
    """From the parser itself, since --help hides some, such as --human-where."""
    with patch.object(argparse.ArgumentParser, "print_help", autospec=True) as shown, suppress(SystemExit):
        main([command, "--help"])
    return sorted(shown.call_args.args[0]._option_string_actions)


@cache
def surface():
    return {"names": public_names(), "options": {command: options_of(command) for command in COMMANDS}}


def pin(commit):
    """One line for each name and command, so that a deliberate removal is a small diff."""
    parts = []
    for part, rows in surface().items():
        lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
        parts.append(f' "{part}": {{\n{lines}\n }}')
    (FOLDER / f"{commit}.public.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")


def takes_the_same_calls(old, new):
    """Whether every call that fits the parameters `old` fits `new`, and means the same."""

    def by_position(names):
        end = next((index for index, name in enumerate(names) if name.startswith("*")), len(names))
        return [name.rstrip("=") for name in names[:end]]

    was, now = by_position(old), by_position(new)
    has_rest = any(name[0] == "*" and name[1:].isidentifier() for name in old)
    keeps_order = (now if has_rest else now[: len(was)]) == was
    keeps_names = all(name in new or f"{name}=" in new for name in old if name != "*")
    needs_no_more = all(name in old for name in new if name.isidentifier())
    keeps_keywords = "/" in old or "/" not in new
    return keeps_order and keeps_names and needs_no_more and keeps_keywords


@pytest.fixture(params=RELEASES, ids=lambda path: path.name.partition(".")[0])
def released(request):
    return json.loads(request.param.read_text())


def test_the_first_release_is_pinned():
    assert FOLDER / "4fc1893.public.json" in RELEASES


def test_every_released_name_exists(released):
    assert [name for name in released["names"] if name not in surface()["names"]] == []


def test_every_released_call_still_fits(released):
    today = surface()["names"]
    called = {name: old for name, old in released["names"].items() if old is not None and name in today}
    broken = [name for name, old in called.items() if today[name] is None or not takes_the_same_calls(old, today[name])]
    assert {name: (called[name], today[name]) for name in broken} == {}


def test_every_released_command_keeps_its_options(released):
    today = surface()["options"]
    assert [
        (command, option)
        for command, options in released["options"].items()
        for option in options
        if option not in today.get(command, ())
    ] == []


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("a b=", "a b= c= * d=", True),
        ("a * b=", "a= b=", True),
        ("a b=", "a", False),
        ("a b=", "a b", False),
        ("a b=", "a c= b=", False),
        ("a b=", "a * b=", False),
        ("a", "a * b", False),
        ("a", "a /", False),
        ("a *rest", "a b= *rest", False),
        ("a **where", "a", False),
    ],
)
def test_only_a_change_that_breaks_no_call_is_allowed(old, new, fits):
    assert takes_the_same_calls(old.split(), new.split()) is fits


if __name__ == "__main__":
    pin(sys.argv[1])
