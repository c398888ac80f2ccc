import json
from datetime import timedelta

import pytest

from limno.errors import InvalidState, NotFound, PermissionDenied
from limno.spec.findings import Finding
from limno.spec.incidents import Signal
from limno.wire.openlineage import runs_of
from limno.workspace.incident_rows import incidents
from limno.workspace.incident_sources import dismissed_findings, from_findings, sweep
from limno.workspace.incident_tracking import Observation, observe
from limno.workspace.store import now
from tests.notify.receivers import BASE_URL
from tests.workspace.fixtures import ORDERS, TODAY, user_with

DAY = timedelta(days=1)
REPORT = "main.finance.report"  # a job makes it from the orders


def signal(cause="volume", severity="medium", **more):
    return Signal(
        key=cause, kind=cause, label=cause, cause=cause, message=f"{cause} is off.", severity=severity, **more
    )


def finding(days_ago=1, length=DAY, **more):
    start = TODAY - days_ago * DAY
    usual = {
        "window": {"start": start, "end": start + length},
        "granularity": "1 day",
        "kind": "null_share",
        "column_name": "amount",
        "slice_key": "region",
        "slice_value": "eu",
        "metric": "percent_null",
        "actual": 57.0,
        "expected": 2.0,
        "severity": "high",
        "score": 5.0,
        "message": "amount is 57% null, not 2%.",
    }
    return Finding.parse(usual | more)


def record_job(lake, name, reads, writes):
    inputs, outputs = ([{"namespace": "lake", "name": table} for table in tables] for tables in (reads, writes))
    event = {"eventType": "FAIL", "eventTime": now().isoformat(), "run": {"runId": "1"}}
    lake.lineage.record(
        runs_of(event | {"job": {"namespace": "etl", "name": name}, "inputs": inputs, "outputs": outputs})
    )


@pytest.fixture
def see(lake, workspace, orders, hook):
    """Route everything in main to the hook and the pager, and return a function that reports tables' signals."""
    lake.tables.add(REPORT, orders)
    record_job(lake, "ingest", [], [ORDERS])
    record_job(lake, "summarise", [ORDERS], [REPORT])
    lake.routes.set("main", ["hook", "pager"])

    def run(**tables):
        names = {"orders": ORDERS, "report": REPORT}
        found = [Observation(names[key], lake.tables.get(names[key]).id, each) for key, each in tables.items()]
        observe(workspace.store, "test", found)

    return run


@pytest.fixture
def judged(lake, workspace, see):
    monitor = lake.monitors.create(ORDERS, time="ts", granularities=["1 day", "1 week"])

    def run(*rows, latest=TODAY, granularity="1 day", refreshed_at=None):
        before = monitor.model_copy(update={"refreshed_at": refreshed_at})
        from_findings(workspace.store, before, rows, {granularity: latest})

    return run


def age(workspace, days):
    workspace.store.write(incidents.update().values(opened_at=now() - days * DAY))


def test_one_message_for_a_cause_and_one_on_recovery(lake, see, hook, receiver):
    see(orders=[])
    assert hook() == []
    see(report=[signal()], orders=[signal(slice="region = eu")])
    see(orders=[signal(slice="region = eu"), signal("nulls")])
    see(orders=[])
    [message] = hook()
    assert (message["title"], message["url"]) == (f"{ORDERS}: volume", f"{BASE_URL}/incidents/1")
    assert message["facts"] == {
        "Severity": "medium",
        "Slice": "region = eu",
        "Downstream impact": "1 table, 0 queries in the last 30 days",
        "Upstream job": "ingest (last run FAILED)",
        "Also broken": REPORT,
    }
    see(report=[])
    assert hook()[1]["title"] == f"Resolved: {ORDERS}: volume"
    assert receiver.events() == receiver.events("/pagerduty") == ["trigger", "resolve"]
    assert lake.incidents.list() == []
    assert [each.resolution for each in lake.incidents.list("main.finance", state="all")] == ["recovered"]


def test_a_cause_found_after_its_effect_takes_over_the_incident(lake, see, hook):
    see(report=[signal()])
    see(orders=[signal()])
    assert [each.subject for each in lake.incidents.list()] == [ORDERS]
    assert len(hook()) == 1


def test_tables_that_one_job_feeds_share_an_incident(lake, workspace, orders, see, hook):
    refunds, other = (lake.tables.add(f"main.sales.{name}", orders) for name in ("refunds", "other"))
    record_job(lake, "ingest", [], [ORDERS, refunds.full_name])
    see(orders=[signal()])
    observe(workspace.store, "test", [Observation(table.full_name, table.id, [signal()]) for table in (refunds, other)])
    assert [message["source"] for message in hook()] == [ORDERS, other.full_name]


def test_an_old_incident_does_not_swallow_a_new_cause(lake, workspace, see, hook):
    see(orders=[signal("drift", "high")])
    age(workspace, 3)
    see(orders=[signal("drift", "high"), signal("volume", "high")])
    assert [message["title"] for message in hook()] == [f"{ORDERS}: drift", f"{ORDERS}: volume"]


def test_getting_graver_is_news_until_someone_is_on_it(lake, see, hook, receiver):
    lake.destinations.create("grave", type="webhook", url=f"{receiver.url}/grave")
    lake.routes.set(ORDERS, ["grave", "hook"], severity="high")
    for severity in ("low", "medium", "low", "high", "medium", "high"):
        see(orders=[signal(severity=severity)])
    see(orders=[])
    see(orders=[signal()])
    assert lake.incidents.acknowledge(2).acknowledged_by == lake.principal.name
    see(orders=[signal(severity="high")])
    hook()
    assert receiver.events() == ["trigger", "update", "resolve", "trigger"]
    assert receiver.events("/grave") == ["trigger", "resolve", "trigger"]
    assert receiver.events("/pagerduty") == ["trigger", "trigger", "resolve", "trigger", "acknowledge"]


