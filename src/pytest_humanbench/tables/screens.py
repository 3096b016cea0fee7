"""jsPsych and Gorilla save every screen's response in one column, where a button's 0 looks like an answer.

Responses from several kinds of screen need a `--where` on `trial_type` or `Zone Type`.
"""

from collections.abc import Collection

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables.columns import Columns, Mask
from pytest_humanbench.tables.names import as_options, positions, shown, squeezed
from pytest_humanbench.tables.query import Query

# The column that tells kinds of screen apart, and another that shows the table to be that tool's.
_BESIDE = {"trialtype": "trialindex", "zonetype": "response"}
_SHARED_ANSWERS = ("response", "responses", "buttonpressed", "keypress", "rt", "reactiontime")


def screen_columns(names: Collection[str]) -> list[str]:
    keys = set(map(squeezed, names))
    return [name for name in names if _BESIDE.get(squeezed(name)) in keys]


def check_one_kind(table: Columns, query: Query, answered: Mask, names: Collection[str]) -> None:
    """Stop if the answers come from several kinds of screen, and the user has not chosen among them."""
    if squeezed(query.column) not in _SHARED_ANSWERS:
        return
    chosen = [*query.by, *(each.column for each in (*query.where, *query.exclude))]
    for name in screen_columns(names):
        kinds = table[name].distinct(answered)
        if len(kinds) > 1 and not positions(name, chosen):
            raise UsageError(
                f"{table.path}: {query.column} holds answers of more than one {name}: {shown(kinds)}. Choose one with "
                f"a filter such as {as_options('--where', [f'{name}={kinds[-1][:60]}'])}, or list several there, with "
                "commas, to pool them."
            )
