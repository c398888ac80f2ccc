"""SQL alerts as stored."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from limno.spec.alerts import AlertSpec, AlertState
from limno.workspace.recipients import Recipient
from limno.workspace.resource import Record
from limno.workspace.shelf import shelf_table
from limno.workspace.store import Time

# In `settings`, `notify` holds recipient keys and `saved_query` an id.
alerts = shelf_table(
    "alerts",
    sa.Column("outcome", sa.JSON(none_as_null=True)),  # of the latest run
    sa.Column("evaluated_at", Time),
    sa.Column("triggered_at", Time),
    sa.Column("due_at", Time, index=True),  # set from a firing until its run has been recorded
    # For "trigger" and "error": the recipients that were told and have not heard that it is over, and when.
    sa.Column("told", sa.JSON, nullable=False, default={}),
)


class Outcome(Record):
    """What an alert makes of its query's result now."""

    state: AlertState = "UNKNOWN"
    value: Any = None
    threshold: Any = None
    message: str = "It has not run yet."
    warnings: tuple[str, ...] = ()
    is_mistaken: bool = False  # the settings are at fault, and no data that comes later will mend it
    field: str | None = None  # the setting at fault


class Alert(Record):
    id: str
    name: str
    owner: str
    is_mine: bool  # whether the caller may change and run it
    settings: AlertSpec
    recipients: tuple[Recipient, ...]
    saved_query_id: str | None
    state: AlertState
    value: Any
    message: str
    evaluated_at: datetime | None
    triggered_at: datetime | None
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
