"""`ctx.run`, `ctx.present`, the world's own commands, and `build store`."""

import asyncio

import pytest

WORLD = """
start: hall
commands:
  do: {args: {line: str}, code: (await ctx.run(args.line)).text}
  count: |
    n = await ctx.store.get("n", 0) + 1
    await ctx.store.set("n", n)
    n
rooms:
  hall:
    title: Hall
    exits: {down: vault, east: past}
    commands:
      here: '[one.name for one in await ctx.present()]'
      where: (await ctx.run("look")).room
      named: (await ctx.run("say", message="a -- b")).text
      again: await ctx.run("again")
      careful: |
        try:
            await ctx.run("look nobody")
        except RuntimeError as error:
            print(error)
      nested: |
        n = await ctx.store.get("n", 0)
        await ctx.store.set("seen", n)
        await ctx.run("count")
        await ctx.run(f"say {n}")
      nap: |
        import asyncio
        await ctx.run("emote dozes")
        await asyncio.sleep(0.9)
        await ctx.store.set("woke", True)
  past: {title: Past, asof: 2020-01-01}
  vault: {title: Vault, role: admin}
"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


@pytest.fixture
async def bob(game, ada):
    return await game.join("Bob")


async def test_it_gives_the_replys_data_and_text(ada, bob):
    assert (await ada("here")).data["value"] == ["Ada", "Bob"]
    assert (await ada("where")).text == "hall"
    assert (await ada("named")).text == 'You say, "a -- b"'
    assert (await ada("do look nobody")).code == "not_found"
    assert (await ada("careful")).text.startswith("not_found: ")
    assert "again > again" in (await ada("again")).text


async def test_it_has_no_more_rights_than_the_caller_and_the_author(game, ada, bob):
    await bob("macro create mine look")
    assert [(await bob(f"do {line}")).code for line in ("down", "mine")] == [
        "denied",
        "unknown_command",
    ]
    await ada("grant Bob builder")
    await ada("grant Bob world.code")
    assert (await bob('build code trap -- await ctx.run("build lock player room:vault")')).ok
    assert (await bob('build code on_say -- await ctx.run("goto vault")')).ok
    await bob('macro create plant build code planted -- await ctx.run("down")')
    await bob("macro publish plant")
    await game.restart()
    ada = await game.join("Ada")
    assert [(await ada(line)).code for line in ("trap", "plant", "planted")] == [
        "denied",
        None,
        "denied",
    ]
    await ada("say hello")
    assert (await ada("where")).text == "hall"
    assert (await ada("do down")).text.startswith("Vault")


async def test_a_command_is_never_run_twice_for_one_script(ada):
    assert "ctx.run is not repeated" in (await ada("nested")).text
    assert (await ada("count")).text == "2"


async def test_a_kick_stops_a_script_before_it_stores(game, ada, bob):
    session = game.server.world.entity("Bob").sessions[0]
    napping = asyncio.create_task(game.server.dispatcher.run(session, "nap"))
    await ada.hear("emote")
    await game.server.dispatcher.run(game.server.world.entity("Ada").sessions[0], "kick Bob")
    assert (await napping).failure.code == "denied"
    assert (await ada("build store")).data["values"] == {}


async def test_builders_inspect_the_stores_that_are_open_to_them(ada, bob):
    for line in ("count", "count", "east", "count"):
        await ada(line)
    assert (await bob("build store")).code == "denied"
    await ada("grant Bob builder")
    assert (await bob("build store")).data["values"] == {"n": 2}
    assert (await bob("build store n room:past")).text.startswith("n: 1\n")
    assert (await bob("build store asof:2019-01-01")).data["values"] == {}
    assert (await bob("build store x")).code == "not_found"
    assert (await bob("build store room:vault")).code == "denied"
