"""`limno schema`."""

from typing import Annotated

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.workspace import Comment, Owner, StorageOptions, connect, storage_pairs

app = typer.Typer(help="Add schemas, and folders of Delta tables.")

Name = Annotated[str, typer.Argument(help="A schema's full name, such as main.sales.")]
Folder = Annotated[str | None, typer.Argument(help="Every Delta table under it joins the schema, now and later.")]
Storage = Annotated[
    str | None, typer.Option(metavar="LOCATION", help="Where metric tables are kept. Default: the Limno home.")
]


@app.command()
def add(
    name: Name, folder: Folder = None, storage: Storage = None, options: StorageOptions = None, comment: Comment = None
) -> None:
    """Add a schema, with its catalog if need be."""
    lake = connect()
    schema = lake.schemas.add(name, folder, storage=storage, storage_options=storage_pairs(options), comment=comment)
    say(f"Added {schema.full_name}{f'. Tables found: {len(lake.tables.list(schema.id))}' if folder else ''}.")


@app.command("list")
def list_schemas(catalog: Annotated[str | None, typer.Argument()] = None, form: FormatOption = Format.TABLE) -> None:
    """List schemas."""
    output.show(connect().schemas.list(catalog), form, ["full_name", "owner", "folder", "storage"])


@app.command()
def show(name: Name, form: FormatOption = Format.TABLE) -> None:
    """Show a schema."""
    output.show_one(connect().schemas.get(name), form)


@app.command()
def update(
    name: Name,
    folder: Folder = None,
    storage: Storage = None,
    options: StorageOptions = None,
    comment: Comment = None,
    owner: Owner = None,
) -> None:
    """Change a schema. The tables already in it stay where they are."""
    lake = connect()
    schema = lake.schemas.update(name, folder, storage=storage, storage_options=storage_pairs(options), comment=comment)
    if owner:
        lake.grants.set_owner(schema.id, owner)
    say(f"Updated {schema.full_name}.")


@app.command()
def remove(
    name: Name, force: Annotated[bool, typer.Option("--force", help="Also remove its tables and monitors.")] = False
) -> None:
    """Take a schema out of the catalog. Files stay."""
    connect().schemas.remove(name, force=force)
    say(f"Removed {name}. Its files stay.")
