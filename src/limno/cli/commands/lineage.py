"""`limno lineage`."""

from pathlib import Path
from typing import Annotated

import typer

from limno.cli.output import Format, FormatOption, say, show_one
from limno.cli.workspace import connect
from limno.spec.words import counted

app = typer.Typer(help="What feeds each table, and what depends on it.", no_args_is_help=True)


@app.command("import")
def import_events(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="JSON, or JSON lines.")],
) -> None:
    """Take in OpenLineage run events."""
    from limno.wire.openlineage import read_runs

    runs = [run for file in files for run in read_runs(file)]
    connect().lineage.record(runs)
    say(f"Took in {counted(len(runs), 'event')}.")


@app.command()
def show(table: Annotated[str, typer.Argument(metavar="TABLE")], form: FormatOption = Format.TABLE) -> None:
    """Show a table's upstream tables and jobs, its downstream tables, and how much they are queried."""
    show_one(connect().lineage.get(table), form)
