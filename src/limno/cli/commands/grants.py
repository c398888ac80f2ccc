"""`limno grants`."""

from typing import Annotated

import typer

from limno.cli.output import Format, FormatOption, show
from limno.cli.workspace import Securable, connect

app = typer.Typer()


@app.command()
def grants(
    on: Securable,
    principal: Annotated[str | None, typer.Argument(help="Only this user's or group's.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """List who holds what on a catalog, schema or table."""
    show(connect().grants.list(on, principal=principal, inherited=True), form, ["principal", "privilege", "on"])
