"""The statements that this server has taken, in memory, until they are old or their room is needed."""

import secrets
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
        self.link = (self.link[0] if self.is_linked() and self.link else secrets.token_urlsafe(24), now() + LINK_LASTS)
        return self.link

    def is_linked(self) -> bool:
        return self.link is not None and now() < self.link[1]


class StatementCache:
    """For the event loop's thread alone."""

    def __init__(self) -> None:
        self._statements: dict[str, Statement] = {}

    def add(self, statement: Statement) -> None:
        finished = [each for each in reversed(self._statements.values()) if each.job.future.done()]
        size = 0
        for count, each in enumerate(finished):
            size += len(result.content) if (result := each.result) else 0
            if count >= MAX_STATEMENTS or size > MAX_BYTES or each.taken_at < now() - KEPT:
                del self._statements[each.id]
        self._statements[statement.id] = statement

    def get(self, statement_id: str, principal_id: int) -> Statement:
        """Someone else's statement is as unknown as one that never was, to admins too."""
        statement = self._statements.get(statement_id)
        if not statement or statement.job.principal_id != principal_id:
            raise NotFound(
                "The statement does not exist (not found). Results are kept for up to an hour: run it again."
            )
        return statement

    def linked(self, secret: str) -> StatementResult:
        for each in self._statements.values():
            is_match = each.link and secrets.compare_digest(each.link[0].encode(), secret.encode())
            if is_match and each.is_linked() and (result := each.result):
                return result
        raise NotFound("This link is wrong or has expired. Fetch the statement again for a new one.")
