"""A room with members, from outside and from inside."""

import json
from datetime import UTC, datetime

import pytest
from mcp import MCPError

from tests.support.doors import Http, agent_token, call, mcp_client
from tests.support.every_door import DOORS, scout_at
from tests.support.process import toolrooms
from toolrooms.gateways.browser.panel import panel

WORLD = """
name: Workbench
start: hall
rooms:
  hall: {title: Hall, exits: {north: team}}
  team:
    title: Team
    description: The zebra plan.
    members: [Bob]
    exits: {south: hall, zebraway: annex}
    items: {zebra: A toy.}
    tools: [board]
    commands: {zebras: "1"}
    macros: {zebraed: say hello}
    agents: {Clerk: You know of the zebra.}
    tests: [{type: board, expect: No entries}]
  annex: {title: Annex, description: More of the zebra., exits: {out: team}}
"""
LOOKING = ["look", "look north", "look zebra", "map", "help", "help zebras", "zebras", "who"]
LOOKING += ["search zebra", "agent list", "macro list", "build export team", "build history"]
LOOKING += ["readiness", "agent stop Clerc"]


@pytest.fixture
async def three(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada"), await game.join("Bob", "team"), await game.join("Eve")


@pytest.mark.parametrize("door", DOORS)
async def test_it_binds_every_door(game, door):
    async with scout_at(game, door, yaml=WORLD) as (ada, scout):
        for line in ("north", "goto team", "goto annex", "invite Scout room:team"):
            assert "for members only" in (await scout(line)).text
        assert (await ada("invite Scout room:team")).ok
        assert (await scout("north")).ok and (await scout("note here")).ok
        assert (await ada("uninvite Scout room:team")).ok
        assert (await scout("look")).data["room"] == "hall"
        assert not (await scout("board")).ok


@pytest.mark.parametrize("inside", [False, True])
async def test_nothing_shows_to_others_even_a_builder_left_standing_there(three, game, inside):
    ada, bob, eve = three
    await ada("grant Eve builder")
    await ada("build item zebrafish room:team")
    if inside:
        await game.server.world.change(game.server.world.entities["eve"], room="team")
    for line in LOOKING:
        shown = await eve(line)
        assert "zebra" not in json.dumps(shown).replace(f"no {line[5:]}", "").replace(
            "no verb zebras", ""
        ).replace("no command zebras", ""), line
        assert line == "who" or "Clerk" not in shown.text, line
    assert "agent Clerk" in (await bob("readiness")).text
    assert {one["name"]: one["room"] for one in (await eve("who")).data["online"]}["Bob"] == (
        "(private)"
    )
    await bob("say zebra")
    await eve("tell Clerk what is the plan?")
    assert "only those who may enter" in (await eve.hear("tell")).text
    assert "zebra" not in json.dumps(eve.events)
    for line in (
        "build describe mine room:team",
        "build link west annex room:hall",
        "build lock members:off room:team",
        "build revert 1",
        "build destroy team",
    ):
        assert (await eve(line)).code == "denied", line
    await eve("goto hall")
    assert (await eve("build export")).code == "denied"
    assert (await eve("build unlink north room:hall")).ok
    assert (await eve("goto annex")).code == "denied"
    assert (await eve("build revert room:hall")).ok


async def test_the_rooms_own_mcp_server_and_the_pages_panel_show_nothing(three, game):
    token = await agent_token(game)
    async with mcp_client(game.server.http_port, token, "/mcp/rooms/team") as client:
        with pytest.raises(MCPError, match="members only"):
            await client.list_tools()
        assert (await call(client, "board")).code == "denied"
        await three[1]("invite Scout")
        assert (await call(client, "board")).ok
    shown = json.dumps(panel(game.server.dispatcher, game.server.world.entities["eve"]))
    assert "Team" in shown and "annex" not in shown


@pytest.mark.parametrize(("room", "stands"), [(None, "hall"), ("team", "team")])
async def test_a_runs_visitor_is_inside_only_if_opened_there_and_has_no_board(
    three, game, room, stands
):
    run = await game.server.runs.open(datetime(2025, 1, 1, tzinfo=UTC), room)
    async with Http(game.server.http_port, run.token) as visitor:
        for line in ("goto team", "goto annex", "board", "notebook"):
            assert (await visitor(line)).code == "denied"
        assert (await visitor("look")).data["room"] == stands


async def test_a_non_members_macro_opens_nothing(three):
    ada, bob, eve = three
    await ada("grant Eve builder")
    await eve("macro create sneak invite Eve room:team")
    await eve("macro publish sneak")
    await bob("south")
    assert (await bob("sneak")).code == "denied"


async def test_who_may_put_out_whom_and_what_lasts(three, game):
    ada, bob, eve = three
    await bob("invite Eve")
    assert "goto team" in (await eve.hear("invite")).text
    await game.restart()
    eve = await game.join("Eve", "annex")
    assert (await eve("uninvite Bob room:team")).code == "denied"
    world = game.server.world
    for name in ("bob", "eve"):
        await world.accounts.remove(world.entities[name])
        assert (await (await game.join(name))("north")).code == "denied"
    ada = await game.join("Ada")
    assert (await ada("invite room:team")).data["members"] == []
    assert "cannot have members" in (await ada("build lock members:Ada")).text


async def test_a_builder_makes_a_room_for_a_team_of_their_own(three):
    ada, bob, eve = three
    await ada("grant Eve builder")
    await eve("build room den")
    assert (await eve("build lock members:Bob room:den")).code == "denied"
    assert (await eve("build lock members:Eve room:den")).ok
    assert (await bob("goto den")).code == "denied"
    await eve("invite Bob room:den")
    assert (await bob("goto den")).ok
    assert "members:\n      - eve\n      - bob\n" in (await ada("build export den")).data["yaml"]


async def test_check_plays_its_tests(tmp_path):
    (tmp_path / "w.yaml").write_text(WORLD)
    assert (await toolrooms("check", "w.yaml")).out.endswith("Tests passed: 1 of 1.\n")
