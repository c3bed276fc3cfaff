"""Debian's telnet, TinTin++ and netcat, against the real server."""

import asyncio
import fcntl
import os
import pty
import struct
import termios
from contextlib import asynccontextmanager

from tests.support.clients import PASSWORD, Wire
from tests.support.process import execute, need
from tests.support.services import HN, hn
from tests.support.upstream import hang
from tests.support.waiting import until


@asynccontextmanager
async def terminal(*command, own_session=True):
    """A program in an 80 by 40 terminal: what it shows, and a way to type."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 80, 0, 0))
    env = os.environ | {"TERM": "xterm", "HOME": os.getcwd()}
    process = await asyncio.create_subprocess_exec(
        *map(str, command),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=env,
        start_new_session=own_session,
    )
    screen = asyncio.StreamReader()
    asyncio.get_running_loop().add_reader(ours, lambda: screen.feed_data(os.read(ours, 65536)))
    try:
        yield Wire(screen, None), lambda line: os.write(ours, line.encode() + b"\r")
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        process.kill()
        await process.wait()
        os.close(ours)
        os.close(theirs)


async def test_telnet(game, upstream):
    upstream.on(HN, hn(("Tides of Åland", "2024-01-01")))
    await game.start()
    async with terminal(need("telnet"), "127.0.0.1", game.server.telnet_port) as (screen, type_):
        seen = b""
        for prompt, line in [
            ("Name: ", "Ada"),
            ("Password: ", PASSWORD),
            ("again: ", PASSWORD),
            ("> ", "north"),
            ("> ", "find tides engine:hn"),
        ]:
            seen += await screen.until(prompt)
            type_(line)
        seen += await screen.until("Next: read 1")
    assert PASSWORD.encode() not in seen and b"north\r\n" in seen
    assert "Tides of Åland" in seen.decode() and b"\x1b[1;36mWorkbench Library" in seen


async def test_tintin(game, tmp_path):
    await game.start()
    (tmp_path / "play.tin").write_text(
        "#event {IAC WILL GMCP} {#send {\\xFF\\xFD\\xC9\\}}\n"
        "#event {IAC SB GMCP Room.Info IAC SE} {#showme {GMCP says %0}}\n"
        f"#session t 127.0.0.1 {game.server.telnet_port}\n"
    )
    async with terminal(need("tt++"), "-G", "play.tin") as (screen, type_):
        await screen.until("Name: ")
        type_(f"create Ada {PASSWORD}")
        await screen.until("Exits: ")
        type_("north")
        seen = await screen.until("Verbs: find")
    assert b"GMCP says" in seen and b"{id}{library}" in seen


async def test_tintin_splits_at_semicolons_so_a_macro_is_typed_line_by_line(game, tmp_path):
    await game.start()
    (tmp_path / "play.tin").write_text(f"#session t 127.0.0.1 {game.server.telnet_port}\n")
    async with terminal(need("tt++"), "-G", "play.tin") as (screen, type_):
        await screen.until("Name: ")
        type_(f"create Ada {PASSWORD}")
        await screen.until("Exits: ")
        type_("macro create g")
        await screen.until("Type the steps")
        # TinTin++ takes ${...} for its own variable, unless the line begins with a backslash.
        for line in ("say a $1; say b", "let r = look", "\\say ${r.title}", "."):
            type_(line)
        assert b"You say" not in await screen.until("Made g <arg1>.")
        type_("g one")
        for said in ("a one", "b", "Workbench"):
            await screen.until(f'You say, "{said}"')


async def test_netcat(game):
    await game.start()
    lines = f"create Ada {PASSWORD}\nnorth\nsay hi\n".encode()
    done = await execute(need("nc"), "-N", "127.0.0.1", game.server.telnet_port, stdin=lines)
    assert "Workbench Library" in done.out and 'You say, "hi"' in done.out


async def test_telnet_confirms_tells_and_its_ctrl_c_stops_a_tool(ada, game, upstream):
    upstream.on(HN, hang)
    # As its controlling terminal, or Ctrl-C would send no signal.
    command = (need("setsid"), "-cw", need("telnet"), "127.0.0.1", game.server.telnet_port)
    async with terminal(*command, own_session=False) as (screen, type_):
        await screen.until("Name: ")
        type_(f"create Bob {PASSWORD}")
        await screen.until("> ")
        for word in ("one", "two"):
            await ada(f"tell Bob {word}")
            await screen.until(f'"{word}"')
            await until(lambda: not game.server.world.store.items(("mail", "bob")))
        type_("north\rfind tides engine:hn")
        await screen.until("Working...")
        type_("\x03")
        await screen.until("Stopped.")
        type_("who")
        assert await screen.until("online")
