"""Mirroring a Unity Catalog, and reading with the credentials that it lends."""

import json
import pickle
import re
import subprocess
import sys
import time
from datetime import timedelta

import pytest

from limno.errors import InvalidInput, InvalidState, LimnoError, PermissionDenied
from limno.lake.opening import open_source
from limno.spec.attachment import AttachmentSpec
from limno.workspace import attachments, entries
from tests.workspace.fixtures import run_refreshes, user_with, write_orders

ORDERS = "prod.sales.orders"


def statuses(tables):
    return {each.table.removeprefix("prod."): each.status for each in tables}


@pytest.fixture
def attach(lake, unity, s3, proxy, tmp_path):
    unity.add("sales.orders", s3.upload(write_orders(tmp_path / "orders"), f"{s3.bucket()}/orders"), comment="Paid")
    place = {"aws_endpoint_url": proxy.endpoint, "aws_region": "us-east-1"}
    return lambda **rest: lake.attachments.attach("prod", unity.url, token=unity.token, storage_options=place, **rest)


def keys_seen(proxy):
    keys = {re.search(r"Credential=([\w-]+)", each["text"])[1] for each in proxy.requests()}
    proxy.set()
    return keys


def test_every_page_is_mirrored_and_what_cannot_be_is_explained(cli, lake, unity, tmp_path, monkeypatch):
    folder = write_orders(tmp_path / "orders").as_uri()
    for name in ("a.t1", "a.t2", "a.t3", "a.t4", "a.T5", "b.t", "c.t", "d.t", "a.with space"):
        unity.add(name, folder)
    unity.add("a.view", None, table_type="VIEW", data_source_format=None)
    unity.add("a.csv", folder, data_source_format="CSV")
    unity.add("a.old", "dbfs:/user/hive/warehouse/old")
    unity.closed_schemas = {"c"}
    lake.tables.add("main.b.t", folder)
    monkeypatch.setenv("UNITY_CATALOG_TOKEN", unity.token)
    done = cli("catalog", "attach", "main", f"{unity.url}/?o=1", "--source", "prod", "--format", "json")
    notes = {each["table"]: each["note"] for each in json.loads(done.out)}
    assert [name for name, note in notes.items() if not note] == [*(f"main.a.t{n}" for n in range(1, 6)), "main.d.t"]
    for name, words in {
        "a.view": "VIEW, not a Delta", "a.csv": "CSV, not a Delta", "a.with space": "not a valid name",
        "a.old": "not storage that", "b.t": "added here", "c.*": "403. Access denied",
    }.items():  # fmt: skip
        assert words in notes[f"main.{name}"]
    assert "6 added" in done.err
    assert "Warning" not in done.err
    assert lake.sql("SELECT count(*) AS n FROM main.a.t5").to_pylist() == [{"n": 12}]
    assert lake.schemas.get("main.d").comment == "About d"
    shown = [
        done,
        *(cli("catalog", *words, "--format", "json") for words in (["attached"], ["list"], ["show", "main"])),
    ]
    assert [each.code for each in shown] == [0] * 4
    assert "dummy" not in repr(shown)


def test_tables_are_monitored_and_scanned_with_lent_credentials(attach, lake, unity, proxy):
    assert statuses(attach()) == {"sales.orders": "added"}
    lake.monitors.create(ORDERS, time="ts")
    run_refreshes(lake.workspace)
    counts = lake.sql(f"SELECT count FROM {ORDERS}_profile_metrics WHERE column_name = 'amount'")
    assert counts["count"].to_pylist() == [4, 4, 4]
    assert [report.verdict.total.value for report in lake.health.enable("prod.sales")] == [12]
    assert keys_seen(proxy) == {"dummy-lent-1"}
    assert len(unity.lent) == 1
    assert "dummy" not in repr(lake.tables.get(ORDERS))

    assert statuses(attach(own_credentials=True)) == {"sales.orders": "updated"}
    lake.tables.columns(ORDERS)
    assert keys_seen(proxy) == {"dummy-from-environment"}


def test_credentials_are_renewed_during_a_read_and_in_another_process(attach, lake, unity, proxy, monkeypatch):
    attach()
    [fragment] = open_source(entries.find(lake.workspace.store, ORDERS).place).fragments
    assert keys_seen(proxy) == {"dummy-lent-1"}

    proxy.set(403, "dummy-lent-1")  # revoked early
    assert fragment.read(["amount"]).num_rows == 12
    assert keys_seen(proxy) == {"dummy-lent-1", "dummy-lent-2"}

    later = time.time() + unity.lifetime - 60
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        assert fragment.read(["amount"]).num_rows == 12
    assert keys_seen(proxy) == {"dummy-lent-3"}

    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).read(['amount']).num_rows)"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(fragment)) == b"12\n"
    assert keys_seen(proxy) == {"dummy-lent-4"}


