import asyncio
import json
import socket
import ssl

import pytest
import trustme

from tests.support.clients import PASSWORD, visible
from tests.support.services import HN, hn
from tests.support.upstream import hang
from toolrooms.world.dispatch.scopes import WORKING_AFTER_SECONDS

WILL_ECHO, WONT_ECHO, GA, EOR = b"\xff\xfb\x01", b"\xff\xfc\x01", b"\xff\xf9", b"\xff\xef"


def naws(columns, rows):
    return b"\xff\xfb\x1f\xff\xfa\x1f\0" + bytes([columns, 0, rows]) + b"\xff\xf0"


@pytest.fixture
async def wire(game):
    await game.start()
    return await game.wire("Ada")


async def test_login_hides_passwords_and_marks_every_prompt(wire, game):
    other, seen = await game.wire(), b""
    for prompt, line in [
        ("Name: ", "ada"),
        ("Password: ", "wrong"),
        ("Password: ", ""),
        ("Name: ", "ADA"),
        ("Password: ", "wrong again"),
        ("Password: ", PASSWORD),
    ]:
        seen += await other.until(prompt.encode() + GA)
        assert seen.count(WILL_ECHO) - seen.count(WONT_ECHO) == (prompt == "Password: ")
        other.send(line)
    seen += await other.until(b"> " + GA)
    assert (seen.count(GA), seen.count(WILL_ECHO), seen.count(WONT_ECHO)) == (7, 4, 4)
    assert "Wrong name or password." in visible(seen) and "Welcome, Ada." in visible(seen)


async def test_wrong_passwords_are_throttled(game):
    await game.start(rate_limits=True)
    await game.wire("Ada")
    wire = await game.wire()
    wire.send("connect Ada nope\r\n" * 5 + f"connect Ada {PASSWORD}")
    assert b"Welcome" not in await wire.until("Too many wrong passwords. Try again in 30 s.")
    game.clock.advance(seconds=30)
    assert "Welcome" in await wire.type(f"connect Ada {PASSWORD}")


async def test_eor_gmcp_and_mssp(game):
    await game.start()
    wire = await game.wire()
    wire.send(b"\xff\xfd\x19\xff\xfd\xc9\xff\xfd\x46\xff\xfd\x56")
    assert b"\x01NAME\x02Workbench" in await wire.until(b"\xff\xf0")
    wire.send(f"create Ada {PASSWORD}\r\nnorth")
    for room in ("workbench", "library"):
        await wire.until(b"\xff\xfa\xc9Room.Info ")
        assert json.loads((await wire.until(b"\xff\xf0"))[:-2])["id"] == room
        assert GA not in await wire.until(b"> " + EOR)


async def test_bytes_one_at_a_time_never_corrupt_a_line(wire):
    for byte in b"sap\x08y caf\xc3" + naws(80, 24) + b"\xa9\xff\xf1 \xfe!\r\n":
        wire.send(bytes([byte]))
        await asyncio.sleep(0.001)
    assert 'You say, "café \ufffd!"' in visible(await wire.until(GA))


async def test_half_closed_input_gets_its_replies(wire):
    wire.send(b"look\nwho\r\0look\r")
    await wire.until("online")
    wire.send(b"\nsay end")
    wire.writer.write_eof()
    text = visible(await wire.rest())
    assert text.count("Exits: ") == 1 and text.count("> ") <= 3 and 'You say, "end"' in text


async def test_wrapping_colour_paging_and_screen_reader(wire):
    assert "\x1b" not in await wire.type("look")
    wire.send(naws(40, 20))
    assert "\x1b[" in await wire.type("look")
    await wire.type("set colour off")
    view = await wire.type("north")
    assert "\x1b" not in view and max(map(len, view.split("\r\n"))) <= 40
    pages = [await wire.type("sources")]
    while pages[-1].endswith("Next: more"):
        pages.append(await wire.type("more"))
    assert len(pages) > 1 and "gdelt" in pages[0] and "bls" in "".join(pages[1:])
    await wire.type("set colour on")
    await wire.type("set screenreader on")
    spoken = await wire.type("sources")
    assert "Source: gdelt; category: news" in spoken and "  " not in spoken and "\x1b" not in spoken


