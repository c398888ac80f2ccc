"""`limno profile`."""

from pathlib import Path
from typing import Annotated

import typer

from limno.cli import options
from limno.cli.failing import FailOn, stop_on
from limno.cli.output import Format, FormatOption

app = typer.Typer()


@app.command()
def profile(
    source: Annotated[str, typer.Argument(help="A Delta table, a Parquet file or folder, or a CSV file.")],
    time: options.Time = None,
    time_format: options.TimeFormat = None,
    granularities: options.Granularities = None,
    timezone: options.Timezone = None,
    slices: options.Slices = None,
    exclude: options.Exclude = None,
    baseline: options.Baseline = None,
    metrics: options.Metrics = None,
    problem: options.Problem = None,
    prediction: options.Prediction = None,
    label: options.Label = None,
    model_id: options.ModelId = None,
    proba: options.Proba = None,
    positive: options.Positive = None,
    labels: options.Labels = None,
    label_key: options.LabelKey = None,
    memory: options.Memory = None,
    executor: options.Executor = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    column_types: options.ColumnTypes = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write both metric tables here, as Delta tables, and report.html."),
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no HTML report.")] = False,
    fail_on: FailOn = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Profile a table once, with no set-up, and print a summary.

    Example: limno profile orders.parquet --time created_at --slice country --out out/
    """
    from tempfile import TemporaryDirectory

    import limno
    from limno.cli.profile_summary import show_summary
    from limno.cli.progress import progress_bar

    with TemporaryDirectory(prefix="limno-") as unkept:  # so that memory does not grow with the metric rows
        with progress_bar() as progress:
            result = limno.profile(
                source, time=time, time_format=time_format, granularities=granularities, timezone=timezone or "UTC",
                slices=slices, exclude=exclude, baseline=baseline, metrics=metrics, problem=problem,
                prediction=prediction, label=label, model_id=model_id, proba=proba, positive=positive,
                delimiter=delimiter, decimal=decimal, column_types=options.column_types_of(column_types),
                out=out or unkept, progress=progress, labels=labels, label_key=label_key, memory=memory,
                executor=executor, report=bool(out) and not no_report,
            )  # fmt: skip
        show_summary(result, form, out)
        if fail_on:
            stop_on(fail_on, (finding for judgement in result.judgements for finding in judgement.findings))
