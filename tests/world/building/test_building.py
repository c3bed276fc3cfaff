import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolrooms.engine.text import clean
from toolrooms.server import plugins
from toolrooms.world.building.export import exported
from toolrooms.world.loading.worldfile import load_world
from toolrooms.world.spec import WorldSpec

WORLD = """\
start: hall
connectors:
  docs: {url: "http://127.0.0.1:1/mcp"}
rooms:
  hall:
    title: Hall
    description: Bare.
    exits: {east: shop, west: desk, down: {to: vault, role: admin}}
  shop:
    title: Shop
    exits: {west: hall}
    items: {lamp: Brass.}
    commands:
      count: |
        n = await ctx.store.get("n", 0) + 1
        await ctx.store.set("n", n)
        n
  desk:
    title: Desk
    connectors: [docs]
    tools: [{use: "world.rooms:search_tool_commands"}]
  vault: {title: Vault}
"""


@pytest.fixture
async def crew(game):
    """An admin and a builder."""
    await game.start(yaml=WORLD)
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert (await bob("build room loft")).code == "denied"
    await ada("grant Bob builder")
    return ada, bob


async def play(player, *lines):
    for line in lines:
        reply = await player(line)
        assert reply.ok, (line, reply.text)
    return reply


def rewrite(game, text):
    (game.folder / "world.yaml").write_text(text)


async def test_edits_survive_a_reload_and_a_restart_with_their_author(crew, game):
    ada, bob = crew
    await play(bob, "build room loft The Loft", "build link u loft back:d", "up")
    await play(bob, "build describe Dusty: very.", "build item rope Frayed. fixed:true")
    await play(bob, "build mount search search=find", "build lock asof:2020-01-01")
    before = (await bob("look")).data
    assert before["exits"] == {"down": "hall"}
    assert (before["items"], before["verbs"][0]) == (["rope"], "find")
    await play(ada, "build reload")
    assert (await bob("look")).data == before
    await game.restart()
    bob = await game.join("Bob")
    assert (await bob("look")).data == before
    edits = (await bob("build history loft")).data["edits"]
    assert [(e["version"], e["author"]) for e in edits] == [(n, "Bob") for n in range(6, 0, -1)]
    await play(bob, "build unmount search", "build item rope remove:true", "build unlink d")
    after = (await play(bob, "build lock asof:off", "look")).data
    assert after == before | {"verbs": [], "items": [], "exits": {}, "asof": None}


async def test_an_edit_changes_only_what_it_names(crew, game):
    ada, bob = crew
    await play(bob, "east", "count", "build link north desk", "build item lamp fixed:true")
    assert (await bob("count")).text == "2"
    rewrite(game, WORLD.replace("Shop", "Store").replace("Brass.", "Tin."))
    await play(ada, "build reload")
    seen = (await bob("look")).data
    assert (seen["title"], seen["exits"]) == ("Store", {"west": "hall", "north": "desk"})
    assert "Tin." in (await bob("look lamp")).text
    await play(ada, 'build code count room:shop help:"Tally."', "build link down shop")
    assert (await bob("count")).text == "3"
    await play(bob, "west")
    assert (await bob("down")).code == "denied"


async def test_builders_at_once_lose_no_edit(crew):
    await asyncio.gather(
        *(play(who, *(f"build item i{k}{n}" for n in range(5))) for k, who in enumerate(crew))
    )
    assert len((await crew[0]("look")).data["items"]) == 10


async def test_revert_undoes_one_edit_or_goes_back_to_one(crew, game):
    _, bob = crew

    async def after(line):
        return (await play(bob, line, "look")).data["description"]

    await play(bob, "build describe One", "build describe Two", "build describe Three")
    assert "to:1" in (await bob("build revert 1")).text
    assert await after("build revert") == "Two"
    assert await after("build revert 4") == "Three"
    assert await after("build revert to:1") == "One"
    await game.restart()
    bob = await game.join("Bob")
    assert await after("look") == "One"
    assert await after("build revert") == "Bare."
    assert [(await bob(f"build revert {n}")).code for n in ("", 99)] == ["not_found"] * 2


async def test_destroy_moves_everyone_out_and_revert_brings_all_back(crew):
    ada, bob = crew
    await play(bob, "east", "count", "get lamp")
    await play(ada, "build destroy shop")
    assert (await bob.hear("moved")).data == {"room": "hall"}
    seen = (await bob("look")).data
    assert (seen["present"], "east" in seen["exits"]) == (["Ada"], False)
    await play(ada, "build revert 1")
    assert (await play(bob, "east", "count")).text == "2"
    assert "lamp" in (await bob("inventory")).text
    assert (await ada("build destroy hall")).code == "usage"


