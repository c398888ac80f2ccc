"""The options that say how payloads are unpacked and monitored, shared by `limno endpoint` and `limno unpack`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from limno.cli import options
from limno.cli.options import option
from limno.errors import InvalidInput

F = TypeVar("F", bound=Callable[..., None])


_OPTIONS: dict[str, Any] = {
    "types": Annotated[
        list[str] | None, option("An input's or a prediction's type. Repeatable.", "COL=TYPE", "--column-type")
    ],
    "problem": options.Problem,
    "prediction": Annotated[
        str | None, option("The prediction's column, or its field. Default: predictions.", "COL", "--prediction")
    ],
    "proba": options.Proba,
    "positive": options.Positive,
    "label": options.Label,
    "labels": options.Labels,
    "label_key": options.LabelKey,
    "baseline": options.Baseline,
    "time": Annotated[
        str | None, option("Cut windows by this input. Default: the request's own time.", "COL", "--time")
    ],
    "time_format": options.TimeFormat,
    "granularities": options.Granularities,
    "timezone": options.Timezone,
    "slices": options.Slices,
    "exclude": options.Exclude,
    "metrics": options.Metrics,
    "backfill": Annotated[str | None, option("How far back to monitor, or all. Default: 30d.", "AGE", "--backfill")],
    "no_monitor": Annotated[bool | None, typer.Option("--no-monitor", help="Unpack, but make no monitor.")],
}


def with_unpacking_options(command: F) -> F:
    """Give a command these options in its `**given`."""
    signature = inspect.signature(command)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    command.__dict__["__signature__"] = signature.replace(parameters=[*signature.parameters.values()][:-1] + added)
    command.__annotations__ |= _OPTIONS
    return command


def types_and_monitor(given: dict[str, Any]) -> tuple[dict[str, str] | None, dict[str, Any] | None]:
    """Return the column types, and the monitor's settings unless none is wanted."""
    from limno.spec.monitor import source_name
    from limno.spec.profile import read_metrics

    readers: dict[str, Any] = {"metrics": read_metrics, "baseline": source_name, "labels": source_name}
    settings = {name: readers.get(name, lambda same: same)(value) for name, value in given.items() if value}
    types = options.column_types_of(settings.pop("types", None)) or None
    if not settings.pop("no_monitor", False):
        return types, settings
    if settings:
        raise InvalidInput(f"--no-monitor leaves no use for the setting {next(iter(settings))}. Drop one of the two.")
    return types, None