async def test_an_event_takes_its_own_line_and_the_prompt_returns(wire, game):
    await game.join("Bob")
    assert await wire.until(GA) == b"\r\nBob has connected.\r\n> " + GA


async def test_a_slow_tool_shows_that_it_is_working(wire, upstream):
    upstream.on(HN, hang)
    await wire.type("north")
    wire.send("find tides engine:hn")
    assert await wire.until("Working...")


async def test_a_slow_macro_says_so_once(wire, upstream):
    upstream.on(HN, hang)
    await wire.type("north")
    await wire.type("alias f find")
    wire.send("f tides engine:hn")
    await wire.until("Working...")
    await upstream.asked(HN)
    await asyncio.sleep(WORKING_AFTER_SECONDS)  # The step's own notice would be due by now.
    wire.send("stop")
    assert b"Working..." not in await wire.until("Stopped.")


async def test_control_characters_from_the_web_are_removed(wire, upstream):
    upstream.on(HN, hn(("tides\x1b]0;owned\x07 \u202eup\x9b2J", "2024-01-01")))
    await wire.type("north")
    assert (await wire.type("find tides engine:hn")).startswith(" 1. tides up  ")


async def test_an_overlong_line_is_refused_and_the_next_one_runs(ada):
    ada.wire.send(b"say " + b"x" * 2**24 + b"\r\n")
    assert (await ada.reply()).code == "too_large" and (await ada("look")).ok


@pytest.mark.parametrize("path", ["/", "/" + "x" * 9000])
async def test_a_web_request_is_dropped(game, path):
    await game.start()
    wire = await game.wire()
    wire.send(f"POST {path} HTTP/1.1\r\nHost: x\r\n\r\ncreate Eve {PASSWORD}")
    assert b"Welcome" not in await wire.rest() and "eve" not in game.server.world.entities


async def test_a_client_that_never_reads_is_dropped(game):
    await game.start(unread_bytes=4096)
    ada = await game.join("Ada")
    with socket.create_connection(("127.0.0.1", game.server.telnet_port)) as deaf:
        deaf.sendall(f"create Bob {PASSWORD}\r\n".encode())
        await ada.hear("arrive")
        async with asyncio.timeout(60):
            while not ada.events:
                await ada("say " + "x" * 1900)
    assert ada.events[0].text == "Bob has disconnected."


async def test_limits_on_login_time_and_connections(game):
    await game.start(rate_limits=True, connections_per_address=1, login_seconds=0.5)
    first = await game.wire()
    await first.until("Name: ")
    assert b"Too many connections" in await (await game.wire()).rest()
    assert b"No login within" in await first.rest()


async def test_a_flood_of_commands_is_slowed_and_none_is_lost(game):
    await game.start(rate_limits=True, commands_per_second=10)
    ada, began = await game.join("Ada"), game.clock.time()
    ada.wire.send("look\r\n" * 129)
    assert all([(await ada.reply()).ok for _ in range(129)])
    assert game.clock.time() - began == pytest.approx(10, abs=0.5)


async def test_the_password_verb_asks_in_secret(wire):
    wire.send("password")
    for prompt, line in [("Old", PASSWORD), ("New", "another-one"), ("again", "another-one")]:
        assert WILL_ECHO in await wire.until(prompt)
        wire.send(line)
    assert await wire.until("Your password is changed.")


async def test_tls(game, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("cert.pem")
    authority.configure_trust(context)
    await game.start(tls_cert=tmp_path / "cert.pem")
    assert "Exits: " in await (await game.wire("Ada", ssl=context)).type("look")


async def test_nagle_is_off(wire, game):
    (connection,) = game.server.telnet.connections
    assert connection.transport.get_extra_info("socket").getsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY
    )