async def test_an_item_left_in_a_lost_room_goes_home(crew):
    ada, _ = crew
    await play(ada, "build room loft", "east", "get lamp", "goto loft", "drop lamp", "goto shop")
    assert (await play(ada, "build destroy loft", "look")).data["items"] == ["lamp"]
    assert (await play(ada, "get lamp", "look")).data["items"] == []


async def test_a_bad_edit_is_named_and_stores_nothing(crew):
    ada, _ = crew
    await play(ada, "build room loft", "build link up loft")
    for line, cause in {
        "build revert 1": "leads to loft, which is gone",
        "build link north lofty": "Did you mean loft",
        "build room a/b": "up to 40 letters",
        "build room loft " + "x" * 101: "at most 100",
        "build mount serch": "did you mean search",
        "build mount search search=password": "hide the built-in password",
        "build mount search nope=x": "no verb nope",
        "build code build 1": "hide the built-in build",
        "build code f -- x = (": "Line 1 of the script",
        "build code f args:n:integer -- 1": "'str', 'int'",
        "build code f args:n:int=x -- 1": "is no int",
        "build code f": "cannot ask for more input",
        "build lock wizard": "'player', 'builder'",
        "build lock asof:03/04/2020": "ambiguous",
    }.items():
        reply = await ada(line)
        assert reply.code in ("usage", "not_found")
        assert cause in reply.text
    assert (await ada("build history")).data["total"] == 2


async def test_rooms_and_exits_can_need_a_role(crew, game):
    _, bob = crew
    cy = await game.join("Cy")
    await play(bob, "build lock builder exit:east", "build lock builder room:desk")
    assert [(await cy(line)).code for line in ("east", "goto shop", "west")] == ["denied"] * 3
    await play(bob, "build lock player exit:east")
    await play(cy, "east")


async def test_a_builder_gains_no_code_connector_or_closed_room(crew):
    ada, bob = crew
    await play(ada, "build code count room:shop remove:true", "build code hi room:shop 1")
    await play(ada, "build unmount world.rooms:search_tool_commands room:desk")
    for line in (
        "build code hi 1",
        "build revert 1",
        "build revert 3",
        "build revert to:0 room:desk",
        "build destroy shop",
        "build destroy desk",
        "build mount mcp connector:docs",
        "build mount os:getcwd",
        "build lock player exit:down",
        "build unlink down",
        "build link up vault",
        "build describe room:vault Mine.",
        "build lock admin",
        "build reload",
    ):
        assert (line, (await bob(line)).code) == (line, "denied")
    assert (await ada("build mount world.rooms:search_tool_commands")).code == "denied"
    await play(ada, "grant Bob world.code")
    await play(bob, "build revert 1", 'build code ask -- await ctx.call("docs", "lookup")')
    assert (await bob("ask")).code == "denied"


async def test_a_revert_restores_nothing_that_the_file_has_lost(crew, game):
    ada, _ = crew
    await play(ada, "build destroy desk")
    rewrite(game, WORLD.replace('{use: "world.rooms:search_tool_commands"}', ""))
    assert (await play(ada, "build reload", "build revert 1", "west")).data["verbs"] == []


@pytest.mark.parametrize("locked", ["world", "account"])
async def test_building_slips_no_wider_time_lock(crew, game, locked):
    ada, bob = crew
    rewrite(game, WORLD + "asof: 2020-01-01\n" * (locked == "world"))
    await play(ada, "build reload" if locked == "world" else "timelock Bob 2020-01-01")
    await play(bob, "build room now", "goto now", "build mount search")
    for line in ("build lock asof:2026-01-01", "build lock asof:off"):
        assert (await play(bob, line, "look")).data["asof"] == "2020-01-01T00:00:00Z"
        assert (await bob("search news engine:duckduckgo")).code == "time_locked"


