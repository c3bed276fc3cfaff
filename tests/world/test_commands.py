import asyncio

import pytest

from tests.support.clients import PASSWORD
from toolrooms import search_room, search_tool_commands
from toolrooms.world.call import Call
from toolrooms.world.spec import WorldSpec
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Said

LIBRARY_TOOLS = [
    "find",
    "archive",
    "wiki",
    "changes",
    "timeline",
    "sources",
    "markets",
    "odds",
    "series",
]


@pytest.fixture
async def bob(ada, game):
    return await game.join("Bob", "library")


@pytest.mark.parametrize("world", ["default", "showcase"])
async def test_the_seven_verbs_lie_north(game, world):
    await game.start(world)
    view = await (await game.join("Ada"))("N")
    assert view.data["verbs"][:9] == LIBRARY_TOOLS and view.text.splitlines()[-1].startswith(
        "Exits: "
    )
    assert list(view) == ["kind", "ok", "text", "data", "error", "trouble", "cached", "trace_id"]


async def test_moving_is_seen_and_wrong_turns_are_explained(ada, bob):
    assert (await bob("go South")).data["room"] == "workbench"
    assert (await ada.hear("leave")).text == "Bob leaves south."
    assert (await bob("up")).code == "not_found"
    assert "Did you mean look?" in (await bob("lok")).text
    elsewhere = await bob("find tides")
    assert elsewhere.code == "not_here" and "Workbench Library" in elsewhere.text
    assert (await bob("goto election eve")).data["room"] == "capsule"
    assert "Commons" in (await bob("map")).text


async def test_a_locked_exit_cannot_be_jumped(game):
    await game.start(
        yaml="start: a\nrooms: {a: {title: A, exits: {in: {to: b, role: builder}}}, b: {title: B}}"
    )
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert (await bob("in")).code == (await bob("goto b")).code == "denied"
    await ada("grant bob builder")
    assert (await bob("in")).ok


async def test_talk_is_heard_as_plain_text(ada, bob):
    assert (
        await ada("'hi before:x -- \x1b[31mred\u009b2J\u202e!")
    ).text == 'You say, "hi before:x -- red!"'
    assert (await bob.hear("say")).text == 'Ada says, "hi before:x -- red!"'
    await ada("emote waves")
    assert (await bob.hear("emote")).text == "Ada waves"
    await ada("tell BOB psst")
    assert (await bob.hear("tell")).text == 'Ada tells you, "psst"'
    assert [one["name"] for one in (await ada("who")).data["online"]] == ["Ada", "Bob", "Librarian"]


async def test_a_tell_waits_across_a_restart_and_comes_once(ada, bob, game):
    await bob("quit")
    await ada.hear("leave")
    assert "kept" in (await ada("tell bob see you")).text
    await game.restart()
    assert '"see you"' in (await game.join("Bob")).greeting
    assert "see you" not in (await game.join("Bob")).greeting


async def test_one_item_goes_to_one_of_two_takers(ada, bob):
    await asyncio.gather(ada("goto commons"), bob("goto commons"))
    hers, his = await asyncio.gather(ada("get lamp"), bob("take BRASS lamp"))
    assert hers.ok != his.ok
    holder, other, name = (ada, bob, "Bob") if hers.ok else (bob, ada, "Ada")
    assert (await holder(f"give brass lamp to {name}")).ok
    assert (await holder("inventory")).data["items"] == []
    assert "lower shelves" in (await other("look lamp")).text
    await other("drop lamp")
    assert (await holder("look")).data["items"] == ["brass lamp"]


async def test_only_the_first_account_is_an_admin(ada, bob):
    assert (await bob("grant Bob admin")).code == "denied"
    assert (
        (await ada("grant Bob shell.exec")).code == (await ada("grant Ada player")).code == "denied"
    )
    assert (await ada("grant Bob world.code")).ok and (await ada("revoke Bob world.code")).ok
    await ada("grant Bob admin")
    assert (await bob("timelock Ada off")).ok


async def test_nobody_becomes_an_admin_on_a_public_server(game):
    await game.start()
    game.server.world.settings.host = "0.0.0.0"  # Only the setting: the socket stays on loopback.
    game.server.world.settings.signup = "open"
    assert (await (await game.join("Ada"))("who")).data["online"][0]["role"] == "player"


async def test_changing_a_password_needs_the_old_one(ada, game):
    assert (await ada("password wrong-guess brand-new-one")).code == "denied"
    assert (await ada(f"password {PASSWORD} brand-new-one")).ok
    wire = await game.wire()
    assert "Welcome, Ada." in await wire.type("connect ada brand-new-one")


async def test_help_and_search_describe_this_world(ada):
    assert "find <query> [before:<date>]" in (await ada("help find")).text
    assert "data series" in (await ada("help data")).text
    found = {(m["kind"], m["name"]) for m in (await ada("search lamp")).data["matches"]}
    assert found == {("room", "Commons"), ("item", "brass lamp"), ("verb", "give")}


@verb("look")
async def peer(call: Call, args: Args) -> Said:
    """A room's own look."""
    raise RuntimeError("secret detail")


def broken_kit():
    return [peer]


async def test_python_authors_build_rooms_whose_verbs_win(game):
    rooms = {
        "a": search_room(exits={"east": "b"}, verbs={"fetch": "archive"}),
        "b": {"title": "B", "tools": [f"{__name__}:broken_kit"]},
    }
    await game.start(WorldSpec(start="a", rooms=rooms))
    ada = await game.join("Ada")
    assert "results" in (await ada("search tides")).data
    await ada("e")
    crash = await ada("look")
    assert crash.code == "internal" and "secret" not in crash.text and (await ada("who")).ok
    assert search_tool_commands(verbs={"search": "find"})[0].name == "find"


def test_a_verb_without_help_or_types_fails_when_declared():
    async def silent(call: Call, args: Args) -> Said: ...

    async def untyped(call, args):
        """Help."""

    with pytest.raises(ValueError, match="no help"):
        verb("silent")(silent)
    with pytest.raises(TypeError):
        verb("untyped")(untyped)
