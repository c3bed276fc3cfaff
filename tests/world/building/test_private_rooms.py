"""Building around a members' room: its list, what it mounts, and what is left when it goes."""

import pytest

from tests.support.doors import Http, agent_token
from tests.support.private_room import PRIVATE_WORLD, build_staff

FIND = "find salary engine:corpus:staff"


@pytest.fixture
async def team(game):
    """The admin Ada, the member Bob and the stranger Eve. Bob and Eve are builders."""
    build_staff()
    await game.start(yaml=PRIVATE_WORLD)
    ada, bob, eve = [await game.join(name) for name in ("Ada", "Bob", "Eve")]
    await do(ada, "grant Bob builder", "grant Eve builder", "grant Eve world.code")
    return ada, bob, eve


async def do(player, *lines):
    for line in lines:
        reply = await player(line)
        assert reply.ok, (line, reply.text)
    return reply


async def test_a_list_of_members_becomes_exactly_that(game, team):
    ada, bob, eve = team
    await do(ada, "build lock members:Bob room:team", "invite Eve room:team")
    await do(ada, "uninvite Bob room:team")
    await do(eve, "north")
    assert (await eve("build lock members:Bob")).code == "denied"
    reply = await do(ada, "build lock members:Bob room:team")
    assert reply.text == "No longer members: Eve.\nMembers again: Bob."
    assert (await eve.hear("moved")).data["room"] == "hall"
    await game.restart()
    bob, eve = await game.join("Bob"), await game.join("Eve")
    assert (await do(bob, "north", "invite")).data["members"] == ["Bob"]
    assert (await eve("north")).code == "denied"


async def test_a_stranger_cannot_mount_the_corpus_elsewhere_and_a_member_can(team):
    _, bob, eve = team
    mount = "build mount search search=find engines:corpus:staff room:shed"
    await do(eve, "build room shed")
    for line in (mount, mount.replace("staff", "STAFF")):
        assert (await eve(line)).code == "denied"
    assert "open to everyone" in (await do(bob, mount)).text
    assert "zebra" in (await do(eve, FIND)).text


async def test_a_corpus_that_no_room_mounts_can_be_named_anywhere(team):
    _, bob, eve = team
    assert "corpus staff is now open" in (await do(bob, "build unmount search room:team")).text
    assert "zebra" in (await do(eve, FIND)).text


async def test_a_run_is_kept_from_a_corpus_that_an_edit_closed(game):
    build_staff()
    await game.start(yaml="{start: hall, rooms: {hall: {title: Hall, tools: [search]}}}")
    ada = await game.join("Ada")
    await do(ada, "build room den", "build mount search engines:corpus:staff room:den")
    async with Http(game.server.http_port, await agent_token(game, role="admin")) as scout:
        opened = (await scout.post("/v1/runs", json={"asof": "2021-01-01"})).json()
    async with Http(game.server.http_port, opened["token"]) as visitor:
        assert "zebra" in (await do(visitor, "search salary engine:corpus:staff")).text
        await do(ada, "build lock members:Ada room:den")
        assert (await visitor("search salary engine:corpus:staff")).code == "denied"


async def test_a_stranger_gets_no_world_file_that_would_erase_the_room(team):
    _, bob, eve = team
    assert (await eve("build export")).code == "denied"
    assert "zebra" not in (await do(eve, "build export hall")).text.replace("'q': 'zebra'", "")
    assert "corpus:staff" in (await do(bob, "build export")).text


async def test_whoever_reuses_a_destroyed_room_s_id_gets_nothing_of_it(game, team):
    ada, bob, eve = team
    await do(bob, "north", "note the zebra plan", "keep", "watch add zebra")
    await do(bob, "macro create motto say zebra", "macro publish motto", "build item zebra")
    destroyed = (await do(ada, "build destroy team")).data["version"]
    await do(
        eve,
        "build room team",
        "build mount board room:team",
        "build mount watch room:team",
        "goto team",
    )
    await do(eve, "note mine")
    await game.restart()
    ada, bob, eve = [await game.join(name) for name in ("Ada", "Bob", "Eve")]
    for line in ("board", "board export", "build store", "macro list", "build history", "look"):
        assert "zebra" not in (await do(eve, line)).text, line
    assert "zebra" not in (await do(eve, "build export team")).text
    assert (await eve("web search salary engines:corpus:staff")).code == "denied"
    assert (await eve("connect tools payroll")).code == "denied"
    assert "is gone" in (await bob("watch run 1")).text
    assert (await eve(f"build revert {destroyed}")).code == "denied"
    assert (await eve("build revert to:0")).code == "denied"
    await do(ada, f"build revert to:{destroyed - 1} room:team")
    board = (await do(bob, "goto team", "motto", "board")).text
    assert "the zebra plan" in board and "mine" not in board
    assert "zebra" in (await do(bob, "build store")).text
    await do(bob, "find salary")


async def test_a_stranger_cannot_bring_a_room_back_without_its_lock(team):
    _, bob, eve = team
    await do(bob, "build room den", "build mount board room:den", "build lock members:Bob room:den")
    await do(bob, "goto den", "note the zebra plan", "build destroy den")
    assert (await eve("build revert to:2 room:den")).code == "denied"
    assert (await do(eve, "build history den")).data["total"] == 0
    assert "zebra" in (await do(bob, "build revert 4", "goto den", "board")).text


async def test_a_room_taken_out_of_the_file_leaves_nothing_to_its_id(game, team):
    ada, bob, eve = team
    await do(bob, "north", "note the zebra plan")
    (game.folder / "world.yaml").write_text("{start: hall, rooms: {hall: {title: Hall}}}")
    await do(ada, "build reload")
    board = await do(eve, "build room team", "goto team", "build mount board", "board")
    assert board.data["total"] == 0 and board.data["board"] == "team"


async def test_a_room_behind_a_members_room_is_not_opened_by_losing_its_way_in(team):
    ada, bob, eve = team
    await do(bob, "north", "build room annex", "build link down annex back:up")
    for line in ("build unlink down room:team", "build destroy team"):
        assert "annex would have no way in" in (await ada(line)).text
    await do(ada, "build unlink north")
    assert (await eve("goto annex")).code == "denied"
    await do(bob, "down", "goto hall", "goto annex")


async def test_a_macro_shows_a_tools_description_only_while_its_connector_is_open(team):
    ada, _, eve = team
    await do(ada, "build lock members:off room:team")
    await do(ada, "macro create pay connect call payroll echo $1", "macro publish pay")
    assert "The echo tool" in (await eve("help pay")).text
    await do(ada, "build lock members:Bob room:team")
    assert "The echo tool" not in (await eve("help pay")).text
