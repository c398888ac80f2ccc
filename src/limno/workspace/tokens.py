"""Bearer tokens. Only a digest is stored, so a token is shown once."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

import sqlalchemy as sa
from pydantic import Field

from limno.errors import NotFound, Unauthenticated
from limno.spec.durations import parse_duration
from limno.spec.fields import Label
from limno.workspace.principals import named, principals
from limno.workspace.resource import Record, Resource, operation
from limno.workspace.store import Store, Time, metadata, now

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("user_id", sa.Integer, sa.ForeignKey("principals.id", ondelete="CASCADE"), nullable=False),
    sa.Column("digest", sa.String, nullable=False, unique=True),
    sa.Column("comment", sa.String),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("expires_at", Time),
)


class Token(Record):
    id: str
    user: str
    comment: str | None
    created_at: datetime
    expires_at: datetime | None


class NewToken(Token):
    secret: str = Field(repr=False)


class Tokens(Resource):
    """Users manage their own tokens, and admins everyone's."""

    @operation
    def create(self, user: str | None = None, *, comment: Label | None = None, lifetime: str | None = None) -> NewToken:
        holder = named(self.store, user or self.principal.name, is_group=False)
        if holder.id != self.principal.id:
            self.lake.require_admin("create tokens for others")
        secret = f"limno_{secrets.token_hex(24)}"
        expires_at = now() + parse_duration(lifetime, "lifetime") if lifetime else None
        values = {"id": secrets.token_hex(6), "comment": comment, "created_at": now(), "expires_at": expires_at}
        self.store.write(tokens.insert().values(user_id=holder.id, digest=digest_of(secret), **values))
        return NewToken.model_validate(values | {"user": holder.name, "secret": secret})

    @operation
    def list(self) -> Sequence[Token]:
        query = sa.select(tokens, principals.c.name.label("user")).join(principals).order_by(tokens.c.created_at)
        return [Token(**row._mapping) for row in self.store.rows(query.where(self._is_mine()))]

    @operation
    def revoke(self, token_id: str) -> None:
        if not self.store.write(tokens.delete().where(tokens.c.id == token_id, self._is_mine())):
            raise NotFound("You have no token with that id. `limno token list` shows the ids.")

    def _is_mine(self) -> sa.ColumnElement[bool]:
        return sa.true() if self.principal.is_admin else tokens.c.user_id == self.principal.id


def user_of(store: Store, secret: str | None) -> int:
    row = store.row(tokens.select().where(tokens.c.digest == digest_of(secret or "")))
    if not row or (row.expires_at and row.expires_at <= now()):
        raise Unauthenticated("The token is missing, wrong, expired or revoked. Make one with `limno token create`.")
    return int(row.user_id)


def digest_of(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()  # 192 random bits need no salt and no slow hash
