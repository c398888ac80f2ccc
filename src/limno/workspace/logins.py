"""Browsers that are signed in, and one-time links that sign one in. Only digests of their secrets are stored."""

import secrets
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from limno.errors import Unauthenticated
from limno.workspace.principals import first_admin
from limno.workspace.store import Store, Time, metadata, now
from limno.workspace.tokens import digest_of, tokens, user_of

LOGIN_LASTS = timedelta(days=14)
LINK_LASTS = timedelta(hours=1)

logins = sa.Table(
    "logins",
    metadata,
    sa.Column("digest", sa.String, primary_key=True),
    sa.Column("user_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), nullable=False),
    sa.Column("token_id", sa.String, sa.ForeignKey("tokens.id", ondelete="CASCADE")),
    sa.Column("is_link", sa.Boolean, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)


def new_link(store: Store) -> str:
    """Return the path of a link that signs the first admin in, once."""
    return f"/login?code={_add(store, first_admin(store), now() + LINK_LASTS, is_link=True)}"


def start_with_link(store: Store, code: str) -> str:
    """Use up a link's code, and return the secret for the browser to keep."""
    with store.writing():
        if not (link := _live(store, code, is_link=True)):
            raise Unauthenticated("That link has been used, or is over an hour old. Sign in with a token instead.")
        end(store, code)
        return _add(store, link.user_id, now() + LOGIN_LASTS)


def start_with_token(store: Store, token: str) -> str:
    """Return the secret for the browser to keep. It works no longer than the token does."""
    with store.writing():
        user_id = user_of(store, token)
        row = store.row(tokens.select().filter_by(digest=digest_of(token)))
        latest = now() + LOGIN_LASTS
        return _add(store, user_id, min(row.expires_at or latest, latest), token_id=row.id)


def user_with(store: Store, secret: str) -> int | None:
    login = _live(store, secret, is_link=False)
    return int(login.user_id) if login else None


def end(store: Store, secret: str) -> None:
    store.write(logins.delete().filter_by(digest=digest_of(secret)))


def _add(
    store: Store, user_id: int, expires_at: datetime, *, token_id: str | None = None, is_link: bool = False
) -> str:
    secret = secrets.token_hex(24)
    values = {"user_id": user_id, "token_id": token_id, "is_link": is_link, "expires_at": expires_at}
    with store.writing():
        store.write(logins.delete().where(logins.c.expires_at <= now()))
        store.write(logins.insert().values(digest=digest_of(secret), **values))
    return secret


def _live(store: Store, secret: str, *, is_link: bool) -> Any:
    return store.row(
        logins.select().filter_by(digest=digest_of(secret), is_link=is_link).where(logins.c.expires_at > now())
    )