def test_a_sync_follows_changes_and_loses_no_settings(attach, lake, unity, tmp_path):
    for name in ("sales.dropped", "sales.granted", "sales.moved", "hr.people"):
        unity.add(name, str(tmp_path / "orders"))
    attach()
    lake.monitors.create(ORDERS)
    user_with(lake, "ana", ("SELECT", "prod.sales.granted"))
    moved = lake.tables.get("prod.sales.moved")
    for name in ("sales.dropped", "sales.granted", "sales.orders"):
        del unity.tables[name]
    for name in ("sales.moved", "sales.new"):
        unity.add(name, str(tmp_path / "elsewhere"))
    unity.closed_schemas = {"hr"}
    assert statuses(lake.attachments.sync("prod")) == {
        "hr.*": "skipped", "sales.dropped": "removed", "sales.granted": "gone", "sales.moved": "updated",
        "sales.new": "added", "sales.orders": "gone",
    }  # fmt: skip
    assert lake.tables.get(moved.id).location == str(tmp_path / "elsewhere")
    assert lake.tables.exists("prod.hr.people")
    assert lake.monitors.get(ORDERS)

    with pytest.raises(InvalidState, match="--force"):
        lake.attachments.detach("prod")
    assert lake.tables.exists(moved.id)
    lake.attachments.detach("prod", force=True)
    assert {table.table_type for table in lake.tables.list("prod")} == {"MANAGED"}
    assert lake.attachments.list() == []


def test_the_scheduler_syncs_when_due_and_keeps_the_failure(attach, lake, unity, tmp_path, monkeypatch):
    attach()
    unity.add("sales.new", str(tmp_path / "orders"))
    assert attachments.sync_due(lake.workspace.store) == 0
    monkeypatch.setattr(attachments, "SYNC_EVERY", timedelta(0))
    unity.token = "dummy-rotated"
    assert attachments.sync_due(lake.workspace.store) == 0
    [failed] = lake.attachments.list()
    assert failed.error.endswith("401. Attach it again with a valid token.")
    assert lake.tables.exists(ORDERS)

    assert statuses(attach()) == {"sales.new": "added", "sales.orders": "updated"}
    unity.faults = [429, 503]
    assert attachments.sync_due(lake.workspace.store) == 1
    assert lake.attachments.list()[0].error is None


@pytest.mark.parametrize(
    ("faults", "rest", "words"),
    [
        ([503] * 3, {}, "answered 503"),
        ([{"next_page_token": "same"}] * 2, {}, "pages never end"),
        (["<html>Sign in</html>"], {}, "not of Unity Catalog's API"),
        ([], {"source": "prdo"}, "Catalog not found: prdo"),
        ([], {"schemas": ["sale"]}, "Did you mean 'sales'"),
    ],
)
def test_a_failed_attach_says_why_and_adds_nothing(attach, lake, unity, faults, rest, words):
    unity.faults = list(faults)
    with pytest.raises(LimnoError, match=words):
        attach(**rest)
    assert [catalog.name for catalog in lake.catalogs.list()] == ["main"]


def test_a_catalog_that_lends_nothing_is_noticed_at_once(attach, cli, unity):
    unity.credentials = lambda _: {}
    done = cli("catalog", "attach", "prod", unity.url, "--token", unity.token, "--schema", "Sales")
    assert done.code == 0
    assert "lent no credentials. Attach it with --own-credentials" in done.err


def test_only_admins_attach_and_a_distant_catalog_names_no_folder_here(attach, lake, unity, tmp_path, monkeypatch):
    unity.add("sales.local", str(tmp_path / "orders"))
    monkeypatch.setattr(AttachmentSpec, "is_on_this_machine", False)
    assert statuses(attach()) == {"sales.local": "skipped", "sales.orders": "added"}
    theirs = user_with(lake, "ana", ("MANAGE", "prod")).attachments
    for call in (
        theirs.list,
        lambda: theirs.sync("prod"),
        lambda: theirs.detach("prod"),
        lambda: theirs.attach("x", unity.url),
    ):
        with pytest.raises(PermissionDenied):
            call()
    with pytest.raises(InvalidInput, match="token apart") as failure:
        lake.attachments.attach("x", unity.url.replace("//", "//me:dummy@"))
    assert "dummy" not in str(failure.value)


def test_google_cloud_storage_is_read_with_a_lent_token(lake, unity, s3, proxy, tmp_path):
    """The S3 server stands in for Google's XML API, which has the same requests."""
    uri = s3.upload(write_orders(tmp_path / "orders"), f"{s3.bucket()}/orders")
    unity.add("sales.orders", uri.replace("s3:", "gs:"))
    unity.credentials = lambda _: {"gcp_oauth_token": {"oauth_token": "dummy-oauth"}}
    lake.attachments.attach("prod", unity.url, token=unity.token, storage_options={"google_base_url": proxy.endpoint})
    assert lake.sql(f"SELECT sum(amount) AS total FROM {ORDERS}").to_pylist() == [{"total": 60}]
    assert proxy.requests("Bearer dummy-oauth") == proxy.requests() != []


def test_a_lent_azure_signature_is_sent_and_never_shown(lake, unity, proxy):
    unity.add("sales.orders", "abfss://lake@account.dfs.core.windows.net/orders")
    unity.credentials = lambda _: {"azure_user_delegation_sas": {"sas_token": "sv=2022-11-02&sig=dummy%2Bsignature"}}
    place = {"azure_storage_endpoint": f"{proxy.endpoint}/account"}
    lake.attachments.attach("prod", unity.url, token=unity.token, storage_options=place)
    proxy.set(403)
    with pytest.raises(LimnoError, match="answered 403") as failure:
        lake.tables.columns(ORDERS)
    assert proxy.requests(r"^GET /account/lake\S*sig=dummy%2Bsignature")
    assert "dummy" not in str(failure.value)
