"""`limno dashboard`."""

from pathlib import Path
from typing import Annotated

import typer

from limno.cli import output
from limno.cli.output import Format, FormatOption, say
from limno.cli.workspace import connect
from limno.errors import InvalidInput
from limno.spec.dashboards import ChartKind

app = typer.Typer(help="List, customise, share and export the dashboards of monitors.")

Dashboard = Annotated[str, typer.Argument(metavar="TABLE", help="The monitored table, or the dashboard's id.")]
Who = Annotated[str, typer.Argument(metavar="USER_OR_GROUP", help="The group users is everyone.")]


@app.command("list")
def list_dashboards(
    folder: Annotated[str | None, typer.Argument(help="Only those under this folder, such as /Shared.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """List the dashboards that you may see. A server shows each at /dashboards/ID."""
    output.show(connect().dashboards.list(folder), form, ["folder", "owner", "role", "id"])


@app.command()
def show(dashboard: Dashboard, form: FormatOption = Format.TABLE) -> None:
    """Show a dashboard's tables and layout and, if you manage it, who it is shared with."""
    lake = connect()
    found = lake.dashboards.get(dashboard)
    shares = {"shares": lake.dashboards.shares(found.id)} if found.role == "manager" else {}
    output.show_one(found.model_dump() | shares, form)


@app.command()
def share(
    dashboard: Dashboard,
    to: Who,
    edit: Annotated[bool, typer.Option("--edit", help="Let them customise it too.")] = False,
) -> None:
    """Let a user or group see a dashboard without any privilege on its tables."""
    connect().dashboards.share(dashboard, to, can_edit=edit)
    say(f"Shared the dashboard of {dashboard} with {to}.")


@app.command()
def unshare(dashboard: Dashboard, to: Who) -> None:
    """Take a share back."""
    connect().dashboards.unshare(dashboard, to)
    say(f"The dashboard of {dashboard} is not shared with {to}.")


@app.command("add-chart")
def add_chart(
    dashboard: Dashboard,
    title: str,
    query: Annotated[str, typer.Argument(help="One SELECT. Its first column goes along the bottom.")],
    kind: Annotated[ChartKind, typer.Option(help="How to show the result.")] = "line",
) -> None:
    """Add a chart to the overview, and print its key."""
    typer.echo(connect().dashboards.add_chart(dashboard, title, query, kind))


@app.command("remove-chart")
def remove_chart(dashboard: Dashboard, key: str) -> None:
    """Remove a chart that was added."""
    connect().dashboards.remove_chart(dashboard, key)
    say(f"Removed {key}.")


@app.command()
def reset(dashboard: Dashboard) -> None:
    """Show every chart again, in the usual order. Added charts stay."""
    connect().dashboards.reset(dashboard)
    say(f"Reset the dashboard of {dashboard}.")


@app.command()
def export(
    dashboard: Dashboard, file: Annotated[Path, typer.Argument(help="A new file, or an earlier report.")]
) -> None:
    """Write a dashboard's built-in views as one HTML file that needs no server."""
    from limno.dashboards.report_files import is_report

    if file.exists() and not is_report(file):
        raise InvalidInput(f"{file} exists and is not an earlier report. Choose another name.")
    html = connect().dashboards.report(dashboard)
    try:
        file.write_bytes(html.encode())
    except OSError as error:
        raise InvalidInput(f"Cannot write {file}: {error.strerror}. Choose another place.") from None
    say(f"Wrote {file}.")


@app.command()
def delete(dashboard: Dashboard) -> None:
    """Delete a dashboard, with its added charts and shares. `limno monitor update --dashboard` makes a new one."""
    connect().dashboards.delete(dashboard)
    say(f"Deleted the dashboard of {dashboard}.")
