"""The settings of saved queries and SQL alerts, to and from their forms."""

from typing import Any

from limno.errors import InvalidInput
from limno.spec.alerts import HOURLY, AlertSpec, Parameter, QuerySpec, typed_threshold
from limno.spec.schedule import Schedule
from limno.web.forms import Typed
from limno.web.running import parameters_in
from limno.web.schedules import schedule_values, typed_schedule
from limno.workspace.recipients import Recipient

_NEW_ALERT = {"operator": ">", "against": "value", "severity": "high", "notify_on_ok": True, "retrigger": 0}


def parameter_lines(settings: QuerySpec | AlertSpec) -> str:
    return "\n".join(f"{name} = {each.value or ''}" for name, each in settings.parameters.items())


def typed_parameters(typed: Typed, old: QuerySpec | AlertSpec | None) -> dict[str, Parameter]:
    """A parameter keeps the type that it was given elsewhere."""
    known = old.parameters if old else {}
    return {
        name: Parameter.parse({"value": value or None, "type": known.get(name, Parameter()).type})
        for name, value in parameters_in(typed.text("parameters")).items()
    }


def recipient_values(recipients: tuple[Recipient, ...]) -> dict[str, Any]:
    addresses = [each.name for each in recipients if each.kind == "address"]
    return {"notify": [each.name for each in recipients if each.kind != "address"], "emails": ", ".join(addresses)}


def typed_recipients(typed: Typed) -> list[str]:
    return [*typed.texts("notify"), *typed.items_in("emails")]


def new_alert_values() -> dict[str, Any]:
    return _NEW_ALERT | schedule_values(Schedule(cron=HOURLY))


def alert_values(settings: AlertSpec, recipients: tuple[Recipient, ...]) -> dict[str, Any]:
    threshold = str(settings.threshold).lower() if isinstance(settings.threshold, bool) else settings.threshold
    own = {"against": "column" if settings.threshold_column else "value", "threshold": threshold}
    own |= {"parameters": parameter_lines(settings)} | recipient_values(recipients)
    return dict(settings) | schedule_values(settings.schedule) | own


def typed_alert(typed: Typed, old: AlertSpec | None) -> dict[str, Any]:
    if not typed.text("column"):
        raise InvalidInput("Name the column of the result to test.", "column")
    texts = ("query", "column", "aggregation", "operator", "empty_result", "severity", "retrigger", "subject", "body")
    settings: dict[str, Any] = {name: typed.text(name) or None for name in texts}
    settings |= dict.fromkeys(("threshold", "threshold_column", "threshold_aggregation"))
    if typed.text("against") == "column":
        settings |= {name: typed.text(name) or None for name in ("threshold_column", "threshold_aggregation")}
    else:
        settings["threshold"] = typed_threshold(typed.text("threshold") or None)
    return settings | {
        "parameters": typed_parameters(typed, old),
        "schedule": typed_schedule(typed),
        "notify": typed_recipients(typed),
        "notify_on_ok": "notify_on_ok" in typed,
    }
