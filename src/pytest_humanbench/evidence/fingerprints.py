"""What tells whether two runs gave a cell the same prompts."""

from msgspec import Struct

from pytest_humanbench.games.generator import unit_wording

UNIT_BYTES = 4


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    """Digests of a cell's prompts, as a stand-in with fixed seeds meets them.

    Sampling is no part of it, so that a baseline outlives a change of sampling.
    """

    opening: str  # of the first few units together, in the plain wording
    units: bytes = b""  # four bytes for each unit, in its own wording; format 1 stored none
    wordings: int = 1  # that the cell plays

    @property
    def reworded(self) -> list[str]:
        """One for each wording but the plain one: that of the first unit which takes it."""
        return [self._of_unit(wording + 1).hex() for wording in range(1, self.wordings)]

    def differs_from(self, other: "Fingerprint") -> bool:
        """Whether a unit that both give the same wording has other prompts. Two runs may have different sizes."""
        if self == other:
            return False
        shared = range(1, min(len(self.units), len(other.units)) // UNIT_BYTES + 1)
        alike = (unit for unit in shared if unit_wording(unit, self.wordings) == unit_wording(unit, other.wordings))
        return self.opening != other.opening or any(self._of_unit(unit) != other._of_unit(unit) for unit in alike)

    def _of_unit(self, unit: int) -> bytes:
        return self.units[(unit - 1) * UNIT_BYTES : unit * UNIT_BYTES]
