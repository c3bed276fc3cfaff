"""`let`, paths and `each`, and the caps on what one command may do."""

import asyncio
import gc
import tracemalloc

import pytest

from tests.support.waiting import until

WORLD = """
start: hall
rooms:
  hall:
    title: Hall
    commands:
      rows:
        args: {n: int}
        code: '[{"n": n, "note": f"row {n}; quit ${{x}} room:attic"} for n in range(args.n)]'
      long: {args: {n: int}, code: '"x" * args.n'}
"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


async def run(player, body, typed=""):
    made = await player(f"macro create m {body}")
    assert made.ok, made.text
    return await player(f"m {typed}")


def said(reply):
    assert reply.ok, reply.text
    return [line.removeprefix('You say, "')[:-1] for line in reply.text.splitlines()]


async def test_let_is_silent_and_a_result_stays_data(ada):
    reply = await run(ada, "let r = rows $1; each row in r.value[1:]: say ${row.note}", "3")
    assert said(reply) == [f"row {n}; quit ${{x}} room:attic" for n in (1, 2)]
    assert [(s["verb"], bool(s["text"])) for s in reply.data["steps"]] == [
        ("rows", False),
        ("say", True),
        ("say", True),
    ]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("let r = long 3; say ${r.text}", ["xxx"]),
        ("let r = rows 3; say ${r.value[*].n} ${r.value | length(@)}", ["[0, 1, 2] 3"]),
        ("let r = rows 3; say ${r.value[?n == `2`] | [0].{m: n}}", ['{"m": 2}']),
        ("let r = rows 1; say ${r.nothing || 'a;b'} ${r.value[0].n}", ["a;b 0"]),
        ("let r=rows 3;let a = each x in ${r.value}: long ${x.n};say ${a[2].value}", ["xx"]),
        ("let x = rows 1; each x in x.value: say ${x.n}; say ${x.printed}.", ["0", "."]),
        ("say let x = 1; say each a in b: $${a.b}", ["let x = 1", "each a in b: ${a.b}"]),
    ],
)
async def test_paths(ada, body, wanted):
    assert said(await run(ada, body)) == wanted


async def test_a_path_that_matches_nothing_stops_the_macro_and_is_named(ada):
    reply = await run(ada, "let r = rows 1; say ${r.value[4].n}; say never")
    assert reply.code == "not_found"
    assert reply.text.startswith("m stopped at step 2 of 3 (say): The path r.value[4].n matches")
    assert "needs a list" in (await run(ada, "let r = rows 1; each x in r.text: look")).text
    empty = await run(ada, "let r = rows 0; each x in r.value: say ${x}")
    assert (empty.ok, empty.text) == (True, "There is nothing in r.value.")


async def test_a_malformed_body_is_refused_with_its_cause(ada):
    for body, cause in [
        ("say ${hits.title}", "let hits = COMMAND"),
        ("each x in nowhere.list: look", "let nowhere = COMMAND"),
        ("let r = look; say ${r.[}", "not a JMESPath"),
        ("let r = look; ${r.room} north", "must begin with a verb"),
        ("let r = look; each a in r.x: each b in a: look", "another macro"),
        ("let r =", "command is missing"),
        ("let r = look; say ${r" + "|[@,@][]" * 6 + "}", "too many functions and copies"),
    ]:
        assert cause in (await ada(f"macro create m {body}")).text
    assert "let NAME = COMMAND" in (await run(ada, "let r look")).text


async def test_each_is_bounded_and_never_cuts_in_silence(ada):
    loop = "each x in r.value: emote ${x.n}"
    reply = await run(ada, f"let r = rows 51; {loop}")
    assert (reply.code, "has 51" in reply.text, len(reply.data["steps"])) == ("too_large", True, 2)
    assert "100 macro steps" in (await run(ada, f"let r = rows 50; {loop}; {loop}")).text


async def test_a_reply_keeps_each_steps_result(game, ada):
    await ada("macro create m look; let r = rows 1; who")
    session = game.server.world.entity("Ada").sessions[0]
    reply = await game.server.dispatcher.run(session, "m")
    assert [type(part).__name__ for part in reply.result.parts] == ["RoomView", "Who"]


async def test_stored_macros_keep_their_meaning(game, ada):
    store = game.server.world.store
    await store.put(("macro", "ada", "old"), {"body": "let x = 5; each a in b: ${x:-6}"})
    await store.put(("macro", "ada", "let"), {"body": "say set $*"})
    await store.put(("macro", "ada", "each"), {"body": "say every $*"})
    await game.restart()
    ada = await game.join("Ada")
    assert said(await ada("old")) == ["set x = 5", "every a in b: 6"]
    assert said(await run(ada, "let y = 2")) == ["set y = 2"]
    assert said(await run(ada, "let y = long 2; say ${y.value}")) == ["xx"]


async def test_a_world_files_verb_called_let_keeps_its_macros(game):
    await game.start(
        yaml="""
