"""Too many conditions or rounds far down a long text file, found by a quick look at their columns alone."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from pytest_humanbench.tables import conditions, limits, previews
from pytest_humanbench.tables.columns import DataRows
from pytest_humanbench.tables.filters import value_key
from pytest_humanbench.tables.names import label_key
from pytest_humanbench.tables.query import Query
from pytest_humanbench.tables.summaries import is_closing_label

# A shorter file is soon read in full.
_FEWEST_ROWS = 1_000_000
_ROWS_AT_ONCE = 100_000


def distinct_cells(data: bytes, encoding: str, delimiter: str, places: Sequence[int]) -> Iterator[tuple[str, ...]]:
    """The combinations that these columns hold below any header rows, some more than once."""
    import pandas as pd

    with suppress(ValueError, LookupError):  # The reader proper says what is wrong with the file.
        for part in pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            encoding=encoding,
            header=None,
            skiprows=2 * limits.MAX_TITLE_ROWS,
            usecols=list(places),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            chunksize=_ROWS_AT_ONCE,
        ):
            yield from part.drop_duplicates().itertuples(index=False, name=None)


def check_long_file(body: DataRows, query: Query) -> None:
    """Refuse what reading every row would refuse. Where rows may be dropped, only that reading can tell."""
    if body.sheet.size <= _FEWEST_ROWS or query.where or query.exclude or query.count:
        return
    if previews.are_flagged(body.top):
        return
    for found, _ in enumerate(_levels(body, query.by), 1):
        conditions.check_number(query, found)
    if query.round:
        rounds = set()
        for (text,) in _levels(body, [query.round]):
            rounds.add(value_key(text))
            if len(rounds) > limits.MAX_ROUNDS:
                raise limits.too_many_rounds(query.path)


def _levels(body: DataRows, names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each combination of these columns' labels, once."""
    sheet = body.sheet
    places = sorted({at for name in names for at in sheet.find(name)})
    if not sheet.distinct or not places or len(places) != len(names):
        return
    no_data = {"", "eof", "end of file", *map(label_key, (*sheet.header, *sheet.subheader))}
    seen = set()
    top = zip(*(body.top.get(sheet.header[at], ()) for at in places), strict=False)
    for cells in chain(top, sheet.distinct(places)):
        level = tuple(map(label_key, cells))
        if level not in seen and no_data.isdisjoint(level) and not any(map(is_closing_label, level)):
            seen.add(level)
            yield level
