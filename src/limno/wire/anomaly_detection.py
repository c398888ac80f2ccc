"""A schema's monitor, in Databricks' words. In ours it is health, its tables' options, and its routing rule."""

from contextlib import suppress
from typing import Any

from limno.errors import AlreadyExists, InvalidInput, NotFound
from limno.spec.names import SCHEMA
from limno.wire.data_quality import AnomalyDetectionConfig, NotificationDestination
from limno.workspace.access import Privilege
from limno.workspace.health import Watch
from limno.workspace.routes import recipients_of
from limno.workspace.session import Session


def watch_of(lake: Session, schema: str) -> Watch:
    name = lake.schemas.get(schema).full_name
    try:
        return lake.health.get(name)
    except NotFound as error:
        raise NotFound(f"Cannot find Monitor for the schema '{name}': it does not exist (not found). {error}") from None


def monitor_info(lake: Session, watch: Watch) -> dict[str, Any]:
    config: dict[str, Any] = {"excluded_table_full_names": _excluded(watch)}
    if to := _notified(lake, watch).model_dump(exclude_defaults=True):
        config["notification_settings"] = {"on_unhealthy_table": to}
    return {"object_type": "schema", "object_id": watch.schema_id, "anomaly_detection_config": config}


def create(lake: Session, schema: str, config: AnomalyDetectionConfig) -> Watch:
    """The scheduler makes the first scan. Exclusions and a rule that the schema has already stay, unless given."""
    entry = lake.access().get(schema, SCHEMA, Privilege.MANAGE)
    excluded = _tables_named(lake, entry.id, config)
    with lake.workspace.store.writing():
        with suppress(NotFound):
            lake.health.get(entry.id)
            raise AlreadyExists(f"Data Monitor '{entry.full_name}' already exists. Update it, or delete it first.")
        lake.health.enable(entry.id, scan=False)
        watch = lake.health.get(entry.id)
        _exclude(lake, watch, excluded or {*_excluded(watch)})
        if (to := _to_notify(config)) != NotificationDestination():
            _notify(lake, watch, to)
    return lake.health.get(entry.id)


def update(lake: Session, watch: Watch, config: AnomalyDetectionConfig) -> Watch:
    lake.access().get(watch.schema_id, SCHEMA, Privilege.MANAGE)
    excluded = _tables_named(lake, watch.schema_id, config)
    with lake.workspace.store.writing():
        _exclude(lake, watch, excluded)
        _notify(lake, watch, _to_notify(config))
    return lake.health.get(watch.schema_id)


def delete(lake: Session, watch: Watch) -> None:
    with lake.workspace.store.writing():
        update(lake, watch, AnomalyDetectionConfig())
        lake.health.disable(watch.schema_id)


def _excluded(watch: Watch) -> list[str]:
    return [name for name, options in watch.tables.items() if options.exclude]


def _tables_named(lake: Session, schema_id: str, config: AnomalyDetectionConfig) -> set[str]:
    tables = [lake.tables.get(name) for name in dict.fromkeys(config.excluded_table_full_names)]
    if outside := [table.full_name for table in tables if table.schema_id != schema_id]:
        raise InvalidInput(f"'{outside[0]}' is in another schema, so it cannot be excluded from this one.")
    return {table.full_name for table in tables if table.table_type not in ("VIEW", "MANAGED")}  # never scanned anyway


def _exclude(lake: Session, watch: Watch, names: set[str]) -> None:
    for name in names ^ {*_excluded(watch)}:
        lake.health.set(name, exclude=name in names)


def _to_notify(config: AnomalyDetectionConfig) -> NotificationDestination:
    events = config.notification_settings
    if events.on_failure != NotificationDestination() or events.on_unhealthy_table.email_addresses:
        raise InvalidInput(
            "A schema's monitor notifies on_unhealthy_table.destination_ids and .destination_user_ids alone.",
            "notification_settings",
        )
    return events.on_unhealthy_table


def _notified(lake: Session, watch: Watch) -> NotificationDestination:
    recipients = recipients_of(lake.workspace.store, watch.schema_id)
    return NotificationDestination.model_construct(
        destination_ids=[each.id for each in recipients if each.kind == "destination"],
        destination_user_ids=[int(each.id) for each in recipients if each.kind == "user"],
    )


def _notify(lake: Session, watch: Watch, to: NotificationDestination) -> None:
    """Change the schema's rule, keeping what this format cannot show: its plain addresses and its severity."""
    if to.model_dump() == _notified(lake, watch).model_dump():
        return
    users = {user.id: user.name for user in lake.users.list()}
    if unknown := [user_id for user_id in to.destination_user_ids if user_id not in users]:
        raise InvalidInput(f"No user has the id {unknown[0]}. See `limno user list`.", "destination_user_ids")
    notify = [lake.destinations.get(each).id for each in to.destination_ids]
    notify += [users[user_id] for user_id in to.destination_user_ids]
    kept: dict[str, Any] = {}
    with suppress(NotFound):
        rule = lake.routes.get(watch.schema_id)
        notify += [each.id for each in rule.recipients if each.kind == "address"]
        kept = {"severity": rule.severity}
    if notify:
        lake.routes.set(watch.schema_id, notify=notify, **kept)
    else:
        lake.routes.delete(watch.schema_id)
