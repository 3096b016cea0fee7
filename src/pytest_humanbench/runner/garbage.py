"""Python's collector of cycles, which would go through a run's millions of small objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 400_000  # between two collections, where 700 is usual


@contextmanager
def rarely_collected() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(_NEW_OBJECTS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
