"""Creating, refreshing, editing and deleting a profile, as Databricks' guide to its UI does."""

import re

import pytest
from playwright.sync_api import expect

from limno.spec.monitor import MonitorSpec
from limno.spec.schedule import Schedule
from limno.web.forms import Typed
from limno.web.profile_form import form_values, typed_settings
from limno.web.schedules import schedule_values, schedule_words, typed_schedule
from limno.workspace import queue
from tests.web.browser import serious_violations
from tests.web.tables import add_predictions


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_a_profile_from_start_to_finish(server, browse, tmp_path):
    table = add_predictions(server, tmp_path / "log")
    catalog = table.partition(".")[0]
    server.lake.tables.add(f"{catalog}.ml.training", str(tmp_path / "log"))
    server.lake.schemas.add(f"{catalog}.metrics")
    page = browse(server)
    page.goto("/")
    press(page, "Catalog", "link")
    page.get_by_label("Filter tables").fill(f"{catalog} pred")
    page.locator("#matches").get_by_role("link", name="predictions").click()
    press(page, "Quality", "link")
    press(page, "Enable")
    expect(page.get_by_role("status")).to_contain_text("Scanned 2 tables")
    expect(page.get_by_text("too new to draw")).to_be_visible()

    press(page, "Configure", "link")
    page.get_by_label("Inference").check()
    expect(page.get_by_label("Timestamp column")).to_have_value("ts")
    page.get_by_label("1 week").check()
    page.get_by_label("Number of weeks").fill("2")
    page.get_by_label("Prediction column").select_option("guess")
    page.get_by_label("Label column").select_option("truth")
    page.get_by_label("Model ID column").select_option("model")
    page.get_by_text("Advanced options").click()
    page.get_by_label("Refresh on schedule").check()
    page.get_by_label("Frequency").select_option("Every week")
    page.get_by_label("Day of the week").select_option("Friday")
    page.get_by_label("Time", exact=True).fill("17:30")
    page.get_by_label("Schedule’s time zone").fill("Europe/Paris")
    page.get_by_label("Email addresses").fill("a@example.com, b@example.com")
    page.get_by_label("Baseline table").fill(f"{catalog}.ml.training")
    for expression in ("region", "", "amont > 10"):
        press(page, "Add expression")
        page.keyboard.type(expression)
    press(page, "Add custom metric")
    page.keyboard.type("squares")
    page.get_by_role("group", name="Input columns").locator("summary").click()
    page.get_by_role("group", name="Input columns").get_by_label("amount").check()
    page.keyboard.press("Escape")
    page.get_by_label("Definition").fill("nonsense(`{{input_column}}`)")
    page.get_by_label("Metrics tables schema name").fill(f"{catalog}.metrics")
    expect(page.get_by_label("Assets directory")).to_have_value("/Users/admin/databricks_lakehouse_monitoring")
    page.get_by_label("Assets directory").fill("")

    def mend(label, wrong, complaint, right):
        press(page, "Create")
        expect(page.get_by_role("alert")).to_contain_text(complaint)
        field = page.locator(".invalid").get_by_label(label)
        expect(field).to_have_value(wrong)
        field.fill(right)

    mend("Assets directory", "", "Give a folder", "/Shared/team")
    mend("Definition", "nonsense(`{{input_column}}`)", "nonsense", "avg(`{{input_column}}` * `{{input_column}}`)")
    mend("Expression", "amont > 10", "amount", "amount > 10")
    assert not serious_violations(page)
    press(page, "Create")
    expect(page.get_by_text("Every Friday at 17:30 Europe/Paris")).to_be_visible()
    squares = {"name": "squares", "type": "aggregate", "input_columns": ["amount"]}
    created = MonitorSpec(
        time="ts",
        granularities=["1 day", "1 week", "2 weeks"],
        problem="classification",
        prediction="guess",
        label="truth",
        model_id="model",
        schedule=Schedule(cron="0 30 17 ? * FRI", timezone="Europe/Paris"),
        notify=["a@example.com", "b@example.com"],
        baseline=f"{catalog}.ml.training",
        slices=["region", "amount > 10"],
        metrics=[squares | {"definition": "avg(`{{input_column}}` * `{{input_column}}`)"}],
        output_schema=f"{catalog}.metrics",
        assets_dir="/Shared/team",
    )
    assert server.lake.monitors.get(table).settings == created

    expect(page.locator("dt:text-is('Refreshed') + dd")).not_to_have_text("Not yet")
    press(page, "View refresh history", "link")
    press(page, "Refresh metrics")
    expect(page.get_by_text("Succeeded")).to_have_count(2)
    expect(page.locator("tbody tr").last).to_contain_text(re.compile(r"\d s\s+[\d.]+ k?B\s+\d+"))

    press(page, "Quality", "link")
    press(page, "Configure", "link")
    page.get_by_label("Refresh manually").check()
    press(page, "Update")
    expect(page.get_by_role("status")).to_contain_text("Profile updated")
    updated = server.lake.monitors.get(table)
    assert (updated.settings, updated.version) == (created.changed({"schedule": None}), 0)

    press(page, "Configure", "link")
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Go back")
    assert server.lake.monitors.list(catalog)
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("There is no profile yet")).to_be_visible()
    assert server.lake.tables.exists(updated.profile_table)


