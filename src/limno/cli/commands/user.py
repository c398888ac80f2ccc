"""`limno user`."""

from typing import Annotated

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.workspace import GiveTo, connect

app = typer.Typer(help="Add, change and delete users.")

Email = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Default: the name, if that is an address.")]


@app.command()
def create(
    name: str, email: Email = None, admin: Annotated[bool, typer.Option("--admin", help="May do anything.")] = False
) -> None:
    """Add a user."""
    user = connect().users.create(name, email=email, admin=admin)
    say(f"Created {user.name}. `limno token create` makes a token to sign in with.")


@app.command("list")
def list_users(form: FormatOption = Format.TABLE) -> None:
    """List users."""
    output.show(connect().users.list(), form, ["name", "email", "is_admin", "groups"])


@app.command()
def show(name: Annotated[str | None, typer.Argument()] = None, form: FormatOption = Format.TABLE) -> None:
    """Show a user, by default yourself."""
    users = connect().users
    output.show_one(users.get(name) if name else users.me(), form)


@app.command()
def update(
    name: str, email: Email = None, admin: Annotated[bool | None, typer.Option(help="May do anything.")] = None
) -> None:
    """Change a user."""
    say(f"Updated {connect().users.update(name, email=email, admin=admin).name}.")


@app.command()
def delete(name: str, give_to: GiveTo = None) -> None:
    """Delete a user, with their tokens and grants."""
    connect().users.delete(name, give_to=give_to)
    say(f"Deleted {name}.")
