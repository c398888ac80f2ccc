"""The Serving pages, in a browser."""

from playwright.sync_api import expect

from limno.spec.traffic import Tally
from limno.workspace import endpoint_traffic
from limno.workspace.store import now
from tests.server import unique
from tests.web.browser import PHONE, overflows, serious_violations


def test_a_manager_sees_the_metrics_and_changes_the_split(server, serve, model, browse):
    endpoint = serve({"v1": model.url, "v2": model.url}, comment="<b>Who will leave</b>")
    page = browse(server)
    page.goto(f"/serving/{endpoint.name}/metrics")
    expect(page.get_by_text("No requests in the last hour")).to_be_visible()

    tally = Tally(memory_bytes=3e8)
    for status in (200, 200, 200, 500):
        tally.record(status, 20, 1, 2)
    endpoint_traffic.add(server.workspace.store, {(endpoint.id, "v2", int(now().timestamp()) - 120): tally})
    page.get_by_role("navigation", name="Main").get_by_text("Serving").click()
    expect(page.get_by_role("row").filter(has=page.get_by_text(endpoint.name, exact=True))).to_contain_text("25%")
    page.get_by_role("link", name=endpoint.name, exact=True).click()
    expect(page.get_by_text("<b>Who will leave</b>")).to_be_visible()
    assert serious_violations(page) == []

    page.get_by_label("Percent to v1").fill("80")
    page.get_by_role("button", name="Save the split").click()
    expect(page.get_by_role("alert")).to_contain_text("must add up to 100")
    page.get_by_label("Percent to v2").fill("20")
    page.get_by_role("button", name="Save the split").click()
    expect(page.get_by_text("Saved the split.")).to_be_visible()
    assert [each.traffic for each in server.lake.endpoints.get(endpoint.name).models] == [80, 20]

    page.set_viewport_size(PHONE)
    assert not overflows(page)
    page.get_by_role("link", name="Metrics").click()
    expect(page.locator(".chart .main-svg").first).to_be_visible()
    titles = " ".join(page.locator("figcaption").all_inner_texts())
    assert ("Memory in MB" in titles, "CPU" in titles, overflows(page)) == (True, False, False)


def test_a_viewer_sees_no_address_and_no_form(server, serve, model):
    endpoint, token = serve({"v1": model.url, "v2": model.url}), server.user(viewer := unique("viewer"))
    server.lake.endpoints.grant(endpoint.name, "CAN_VIEW", viewer)
    page = server.request("GET", f"/serving/{endpoint.name}", token=token).raise_for_status().text
    assert (model.url in page, "Save the split" in page, "you may not read it" in page) == (False, False, True)
