"""`connect login` and `connect logout`: OAuth, finished by a browser or by pasting its address."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Annotated, NamedTuple
from urllib.parse import parse_qs

from pydantic import Field

from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.editing import ConnectorArgs, owned
from toolrooms.connectors.target import Target
from toolrooms.engine.failures import Denied, Failure, TimedOut, Usage
from toolrooms.engine.scope import current
from toolrooms.engine.text import duration, one_line, shorten
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.reply import Event
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Args, Word, verb
from toolrooms.world.view import Line, Result, Said

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth

LOGIN_SECONDS = 600
_HOST = "127.0.0.1"


class _Attempt(NamedTuple):
    entity: Entity
    auth: "UserAuth"
    session: str
    state: str
    listener: asyncio.Server
    expiry: asyncio.TimerHandle


class LoginAttempts:
    """The logins that wait for a browser, each at a loopback port of its own (RFC 8252)."""

    def __init__(self, connectors: Connectors, on_login: Callable[[str], None]) -> None:
        self._connectors, self._pool, self._on_login = connectors, connectors.pool, on_login
        self._waiting: dict[str, _Attempt] = {}

    async def begin(self, name: str, entity: Entity) -> str:
        """The address at which to agree."""
        target, pool = self._connectors.target(name), self._pool
        await pool.load_sdk()
        from toolrooms.connectors.mcp.oauth import challenge

        self._end(name)
        port = target.spec.oauth.port if target.spec.oauth else 0
        try:
            listening = asyncio.start_server(partial(self._greet, name), _HOST, port)
            listener = await asyncio.create_task(listening, context=contextvars.Context())
        except OSError as error:
            raise Usage(f"Port {port} cannot be opened for the login: {error.strerror}.") from None
        path = "callback" if target.spec.oauth else "{issuer_hash}/callback"
        redirect = f"http://{_HOST}:{listener.sockets[0].getsockname()[1]}/{path}"
        session = token_urlsafe()
        try:
            async with self._talking(name):
                auth = self._auth(name, target, redirect)
                refusal = await challenge(target, pool.transport(target), pool.headers)
                request = await auth.start_authorization(refusal, session_id=session)
        except BaseException:
            listener.close()
            raise
        self._end(name)
        expiry = asyncio.get_running_loop().call_later(LOGIN_SECONDS, self._end, name)
        self._waiting[name] = _Attempt(entity, auth, session, request.state, listener, expiry)
        return request.url

    async def finish(self, name: str, address: str) -> None:
        attempt = self._waiting.get(name)
        if not attempt:
            raise Usage(f"No login to {name} is under way. Type connect login {name}.")
        if parse_qs(address.partition("?")[2]).get("state") != [attempt.state]:
            raise Usage("That is not the address at which this login ended. Copy the whole of it.")
        self._end(name)
        if not self._may_still(name, attempt):
            raise Denied(f"{name} or your rights have changed since the login began.")
        async with self._talking(name):
            await attempt.auth.finish_authorization(address, session_id=attempt.session)
        self._connectors.reset(name)
        self._on_login(name)

    async def log_out(self, name: str) -> bool:
        """Whether the server has revoked the tokens too. They are forgotten in any case."""
        self._end(name)
        await self._pool.load_sdk()
        revoked = False
        with suppress(Failure):
            async with self._talking(name):
                revoked = await self._auth(name, self._connectors.target(name)).delete_tokens()
        await self._connectors.world.store.write(self._pool.login(name).forget)
        self._connectors.reset(name)
        return revoked

    def close(self) -> None:
        for name in list(self._waiting):
            self._end(name)

    def _may_still(self, name: str, attempt: _Attempt) -> bool:
        target, entity = self._connectors.targets.get(name), attempt.entity
        if not target or entity.banned or target.url != attempt.auth.server_url:
            return False
        return entity.may("builder" if target.owner == entity.id else "admin")

    def _auth(self, name: str, target: Target, redirect: str | None = None) -> "UserAuth":
        from toolrooms.connectors.mcp.oauth import user_auth

        pool = self._pool
        transport = partial(pool.transport, target)
        return user_auth(target, pool.login(name), transport, pool.headers, redirect)

    @asynccontextmanager
    async def _talking(self, name: str) -> AsyncIterator[None]:
        from mcp.client.oauth import OAuthError

        from toolrooms.connectors.mcp.oauth import login_failure

        seconds = self._pool.seconds(self._connectors.target(name))
        with self._connectors.asking(name, "login"):
            try:
                async with asyncio.timeout(seconds):
                    yield
            except TimeoutError:
                raise TimedOut(f"no answer within {duration(seconds)}") from None
            except OAuthError as error:
                raise login_failure(error, lambda text: shorten(one_line(text), 300)) from None

    async def _greet(
        self, name: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """The browser's return."""
        try:
            async with asyncio.timeout(10):
                _, path, *_ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
            attempt, port = self._waiting.get(name), writer.get_extra_info("sockname")[1]
            try:
                await self.finish(name, f"http://{_HOST}:{port}{path}")
                status, text = "200 OK", f"Logged in to {name}."
            except Failure as failure:
                status, text = "400 Bad Request", failure.message
            if attempt and self._waiting.get(name) is not attempt:
                event = Event("connector", text, {"connector": name})
                self._connectors.world.notify(attempt.entity, event)
            kind = "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff"
            writer.write(f"HTTP/1.0 {status}\r\n{kind}\r\n\r\n{text}\n".encode())
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            pass  # It was no browser.
        finally:
            writer.close()

    def _end(self, name: str) -> None:
        if attempt := self._waiting.pop(name, None):
            attempt.listener.close()
            attempt.expiry.cancel()


