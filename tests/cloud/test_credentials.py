"""Where credentials come from, and that they stay secret."""

import re
import traceback

import pyarrow as pa
import pytest

from limno.errors import InvalidInput, LimnoError
from limno.lake import writing
from limno.lake.opening import open_source
from limno.lake.source import Location
from tests.workspace.fixtures import write_orders


@pytest.fixture
def table(s3, proxy, tmp_path, monkeypatch):
    uri = s3.upload(write_orders(tmp_path / "orders"), f"{s3.bucket()}/orders")
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
    return uri


def keys_used(proxy, location):
    """By Limno's client and by deltalake's."""
    proxy.set()
    assert open_source(location).fragments[0].read(["amount"]).num_rows == 12
    return {re.search(r"Credential=([\w-]+)/\d+/([\w-]+)", each["text"]).groups() for each in proxy.requests()}


def test_options_come_before_the_environment_and_stay_with_their_location(table, proxy, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy-session")
    own = {"access_key_id": "dummy-own", "AWS_SECRET_ACCESS_KEY": "dummy", "region": "eu-west-1"}
    assert keys_used(proxy, Location(table, own)) == {("dummy-own", "eu-west-1")}
    assert not proxy.requests("dummy-session")
    assert keys_used(proxy, table) == {("dummy-from-environment", "us-east-1")}
    assert proxy.requests("dummy-session") == proxy.requests()


def test_profiles(table, proxy, monkeypatch, tmp_path):
    keys = "[{0}]\naws_access_key_id = dummy-{0}\naws_secret_access_key = dummy\nregion = eu-north-1\n"
    (tmp_path / "credentials").write_text(keys.format("default") + keys.format("team"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    assert keys_used(proxy, Location(table, {"aws_profile": "team"})) == {("dummy-team", "us-east-1")}
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ALLOW_HTTP"):
        monkeypatch.delenv(name)
    assert keys_used(proxy, table) == {("dummy-default", "eu-north-1")}
    with pytest.raises(LimnoError, match=r"\(taem\) could not be found"):
        open_source(Location(table, {"aws_profile": "taem"}))


@pytest.mark.parametrize(("fault", "words"), [(400, "400 Bad"), (403, "403 Forbidden"), (301, "another region")])
@pytest.mark.parametrize("match", ["", "_last_checkpoint", r"^GET \S*parquet", r"^PUT \S*parquet", r"^PUT \S*json"])
def test_no_error_shows_credentials_that_the_storage_repeats(table, proxy, options, fault, words, match):
    def read_and_write():
        rows, output = (
            open_source(Location(table, options)).fragments[0].read(["amount"]),
            Location(f"{table}2", options),
        )
        writing.commit(output, rows.schema, [writing.write_file(output, rows)])

    proxy.set(fault, match)
    with pytest.raises(LimnoError, match=words) as failure:
        read_and_write()
    assert "dummy" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("bad", "words"),
    [({"aws_secret_key": "dummy-hidden"}, "aws_secret_key"), ({"max_retries": "many"}, "whole number")],
)
def test_a_bad_option_is_named(table, options, bad, words):
    with pytest.raises(InvalidInput, match=words) as failure:
        open_source(Location(table, options | bad))
    assert "dummy" not in str(failure.value)


def test_a_secret_with_a_line_break_is_refused_unseen(table, options, capfd):
    with pytest.raises(InvalidInput, match="aws_session_token") as failure:
        writing.write_file(Location(table, options | {"AWS_SESSION_TOKEN": "dummy\nhidden"}), pa.table({"n": [1]}))
    assert "hidden" not in str(failure.value) + capfd.readouterr().err


def test_commands_neither_show_credentials_nor_take_them_in_a_location(cli, table, options, proxy, monkeypatch):
    monkeypatch.setenv("LAKE_KEY", "dummy-from-variable")
    options["AWS_ACCESS_KEY_ID"] = "env:LAKE_KEY"
    given = [f"--storage-option={name}={value}" for name, value in options.items()]
    outcomes = [
        cli("schema", "add", "main.sales", table.rpartition("/")[0], *given),
        cli("sql", "SELECT count(*) FROM main.sales.orders"),
        cli("table", "show", "main.sales.orders", "--format", "json"),
        cli("schema", "show", "main.sales", "--format", "json"),
        cli("export"),
        cli("profile", table.replace("//", "//dummy-id:dummy/secret@")),
    ]
    assert [outcome.code for outcome in outcomes] == [0, 0, 0, 0, 0, 2]
    assert proxy.requests("dummy-from-variable") == proxy.requests()
    assert "12" in outcomes[1].out
    assert "dummy" not in repr(outcomes)
