import csv

from playwright.sync_api import expect

from tests.notify.receivers import receiver  # noqa: F401
from tests.server import eventually, unique
from tests.web.browser import serious_violations
from tests.web.tables import add_predictions

NESTED = """SELECT 9007199254740993 AS big, '=1+1' AS formula, CAST(NULL AS STRING) AS nothing,
       named_struct('inner', named_struct('rows', array(412, 9400))) AS nested, :place AS place"""


def test_the_editor_shows_nested_values_and_downloads_them(server, browse):
    page = browse(server)
    page.goto("/sql")
    page.get_by_label("Query", exact=True).fill("SELEC 1")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Query", exact=True).fill(NESTED)
    page.get_by_label("Parameters").fill("place = Zürich")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("cell")).to_have_text(
        ["9007199254740993", "=1+1", "null", "{inner: {rows: [412, 9400]}}", "Zürich"]
    )
    for depth in range(3):
        page.locator(".grid summary").nth(depth).click()
    expect(page.locator(".grid dl dl dl dd")).to_have_text(["412", "9400"])
    assert not serious_violations(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert rows[1] == ["9007199254740993", "'=1+1", "", '{"inner": {"rows": [412, 9400]}}', "Zürich"]

    page.get_by_text("Save query").click()
    page.get_by_label("Name").fill(name := unique("query"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)
    assert server.lake.queries.run(name)["place"].to_pylist() == ["Zürich"]

    page.get_by_label("Query", exact=True).fill("SELECT * FROM range(5000)")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_contain_text("The first 1,000 rows")


def test_a_query_becomes_an_alert_that_reaches_a_new_destination(server, browse, receiver, tmp_path):  # noqa: F811
    table, hook, name = add_predictions(server, tmp_path / "log"), unique("hook, "), unique("alert")
    page = browse(server)
    page.goto("/destinations/new")
    page.get_by_label("Name", exact=True).fill(hook)
    page.get_by_label("Webhook", exact=True).check()
    page.get_by_label("Webhook URL").fill(f"{receiver.url}/hook")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name=f"Edit {hook}").click()
    expect(page.get_by_label("Webhook URL")).to_be_empty()
    assert receiver.url not in page.content()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name=f"Send a test to {hook}").click()
    expect(page.get_by_role("status")).to_contain_text("accepted")

    page.goto("/sql")
    page.get_by_label("Query", exact=True).fill(f"SELECT count(*) AS n FROM {table}")
    page.get_by_role("button", name="Save as alert").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Of the column").fill("m")
    page.get_by_label("Operator").select_option("<")
    page.get_by_label("Threshold", exact=True).fill("100")
    page.get_by_label(hook).check()
    page.get_by_role("button", name="Create alert").click()
    page.locator(".invalid").get_by_label("Of the column").fill("n")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("Triggered")
    page.get_by_role("button", name="Create alert").click()
    page.get_by_role("button", name="Run now").click()
    eventually(lambda: receiver.events() == ["test", "trigger"])
    saved = server.lake.alerts.get(name).settings
    assert (saved.condition, saved.threshold, saved.notify) == ("n < 100", 100, (hook,))
    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert server.lake.alerts.get(name).settings == saved
    server.lake.alerts.delete(name)
    server.lake.destinations.delete(hook)


def test_the_quality_tab_creates_both_kinds_of_alert(server, browse, tmp_path):
    table = add_predictions(server, tmp_path / "log")
    server.lake.health.enable(table.rpartition(".")[0])
    page = browse(server)
    page.goto(f"/tables/{table}/quality")
    page.get_by_text("Create alert").click()
    page.get_by_role("link", name="On its incidents").click()
    page.get_by_label("Email addresses").fill("oncall@example.com")
    page.get_by_role("button", name="Save rule").click()
    expect(page.get_by_role("status")).to_contain_text("oncall@example.com")
    page.goto(f"/tables/{table}/quality")
    expect(page.get_by_text("Its incidents go to oncall@example.com")).to_be_visible()
    page.get_by_text("Create alert").click()
    page.get_by_role("link", name="On a SQL query").click()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview .badge")).to_have_text("OK")


def test_a_new_user_gets_a_token_that_is_shown_once(server, browse):
    page, name = browse(server), unique("person")
    page.goto("/users")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Email").fill("not an address")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not an email address")
    page.get_by_label("Email").fill("person@example.com")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(name)
    page.goto("/tokens")
    page.get_by_label("User", exact=True).select_option(name)
    page.get_by_role("button", name="Create token").click()
    secret = page.locator("#secret").inner_text()
    assert server.workspace.sign_in(secret).users.me().email == "person@example.com"
    assert secret not in server.request("GET", "/tokens").text
