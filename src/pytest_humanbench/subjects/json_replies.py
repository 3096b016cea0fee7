"""Read the answers in a reply's JSON object."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pytest_humanbench.games.answers import Amount, Single, Text
from pytest_humanbench.subjects.amounts import checked
from pytest_humanbench.subjects.markers import read_value
from pytest_humanbench.subjects.reading import UNPARSEABLE, Decoded

# Objects become tuples of pairs, so that a repeated key is seen. NaN stays a float, which no answer is.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=Decimal, parse_int=Decimal, strict=False)
_OPENING = re.compile(r'\{\s*+"')
_MAX_BROKEN = 16  # each failure costs a pass over the reply


def read_json(text: str, parts: Mapping[str, Single]) -> dict[str, Decoded | None]:
    """Each key's answer: None if absent, and `unparseable` if given several times with different values."""
    pairs = _pairs(text)
    if pairs is None:
        return dict.fromkeys(parts, UNPARSEABLE)
    folded = {name.casefold(): name for name in parts}
    found: dict[str, Decoded | None] = dict.fromkeys(parts)
    for key, value in pairs:
        name = key if key in parts else folded.get(key.casefold())
        if name is not None:
            decoded = _value(value, parts[name])
            found[name] = decoded if found[name] in (None, decoded) else UNPARSEABLE
    return found


def _pairs(text: str) -> list[tuple[str, Any]] | None:
    """The pairs of every outermost object, or None if the last object is broken."""
    pairs: list[tuple[str, Any]] = []
    position = broken = 0
    ends_broken = False
    while opening := _OPENING.search(text, position):
        try:
            found, position = _DECODER.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
            broken += 1
            ends_broken = True
            if broken > _MAX_BROKEN:
                return None
        except (RecursionError, ArithmeticError):
            return None
        else:
            pairs += found
            ends_broken = False
    return None if ends_broken else pairs


def _value(value: Any, part: Single) -> Decoded:
    if isinstance(part, Text):
        if not isinstance(value, str) or not value.strip():
            return UNPARSEABLE
        # An escaped lone surrogate could not be stored.
        storable = value.encode(errors="replace").decode()
        return Decoded("valid", " ".join(storable.strip().splitlines()))
    if isinstance(value, Decimal) and isinstance(part, Amount):
        return checked(value, part)
    if isinstance(value, str | Decimal):
        return read_value(str(value).removeprefix("### "), part) or UNPARSEABLE
    return UNPARSEABLE
