"""Two real servers on one PostgreSQL database."""

import threading
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from limno.runtime.worker import sole_writer
from limno.spec.messages import Message
from limno.workspace import outbox
from limno.workspace.queue import UNFINISHED, refreshes
from limno.workspace.store import now
from tests.needs import need
from tests.server import Server, eventually
from tests.workspace.fixtures import run_refreshes, write_orders

TABLES = [f"main.sales.t{number}" for number in range(6)]


def fire_once(lake, table, seconds):
    while True:
        at = now().replace(microsecond=0) + timedelta(seconds=seconds)
        if lake.monitors.update(table, schedule={"cron": f"{at:%S %M %H %d %m ? %Y}"}).updated_at < at:
            return


def parent_of(process):
    return int(Path(f"/proc/{process.partition('@')[0]}/stat").read_text().rpartition(")")[2].split()[1])


def test_killing_one_of_two_servers_loses_nothing_and_doubles_nothing(database, private_home, tmp_path, receiver):
    need(Path("/proc/self/stat").exists(), "there is no /proc to tell a sender's server by")
    servers = [Server(private_home, database=database) for _ in range(2)]
    lake, workspace, store = servers[0].lake, servers[0].workspace, servers[0].workspace.store
    for table in TABLES:
        lake.tables.add(table, write_orders(tmp_path / table))
        lake.monitors.create(table)  # a snapshot, so that each refresh leaves its own rows
    run_refreshes(workspace)
    for table in TABLES:
        write_orders(tmp_path / table)
    hook = lake.destinations.create("hook", type="webhook", url=f"{receiver.url}/hook")

    def post(*keys):
        for key in keys:
            outbox.post(store, [f"<destination>{hook.id}"], Message(key=key, event="error", title=key, text=key))

    def scheduled():
        return store.rows(refreshes.select().filter_by(trigger="SCHEDULE").order_by(refreshes.c.id))

    with ExitStack() as running, ExitStack() as stalled:
        for number, server in enumerate(servers):
            server.log = tmp_path / f"server-{number}.log"
            running.enter_context(server)

        # Each server's one worker is held up in a refresh, and one of the servers in a message.
        for table in TABLES[:2]:
            stalled.enter_context(sole_writer(workspace, lake.monitors.get(table)))
            fire_once(lake, table, 2)
        eventually(lambda: len({row.runner for row in scheduled() if row.runner}) == 2)
        post(*"abcdef")
        eventually(lambda: len(receiver.taken()) == 6 and not outbox.waiting_lanes(store))
        entered, release = threading.Event(), threading.Event()
        receiver.answers["/hook"] = [lambda: (entered.set(), release.wait(120), (503, "", {}))[-1]]
        running.callback(release.set)
        post("in flight")
        assert entered.wait(120)
        sender = parent_of(store.row(outbox.lanes.select()).sender)
        victim, survivor = sorted(servers, key=lambda server: server.process.pid != sender)

        for seconds, table in enumerate(TABLES[2:], 2):
            fire_once(lake, table, seconds)
        eventually(lambda: len(scheduled()) > 2)
        victim.stop(kill=True)
        stalled.close()
        post(*"gh")
        eventually(lambda: len([row for row in scheduled() if row.state not in UNFINISHED]) >= len(TABLES))
        eventually(lambda: not outbox.waiting_lanes(store))
        assert survivor.request("GET", "/api/2.1/unity-catalog/catalogs").status_code == 200

    assert len({row.table_id for row in scheduled()}) == len(scheduled()) == len(TABLES)
    assert sorted((row.state, row.attempts) for row in scheduled()) == [("SUCCESS", 1)] * 5 + [("SUCCESS", 2)]
    for table in TABLES:
        counts = lake.sql(f"SELECT count FROM {table}_profile_metrics WHERE column_name = ':table' ORDER BY 1")
        assert counts["count"].to_pylist() == [12, 24]
    assert sorted(body["key"] for body in receiver.taken()) == [*"abcdefgh", "in flight"]
    assert "Traceback" not in survivor.log.read_text()
