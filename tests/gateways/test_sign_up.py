"""Who may make an account: TOOLROOMS_SIGNUP, invitations, and names that rooms list."""

import asyncio

import pytest

from tests.support.clients import PASSWORD, visible
from tests.support.process import toolrooms

WORLD = """
start: hall
rooms:
  hall: {title: Hall, exits: {in: desk}}
  desk: {title: Desk, members: [Ada, Bob]}
"""
DOORS = ("telnet", "page")


async def sign_up(game, door, name, code=""):
    """Why it was refused; None if it got in."""
    if door == "page":
        socket = await game.socket(name, "create", invitation=code)
        return None if socket.ticket else socket.first.text
    wire = await game.wire()
    await wire.until(b"Name: \xff\xf9")
    wire.send(f"{code} create {name} {PASSWORD}")
    said = visible(await wire.until(b"\xff\xf9"))
    return None if f"Welcome, {name}" in said else " ".join(said.split())


async def code_from(admin, words=""):
    return (await admin(f"invitation new {words}")).data["code"]


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({}, None),
        ({"http_proxies": "127.0.0.1"}, "by invitation"),
        ({"http_hosts": "rooms.example.org"}, "by invitation"),
        ({"http_proxies": "127.0.0.1", "signup": "open"}, None),
        ({"signup": "invite"}, "toolrooms account add NAME --role admin"),
        ({"signup": "closed"}, "takes no new accounts"),
    ],
)
async def test_sign_up_is_open_by_default_only_on_bare_loopback(game, door, settings, refusal):
    await game.start(**settings)
    said = await sign_up(game, door, "Eve")
    assert refusal in said if refusal else said is None
    roles = [one.role for one in game.server.world.entities.values() if one.name == "Eve"]
    assert roles == ([] if refusal else ["player"] if settings else ["admin"])


@pytest.mark.parametrize("door", DOORS)
async def test_an_invitation_works_once_until_it_expires_or_is_revoked(game, door):
    await game.start(signup="invite")
    data = ("--data", game.settings.data)
    first = (await toolrooms("account", "invite", "Ada", "--role", "admin", *data)).out.strip()
    assert "is for the name Ada" in await sign_up(game, door, "Eve", first)
    await game.restart()
    assert await sign_up(game, door, "Ada", first) is None
    ada = await game.join("Ada")
    once, brief, revoked = [await code_from(ada, words) for words in ("", "expires:1h", "Dan")]
    assert len((await ada("invitation list")).data["invitations"]) == 3
    assert (await ada("invitation revoke dan")).ok
    game.clock.advance(hours=2)
    raced = await asyncio.gather(*(sign_up(game, door, name, once) for name in ("Bob", "Cy")))
    assert raced.count(None) == 1
    for code in (once, brief, revoked, "tr_wrong"):
        assert "unknown, used, revoked or expired" in await sign_up(game, door, "Dan", code)
    assert (await toolrooms("account", "invite", "--list", *data)).out == "No open invitations.\n"
    assert revoked not in (await ada("trace")).text


@pytest.mark.parametrize("door", DOORS)
async def test_once_there_is_an_admin_a_listed_name_needs_its_own_invitation(game, door):
    await game.start(yaml=WORLD)
    assert await sign_up(game, door, "Ada") is None
    ada = await game.join("Ada")
    assert "is kept for someone" in await sign_up(game, door, "BOB")
    assert "is not for it" in await sign_up(game, door, "Bob", await code_from(ada))
    assert await sign_up(game, door, "Bob", await code_from(ada, "Bob role:builder")) is None
    bob = await game.join("Bob", "desk")
    assert (await bob("build history")).ok and await sign_up(game, door, "Eve") is None


async def test_a_builder_cannot_take_a_listed_name_for_a_resident(game):
    await game.start(yaml=WORLD)
    ada, eve = await game.join("Ada"), await game.join("Eve")
    await ada("grant Eve builder")
    assert "is kept for someone" in (await eve("agent spawn Bob You are Bob.")).text


async def test_an_invitation_ends_with_its_makers_role_and_none_is_made_when_closed(game):
    await game.start()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    await ada("grant Bob admin")
    code = await code_from(bob, "role:admin")
    await ada("grant Bob player")
    assert "unknown, used" in await sign_up(game, "page", "Eve", code)
    await game.start(signup="closed")
    assert "is closed" in (await (await game.join("Ada"))("invitation new")).text


async def test_telnet_asks_a_new_name_for_its_invitation_unseen(game):
    await game.start(signup="invite")
    code, wire = await game.invitation("Bob"), await game.wire()
    await wire.until(b"Name: \xff\xf9")
    wire.send("Bob")
    for prompt, line in (("Invitation", code), ("Password", PASSWORD), ("again", PASSWORD)):
        seen = await wire.until(b": \xff\xf9")
        assert b"\xff\xfb\x01" in seen and visible(seen).endswith(f"{prompt}: ")
        wire.send(line)
    assert await wire.until("Welcome, Bob.")
