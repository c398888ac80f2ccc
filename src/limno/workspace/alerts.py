"""SQL alerts. Each reads with its owner's privileges. Users whom it notifies may see it too."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from limno.notify import templates
from limno.spec.alerts import AlertSpec
from limno.spec.fields import Title
from limno.workspace.alert_rows import Alert, Outcome, alerts
from limno.workspace.alert_runs import evaluate, query_of, run_alert, stand_down
from limno.workspace.queries import parsed, saved_queries
from limno.workspace.recipients import Directory, mail_warnings, user_key
from limno.workspace.resource import Resource, operation
from limno.workspace.shelf import Shelf

# A change to one of these outdates the alert's state.
_DECIDING = {"query", "saved_query", "parameters", "column", "aggregation", "operator", "empty_result", "threshold"}
_DECIDING |= {"threshold_column", "threshold_aggregation"}


class Alerts(Resource):
    """Each is known by its name or its id. With `rename`, a name that is taken gets a number.

    Saving reads no table, since an alert may come before the table that it is about. `preview` runs the query.
    """

    @property
    def _shelf(self) -> Shelf:
        key = user_key(self.principal.name)
        return Shelf(self.store, alerts, "alert", self.principal, lambda row: key in row.settings.get("notify", ()))

    @operation
    def create(self, name: Title, *, owner: str | None = None, rename: bool = False, **settings: Any) -> Alert:
        """The settings are the fields of `AlertSpec`."""
        return self.get(self._shelf.add(name, self._stored(AlertSpec.given(settings)), owner, rename=rename))

    @operation
    def update(
        self, alert: str, *, name: Title | None = None, owner: str | None = None, rename: bool = False, **changes: Any
    ) -> Alert:
        """Change some settings. None restores a default."""
        with self.store.writing():
            row = self._shelf.own(alert)
            settings = self._stored(self._changed(row, changes), row)
            is_outdated = any(settings.get(key) != row.settings.get(key) for key in _DECIDING)
            outcome = None if is_outdated else row.outcome
            self._shelf.change(row, name, owner, rename=rename, settings=settings, outcome=outcome)
        return self._records(self._shelf.rows(alerts.c.id == row.id) or [row])[0]

    @operation
    def check(self, name: Title, **settings: Any) -> None:
        """Raise what saving these settings would."""
        self._stored(AlertSpec.given(settings))

    @operation
    def preview(self, alert: str | None = None, **settings: Any) -> Outcome:
        """Say what an alert with these settings, or a saved one with these changes, would make of its query now.

        Nothing is stored or sent.
        """
        row = self._shelf.own(alert) if alert else None
        spec = AlertSpec.parse(self._stored(self._changed(row, settings) if row else AlertSpec.given(settings), row))
        outcome = evaluate(self.lake.workspace.acting_as(row.owner_id) if row else self.lake, spec).outcome
        lonely = () if spec.notify else ("It notifies nobody. Name a destination, a user or an email address.",)
        unsent = mail_warnings(self.lake.workspace.home, Directory(self.store).with_keys(spec.notify))
        return outcome.model_copy(update={"warnings": outcome.warnings + lonely + unsent})

    @operation
    def run(self, alert: str) -> Alert:
        """Evaluate it now, as its schedule would, and queue any message."""
        row = self._shelf.own(alert)
        run_alert(self.lake.workspace, row.id)
        return self.get(row.id)

    @operation
    def get(self, alert: str) -> Alert:
        return self._records([self._shelf.get(alert)])[0]

    @operation
    def list(self, *, trashed: bool = False) -> Sequence[Alert]:
        """Oldest first."""
        return self._records(self._shelf.listed(trashed=trashed))

    @operation
    def delete(self, alert: str, *, purge: bool = False) -> None:
        """Move it to the trash for 30 days, or with `purge` delete it for good."""
        with self.store.writing():
            row = self._shelf.own(alert, even_trashed=True)
            stand_down(self.lake.workspace, row)
            self._shelf.discard(row, purge=purge)

    @operation
    def restore(self, alert: str) -> Alert:
        return self.get(self._shelf.restore(alert))

    def _changed(self, row: Any, changes: dict[str, Any]) -> AlertSpec:
        [alert] = self._records([row])
        return alert.settings.model_copy(update={"saved_query": alert.saved_query_id}).changed(changes)

    def _stored(self, spec: AlertSpec, old: Any = None) -> dict[str, Any]:
        """Check settings. An alert whose saved query has gone can still be changed in other ways, and paused."""
        saved_query = spec.saved_query
        if not (old and saved_query and saved_query == old.settings.get("saved_query")):
            parsed(query_of(self.lake, spec)[1])
            saved_query = saved_query and self.lake.queries.get(saved_query).id
        for field, template in (("subject", spec.subject), ("body", spec.body)):
            templates.check(template or "", spec.template_format, field)
        keys = tuple(each.key for each in Directory(self.store).named(spec.notify))
        stored = spec.model_copy(update={"notify": keys, "saved_query": saved_query})
        return stored.model_dump(mode="json", exclude_defaults=True)

    def _records(self, rows: Sequence[Any]) -> Sequence[Alert]:
        directory, shelf, records = Directory(self.store), self._shelf, []
        query_names = dict(self.store.rows(sa.select(saved_queries.c.id, saved_queries.c.name)))
        for row in rows:
            recipients, saved = directory.with_keys(row.settings.get("notify", ())), row.settings.get("saved_query")
            named = {"notify": [each.name for each in recipients], "saved_query": query_names.get(saved, saved)}
            shown = {"settings": row.settings | named, "recipients": recipients, "saved_query_id": saved}
            shown |= dict(Outcome(**row.outcome or {})) | {"is_mine": shelf.is_mine(row)}
            records.append(Alert.model_validate({**row._mapping, **shown}))
        return records
