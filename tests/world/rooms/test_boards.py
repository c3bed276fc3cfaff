"""Boards and notebooks: what is kept, who sees it, and what a time lock hides."""

import json

import pytest

from tests.support.library import publish
from tests.support.model import MODEL, model_settings, script
from toolrooms.world.loading.checking import slips

WORLD = """
start: hall
everywhere: [web]
rooms:
  hall:
    title: Hall
    exits: {north: annex, down: past, east: team}
    tools: [search, {use: board, name: team}]
    agents: {Clerk: You keep notes.}
  annex: {title: Annex, tools: [{use: board, name: Team}]}
  team: {title: Team, tools: [board]}
  past: {title: Past, asof: 2025-03-01, tools: [search, {use: board, name: team}]}
"""
GAZETTE = "search barrage engine:corpus:gazette"


@pytest.fixture
async def pair(game):
    allowed = f"127.0.0.1:{game.upstream.port}"
    model = model_settings(game.upstream)
    await game.start(yaml=WORLD, fetch_allow=allowed, agent_tools="json", **model)
    return await game.join("Ada"), await game.join("Bob")


async def texts(player, line="board"):
    return [(one["number"], one["text"]) for one in (await player(line)).data["entries"]]


async def test_a_pin_keeps_its_source_on_a_shared_board_through_a_restart(pair, game):
    ada, bob = pair
    hit = (await bob(f"{GAZETTE} before:2025-04-01")).data["results"][1]
    assert (await bob("pin 99")).code == (await bob("pin")).code == "not_found"
    await bob("pin 2 see the cost")
    await game.restart()
    ada = await game.join("Ada", "annex")
    [entry] = (await ada("board COST see")).data["entries"]
    bound = "2025-04-01T00:00:00Z"
    kept = {"title": hit["title"], "url": hit["url"], "date": hit["published"], "bound": bound}
    assert (entry["source"], entry["author"]) == (kept, "Bob")
    assert entry["stamp"] == "2026-10-01T12:00:00Z"
    await ada("goto team")
    assert await texts(ada) == []


async def test_the_page_just_read_is_exported_with_its_text_left_as_text(pair, upstream):
    ada, _ = pair
    url = publish(upstream, "tides(1)", "High water at six.", date="2024-02-03")
    await ada(f"web fetch {url}")
    await ada("pin good <b>table</b> here")
    await ada("note # [x](javascript:y)")
    link = f"[tides(1)]({upstream.base}/pages/tides%281%29)"
    assert (await ada("board export")).data["markdown"].split("\n") == [
        "# Board: team",
        "",
        rf"- {link} \[1\]: good \<b\>table\</b\> here (Ada, 2026-10-01T12:00:00Z)",
        r"- \# \[x\](javascript:y) (Ada, 2026-10-01T12:00:00Z)",
        "",
        "## Sources",
        "",
        f"1. {link} (2024-02-03)",
        "",
    ]


async def test_notes_follow_a_lock_as_it_advances_and_later_ones_leave_no_sign(pair):
    ada, bob = pair
    await ada("timelock Bob 2024-01-01")
    await bob("note january")
    before = (await bob("board")).data
    today = (await ada("note the outcome")).data["entry"]
    assert (await bob("board")).data == before
    assert (await bob("board outcome")).data["total"] == 0
    await ada("grant Bob admin")
    for hidden in (2, today["id"]):
        assert (await bob(f"unpin {hidden}")).code == "not_found"
    await ada("timelock Bob 2024-02-01")
    assert (await bob("note february")).data["entry"]["number"] == 2
    assert await texts(bob) == [(2, "february"), (1, "january")]
    await ada("timelock Bob 2024-01-15")
    assert "february" not in (await bob("board export")).text


async def test_what_was_found_before_a_lock_was_tightened_cannot_be_pinned(pair):
    ada, _ = pair
    for bound, code in [("", "time_locked"), ("2025-06-01", "time_locked"), ("2025-02-01", None)]:
        await ada("goto hall")
        await ada(f"{GAZETTE} before:{bound}" if bound else GAZETTE)
        assert (await ada("read 1")).ok
        await ada("down")
        assert (await ada("pin 1")).code == (await ada("notebook pin")).code == code
    assert [e["stamp"] for e in (await ada("board")).data["entries"]] == ["2025-03-01T00:00:00Z"]