async def test_reload_keeps_stores_moves_the_roomless_and_refuses_a_bad_file(crew, game):
    ada, bob = crew
    await play(bob, "east", "count", "build link north desk", "build describe room:hall Mine.", "n")
    rewrite(game, WORLD.replace("east: shop", "east: nowhere").replace("Hall", "Changed"))
    assert "world.yaml:8: There is no room nowhere" in (await ada("build reload")).error["message"]
    assert (await ada("look")).data["title"] == "Hall"
    smaller = WORLD[: WORLD.index("  desk:")] + "  vault: {title: Vault}\n"
    rewrite(game, smaller.replace("west: desk, ", "").replace("Bare.", "Painted."))
    notes = (await play(ada, "build reload")).text
    assert "leads to desk, which is gone" in notes
    assert "build revert 2 lifts it" in notes
    assert (await bob("look")).data["room"] == "hall"
    assert (await play(bob, "east", "build describe Still editable.", "count")).text == "2"
    await game.restart()
    assert (await (await game.join("Bob"))("look")).data["exits"] == {"west": "hall"}


async def test_code_is_typed_on_several_lines(game):
    await game.start(yaml=WORLD)
    wire = await game.wire("Ada")
    wire.send(
        "build code sum\r\n  total = 0\r\n\r\n  for n in range(4):\r\n  \ttotal += n\r\n  total"
    )
    assert "Edit 1" in await wire.type(".")
    assert await wire.type("sum") == "6"
    wire.send("build code sum\r\n" + "x" * 9000 + "\r\nquit")
    assert "Nothing was saved" in await wire.type(".")
    wire.send("build code sum\r\n7")
    assert "Nothing was saved" in await wire.type(".abort")
    assert await wire.type("sum") == "6"


@pytest.mark.parametrize("world", ["default", "showcase"])
async def test_an_export_read_off_a_narrow_screen_loads_to_the_same_world(game, world):
    await game.start(world)
    wire = await game.wire("Ada")
    for line in ("build room no null", "build link on no role:builder", "build mount markets"):
        assert "Edit" in await wire.type(line)
    assert "Edit" in await wire.type('build code f args:"a b:int=2 c=" -- "# " * args.b')
    await wire.type("set width 40")
    (game.folder / "out.yaml").write_text(await wire.type("build export") + "\n")
    layout = game.server.world.layout
    expected = layout.spec.model_dump()
    expected["rooms"][layout.spec.start]["commands"]["f"]["rights"] = "admin"  # Its writer's role.
    assert load_world("out.yaml", layout.plugins).spec.model_dump() == expected


@settings(max_examples=50)
@given(st.text(max_size=40) | st.text(" \n\t#:-'\"~|a\u2028\x85\r", max_size=12))
def test_any_text_survives_an_export(tmp_path_factory, text):
    room = {"title": "T", "description": text, "commands": {"f": f"#{text!r}\n"}}
    room["tests"] = [{"type": "look", "expect": [text]}]
    spec = WorldSpec(start="null", rooms={"null": room})
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(clean(exported(spec, str)))
    assert load_world(path, plugins()).spec == spec


async def test_an_export_holds_no_secret(game, monkeypatch):
    monkeypatch.setenv("DOCS_KEY", "hush-0")
    connectors = """\
connectors:
  a: {url: "http://127.0.0.1:1/mcp", headers: {x-key: "${DOCS_KEY}", x-other: Bearer hush-1}}
  b: {url: "http://127.0.0.1:1/hush0123456789abcdefghij/mcp?k=hush-2"}
  c: {command: [serve, --token, hush-3, --api-key=hush-4, "db://u:hush-5@h/d"], env: {A: hush-6}}
"""
    rooms = "start: a\nrooms: {a: {title: A, description: The key is hush-7.}}"
    await game.start(yaml=connectors + rooms, fred_api_key="hush-7")
    text = (await (await game.join("Ada"))("build export")).data["yaml"]
    assert "hush" not in text
    assert "#   A_X_OTHER\n" in text
    (game.folder / "out.yaml").write_text(text)
    loaded = load_world("out.yaml", plugins()).spec.connectors
    assert loaded["a"].headers == {"x-key": "${DOCS_KEY}", "x-other": "${A_X_OTHER}"}
    assert loaded["c"].command[:3] == ["serve", "--token", "${C_TOKEN}"]


async def test_a_new_builder_can_follow_the_help_in_any_world(game):
    await game.start(yaml="start: quay\nrooms: {quay: {title: Quay}}")
    ada, bob = await game.join("Ada"), await game.join("Bob")
    await play(ada, "grant Bob builder")
    topic = (await bob("help building")).text
    await play(bob, *[line.strip() for line in topic.splitlines() if line.startswith("  ")])
    assert (await bob("down")).data["room"] == "quay"
    refusal = (await bob("build code one -- 1")).text
    assert "grant NAME world.code" in refusal and "grant NAME world.code" in topic
