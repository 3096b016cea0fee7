"""What tells whether two runs gave a cell the same prompts."""

from msgspec import Struct

UNIT_BYTES = 4


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    """Digests of a cell's prompts, as a stand-in with fixed seeds meets them.

    Sampling is no part of it, so that a baseline outlives a change of sampling.
    """

    opening: str  # of the first few units together
    units: bytes = b""  # UNIT_BYTES for each unit; format 1 stored none

    def differs_from(self, other: "Fingerprint") -> bool:
        """Whether any unit that both cover has other prompts. Two runs may have different sizes."""
        shared = min(len(self.units), len(other.units))
        return self.opening != other.opening or self.units[:shared] != other.units[:shared]
