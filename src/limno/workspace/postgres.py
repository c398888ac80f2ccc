"""Where PostgreSQL needs telling, to behave as the store promises."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from limno.errors import InvalidInput

# Writers take turns, as on SQLite. One that freezes in its turn is cut off before the others give up.
BEGIN = (
    "BEGIN; SET LOCAL lock_timeout = '90s'; SET LOCAL idle_in_transaction_session_timeout = '60s';"
    f" SELECT pg_advisory_xact_lock({0x6C696D6E6F})"
)
COMMIT = "SELECT 1; COMMIT"  # after a failed statement, COMMIT alone would roll back and say nothing
# Each side notices within a minute that the other's machine is gone. That also frees the locks which it held.
_CONNECTING = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
_SESSION = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"


def engine(url: sa.URL, **options: Any) -> sa.Engine:
    defaults = _CONNECTING | {"application_name": "limno", "client_encoding": "utf8"}
    try:
        made = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            json_serializer=_strict_json,
            connect_args={name: value for name, value in defaults.items() if name not in url.query},
            **options,
        )
    except ImportError:
        raise InvalidInput(
            "PostgreSQL needs another package. In Limno's folder, run: pip install '.[postgres]'"
        ) from None
    sa.event.listen(made, "connect", _set_up)
    return made


def _set_up(driver: Any, _: object) -> None:
    from psycopg.types.string import StrDumperUnknown

    class Text(StrDumperUnknown):
        """A message may quote a table's values, and PostgreSQL stores no NUL."""

        def dump(self, obj: str) -> Any:
            return super().dump(obj.replace("\x00", "\ufffd"))

    driver.adapters.register_dumper(str, Text)
    driver.execute(_SESSION)


def _strict_json(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return to_json(value, inf_nan_mode="null").decode()


@contextmanager
def locked(connection: sa.Connection, name: str, *, wait: bool) -> Iterator[None]:
    """Hold a lock until the block or the connection ends. Without `wait`, raise BlockingIOError if it is taken."""
    number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    try:
        if wait:
            connection.exec_driver_sql(f"SELECT pg_advisory_lock({number})")
        elif not connection.exec_driver_sql(f"SELECT pg_try_advisory_lock({number})").scalar():
            raise BlockingIOError(name)
        yield
    finally:
        connection.invalidate()  # closes it, which frees the lock even if the database was away meanwhile
