"""`limno view`."""

from typing import Annotated

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.workspace import Comment, Name, Owner, Within, connect

app = typer.Typer(help="Name Spark SQL queries, to select from or to monitor.")


@app.command()
def create(name: Name, query: Annotated[str, typer.Argument(help="One SELECT.")], comment: Comment = None) -> None:
    """Create a view. It reads with your privileges."""
    say(f"Created {connect().views.create(name, query, comment=comment).full_name}.")


@app.command("list")
def list_views(within: Within = None, form: FormatOption = Format.TABLE) -> None:
    """List views."""
    output.show(connect().views.list(within), form, ["full_name", "owner", "definition"])


@app.command()
def show(name: Name, form: FormatOption = Format.TABLE) -> None:
    """Show a view. `limno table show` adds its columns."""
    output.show_one(connect().views.get(name), form)


@app.command()
def update(
    name: Name,
    query: Annotated[str | None, typer.Argument(help="One SELECT.")] = None,
    comment: Comment = None,
    owner: Owner = None,
) -> None:
    """Change a view's query, description or owner."""
    lake = connect()
    view = lake.views.update(name, query, comment=comment)
    if owner:
        lake.grants.set_owner(view.id, owner)
    say(f"Updated {view.full_name}.")


@app.command()
def delete(name: Name) -> None:
    """Delete a view, with its monitor."""
    connect().views.delete(name)
    say(f"Deleted {name}.")
