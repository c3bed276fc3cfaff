"""A user's macro, verb or exit wins over a built-in verb, unless that is reserved."""

import pytest

from toolrooms.world.loading.checking import slips

WORLD = """
start: hall
everywhere: [{use: web, verbs: {web fetch: page}}]
rooms:
  hall: {title: Hall, exits: {who: yard, east: shed, west: loft, north: desk}}
  yard: {title: Yard, exits: {south: hall}}
  shed: {title: Shed, commands: {who: "'the script'"}, macros: {via: who}}
  loft: {title: Loft, macros: {who: "say the room's macro"}}
  desk:
    title: Desk
    tools: [{use: search, verbs: {search: find}, engines: "corpus:gazette"}, {use: board}]
    commands: {note: "'the script'"}
"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


async def test_an_exit_a_rooms_verb_and_a_macro_all_win(ada, game):
    assert (await ada("who")).data["room"] == "yard"
    assert "online" in (await ada("who")).data
    await ada("macro create who say mine")
    assert "mine" in (await ada("who")).text
    await ada("goto shed")
    assert (await ada("who")).text == (await ada("via")).text == "the script"
    await ada("goto loft")
    assert "the room's macro" in (await ada("who")).text
    await ada("goto desk")
    assert (await ada("note")).text.startswith("the script")
    assert "captured by that date" in (await ada("help page")).text
    assert list(slips(game.server.world.layout)) == []


async def test_in_its_own_body_a_macros_name_means_the_verb_that_it_hides(ada):
    await ada("goto desk")
    assert (await ada("alias find find limit:1")).ok
    assert len((await ada("find barrage")).data["results"]) == 1


@pytest.mark.parametrize("word", ["agent", "look", "quit", "password", "build"])
async def test_no_edit_or_macro_may_hide_a_reserved_verb(ada, word):
    for line in (f"macro create {word} who", f"build code {word} -- 1"):
        assert "built-in" in (await ada(line)).text
