from urllib.parse import quote

from playwright.sync_api import expect

from limno.spec.incidents import Signal
from limno.workspace import entries
from limno.workspace.incident_tracking import Observation, observe
from tests.server import unique
from tests.web.tables import add_predictions

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}"


def break_table(server, table, message="It is broken."):
    signal = Signal(key="k", kind="test", label=message, cause="test", message=message, severity="high", column=message)
    observe(server.workspace.store, "test", [Observation(table, server.lake.tables.get(table).id, [signal])])
    return server.lake.incidents.list(table)[0].id


def test_hostile_names_and_values_show_as_text(server, browse, tmp_path):
    table = add_predictions(server, tmp_path / "log", "<b>a?b#c%41&'\"", **{HOSTILE: HOSTILE})
    server.lake.tables.update(table, comment=HOSTILE)
    page = browse(server)
    page.goto(f"/incidents/{break_table(server, table, HOSTILE)}")
    expect(page.locator(".lead")).to_have_text(HOSTILE)
    page.get_by_role("link", name="See the table").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(table.rpartition(".")[2])
    page.get_by_role("link", name="Configure").click()
    page.get_by_label("Timestamp column").select_option(HOSTILE)
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text("The latest refresh failed")).to_contain_text("<img src=x onerror=alert(1)>")
    assert page.locator("main img, main b").count() == 0
    page.goto(f"/tables/{quote(table, safe='')}")
    expect(page.get_by_role("rowheader", name=HOSTILE)).to_be_visible()
    page.get_by_role("link", name="Query").click()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("cell", name=HOSTILE)).to_have_count(60)
    assert page.locator("main img, main b").count() == 0


def test_an_incident_is_assigned_muted_and_dismissed(server, browse, tmp_path):
    table = add_predictions(server, tmp_path / "log")
    number = break_table(server, table)
    token = server.user(unique("reader"), ("USE_CATALOG,USE_SCHEMA,SELECT", table.partition(".")[0]))
    reader, page = browse(server, token), browse(server)
    page.goto(f"/incidents/{number}")
    page.get_by_role("button", name="Assign to me").click()
    page.get_by_text("Mute", exact=True).click()
    page.get_by_role("button", name="For 4 hours").click()
    expect(page.get_by_role("button", name="Unmute")).to_be_visible()
    reader.goto("/")
    expect(reader.get_by_role("heading", level=1)).to_have_text("1 open incident")
    reader.get_by_role("listitem").filter(has_text="admin is on it").click()
    expect(reader.get_by_role("main")).to_contain_text("Muted for 4 hours by admin")
    expect(reader.get_by_role("main").get_by_role("button")).to_have_count(0)
    page.get_by_role("button", name="Not an issue").click()
    page.get_by_role("dialog").get_by_role("button", name="Not an issue").click()
    expect(page.locator(".heading .badge", has_text="Not an issue")).to_be_visible()
    assert server.lake.incidents.get(number).resolution == "not an issue"


def test_a_large_tree_is_walked_by_keyboard_and_paged(server, browse, tmp_path):
    first, store = add_predictions(server, tmp_path / "log", "a"), server.workspace.store
    catalog, schema = first.partition(".")[0], entries.find(store, first.rpartition(".")[0])
    values = {"location": str(tmp_path / "log"), "table_type": "EXTERNAL"}
    rows = [entries.new_row(schema, f"{schema.full_name}.t{n:03}", schema.owner_id, **values) for n in range(150)]
    store.write(entries.entries.insert(), rows)
    page = browse(server, server.user(unique("reader"), ("USE_CATALOG,USE_SCHEMA,SELECT", catalog)))
    page.goto("/catalog")
    tree = page.get_by_role("navigation", name="Catalog")
    tree.get_by_role("link", name="ml", exact=True).focus()
    page.keyboard.press("ArrowRight")
    expect(tree.get_by_role("link", name="All 151…")).to_be_visible()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("t000")
    page.wait_for_load_state()
    page.keyboard.type("/t149\n")
    expect(tree.locator("[aria-current]")).to_have_text("t149")
    page.goto(f"/catalog/{schema.full_name}?page=99")
    expect(page.get_by_text("151 to 151 of 151")).to_be_visible()


def test_health_is_told_only_to_those_who_may_read_the_table(server, tmp_path):
    table = add_predictions(server, tmp_path / "log")
    catalog = table.partition(".")[0]
    server.lake.health.enable(f"{catalog}.ml")

    def seen(privileges):
        lake = server.workspace.sign_in(server.user(unique("user"), (privileges, catalog)))
        healths = [each.health for each in lake.overview.list() if each.full_name.startswith(catalog)]
        return healths, len(lake.overview.reports([server.lake.tables.get(table).id]))

    assert seen("USE_CATALOG,USE_SCHEMA,SELECT") == (["Unknown"] * 3, 1)
    break_table(server, table)
    assert seen("USE_CATALOG,USE_SCHEMA,SELECT") == (["Unhealthy"] * 3, 1)
    assert seen("BROWSE") == ([None] * 3, 0)
    assert seen("USE_CATALOG") == ([None], 0)


def test_a_table_whose_files_are_gone_says_so_on_each_tab(server, tmp_path):
    table = add_predictions(server, tmp_path / "log")
    [commit] = server.lake.commits.list(table)
    assert (commit.version, commit.operation, commit.rows_written, commit.files_added) == (0, "WRITE", 60, 1)
    (tmp_path / "log").rename(tmp_path / "gone")
    server.lake.health.enable(table.rpartition(".")[0])
    for tab in ("", "/quality", "/history", "/profile"):
        text = server.request("GET", f"/tables/{table}{tab}").text
        assert "no Delta table" in text or "does not exist" in text, tab


def test_data_is_added_and_access_granted(server, browse, tmp_path):
    add_predictions(server, tmp_path / "lake" / "log")
    schema, user = f"{unique('added')}.ml", server.lake.users.create(unique("user")).name
    page = browse(server)
    page.goto("/add")
    page.get_by_label("Name").fill(schema)
    page.get_by_label("Location").fill(str(tmp_path / "typo"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Location")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Location").fill(str(tmp_path / "lake"))
    page.keyboard.press("Enter")
    page.get_by_role("rowheader").get_by_role("link", name="log").click()
    page.get_by_role("link", name="Permissions").click()
    page.get_by_label("User or group").select_option(user)
    page.get_by_label("SELECT").check()
    page.get_by_role("button", name="Grant", exact=True).click()
    page.get_by_role("button", name=f"Revoke SELECT from {user}").click()
    expect(page.get_by_text("No grants")).to_be_visible()
