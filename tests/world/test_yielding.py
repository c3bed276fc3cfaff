"""A newer built-in verb gives way to what users had already named so."""

import pytest

import server
from toolrooms import Args, Call, Said, verb
from world.loading.checking import slips
from world.loading.worldfile import load_world
from world.plugin import Everywhere

# The first words that format 1's stores and world files could not use.
RELEASED_WORDS = (
    "agent announce ban build cache connect describe drop emote get give go goto grant help "
    "ignore inventory kick look macro map more password quit read readiness revoke say search "
    "set spend stats tell timelock token trace unban unignore who"
)
WORLD = """
start: hall
rooms:
  hall: {title: Hall, exits: {newer: yard, east: shed, west: loft}}
  yard: {title: Yard, exits: {south: hall}}
  shed: {title: Shed, commands: {newer: "'the script'"}, macros: {via: newer}}
  loft: {title: Loft, macros: {newer: "say the room's macro"}}
"""


@verb("newer", yields=True)
async def newer(call: Call, args: Args) -> Said:
    """A verb from a later release."""
    return Said(text="the built-in")


@pytest.fixture
async def ada(game, monkeypatch):
    plugins = server.plugins
    monkeypatch.setattr(server, "plugins", lambda: [Everywhere([newer]), *plugins()])
    await game.start(yaml=WORLD)
    return await game.join("Ada")


async def test_an_exit_a_rooms_verb_and_a_macro_all_win(ada, game):
    assert (await ada("newer")).data["room"] == "yard"
    assert (await ada("newer")).text == "the built-in"
    await ada("macro create newer say mine")
    assert "mine" in (await ada("newer")).text
    await ada("goto shed")
    assert (await ada("newer")).text == (await ada("via")).text == "the script"
    await ada("goto loft")
    assert "the room's macro" in (await ada("newer")).text
    assert list(slips(game.server.world.layout)) == []


def test_every_built_in_word_is_released_or_yields(tmp_path):
    (tmp_path / "w.yaml").write_text("start: a\nrooms: {a: {title: A}}")
    verbs = load_world("w.yaml", server.plugins()).everywhere.values()
    assert {one.word for one in verbs if not one.yields} == set(RELEASED_WORDS.split())


async def test_no_edit_or_macro_may_hide_the_agent_verbs(ada):
    for line in ("macro create agent look", "build code agent -- 1"):
        assert "built-in" in (await ada(line)).text
