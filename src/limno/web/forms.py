"""What was typed into a form, and where its error belongs."""

from collections.abc import Mapping
from typing import Any, Self
from zlib import crc32

from starlette.datastructures import ImmutableMultiDict

from limno.errors import LimnoError


class Typed(ImmutableMultiDict[str, str]):
    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Spell stored values as a browser would send them. A list is a repeated field."""
        lists = {name: value if isinstance(value, list | tuple) else [value] for name, value in values.items()}
        pairs = ((name, item) for name, items in lists.items() for item in items)
        return cls([(name, "on" if item is True else str(item)) for name, item in pairs if _is_sent(item)])

    def text(self, name: str) -> str:
        return self.get(name, "").strip()

    def choice(self, name: str) -> str | None:
        """Return a value exactly as it was sent, since a column's name may end in a space."""
        return self.get(name) or None

    def texts(self, name: str) -> list[str]:
        """Return the values of a repeated field, without the blank ones."""
        return [value for value in self.getlist(name) if value.strip()]

    def items_in(self, name: str) -> list[str]:
        """Return the parts of a field that holds a list with commas or line breaks."""
        parts = (part.strip() for value in self.getlist(name) for part in value.replace("\n", ",").split(","))
        return [part for part in parts if part]


def _is_sent(value: object) -> bool:
    return value is not None and value is not False


class Form:
    """One form on a page. Its error goes to the field that it names, and otherwise to the top."""

    def __init__(self, action: str, typed: Typed, error: LimnoError | None) -> None:
        self.action = action
        self.typed = typed
        self.error = error
        self.is_error_placed = False

    def id(self, name: str) -> str:
        return f"{name}-{crc32(self.action.encode()):x}"

    def error_for(self, name: str) -> str | None:
        field = (self.error and self.error.field) or ""
        if self.is_error_placed or not f"{field}.".startswith(f"{name}."):
            return None
        self.is_error_placed = True
        return str(self.error)
