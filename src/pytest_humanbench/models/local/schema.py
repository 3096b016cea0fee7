"""A flat JSON schema, read as a list of fields to fill."""

from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from pytest_humanbench.models.exchange import BadRequest
from pytest_humanbench.models.numerals import Numerals

DEFAULT_DECIMALS = 6


class Property(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """The schema of one field."""

    type: Literal["integer", "number", "string"] = "string"
    minimum: int | float | None = None
    maximum: int | float | None = None
    multiple_of: Annotated[float, Meta(gt=0)] | None = None
    enum: tuple[str, ...] | None = None
    max_length: Annotated[int, Meta(ge=0)] | None = None
    title: str = ""
    description: str = ""

    def numerals(self) -> Numerals:
        """The numbers that a numeric field allows."""
        if self.minimum is None or self.maximum is None:
            raise BadRequest("The local engine needs a minimum and a maximum for every number in a schema.")
        step = str(self.multiple_of) if self.multiple_of else None
        decimals = 0 if self.type == "integer" else DEFAULT_DECIMALS
        if step and decimals:
            exponent = Decimal(step).normalize().as_tuple().exponent
            decimals = max(0, -int(exponent))
        return Numerals.between(str(self.minimum), str(self.maximum), decimals, step)


class _FlatObject(Struct):
    type: Literal["object"]
    properties: Annotated[dict[str, Property], Meta(min_length=1)]


def properties(schema: dict[str, Any]) -> dict[str, Property]:
    """The schema's fields by name, in its order."""
    try:
        return msgspec.convert(schema, _FlatObject).properties
    except msgspec.ValidationError as error:
        raise BadRequest(
            f"The local engine takes a flat object of bounded numbers, enums and strings as a schema: {error}"
        ) from None
