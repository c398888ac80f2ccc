"""`limno export`."""

from pathlib import Path
from typing import Annotated

import typer

from limno.cli.workspace import connect

app = typer.Typer()


@app.command()
def export(file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None) -> None:
    """Write the workspace's settings as YAML for `limno apply`."""
    from limno.wire import as_code

    text = as_code.export(connect())
    if file:
        file.write_text(text, "utf-8")
    else:
        print(text, end="")
