"""`limno token`."""

from typing import Annotated

import typer

from limno.cli.output import Format, FormatOption, say, show
from limno.cli.workspace import Comment, connect

app = typer.Typer(help="Create and revoke the tokens that sign in to a server.")


@app.command()
def create(
    user: Annotated[str | None, typer.Argument(help="Default: yourself, which locally is the first admin.")] = None,
    comment: Comment = None,
    lifetime: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 90d. Default: no end.")] = None,
) -> None:
    """Print a new token. It is never shown again."""
    print(connect().tokens.create(user, comment=comment, lifetime=lifetime).secret)


@app.command("list")
def list_tokens(form: FormatOption = Format.TABLE) -> None:
    """List your tokens, or as an admin everyone's."""
    show(connect().tokens.list(), form, ["id", "user", "created_at", "expires_at", "comment"])


@app.command()
def revoke(token_id: Annotated[str, typer.Argument(help="As `limno token list` shows it.")]) -> None:
    """Revoke a token at once."""
    connect().tokens.revoke(token_id)
    say(f"Revoked {token_id}.")
