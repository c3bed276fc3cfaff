"""The page's socket, driven without a browser: its checks and its limits."""

import asyncio
import json
import socket

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.clients import PASSWORD


def dial(game, **options):
    return connect(f"ws://127.0.0.1:{game.server.http_port}/play", proxy=None, **options)


async def until(link, *kinds):
    while (frame := json.loads(await link.recv()))["kind"] not in kinds:
        pass
    return frame


async def hello(link, how, name, secret=PASSWORD):
    await link.send(json.dumps({"how": how, "name": name, "secret": secret}))
    return await until(link, "welcome", "bye")


async def attempt(game, *how):
    async with dial(game) as link:
        return await hello(link, *how)


async def run(link, line):
    await link.send(json.dumps({"line": line}))
    return await until(link, "reply")


async def test_the_page_has_a_strict_policy_and_another_site_cannot_connect(game):
    await game.start()
    base = f"http://127.0.0.1:{game.server.http_port}"
    async with httpx.AsyncClient(base_url=base, trust_env=False) as web:
        page = await web.get("/")
        policy = page.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        again = await web.get("/", headers={"If-None-Match": page.headers["etag"]})
        assert (again.status_code, (await web.get("/static/routes.py")).status_code) == (304, 404)
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            await dial(game, origin=origin)
    async with dial(game, origin=base) as link:
        assert (await hello(link, "create", "Ada"))["kind"] == "welcome"


async def test_wrong_passwords_count_together_with_telnet_s(game):
    await game.start(rate_limits=True)
    await game.join("Ada")
    wire = await game.wire()
    for _ in range(3):
        wire.send("connect Ada wrong-horse")
        await wire.until("Wrong name")
    for _ in range(2):
        assert "Wrong name" in (await attempt(game, "connect", "Ada", "wrong-horse"))["text"]
    assert "Too many wrong passwords" in (await attempt(game, "connect", "Ada"))["text"]


async def test_sockets_are_limited_in_number_and_in_time_to_log_in(game):
    await game.start(rate_limits=True, connections_per_address=2)
    async with dial(game), dial(game):
        with pytest.raises(InvalidStatus, match="429"):
            await dial(game)
    await game.start(login_seconds=0.05)
    async with dial(game) as link:
        assert "No login within" in (await until(link, "bye"))["text"]


@pytest.mark.parametrize(("proxies", "second"), [("127.0.0.1", "welcome"), ("", "refused")])
async def test_only_a_listed_proxy_can_say_whose_connection_it_is(game, proxies, second):
    await game.start(
        rate_limits=True, connections_per_address=1, http_proxies=proxies, signup="open"
    )

    async def outcome(address):
        try:
            async with dial(game, additional_headers={"X-Forwarded-For": address}) as link:
                return (await hello(link, "connect", "Ada"))["kind"].replace("bye", "refused")
        except (InvalidStatus, ConnectionClosed):
            return "refused"

    async with dial(game, additional_headers={"X-Forwarded-For": "127.0.0.8"}) as link:
        await hello(link, "create", "Ada")
        assert (await outcome("127.0.0.8"), await outcome("127.0.0.9")) == ("refused", second)


@pytest.mark.parametrize("junk", ["", "[]", '{"line": 3}', b"\xff", "[" * 5000])
async def test_junk_ends_only_that_connection(game, junk, caplog):
    await game.start()
    for logs_in in (False, True):
        async with dial(game) as link:
            if logs_in:
                await hello(link, "create", "Ada")
                assert (await run(link, "x" * 9000))["error"]["code"] == "too_large"
            await link.send(junk)
            assert "Reload the page" in (await until(link, "bye", "note"))["text"]
            with pytest.raises(ConnectionClosed):
                await until(link)
    assert list(game.server.world.online) == ["librarian"] and "Traceback" not in caplog.text


async def test_a_ticket_ends_with_quit_a_new_password_a_ban_or_age(game):
    await game.start()
    ada = await game.join("Ada")

    async def works(ticket, name="Bob"):
        return (await attempt(game, "resume", name, ticket))["kind"] == "welcome"

    first = (await attempt(game, "create", "Bob"))["ticket"]
    assert await works(first) and not await works(first, "Ada") and not await works("")
    assert first.encode() not in (game.folder / "data/data.mdb").read_bytes()
    async with dial(game) as link:
        second = (await hello(link, "connect", "Bob"))["ticket"]
        assert (await run(link, "quit"))["text"] == "Goodbye."
        await until(link, "bye")
    await ada("ban Bob")
    assert not await works(first) and "banned" in (await attempt(game, "connect", "Bob"))["text"]
    await ada("unban Bob")
    assert not await works(first) and not await works(second)
    first = (await attempt(game, "connect", "Bob"))["ticket"]
    await (await game.join("Bob"))(f"password {PASSWORD} {PASSWORD}")
    assert not await works(first)
    third = (await attempt(game, "connect", "Bob"))["ticket"]
    game.clock.advance(days=8)
    assert not await works(third)


async def test_a_page_that_never_reads_is_dropped(game):
    await game.start(unread_bytes=4096)
    ada = await game.join("Ada")
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    narrow.connect(("127.0.0.1", game.server.http_port))
    link = await dial(game, sock=narrow, compression=None)
    await hello(link, "create", "Bob")
    link.transport.pause_reading()
    async with asyncio.timeout(60):
        while "bob" in game.server.world.online:
            await ada(f"say {'é' * 2000}")
    link.transport.abort()
    assert (await ada.hear("leave")).text == "Bob has disconnected."