async def test_unpin_takes_the_entry_that_was_shown_and_only_ones_own(pair):
    ada, bob = pair
    await ada("note a")
    await bob("note b")
    await bob("note c")
    assert (await bob("unpin 1")).code == "denied"
    await ada("unpin 1")
    assert (await bob("unpin 2")).data["entry"]["text"] == "b"
    assert (await bob("unpin 2")).code == "not_found"
    assert await texts(bob) == [(1, "c")]


async def test_pages_and_limits(pair):
    ada, bob = pair
    await bob("macro create ten " + "; ".join(["note n"] * 10))
    for _ in range(100):
        await bob("ten")
    assert (await bob("note more")).code == "too_large"
    assert (await bob("note " + "x" * 2001)).code == "usage"
    assert (await ada("note n mine")).ok
    first = (await ada("board n")).data
    assert (first["total"], (await texts(ada, first["next"]))[0][0]) == (1001, 981)
    await ada("timelock Bob 2024-01-01")
    assert (await bob("note a full board would betray what is hidden")).ok


async def test_a_search_follows_what_has_changed_since_the_last_one(pair, game):
    ada, bob = pair
    await bob("note Résumés of the crews")
    await ada("note The crew was paid")
    assert [number for number, _ in await texts(ada, "board crew")] == [2, 1]
    assert await texts(ada, "board resu") == [(1, "Résumés of the crews")]
    await ada("unpin 2")
    await ada("note A new crew")
    assert await texts(ada, "board crew ada") == [(2, "A new crew")]
    assert await texts(ada, "board removed") == []
    world = game.server.world
    await world.accounts.remove(world.entities["bob"])
    assert await texts(ada, "board removed") == [(1, "Résumés of the crews")]


async def test_a_notebook_is_private_and_goes_with_its_account(pair, game):
    ada, bob = pair
    await bob("notebook note one")
    await bob("note two private:true")
    await bob("note shared")
    assert await texts(bob, "notebook") == [(2, "two"), (1, "one")]
    assert await texts(ada, "notebook") == []
    await ada("build code peek -- await ctx.run('board private:true')")
    assert (await bob("peek")).code == "denied"
    world = game.server.world
    await world.accounts.remove(world.entities["bob"])
    bob = await game.join("Bob")
    assert await texts(bob, "notebook") == []
    assert [e["author"] for e in (await bob("board")).data["entries"]] == ["Bob (removed)"]
    assert (await bob("unpin 1")).code == "denied"


async def test_a_resident_reads_and_writes_under_its_askers_lock(pair, upstream):
    ada, bob = pair
    await ada("note the outcome")
    await ada("timelock Bob 2024-01-01")
    steps = [{"tool": "note", "arguments": {"text": "asked"}}, {"tool": "board", "arguments": {}}]
    script(upstream, *({"step": step} for step in [*steps, {"answer": "Done."}]))
    await bob("tell Clerk take a note")
    await bob.hear("tell")
    shown = json.dumps(upstream.seen(MODEL)[-1].json()["messages"])
    assert "by Clerk, 2024-01-01" in shown and "the outcome" not in shown


async def test_a_macro_of_the_whole_world_wins_too(game):
    await game.start(
        yaml="start: a\nmacros: {note: say $*}\nrooms: {a: {title: A, tools: [board]}}"
    )
    assert (await (await game.join("Ada"))("note hello")).text == 'You say, "hello"'


@pytest.mark.parametrize("word", ["note", "pin", "board", "watch", "invite", "notebook", "unpin"])
async def test_what_users_had_already_named_so_still_wins(game, word):
    kits = "tools: [board, watch]"
    await game.start(
        yaml=f"""
start: a
rooms:
  a: {{title: A, {kits}, exits: {{{word}: b, north: c, south: d}}}}
  b: {{title: B, {kits}, commands: {{{word}: {{args: {{text: str}}, code: args.text}}}}}}
  c: {{title: C, {kits}, macros: {{{word}: say filed $*}}}}
  d: {{title: D, {kits}}}
"""
    )
    ada = await game.join("Ada")
    assert list(slips(game.server.world.layout)) == []
    assert (await ada(word)).data["room"] == "b"
    for rest in ("list", "export"):
        assert (await ada(f"{word} {rest}")).text == rest
    await ada("goto c")
    assert "filed list" in (await ada(f"{word} list")).text
    await ada("goto d")
    await ada(f"macro create {word} say own $*")
    assert "own list" in (await ada(f"{word} list")).text
    assert (await ada(f"macro publish {word}")).ok
    await game.restart()
    assert "own export" in (await (await game.join("Bob", "d"))(f"{word} export")).text
