"""The base of every setting that users write."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from limno.errors import InvalidInput, suggest

_PLAINER = {
    "string_type": "Give text, in quotes if it looks like a number",
    "tuple_type": "Give a list",
    "missing": "This setting is required",
}


class Model(BaseModel):
    """An immutable value that refuses unknown keys. Build it from users' input with `parse`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _offer_nearest_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                hint = suggest(str(key), cls.model_fields, "Settings")
                raise InvalidInput(f"There is no setting {key!r}. {hint}", str(key))
        return values

    @classmethod
    def parse(cls, values: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise invalid_input(error) from None


def invalid_input(error: ValidationError) -> InvalidInput:
    """Restate pydantic's first complaint in our own error family."""
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"]))
    complaint = first["msg"].removeprefix("Value error, ").rstrip(".")
    complaint = _PLAINER.get(first["type"], complaint)
    return InvalidInput(f"{field}: {complaint}." if field else f"{complaint}.", field or None)
