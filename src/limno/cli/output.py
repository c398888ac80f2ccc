"""Rows to standard output as a table, JSON or CSV, and messages to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from limno.spec.text import plain, printable, spelled, write_csv

if TYPE_CHECKING:
    from pydantic import BaseModel

_WIDEST_CELL = 100  # characters, on a terminal only


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def show(
    rows: Iterable["Mapping[str, Any] | BaseModel"], form: Format, columns: Sequence[str] | None = None, digits: int = 6
) -> None:
    """Print rows. `columns` and significant `digits` are those of the table form; JSON and CSV hold everything."""
    records = [plain(row) for row in rows]
    names = list(records[0]) if records else list(columns or ())
    if form is Format.JSON:
        print(json.dumps(records, indent=2, allow_nan=False))
    elif form is Format.CSV:
        write_csv(sys.stdout, names, ([record.get(name) for name in names] for record in records))
    else:
        names = list(columns or names)
        _print_table(names, [[record.get(name) for name in names] for record in records], digits)


def show_one(row: "Mapping[str, Any] | BaseModel", form: Format) -> None:
    """Print one object: a line for each field that is set, or the same JSON and CSV as a list of one."""
    if form is not Format.TABLE:
        show([row], form)
        return
    fields = [(printable(name), printable(spelled(value))) for name, value in _flatten(plain(row))]
    width = max(len(name) for name, _ in fields)
    print("\n".join(f"{name:{width}}  {text}" for name, text in fields))


def _flatten(record: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value not in (None, []):
            yield prefix + name, value


def _print_table(names: Sequence[str], rows: Sequence[Sequence[Any]], digits: int) -> None:
    from rich.cells import cell_len

    lines = [
        [printable(name) for name in names],
        *([printable(spelled(value, digits)) for value in row] for row in rows),
    ]
    if sys.stdout.isatty():  # the last column may run on, since nothing has to line up after it
        lines = [[*map(_shorten, line[:-1]), *line[-1:]] for line in lines]
    columns = []
    for index, texts in enumerate(zip(*lines, strict=True)):
        width = max(map(cell_len, texts))
        is_numeric = all(type(row[index]) in (int, float, type(None)) for row in rows)
        pads = [" " * (width - cell_len(text)) for text in texts]
        padded = [pad + text if is_numeric else text + pad for text, pad in zip(texts, pads, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _shorten(text: str) -> str:
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…"
