"""What people who know MUDs type without thinking."""

from datetime import UTC, datetime

import pytest

from tests.support.every_door import DOORS, scout_at
from toolrooms.world.commands.help_topics import TOPICS
from toolrooms.world.dispatch.tool_schemas import tool_inputs
from toolrooms.world.loading.checking import slips

WORLD = """
name: Workbench
start: hall
rooms:
  hall:
    title: Hall
    exits: {north: yard, down: past, up: loft}
    items: {lamp: Brass., rope: Hemp., old_sign: {fixed: true, description: Keep out.}}
  yard:
    title: Yard
    exits: {south: hall}
    on_enter: "'A dog barks.'"
    on_say: "'Echo: ' + args.message"
  past: {title: Past, asof: 2020-01-01}
  loft: {title: Loft, role: builder, exits: {down: hall}}
"""
WORDS = (
    "x exa examine exits home back pose page whisper reply shout chat ooc yell mute unmute alias "
    "unalias commands logout"
)


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


@pytest.fixture
async def bob(game, ada):
    return await game.join("Bob")


async def heard(player, type_):
    await player("look")
    return [event.text for event in player.events if event.type == type_]


@pytest.mark.parametrize("door", DOORS)
async def test_they_work_on_every_door(game, door):
    async with scout_at(game, door, yaml=WORLD) as (_, scout):
        for line, text in {
            "x lamp": "lamp\nBrass.",
            "examine sign": "old sign\nKeep out.",
            "read old sign": "old sign\nKeep out.",
            '"hi': 'You say, "hi"',
            '"hi"': 'You say, "hi"',
            ":waves": "Scout waves",
            "pose 's hat falls": "Scout's hat falls",
            "shout hi": 'You shout, "hi"',
            "get all": "You pick up the lamp.\nYou pick up the rope.",
            "drop all": "You drop the lamp.\nYou drop the rope.",
            "exits": "Exit   Leads to\nnorth  Yard\ndown   Past\nup     Loft",
        }.items():
            assert (await scout(line)).text == text


async def test_read_still_takes_a_number(ada, game):
    inputs = tool_inputs(game.server.world.layout.everywhere["read"])
    assert (inputs["properties"]["number"], inputs["required"]) == ({"type": "integer"}, ["number"])
    assert "Search first" in (await ada("read 1")).text
    assert (await ada("read 1 asof:2020")).code == "usage"
    assert (await ada("read scroll")).text == "You see no scroll here."


async def test_home_and_back_have_gotos_rights_and_run_hooks(ada, bob):
    assert (await bob("back")).code == "not_found"
    await bob("north")
    assert [(await bob(line)).data["room"] for line in ("home", "back")] == ["hall", "yard"]
    assert await heard(bob, "script") == ["A dog barks."] * 2
    await ada("grant Bob builder")
    await bob("goto loft")
    await bob("home")
    await ada("grant Bob player")
    assert (await bob("back")).code == "denied"


async def test_page_whisper_and_reply_are_stored_tells(game, ada, bob):
    cy = await game.join("Cy")
    assert (await bob("reply hi")).code == "not_found"
    for line in ("page bob a=b", "page bob=a=b", "page Bob = a=b"):
        assert (await ada(line)).text == 'You tell Bob, "a=b"'
    await cy("whisper bob psst")
    assert (await heard(bob, "tell"))[-1] == 'Cy whispers to you, "psst"'
    assert await heard(ada, "tell") == []
    assert "psst" not in (await cy("trace")).text
    await game.restart()
    bob = await game.join("Bob")
    assert (await bob("reply what?")).text == 'You tell Cy, "what?" (kept until they connect)'
    assert "Cy whispered to you" in (await bob("mail")).text
    assert "is not here" in (await bob("whisper cy hi")).text


async def test_ignore_holds_for_every_way_to_speak(ada, bob):
    await bob("tell ada hi")
    await bob("ignore ada")
    bob.events.clear()
    for line in ("page bob hi", "whisper bob hi", "reply hi"):
        assert (await ada(line)).code == "denied"
    for line in ('"hi', ":waves", "shout hi"):
        assert (await ada(line)).ok
    await bob("look")
    assert bob.events == []


async def test_the_channel_can_be_muted_and_does_not_reach_the_past(game, ada, bob):
    await ada("north")
    await ada("shout one")
    await bob("mute")
    await ada("chat two")
    assert (await bob("shout hi")).code == "denied"
    await bob("unmute")
    await bob("down")
    await ada("shout three")
    await bob("shout four")
    assert await heard(bob, "shout") == ['Ada shouts, "one"']
    assert await heard(ada, "shout") == ['Bob shouts, "four"']
    assert (await heard(ada, "script"))[1] == "Echo: one"


