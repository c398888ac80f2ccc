"""The dashboard in Chromium. The `browse` fixture fails a test on a console error or a request to another host."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.dashboards.shop import DAYS, HOSTILE, HOSTILE_VALUE, YESTERDAY
from tests.server import eventually, unique
from tests.web.browser import PHONE, overflows, serious_violations


def drawn(page, key):
    panel = page.locator(f"[data-chart='{key}']")
    panel.scroll_into_view_if_needed()
    expect(panel.locator(".drawn")).to_be_visible()
    return panel


def filters_of(page):
    return {name: value for name, [value] in parse_qs(urlsplit(page.url).query).items()}


def keys(page):
    return page.locator("[data-chart]").evaluate_all("panels => panels.map(panel => panel.dataset.chart)")


def test_two_clicks_from_an_incident_to_its_slice(server, shop, browse):
    [incident] = eventually(lambda: server.lake.incidents.list(shop.table))
    page = browse(server)
    page.goto("/")
    page.locator(f"a[href='/incidents/{incident.id}']").first.click()
    page.locator("a[href*='column=amount']").first.click()
    expect(page.locator(".subject h2")).to_have_text("amount where region = us")
    expect(page.locator(".story")).to_contain_text("region is 'us'")
    expect(page.locator("[data-chart='column.slices'] .chosen")).to_contain_text("region = us")
    expect(drawn(page, "column.histogram")).to_contain_text("Baseline")


def test_a_cell_leads_to_its_column_and_window_and_filters_live_in_the_address(server, shop, browse):
    page = browse(server)
    page.goto(f"/dashboards/{shop.id}")
    cells = drawn(page, "overview.drift").locator(".nsewdrag")
    width = cells.bounding_box()["width"] / (DAYS + 1)
    cells.click(position={"x": (DAYS - 0.5) * width, "y": 12})
    page.wait_for_url(re.compile("column="))
    assert filters_of(page) == {"column": "amount", "window": f"{YESTERDAY:%Y-%m-%d}"}
    page.get_by_label("Compare with").select_option("previous")
    page.wait_for_url(re.compile("compare=previous"))
    page.get_by_role("link", name="region = eu").click()
    page.wait_for_url(re.compile("slice="))
    assert filters_of(page).items() >= {"column": "amount", "compare": "previous", "slice": "region=eu"}.items()
    mean = drawn(page, "column.avg")
    mean.get_by_text("SQL", exact=True).press("Enter")
    expect(mean.locator("pre")).to_contain_text("slice_value = 'eu'")


def test_hostile_names_and_values_are_text(server, shop, browse):
    page = browse(server)
    page.on("dialog", lambda _: pytest.fail("a script ran"))
    page.goto(f"/dashboards/{shop.id}")
    heat = drawn(page, "overview.drift")
    row = heat.locator("li").all_text_contents().index(HOSTILE)
    heat.locator(".nsewdrag").hover(position={"x": 100, "y": 24 * row + 12})
    expect(heat.locator(".hovertext")).to_contain_text(HOSTILE)
    heat.locator(".nsewdrag").click(position={"x": 100, "y": 24 * row + 12})
    expect(page.locator(".subject h2")).to_have_text(HOSTILE)
    expect(page.locator("[data-chart='column.top']")).to_contain_text(HOSTILE_VALUE)
    expect(drawn(page, "column.values").locator(".legendtext", has_text=HOSTILE_VALUE[:25])).to_have_count(1)
    page.get_by_role("link", name=f"region = {HOSTILE_VALUE}").click()
    expect(page.locator(".subject h2")).to_contain_text(HOSTILE_VALUE)
    assert page.locator("main img, svg a").count() == 0


@pytest.mark.parametrize(
    ("filters", "options"),
    [
        ({"customise": 1}, {}),
        ({"view": "model"}, {"color_scheme": "dark"}),
        ({"column": HOSTILE}, {"viewport": PHONE}),
    ],
    ids=["overview", "model in the dark", "column on a phone"],
)
def test_views_are_accessible_and_fit(server, shop, browse, filters, options):
    page = browse(server, **options)
    page.goto(f"/dashboards/{shop.id}?{urlencode(filters)}")
    page.locator(".chart").first.scroll_into_view_if_needed()
    expect(page.locator(".drawn").first).to_be_visible()
    assert not serious_violations(page)
    assert not overflows(page)


def test_customising_and_sharing(server, shop, browse, request):
    page, guest = browse(server), unique("guest")
    token = server.user(guest)
    request.addfinalizer(lambda: server.lake.dashboards.unshare(shop.id, guest))
    page.goto("/dashboards")
    page.get_by_role("link", name=shop.table).click()
    page.get_by_role("link", name="Customise").click()
    page.get_by_role("link", name="Add a chart").click()
    page.get_by_label("Title").fill("<b>Mine</b>")
    example = page.get_by_label("Query").input_value()
    page.get_by_label("Query").fill(example.replace("count", "cuont"))
    page.get_by_role("button", name="Add chart").click()
    expect(page.locator(".invalid")).to_contain_text("cuont")
    expect(page.get_by_label("Title")).to_have_value("<b>Mine</b>")
    page.get_by_label("Query").fill(example)
    page.get_by_role("button", name="Add chart").click()
    page.get_by_role("link", name="Customise").click()
    [added] = server.lake.dashboards.get(shop.id).layout.charts
    request.addfinalizer(lambda: server.lake.dashboards.remove_chart(shop.id, added))
    for button in ("Move up: <b>Mine</b>", "Hide: Rows"):
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
    page.get_by_role("link", name="Share").click()
    page.get_by_label("User or group").fill(guest)
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_role("row", name=guest)).to_be_visible()

    theirs = browse(server, token)
    theirs.goto(f"/dashboards/{shop.id}")
    assert keys(theirs) == ["overview.drift", added, "overview.quality"]
    assert drawn(theirs, added).locator(".chart").evaluate("chart => chart.data[0].y") == [600] * (DAYS + 1)
    expect(theirs.get_by_role("link", name=re.compile("Customise|Share|SQL editor"))).to_have_count(0)

    page.goto(f"/dashboards/{shop.id}?customise=1")
    page.get_by_role("button", name="Reset").click()
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name="Reset").click()
    assert keys(page) == ["overview.drift", "overview.rows", "overview.quality", added]
