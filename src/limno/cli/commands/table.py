"""`limno table`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.workspace import (
    Batch,
    Comment,
    Name,
    Owner,
    StorageOptions,
    Tables,
    Within,
    connect,
    matching,
    storage_pairs,
)

app = typer.Typer(help="Name Delta tables, list them and look at them.")


class TableType(StrEnum):
    EXTERNAL = "external"
    MATERIALIZED_VIEW = "materialized-view"
    STREAMING_TABLE = "streaming-table"


@app.command()
def add(
    name: Name,
    location: Annotated[str, typer.Argument(help="The folder or URI of a Delta table.")],
    table_type: Annotated[TableType, typer.Option("--type", help="What writes the table.")] = TableType.EXTERNAL,
    storage_options: StorageOptions = None,
    comment: Comment = None,
) -> None:
    """Add a Delta table to the catalog, with its schema if need be."""
    kind: Any = table_type.name
    options = storage_pairs(storage_options)
    table = connect().tables.add(name, location, table_type=kind, storage_options=options, comment=comment)
    say(f"Added {table.full_name}.")


@app.command("list")
def list_tables(within: Within = None, form: FormatOption = Format.TABLE) -> None:
    """List tables and views."""
    output.show(connect().tables.list(within), form, ["full_name", "table_type", "owner", "location"])


@app.command()
def show(name: Name, form: FormatOption = Format.TABLE) -> None:
    """Show a table or view, and its columns."""
    tables = connect().tables
    table, columns = tables.get(name), tables.columns(name)
    if form is Format.TABLE:
        output.show_one(table, form)
        print()
        output.show(columns, form)
    else:
        output.show_one(table.model_dump() | {"columns": columns}, form)


@app.command()
def update(name: Name, storage_options: StorageOptions = None, comment: Comment = None, owner: Owner = None) -> None:
    """Change a table's description, credentials or owner."""
    lake = connect()
    table = lake.tables.update(name, storage_options=storage_pairs(storage_options), comment=comment)
    if owner:
        lake.grants.set_owner(table.id, owner)
    say(f"Updated {table.full_name}.")


@app.command()
def remove(table: Tables) -> None:
    """Take a table out of the catalog, with its monitor. Its files stay."""

    def remove_one(name: str) -> None:
        lake.tables.remove(name)
        say(f"Removed {name}. Its files stay.")

    def monitored_first() -> list[str]:  # a monitor holds on to its metric tables
        return [each.full_name for each in sorted(lake.tables.list(table), key=lambda each: bool(each.written_for))]

    lake, batch = connect(), Batch(table)
    batch.each(matching(table, monitored_first), remove_one)
    batch.finish()