def _may_log_in(call: Call, connectors: Connectors, name: str) -> None:
    typed_directly(call)
    target = connectors.target(name)
    if target.owner:
        owned(call, connectors, name)
    elif not call.may("admin"):
        raise Denied(f"{name} is in the world file, so only an admin may log it in or out.")
    if not target.spec.url:
        raise Usage(f"Only an MCP server with a URL has a login. Give {name} a key instead.")


class LoginArgs(Args):
    name: Word
    address: Annotated[Word, Field(description="Where the browser ended, if that failed.")] = ""


class LoginStep(Result):
    connector: str
    url: str | None
    """Where to agree; None once logged in."""

    def lines(self) -> list[Line]:
        if self.url is None:
            return [Line(f"Logged in to {self.connector}.")]
        return [
            Line(f"Open this within {duration(LOGIN_SECONDS)}, and agree:"),
            Line(self.url, "verbatim"),
            Line(f"Everyone who may use {self.connector} will then act with that account."),
            Line(
                "If the browser then cannot connect, copy its address and type: "
                f"connect login {self.connector} ADDRESS"
            ),
        ]


@verb("connect login", needs="builder", changes=True, private=True, tool=True)
async def login(
    call: Call, args: LoginArgs, connectors: Connectors, attempts: LoginAttempts
) -> LoginStep:
    """Log a connector in with OAuth. The login is kept, and renews itself."""
    _may_log_in(call, connectors, name := args.name.lower())
    if args.address:
        await attempts.finish(name, args.address)
        return LoginStep(connector=name, url=None)
    current().charge()
    return LoginStep(connector=name, url=await attempts.begin(name, call.entity))


@verb("connect logout", needs="builder", changes=True)
async def logout(
    call: Call, args: ConnectorArgs, connectors: Connectors, attempts: LoginAttempts
) -> Said:
    """Forget a connector's login, and ask its server to revoke it."""
    _may_log_in(call, connectors, name := args.name.lower())
    revoked = " The server has revoked it." if await attempts.log_out(name) else ""
    return Said(text=f"{name} has no login now.{revoked}")


VERBS = (login, logout)