start: a
rooms:
  a: {title: A, exits: {east: b}, macros: {m: east; let x = 5, dead: each a in b}}
  b: {title: B, commands: {let: {args: {text: str}, code: args.text}}}
"""
    )
    assert (await (await game.join("Ada"))("m")).text.endswith("\nx = 5")


async def test_speech_and_the_reply_are_capped_and_listeners_stay(game, ada):
    bob = await game.join("Bob")
    await ada("macro create nine " + "say $*;" * 9)
    reply = await run(ada, "nine $*;" * 6, "漢" * 2000)
    assert (reply.code, "may say at most 20,000" in reply.text) == ("too_large", True)
    assert (await bob("look")).ok
    assert len([event for event in bob.events if event.type == "say"]) == 10
    reply = await run(ada, "long 60000;" * 5)
    assert (reply.code, len(reply.data["steps"])) == ("too_large", 4)


async def test_others_get_a_turn_between_steps(game, ada):
    await ada("macro create m " + "who;" * 20)
    session, turns = game.server.world.entity("Ada").sessions[0], 0
    running = asyncio.create_task(game.server.dispatcher.run(session, "m"))
    while not running.done():
        turns += 1
        await asyncio.sleep(0)
    assert running.result().ok
    assert turns >= 20


async def test_long_macros_hold_little_and_nothing_once_their_owner_has_left(game, ada):
    for n in range(100):
        assert (await ada(f"macro create m{n} say {n} " + '$1 "' * 1990)).ok
    await game.restart()
    ada = await game.join("Ada")

    def held():
        gc.collect()
        ours = tracemalloc.Filter(True, "*/macros/personal.py", all_frames=True)
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([ours]).traces)

    tracemalloc.start(8)
    try:
        assert (await ada("help m7")).ok
        assert 800_000 < held() < 2 * 2**20
        await ada("quit")
        await until(lambda: not game.server.world.online)
        assert held() < 100_000
    finally:
        tracemalloc.stop()


async def test_the_showcase_has_one_that_works_offline(game):
    await game.start("showcase", rate_limits=True)
    lines = said(await (await game.join("Ada", "stacks"))("brief time lock"))
    assert lines[0].startswith("The best page is ")
    assert [line[:16] for line in lines[1:]] == ["corpus://manual/"] * 3


async def test_a_ban_stops_a_running_macro(game, ada):
    bob = await game.join("Bob")
    await bob("macro create m " + "emote ticks; long 1;" * 10)
    run_as = game.server.dispatcher.run
    sessions = {name: game.server.world.entity(name).sessions[0] for name in ("Ada", "Bob")}
    running = asyncio.create_task(run_as(sessions["Bob"], "m"))
    await ada.hear("emote")
    assert (await run_as(sessions["Ada"], "ban Bob")).ok
    assert (await running).failure.code == "denied"


async def test_the_data_that_steps_give_is_capped(ada):
    await ada("macro create ten " + "let r = long 65000;" * 10)
    reply = await run(ada, "ten;" * 8)
    assert (reply.code, "8 MiB of data" in reply.text) == ("too_large", True)
