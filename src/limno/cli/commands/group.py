"""`limno group`."""

from typing import Annotated

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.workspace import GiveTo, connect

app = typer.Typer(help="Gather users into groups, to grant to them together.")

Users = Annotated[list[str] | None, typer.Option(metavar="USER", help="Repeatable.")]


@app.command()
def create(name: str, members: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Add a group."""
    say(f"Created {connect().groups.create(name, members or ()).name}.")


@app.command("list")
def list_groups(form: FormatOption = Format.TABLE) -> None:
    """List groups."""
    output.show(connect().groups.list(), form, ["name", "members"])


@app.command()
def show(name: str, form: FormatOption = Format.TABLE) -> None:
    """Show a group."""
    output.show_one(connect().groups.get(name), form)


@app.command()
def update(name: str, add: Users = None, remove: Users = None) -> None:
    """Add or remove members."""
    say(f"Updated {connect().groups.update(name, add=add or (), remove=remove or ()).name}.")


@app.command()
def delete(name: str, give_to: GiveTo = None) -> None:
    """Delete a group, with its grants."""
    connect().groups.delete(name, give_to=give_to)
    say(f"Deleted {name}.")
