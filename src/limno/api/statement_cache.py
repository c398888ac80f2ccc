"""The statements that this server has taken, in memory, until they are old or their room is needed."""

import secrets
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import uuid4

from limno.errors import NotFound
from limno.runtime.queries import Job
from limno.wire.statements import StatementResult
from limno.workspace.store import now

KEPT = timedelta(hours=1)
LINK_LASTS = timedelta(minutes=15)
MAX_STATEMENTS = 1000
MAX_BYTES = 256 * 2**20


@dataclass
class Statement:
    job: Job[StatementResult]
    is_inline: bool
    id: str = field(default_factory=lambda: str(uuid4()))
    taken_at: datetime = field(default_factory=now)
    link: tuple[str, datetime] | None = None  # a secret that fetches the result with no token, and when it expires

    @property
    def result(self) -> StatementResult | None:
        future = self.job.future
        return future.result() if future.done() and not future.exception() else None

    def live_link(self) -> tuple[str, datetime]:
        secret = self.link[0] if self.link and self.is_linked() else secrets.token_urlsafe(24)
        self.link = secret, now() + LINK_LASTS
        return self.link

    def is_old(self) -> bool:
        return self.job.future.done() and self.taken_at < now() - KEPT

    def is_linked(self) -> bool:
        return self.link is not None and now() < self.link[1]


class StatementCache:
    def __init__(self) -> None:
        self._statements: dict[str, Statement] = {}  # the finished ones in the order in which they ended
        self._lock = threading.Lock()

    def add(self, statement: Statement) -> None:
        with self._lock:
            self._statements[statement.id] = statement
        statement.job.future.add_done_callback(lambda _: self._make_room_for(statement))

    def _make_room_for(self, statement: Statement) -> None:
        with self._lock:
            self._statements.pop(statement.id, None)
            self._statements[statement.id] = statement
            finished = [each for each in reversed(self._statements.values()) if each.job.future.done()]
            size = 0
            for count, each in enumerate(finished):
                size += len(result.content) if (result := each.result) else 0
                if count >= MAX_STATEMENTS or size > MAX_BYTES or each.is_old():
                    del self._statements[each.id]

    def get(self, statement_id: str, principal_id: int) -> Statement:
        """Someone else's statement is as unknown as one that never was, to admins too."""
        statement = self._statements.get(statement_id)
        if not statement or statement.job.principal_id != principal_id or statement.is_old():
            raise NotFound(
                "The statement does not exist (not found). Results are kept for up to an hour: run it again."
            )
        return statement

    def linked(self, secret: str) -> StatementResult:
        for each in list(self._statements.values()):
            is_match = each.link and secrets.compare_digest(each.link[0].encode(), secret.encode())
            if is_match and each.is_linked() and (result := each.result):
                return result
        raise NotFound("This link is wrong or has expired. Fetch the statement again for a new one.")
