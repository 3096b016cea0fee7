"""Which texts are, or begin, a number in a range."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from pytest_humanbench.models.exchange import BadRequest

NUMERAL = re.compile(r"(-?)(?:(0|[1-9][0-9]*)(?:(\.)([0-9]*))?)?")
MOST_DECIMALS = 100


@dataclass(frozen=True)
class Numerals:
    """Plain decimal spellings of the multiples of `step` from `low` to `high`.

    All three count in units of the last of `decimals` places. There are no leading zeros and no "-0".
    """

    low: int
    high: int
    decimals: int
    step: int = 1

    @classmethod
    @lru_cache(256)
    def between(cls, low: str, high: str, decimals: int, step: str | None = None) -> "Numerals":
        """The numerals from `low` to `high`, which like `step` are decimal strings, to stay exact."""
        if not 0 <= decimals <= MOST_DECIMALS:
            raise BadRequest(f"A number can have 0 to {MOST_DECIMALS} decimal places, not {decimals}.")
        scale = 10**decimals
        try:
            least = math.ceil(Fraction(low) * scale)
            most = math.floor(Fraction(high) * scale)
        except (ValueError, ZeroDivisionError):
            raise BadRequest(f"The bounds {low!r} and {high!r} must be decimal numbers.") from None
        scaled_step = (Fraction(step) * scale).numerator if step else 1
        numerals = cls(least, most, decimals, scaled_step)
        if not numerals.begins(""):
            raise BadRequest(f"No allowed number lies between {low} and {high}.")
        return numerals

    @property
    def longest(self) -> int:
        """No spelling has more characters than this."""
        return len(str(max(abs(self.low), abs(self.high)))) + self.decimals + 2

    def spells(self, text: str) -> bool:
        """Whether `text` is a whole allowed spelling."""
        match = NUMERAL.fullmatch(text)
        if not match or not text[-1:].isdigit() or not self.begins(text):
            return False
        sign, whole, _, places = match.groups("")
        size = int(whole + places.ljust(self.decimals, "0"))
        return self._holds(sign, size, size)

    def begins(self, text: str) -> bool:
        """Whether `text` is an allowed spelling or the start of one."""
        match = NUMERAL.fullmatch(text)
        if not match:
            return False
        sign, whole, point, places = match.groups("")
        largest = max(abs(self.low), abs(self.high))
        if not whole:
            return self._holds("-", 0, largest) or (not sign and self._holds("", 0, largest))
        if point and (not self.decimals or len(places) > self.decimals):
            return False
        # The numbers that start with these digits fill one span for each count of further digits before the point.
        digits = int(whole + places)
        width = 10 ** (self.decimals - len(places))
        while digits * width <= largest:
            if self._holds(sign, digits * width, (digits + 1) * width - 1):
                return True
            if point or not digits:
                break
            width *= 10
        return False

    def _holds(self, sign: str, least: int, most: int) -> bool:
        """Whether an allowed number has this sign and a size from `least` to `most`."""
        if sign:
            least, most = -most, -max(least, 1)
        highest_multiple = min(most, self.high) // self.step * self.step
        return highest_multiple >= max(least, self.low)
