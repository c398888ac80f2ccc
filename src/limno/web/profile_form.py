"""A monitor's settings to and from the profile form.

A row of a list, such as one custom metric, has a key: the field `metrics` repeats the keys, and `metrics.KEY.name`
holds that row's name.
"""

from collections.abc import Sequence
from typing import Any

from limno.errors import InvalidInput, LimnoError
from limno.spec.monitor import MonitorSpec
from limno.spec.profile import CustomMetric
from limno.web.forms import Typed
from limno.web.schedules import schedule_values, typed_schedule

GRANULARITIES = ("5 minutes", "30 minutes", "1 hour", "1 day", "1 week", "1 month", "1 year")

_OVER_TIME = ("time", "time_format", "granularities")
_INFERENCE = ("problem", "prediction", "label", "model_id", "proba", "positive", "labels", "label_key")
_CHOSEN = ("time", "problem", "prediction", "label", "model_id")
_WRITTEN = ("time_format", "timezone", "backfill", "positive", "labels", "timeout", "baseline", "output_schema")
_TICKED = ("granularities", "proba", "label_key", "exclude")


def type_of(settings: MonitorSpec) -> str:
    return "inference" if settings.problem else "series" if settings.time else "snapshot"


def form_values(settings: MonitorSpec) -> dict[str, Any]:
    values = dict(settings) | schedule_values(settings.schedule)
    values |= {"type": type_of(settings), "refresh": "schedule" if settings.schedule else "manual"}
    values |= {"notify": ", ".join(settings.notify), "dashboard": not settings.skip_builtin_dashboard}
    values |= {"label": None, "labels_column": settings.label} if settings.labels else {}
    values |= {"slices": list(range(len(settings.slices))), "metrics": list(range(len(settings.metrics)))}
    values |= {f"slices.{key}": text for key, text in enumerate(settings.slices)}
    values |= {f"metrics.{key}.{name}": value for key, metric in enumerate(settings.metrics) for name, value in metric}
    return values


def typed_settings(typed: Typed, old: MonitorSpec, defaults: dict[str, str]) -> dict[str, Any]:
    """Return changes to `old`. Fields that the chosen type hides are sent too, so that they survive an error."""
    kind = typed.text("type")
    settings: dict[str, Any] = {name: typed.choice(name) for name in _CHOSEN}
    settings |= {name: typed.text(name) or None for name in (*_WRITTEN, "assets_dir")}
    settings["label"] = (settings["labels"] and typed.text("labels_column")) or settings["label"]
    ticked = {name: typed.texts(name) for name in _TICKED}
    ticked["granularities"] += [f"{weeks} weeks" for weeks in typed.texts("weeks")]
    # The same choices in another order would recompute every window.
    settings |= {name: getattr(old, name) if {*new} == {*getattr(old, name)} else new for name, new in ticked.items()}
    settings |= {
        "slices": [typed.text(f"slices.{key}") for key in _filled(typed, "slices", "")],
        "metrics": [_metric(typed, key, old.metrics) for key in _filled(typed, "metrics", ".name", ".definition")],
        "schedule": typed_schedule(typed) if typed.text("refresh") == "schedule" else None,
        "refresh_on_commit": "refresh_on_commit" in typed,
        "notify": typed.items_in("notify"),
        "skip_builtin_dashboard": "dashboard" not in typed,
    }
    _require(settings, kind)
    if kind == "snapshot" or not settings["time"]:
        settings |= dict.fromkeys(_OVER_TIME)
    if kind != "inference":
        settings |= dict.fromkeys(_INFERENCE) | {"model_id": None if old.problem else old.model_id}
    elif settings["problem"] == "regression":
        settings |= {"proba": None, "positive": None}
    return settings | {name: getattr(old, name) for name, value in defaults.items() if settings[name] == value}


def point_at_row(error: LimnoError, typed: Typed) -> None:
    """Narrow an error about a list to the row that it is about, which it numbers or quotes."""
    name, _, rest = (error.field or "").partition(".")
    if name not in ("slices", "metrics"):
        return
    part, (index, _, field) = ".name" if name == "metrics" else "", rest.partition(".")
    keys = _filled(typed, name, part, ".definition")
    if index.isdecimal():
        error.field = f"{name}.{keys[int(index)]}.{field}"
        return
    quoted = {key: repr(typed.text(f"{name}.{key}{part}")) for key in keys}
    if key := min(
        (key for key in keys if quoted[key] in str(error)), key=lambda key: str(error).find(quoted[key]), default=None
    ):
        complaint = str(error).partition(f"{quoted[key]}:")[2].strip().lower()
        is_about_sql = name == "metrics" and complaint and not complaint.startswith("its name")
        error.field = f"{name}.{key}{'.definition' if is_about_sql else part}"


def _filled(typed: Typed, name: str, *parts: str) -> list[str]:
    """A row that was added and left empty does not count."""
    return [key for key in typed.getlist(name) if any(typed.text(f"{name}.{key}{part}") for part in parts)]


def _metric(typed: Typed, key: str, old: Sequence[CustomMetric]) -> dict[str, Any]:
    values: dict[str, Any] = {name: typed.text(f"metrics.{key}.{name}") for name in CustomMetric.model_fields}
    columns = typed.texts(f"metrics.{key}.input_columns") or [":table"]
    same = (each.input_columns for each in old if each.name == values["name"] and {*each.input_columns} == {*columns})
    return values | {"input_columns": next(same, columns)}


def _require(settings: dict[str, Any], kind: str) -> None:
    needs = [
        ("time", kind == "series", "Choose the column that holds each row's time."),
        ("granularities", kind != "snapshot" and settings["time"], "Choose at least one granularity."),
        ("problem", kind == "inference", "Choose classification or regression."),
        ("prediction", kind == "inference", "Choose the column that holds the model's predictions."),
        ("assets_dir", True, "Give a folder to list the dashboard under, such as /Shared/monitoring."),
    ]
    for name, is_needed, advice in needs:
        if is_needed and not settings[name]:
            raise InvalidInput(advice, name)
