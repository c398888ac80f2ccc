"""What the gateway writes down: each exchange in its table's spool, and counts that are stored every few seconds."""

import shutil
import threading
import time
from collections import defaultdict

from limno.payloads.spool import Exchange, Spool
from limno.runtime.gateway.passes import Pass
from limno.spec.traffic import Tally
from limno.workspace import endpoint_traffic
from limno.workspace.payload_logs import spool_folder
from limno.workspace.session import Workspace

_RESERVE_BYTES = 256 * 2**20  # of the disk, which the database needs more than the spool does


class Books:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._spools: dict[str, Spool] = {}
        self._has_room = True
        self._tallies: dict[tuple[str, str, int], Tally] = defaultdict(Tally)
        self._counting, self._storing = threading.Lock(), threading.Lock()

    def enter(self, ticket: Pass, exchange: Exchange, ms: float, queued_ms: float | None, concurrency: int) -> None:
        """A full disk fails no prediction."""
        is_logged = not ticket.table_id or self._log(ticket.table_id, exchange)
        with self._counting:
            # Counted when it ends, so that a minute which is over never changes.
            tally = self._tallies[ticket.endpoint_id, exchange.model, int(time.time()) // 60 * 60]
            tally.record(exchange.status, ms, queued_ms, concurrency)
            tally.unlogged += not is_logged

    def seal(self) -> None:
        for spool in list(self._spools.values()):
            spool.seal()
        self._has_room = shutil.disk_usage(self._workspace.home).free > _RESERVE_BYTES

    def store(self) -> None:
        """Move the counts to the database. If that fails, they wait for the next try."""
        with self._storing:
            with self._counting:
                tallies, self._tallies = self._tallies, defaultdict(Tally)
            try:
                endpoint_traffic.add(self._workspace.store, tallies)
            except BaseException:
                with self._counting:
                    for key, tally in tallies.items():
                        self._tallies[key].add(tally)
                raise

    def _log(self, table_id: str, exchange: Exchange) -> bool:
        if table_id not in self._spools:
            self._spools[table_id] = Spool(spool_folder(self._workspace, table_id))
        try:
            if self._has_room:
                self._spools[table_id].append(exchange)
        except OSError:
            return False
        return self._has_room