def test_a_mute_covers_a_relapse_and_ends_with_the_news(lake, workspace, see, hook, receiver):
    see(orders=[signal()])
    lake.incidents.mute(1, "4h")
    see(orders=[])
    see(orders=[signal(severity="high")])
    assert len(hook()) == 1
    assert receiver.events("/pagerduty") == ["trigger", "resolve"]
    workspace.store.write(incidents.update().values(muted_until=now()))
    assert sweep(workspace.store) == 2
    assert [message["severity"] for message in hook()] == ["medium", "high"]


def test_people_see_and_hear_only_of_their_own_tables(lake, see, hook, receiver):
    lake.destinations.create("finance", type="webhook", url=f"{receiver.url}/finance")
    fay = user_with(lake, "fay", ("USE_CATALOG", "main"), ("USE_SCHEMA,MANAGE", "main.finance"))
    reader = user_with(lake, "reader", ("USE_CATALOG,USE_SCHEMA,SELECT", "main"))
    fay.routes.set("main.finance", ["finance"])
    see(orders=[signal("secret")])
    with pytest.raises(NotFound):
        fay.incidents.get(1)
    see(report=[signal()])
    hook()
    [message] = receiver.taken("/finance")
    for shown in (json.dumps(message), fay.incidents.get(1).model_dump_json()):
        assert "secret" not in shown
        assert ORDERS not in shown
    for refused in (
        lambda: reader.incidents.acknowledge(1),
        lambda: fay.incidents.mute(1),
        lambda: reader.routes.delete("main"),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    assert [each.subject for each in fay.incidents.dismiss(1).problems if each.is_dismissed] == [REPORT]
    assert [each.subject for each in lake.incidents.get(1).present] == [ORDERS]


def test_a_backfill_pages_nobody(lake, judged, hook):
    judged(finding(20), finding(2))
    judged(finding(20), latest=TODAY - 19 * DAY)
    judged(finding(2), refreshed_at=now())
    assert (hook(), lake.incidents.list(state="all")) == ([], [])


def test_findings_open_and_resolve_an_incident(judged, hook, receiver):
    for _ in range(2):
        judged(finding())
    [message] = hook()
    assert message["title"] == f"{ORDERS}: nulls in amount"
    assert message["text"] == f"amount is 57% null, not 2%. (1 day from {TODAY - DAY:%Y-%m-%d} 00:00 UTC)"
    assert [(each["actual"], each["slice"]) for each in message["data"]["problems"]] == [(57, "region = eu")]
    judged(granularity="1 week")
    assert len(hook()) == 1
    judged(finding(), latest=TODAY + DAY, refreshed_at=TODAY - DAY)
    judged(finding(7, 7 * DAY, granularity="1 week"), granularity="1 week")  # the same day, seen in its week
    hook()
    assert receiver.events() == ["trigger", "resolve"]


def test_a_fault_between_two_refreshes_is_reported(judged, hook):
    judged(finding(2), refreshed_at=TODAY - 2 * DAY)
    assert len(hook()) == 1


def test_not_an_issue_is_respected_until_it_gets_much_worse(lake, workspace, judged, hook):
    judged(finding())
    assert lake.incidents.dismiss(1).resolution == "not an issue"
    with pytest.raises(InvalidState):
        lake.incidents.dismiss(1)
    judged(finding(0, score=6.0), latest=TODAY + DAY)
    assert [message["text"].startswith("Marked not an issue by") for message in hook()] == [False, True]
    is_dismissed = dismissed_findings(workspace.store, lake.tables.get(ORDERS).id)
    assert is_dismissed(finding())
    others = [
        finding(score=8.0),
        finding(slice_value="us"),
        finding(actual=0.0),
        finding(column_name="ts"),
        finding(-9),
    ]
    assert not any(map(is_dismissed, others))


def test_removing_a_table_closes_its_incident_and_its_page(lake, workspace, judged, hook, receiver):
    judged(finding())
    assert sweep(workspace.store) == 0
    lake.monitors.delete(ORDERS)
    lake.tables.remove(ORDERS)
    sweep(workspace.store)
    assert hook()[1]["text"].startswith("No longer watched")
    assert receiver.events("/pagerduty") == ["trigger", "resolve"]


def test_the_command_line(cli, see, receiver):
    assert cli("incident", "unroute", "main").code == 0
    see(orders=[signal()])
    assert "Did you mean 'hook'" in cli("incident", "route", "*", "--notify", "hok").err
    assert cli("incident", "route", "main.sales.*", "--notify", "hook").code == 0
    assert receiver.events() == ["trigger"]
    assert "main.sales" in cli("incident", "routes").out
    assert "muted until" in cli("incident", "mute", 1, "--for", "2h").err
    assert "is open" in cli("incident", "unmute", 1).err
    assert "acknowledged by" in cli("incident", "acknowledge", 1).err
    assert "volume is off." in cli("incident", "list").out
    assert "Upstream job: ingest" in cli("incident", "show", 1).out
    assert cli("incident", "dismiss", 1).code == 0
    assert receiver.events() == ["trigger", "resolve"]
    assert json.loads(cli("incident", "list", "--all", "--format", "json").out)[0]["status"] == "not an issue"
    assert cli("incident", "show", 10**30).code == 2
