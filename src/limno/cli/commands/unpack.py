"""`limno unpack`."""

from typing import Annotated, Any

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.unpacking import types_and_monitor, with_unpacking_options
from limno.cli.workspace import connect
from limno.errors import InvalidInput
from limno.spec.words import counted

app = typer.Typer()


@app.command()
@with_unpacking_options
def unpack(
    table: Annotated[str | None, typer.Argument(help="A payload table. Without one: list those unpacked.")] = None,
    schema: Annotated[str | None, typer.Option(help="Where the new tables go. Default: beside it.")] = None,
    pause: Annotated[bool, typer.Option("--pause", help="Unpack no more, until this is run without it.")] = False,
    form: FormatOption = Format.TABLE,
    **given: Any,
) -> None:
    """Unpack a payload table into one row for each prediction, and monitor that.

    The table may be an endpoint's, or one that Databricks wrote. From then on, `limno serve` or `limno run-due` keeps
    up with it. Run again, this catches up at once, and changes the options given.
    """
    from limno.workspace.session import Session

    lake = connect()
    if not table:
        columns = ["table", "unpacked_table", "predictions", "malformed", "unpacked_at", "is_paused", "failure"]
        return output.show(lake.unpackings.list(), form, columns)
    if pause:
        lake.unpackings.pause(table)
        return say(f"Paused the unpacking of {table}.")
    types, monitor = types_and_monitor(given)
    # Only options bring back a monitor that was deleted, or never wanted.
    is_known = any(table.lower() in (each.table, each.table_id) for each in lake.unpackings.list())
    state = lake.unpackings.start(table, schema=schema, types=types, monitor=(monitor or None) if is_known else monitor)
    if isinstance(lake, Session):
        from limno.cli.waiting import see_through
        from limno.workspace.payload_logs import ship
        from limno.workspace.unpacking_runs import catch_up

        lake.workspace.wake_workers = lambda: None
        ship(lake.workspace, state.table_id)
        added, state = catch_up(lake.workspace, state.table_id), lake.unpackings.get(table)
        say(f"Unpacked {counted(added, 'new prediction')} into {state.unpacked_table}.")
        if state.malformed:
            say(f"{counted(state.malformed, 'request')} could not be unpacked. {state.malformed_table} says why.")
        if state.failure:
            raise InvalidInput(state.failure)
        if state.is_monitored:
            see_through(lake, state.unpacked_table, [state.unpacked_table], lake.refreshes.start, Format.TABLE)
    else:
        say(f"The server unpacks {state.table} into {state.unpacked_table} within a minute. {state.failure or ''}")
    if form is not Format.TABLE:
        output.show_one(state, form)
    return None
