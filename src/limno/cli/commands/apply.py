"""`limno apply`."""

from pathlib import Path
from typing import Annotated

import typer

from limno.cli.alerting import say_outcome
from limno.cli.output import Format, FormatOption, say, show
from limno.cli.sending import send_outbox
from limno.cli.workspace import Batch, connect, pairs, warn_if_unscheduled

app = typer.Typer()


@app.command()
def apply(
    file: Annotated[
        Path, typer.Argument(help="A YAML file like that of `limno export`, or a Databricks asset bundle.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file and list the changes only.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete what the file's sections leave out.")] = False,
    target: Annotated[str | None, typer.Option(metavar="NAME", help="The bundle's target.")] = None,
    variables: Annotated[
        list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="A bundle's variable. Repeatable.")
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Make the workspace match a file.

    The whole file is checked before anything changes.
    """
    from limno.wire.as_code import plan

    lake = connect()
    changes = plan(lake, file, prune=prune, target=target, variables=pairs(variables, "--var") or {})
    batch = Batch()
    made = [change for change in changes if dry_run or batch.attempt(change.name, change.make)]
    columns = ["action", "kind", "name", "settings"]
    show(({name: getattr(change, name) or None for name in columns} for change in made), form, columns)
    if dry_run or not changes:
        say("Nothing was changed." if changes else f"{file} declares nothing that Limno keeps.")
    elif any(change.needs_scheduler for change in made):
        warn_if_unscheduled(lake)
    if not dry_run:
        for change in made:
            if change.kind == "alerts" and change.action in ("create", "update"):
                say_outcome(change.name, lake.alerts.preview(change.name))
        send_outbox(lake)
    batch.finish()
