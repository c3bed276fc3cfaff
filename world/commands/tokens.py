"""One's own tokens, for the HTTP, MCP and MQTT doors."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import Denied
from toolrooms.world.accounts.credentials import chosen, digest_of
from toolrooms.world.accounts.rights import expiry
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.state.credential import Credential, Limits
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Line, Result, table


class Token(BaseModel, defer_build=True):
    """What may be shown of a token, or of a connected app."""

    id: str
    label: str
    created: datetime
    room: str | None
    readonly: bool
    expires: datetime | None

    @classmethod
    def of(cls, one: Credential) -> Self:
        return cls(id=one.id, label=one.label, created=one.created, **one.limits._asdict())

    def row(self) -> tuple[str, ...]:
        limits = Limits(self.room, self.readonly, self.expires)
        return self.id, show(self.created), self.label, limits.in_words()


class NewArgs(Args):
    label: Text = ""
    room: str = Field("", description="It works only in this room, with that room's verbs.")
    readonly: bool | None = Field(None, description="true: it can change nothing, nor speak.")
    expires: str = Field("", description="When it stops working, as in 30m, 12h or 7d.")


class NewToken(Result):
    id: str
    token: str
    room: str | None
    readonly: bool
    expires: datetime | None

    def lines(self) -> Sequence[Line]:
        limits = Limits(self.room, self.readonly, self.expires).in_words()
        name = f"Token {self.id} ({limits})" if limits else f"Token {self.id}"
        return [Line(f"{name}. Copy it now: it is shown only once."), Line(self.token)]


@verb("token new", changes=True, reserved=True)
async def token_new(call: Call, args: NewArgs) -> NewToken:
    """Make a token, with which a program acts as you over HTTP, MCP or MQTT.

    One that is made with a limited token has that token's limits too."""
    typed_directly(call)
    own = call.session.limits
    limits = Limits(
        call.world.layout.room(args.room).id if args.room else own.room,
        bool(args.readonly),
        expiry(call.world.clock, args.expires) if args.expires else own.expires,
    )
    if not limits.within(own):
        raise Denied(f"A token cannot make a stronger one, and this one has: {own.in_words()}.")
    if limits.room and not call.may_enter(call.world.layout.rooms[limits.room]):
        raise Denied(f"The room {limits.room} is closed to you, so a token for it would not work.")
    secret = await call.world.accounts.credentials.issue(call.entity, args.label, limits)
    return NewToken(id=digest_of(secret)[:8], token=secret, **limits._asdict())


class TokenList(Result):
    tokens: list[Token]

    def lines(self) -> Sequence[Line]:
        rows = [token.row() for token in self.tokens]
        return table(("Id", "Made", "Label", "Limits"), rows) if rows else [Line("No tokens.")]


def own_tokens(call: Call) -> list[Credential]:
    """The caller's tokens, except those stronger than the one in use. An app sees only itself."""
    used = call.session.credential
    if used and used.app:
        return [used]
    tokens = call.world.accounts.credentials.tokens(call.entity)
    return [one for one in tokens if one.limits.within(call.session.limits)]


@verb("token list")
async def token_list(call: Call, args: Args) -> TokenList:
    """List your tokens and connected apps, without their secrets."""
    return TokenList(tokens=[Token.of(one) for one in own_tokens(call)])


class RevokeArgs(Args):
    id: Text


class Revoked(Result):
    revoked: list[Token]
    left: int

    def lines(self) -> Sequence[Line]:
        revoked = ", ".join(token.id for token in self.revoked) or "none"
        left = f" Tokens that still work: {self.left}." if self.left else ""
        return [Line(f"Revoked: {revoked}.{left}")]


@verb("token revoke", private=True, changes=True)
async def token_revoke(call: Call, args: RevokeArgs) -> Revoked:
    """Revoke a token or an app by its id, label or secret, or `all`, and end its open streams."""
    typed_directly(call)
    held = own_tokens(call)
    revoked = chosen(call.entity, held, args.id)
    await call.world.accounts.credentials.revoke(revoked)
    return Revoked(revoked=[Token.of(one) for one in revoked], left=len(held) - len(revoked))


VERBS = (token_new, token_list, token_revoke)
