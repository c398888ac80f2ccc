import json

import pytest
import yaml

from tests.health.histories import MONDAY

FILE = """
health:
  main.sales:
    tables:
      orders: {time: DAY, segments: region, deadline: "07:00"}
      scratch: {exclude: true}
"""


@pytest.fixture
def apply(lake, feed, cli, tmp_path):
    feed("orders").write(MONDAY, {"day": [MONDAY.date()], "region": ["eu"]})
    feed("scratch").write(MONDAY, 1)
    lake.health.disable("main.sales")

    def run(text, *options):
        (tmp_path / "limno.yaml").write_text(text)
        outcome = cli("apply", tmp_path / "limno.yaml", "--format", "json", *options)
        return outcome.err if outcome.code else [change["action"] for change in json.loads(outcome.out)]

    return run


def test_settings_go_in_and_come_out_the_same(lake, apply, cli):
    assert (apply(FILE, "--dry-run"), lake.health.list()) == (["create"], [])
    assert (apply(FILE), apply(FILE)) == (["create"], ["keep"])
    assert [report.table for report in lake.health.status()] == ["main.sales.orders"]
    exported = cli("export").out
    assert yaml.safe_load(exported)["health"]["main.sales"]["tables"]["orders"]["segments"] == ["region"]
    assert apply(exported) == ["keep"]
    assert (apply("health: {main.sales: {}}"), lake.health.get("main.sales").tables) == (["update"], {})
    assert (apply("health: {}", "--prune"), lake.health.list()) == (["delete"], [])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [("DAY", "dya", "no column 'dya'"), ("exclude", "exlude", "Did you mean 'exclude'"), ('"07:00"', "90", "a unit")],
)
def test_a_mistake_changes_nothing(lake, apply, old, new, complaint):
    assert complaint in apply(FILE.replace(old, new))
    assert lake.health.list() == []
