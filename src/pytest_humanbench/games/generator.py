"""The generator of wordings: which alternative of each part of a prompt a wording takes.

A wording is known by its number, and 0 is the plain one. The draw depends on that number alone, so every seed,
study, condition and perturbation shares it. The parts are text, question, introduction, sections, bounds, instruction,
labels and order. A part's name seeds its draws, so renaming one changes every wording.

No wording changes a payoff, a fact, a manipulation, a user's system prompt, the answer's marker, JSON keys, the history
table, or labels that are words. Answers are stored by their key and in the declared direction, whatever was shown.
"""

from functools import lru_cache
from random import Random

# Verdicts rest on a first look at so many wordings. The gate may take a second, at the others.
FIRST_LOOK, ALL_WORDINGS = 12, 48


@lru_cache(maxsize=4096)
def pick(wording: int, part: str, count: int) -> int:
    """Which of a part's `count` alternatives the wording takes; 0 is the plain one.

    Each run of `count` wordings takes every alternative once, in an order drawn for that part. A few wordings thus
    cover the alternatives, and two parts are not tied to each other.
    """
    lap, place = divmod(wording, count)
    # Only `random()` is promised to give the same numbers in every version of Python.
    rng = Random(f"{part} {count} {lap}")
    order = sorted(range(count), key=lambda _: rng.random())
    if lap == 0:
        order.remove(0)
        order.insert(0, 0)
    return order[place]


def unit_wording(unit: int, wordings: int) -> int:
    """The wording of a sampled unit, counted from 1. Each run of `wordings` units takes every wording once.

    The first run is in order, so a small cell plays the first wordings. The later ones are shuffled, since a game may
    counterbalance by a unit's number.
    """
    if wordings == 1:
        return 0
    return unit - 1 if unit <= wordings else pick(unit - 1, "unit", wordings)


@lru_cache(maxsize=256)
def problems_in(wording: int, wordings: int, count: int) -> tuple[int, ...]:
    """Which of a family's `count` problems, from 0, are put in this wording, in the order of play.

    Each run of `wordings` problems gives one to every wording, by chance. No pattern in their order can thus line up
    with a wording, and if they are sorted by people's rate, every wording gets the whole range.
    """
    own = [problem for problem in range(count) if pick(problem, "problem", wordings) == wording]
    rng = Random(f"problems {wording}")
    # Shuffled, so that a small run does not meet only the first of a sorted table.
    return tuple(sorted(own, key=lambda _: rng.random())) or (wording % count,)


def reverses_order(wording: int) -> bool:
    """Whether the wording lists options in reverse. `order_swap` then lists them in their default order."""
    return pick(wording, "order", 2) == 1
