"""What Databricks' formats have in common: absent fields, times, and the fields of saved things."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any


def present(fields: Mapping[str, Any], but: Collection[str] = ()) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and name not in but}


def milliseconds(instant: datetime) -> int:
    return round(instant.timestamp() * 1000)


def stamp(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None


def by_creation(item: Any) -> str:
    return f"{item.created_at:%Y%m%d%H%M%S%f} {item.id}"


def shelf_info(item: Any, trashed: str = "TRASHED") -> dict[str, Any]:
    """Return the fields that alerts of both generations and saved queries share."""
    return {
        "id": item.id,
        "display_name": item.name,
        "owner_user_name": item.owner,
        "parent_path": item.settings.databricks.get("parent_path", f"/Workspace/Users/{item.owner}"),
        "create_time": stamp(item.created_at),
        "update_time": stamp(item.updated_at),
        "lifecycle_state": trashed if item.deleted_at else "ACTIVE",
    }