def test_a_running_refresh_shows_its_progress_and_can_be_cancelled(server, browse, tmp_path):
    table, store = add_predictions(server, tmp_path / "log"), server.workspace.store
    with store.writing():  # claimed here, so that the server's worker leaves it alone
        monitor = server.lake.monitors.create(table)
        claim = queue.claim(store, monitor.table_id)
    page = browse(server)
    page.goto(f"/tables/{table}/refreshes")
    queue.report(store, claim, "Counting", 0.25)
    expect(page.get_by_text("Counting")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    page.get_by_role("button", name="Cancel refresh").click()
    expect(page.locator("tbody")).to_contain_text("Cancelled by admin")
    queue.release(store, claim, queue.State.CANCELED, "")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model_id": "version", "exclude": ["z", "a"], "skip_builtin_dashboard": True, "timezone": "Asia/Tokyo"},
        {"time": " odd, name ", "time_format": "yyyyMMdd", "granularities": ["3 weeks", "1 hour"], "backfill": "all"},
        {"problem": "regression", "prediction": "p", "refresh_on_commit": True, "timeout": "2h"},
        {"problem": "classification", "prediction": "p", "label": "y", "labels": "a.b.c", "label_key": ["k", "j"]},
        {"schedule": {"cron": "0 0 12 * * ? *", "timezone": "PST", "paused": True}, "warehouse_id": "kept"},
    ],
)
def test_saving_an_untouched_form_changes_nothing(settings):
    old = MonitorSpec.parse(settings)
    defaults = {"assets_dir": "/Users/me", "output_schema": "main.sales"}
    assert old.changed(typed_settings(Typed.of(form_values(old) | defaults), old, defaults)) == old


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 0/15 * * * ?", "Every 15 minutes"),
        ("0 0 * * * ?", "Every hour"),
        ("0 40 * * * ?", "Every hour at minute 40"),
        ("0 5 0 * * ?", "Every day at 00:05 UTC"),
        ("0 30 17 ? * SUN", "Every Sunday at 17:30 UTC"),
        ("0 0 23 L * ?", "Monthly on the last day at 23:00 UTC"),
        ("0 0 9 ? * MON-FRI", "0 0 9 ? * MON-FRI (UTC)"),
    ],
)
def test_the_pickers_hold_any_schedule(cron, words):
    schedule = Schedule(cron=cron)
    assert typed_schedule(Typed.of(schedule_values(schedule))) == schedule
    assert schedule_words(schedule) == words