async def test_a_runs_visitor_finds_its_way_but_neither_hears_nor_speaks(game, ada):
    with await game.server.runs.open(datetime(2025, 4, 1, tzinfo=UTC)) as run:
        delivered = []
        run.session.deliver = delivered.append
        await ada("down")
        await ada("shout the result is in")
        assert (await ada(f"page {run.session.entity.name} psst")).code == "not_found"
        for line in ("x lamp", "read lamp", "exits", "down", "back", "home", "commands"):
            assert (await run.dispatcher.run(run.session, line)).ok, line
        for line in ('"hi', ":waves", "chat hi", "page ada hi", "reply hi", "alias l2 look"):
            assert (await run.dispatcher.run(run.session, line)).failure.code == "denied"
        assert delivered == []


@pytest.mark.parametrize("start", ["shout ", "page bob ", "whisper bob ", "reply ", '"', ":"])
async def test_a_macro_may_say_only_so_much(ada, bob, start):
    await bob("tell ada hi")
    assert (await ada(f"macro create loud {'; '.join([start + '$1'] * 12)}")).ok
    assert "may say at most" in (await ada(f"loud {'a' * 1900}")).text


async def test_an_alias_is_a_macro_that_passes_its_words_on(ada):
    for line in ("alias r read", "alias out = north", "alias hi=say Hello, $1!", "alias w2 who"):
        assert (await ada(line)).ok
    assert (await ada("r old sign")).text == "old sign\nKeep out."
    assert "1 online" in (await ada("w2")).text
    assert "Hello, Bob!" in (await ada("hi Bob")).text
    assert (await ada("out")).data["room"] == "yard"
    assert (await ada("alias r")).data["body"] == "read $*"
    await ada("unalias r")
    assert {one["name"] for one in (await ada("alias")).data["macros"]} == {"hi", "out", "w2"}


async def test_an_alias_passes_a_date_on_unless_it_is_another_macros_argument(game):
    await game.start()
    ada = await game.join("Ada", "newsroom")
    await ada("alias f find")
    await ada("macro create via f $*")
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("f barrage before:2025-04-01")).data["before"] == "2025-04-01T00:00:00Z"
    assert (await ada("via barrage limit:1")).data["query"] == "barrage limit:1"


async def test_the_tutorial_cannot_be_carried_off(game):
    await game.start()
    assert "fixed in place" in (await (await game.join("Ada"))("get notebook")).text


async def test_every_new_word_yields(game):
    words = WORDS.split()
    exits = ", ".join(f"{word}: shed" for word in words)
    macros = ", ".join(f"{word}: say the shed" for word in words)
    rooms = f"hall: {{title: H, exits: {{{exits}}}}}, shed: {{title: S, macros: {{{macros}}}}}"
    await game.start(yaml=f"start: hall\nrooms: {{{rooms}}}")
    ada = await game.join("Ada")
    assert not [slip for slip in slips(game.server.world.layout) if "exits" in slip.place]
    for word in words:
        assert (await ada(word)).data["room"] == "shed"
        assert "the shed" in (await ada(word)).text
        await ada("goto hall")
    await ada("build room bare Bare")
    await ada("goto bare")
    for word in words:
        assert (await ada(f"macro create {word} say mine")).ok
        assert "mine" in (await ada(word)).text


async def test_only_slips_get_a_suggestion(ada):
    for typed, meant in {
        "lok": "look",
        "sya": "say",
        "exmaine": "examine",
        "inven": "inventory",
    }.items():
        assert (await ada(typed)).text.endswith(f"Did you mean {meant}?")
    for typed in ("dance", "wear", "open", "sit", "score", "kill", "stand"):
        assert (await ada(typed)).text.endswith("Type help for a list.")


async def test_help_leads_with_the_rooms_verbs_and_leaves_the_rest_to_topics(game):
    await game.start()
    for name, hidden in (("Ada", set()), ("Bob", {"admin", "building"})):
        player = await game.join(name)
        assert len((await player("help")).text.splitlines()) <= 20
        await player("goto library")
        await player("alias f find")
        overview = await player("help")
        assert overview.text.splitlines()[3].startswith("find ")
        offered = overview.text.partition("help TOPIC: ")[2].partition(".")[0].split(", ")
        assert not hidden & set(offered) and {"agents", "dates"} <= set(offered)
        added = overview.text.partition("Added everywhere\n")[2].partition("\n\n")[0]
        assert [row.split()[0] for row in added.splitlines()] == ["f"]
        pages = [(await player(f"help {topic}")).text for topic in offered]
        assert all(map(str.startswith, pages, map(TOPICS.get, offered)))
        rows = [" ".join(row.split()) for row in "\n".join([overview.text, *pages]).splitlines()]
        for entry in overview.data["verbs"]:
            assert any(row.startswith(f"{entry['name']} {entry['help'][:5]}") for row in rows)


async def test_help_and_commands_know_other_names_and_roles(bob):
    assert (await bob("help x")).text.startswith("look ")
    names = (await bob("commands")).data["everywhere"]
    assert "whisper" in names and "grant" not in names


async def test_the_examples_of_help_building_work(game):
    await game.start()
    ada = await game.join("Ada")
    for line in TOPICS["building"].splitlines():
        if line.startswith("  "):
            assert (reply := await ada(line)).ok, reply.text


async def test_logout(game, ada):
    wire = await game.wire("Bob")
    wire.send("logout")
    assert b"Goodbye." in await wire.rest()
