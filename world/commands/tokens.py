"""One's own tokens, for the HTTP, MCP and MQTT doors."""

from collections.abc import Sequence

from toolrooms.engine.bounds import show
from toolrooms.world.accounts.tokens import Token
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Line, Result, table


class NewArgs(Args):
    label: Text = ""


class NewToken(Result):
    id: str
    token: str

    def lines(self) -> Sequence[Line]:
        return [Line(f"Token {self.id}. Copy it now: it is shown only once."), Line(self.token)]


@verb("token new", changes=True, reserved=True)
async def token_new(call: Call, args: NewArgs) -> NewToken:
    """Make a token, with which a program acts as you over HTTP, MCP or MQTT."""
    typed_directly(call)
    tokens = call.world.accounts.tokens
    secret = await tokens.issue(call.entity, args.label)
    return NewToken(id=tokens.id_of(secret), token=secret)


class TokenList(Result):
    tokens: list[Token]

    def lines(self) -> Sequence[Line]:
        rows = [(token.id, show(token.created), token.label) for token in self.tokens]
        return table(("Id", "Made", "Label"), rows) if rows else [Line("No tokens.")]


@verb("token list")
async def token_list(call: Call, args: Args) -> TokenList:
    """List your tokens, without their secrets."""
    return TokenList(tokens=call.world.accounts.tokens.of(call.entity))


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
    """Revoke a token by its id, label or secret, or `all`, and end its open streams."""
    typed_directly(call)
    tokens = call.world.accounts.tokens
    revoked = await tokens.revoke(call.entity, args.id)
    return Revoked(revoked=revoked, left=len(tokens.of(call.entity)))


VERBS = (token_new, token_list, token_revoke)
