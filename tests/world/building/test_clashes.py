"""A script that would hide an exit, and two builders who write one script."""

from tests.world.building.test_private_rooms import do

WORLD = "start: a\nrooms:\n  a: {title: A, exits: {down: b}}\n  b: {title: B}\n"


async def test_an_edit_that_hides_an_exit_says_so(game):
    await game.start(yaml=WORLD)
    ada = await game.join("Ada")
    for line in ("build code down -- 1", "build code d -- 1"):
        assert "hides the exit down, which now takes: go down" in (await do(ada, line)).text
    assert "hides" not in (await do(ada, "build code up -- 1")).text
    assert "hides the exit up" in (await do(ada, "build link up b")).text


async def test_a_stale_save_is_refused_and_its_text_is_given_back(game):
    await game.start(yaml=WORLD)
    ada, bob = await game.join("Ada"), await game.wire("Bob")
    await do(ada, "grant Bob admin")
    bob.send("build code sum")
    await bob.until("... ")
    await do(ada, "build code sum -- 1 + 1")
    bob.send("20 + 22")
    await bob.until("... ")
    refusal = await bob.type(".")
    assert "Not saved" in refusal and "Ada" in refusal and "20 + 22" in refusal
    assert (await ada("sum")).text == "2"
