"""Who may use which verb: by role and gate, on every door, and through every kind of step."""

import pytest

from tests.support.every_door import DOORS, scout_at
from tests.support.model import MODEL, model_settings, script

WORLD = """
name: Workbench
start: hall
everywhere: [data]
rooms:
  hall:
    title: Hall
    agents: {Clerk: You run things.}
    commands:
      run: {args: {line: str}, code: "(await ctx.run(args.line))['text']"}
      polish: {role: builder, code: "1"}
      audit: {role: admin, code: "1"}
"""
# Every verb that is not here is open to all.
NEEDS = {
    "admin": "grant, revoke, timelock, kick, ban, unban, announce, cache, cache clear, stats, "
    "build reload, audit",
    "builder": "build room, build describe, build link, build unlink, build item, build mount, "
    "build unmount, build lock, build destroy, build history, build revert, build export, "
    "build store, macro publish, macro unpublish, agent spawn, agent stop, connect add, "
    "connect auth, connect list, connect tools, connect call, connect remove, polish, "
    "connect import, connect login, connect logout, connect resources, connect read, "
    "connect prompts",
    "world.code": "build code",
}
NEED_OF = {verb: need for need, verbs in NEEDS.items() for verb in verbs.split(", ")}
# A role and gates, with the needs that they meet.
STANDINGS = [
    ("admin", [], {"admin", "builder", "world.code"}),
    ("builder", ["world.code"], {"builder", "world.code"}),
    ("builder", ["shell.exec"], {"builder"}),
    ("player", ["world.code", "shell.exec"], {"world.code"}),
    ("player", [], set()),
]


def refused(text, verb):
    """The argument `!` means nothing, so a verb that is allowed does no more than complain."""
    return f"{verb} needs the {NEED_OF.get(verb, 'player')} " in text


def every_verb(game):
    layout = game.server.world.layout
    return [*layout.everywhere, *layout.rooms["hall"].verbs]


async def test_the_table_has_every_verb_that_needs_a_right(game):
    await game.start(yaml=WORLD)
    layout = game.server.world.layout
    verbs = (layout.everywhere | layout.rooms["hall"].verbs).values()
    assert {verb.name: verb.needs for verb in verbs if verb.needs != "player"} == NEED_OF


@pytest.mark.parametrize("door", DOORS)
async def test_each_standing_directly_and_through_a_macro_and_a_script(game, door):
    async with scout_at(game, door, yaml=WORLD) as (_, scout):
        world = game.server.world
        for n, verb in enumerate(NEED_OF):
            assert (await scout(f"macro create m{n} {verb} !")).ok
        for role, gates, met in STANDINGS:
            await world.change(world.entities["scout"], role=role, gates=gates)
            closed = {verb for verb, need in NEED_OF.items() if need not in met}
            tried = NEED_OF if met else every_verb(game)
            typed = {v for v in tried if refused((await scout(f"{v} !")).text, v)}
            by_macro = {v for n, v in enumerate(NEED_OF) if refused((await scout(f"m{n}")).text, v)}
            by_script = {v for v in NEED_OF if refused((await scout(f"run {v} !")).text, v)}
            assert (typed, by_macro, by_script) == (closed, closed, closed), (role, gates)


async def test_a_resident_has_a_players_rights_whoever_asks_and_whatever_it_is_granted(game):
    await game.start(yaml=WORLD, agent_tools="json", **model_settings(game.upstream))
    ada = await game.join("Ada")
    for verb in NEED_OF:
        await ada("grant Clerk admin")
        step = {"tool": "run", "arguments": {"line": f"{verb} !"}}
        script(game.upstream, {"step": step}, {"step": {"answer": "Done."}})
        game.clock.advance(hours=1)
        await ada("say Clerk, do it")
        await ada.hear("say")
        assert refused(game.upstream.seen(MODEL)[-1].json()["messages"][-1]["content"], verb)
