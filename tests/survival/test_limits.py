"""The limits of play, each just below and just above. Other limits are tested with their parts."""

import pytest

from tests.support.clients import PASSWORD

AT_AND_OVER = {
    "line": ("look" + " " * 8188, " ", "too_large"),
    "speech": ("say " + "x" * 2000, "x", "usage"),
    "description": ("describe " + "x" * 2000, "x", "usage"),
    "query": ("find engine:hn " + "x" * 400, "x", "too_large"),
    "password": (f"password {PASSWORD} " + "x" * 256, "x", "usage"),
    "token label": ("token new " + "x" * 60, "x", "usage"),
    "room text": ("build describe " + "x" * 4000, "x", "usage"),
}


async def test_each_length_is_refused_just_above_its_limit_and_works_at_it(ada):
    for what, (line, more, code) in AT_AND_OVER.items():
        assert (await ada(line + more)).code == code, what
        assert (await ada(line)).ok, what


@pytest.mark.parametrize(("line", "limit"), [("tell Bob hello", 100), ("token new", 32)])
async def test_each_count_stops_at_its_limit(ada, game, line, limit):
    await game.server.world.accounts.create("Bob")
    assert all([(await ada(line)).ok for _ in range(limit)])
    assert (await ada(line)).code == "too_large"


async def test_a_name_has_at_most_24_characters(game):
    await game.start()
    wire = await game.wire()
    wire.send(f"create {'a' * 25} {PASSWORD}")
    await wire.until("A name is 2 to 24")
    assert "Welcome" in await wire.type(f"create {'a' * 24} {PASSWORD}")


async def test_endless_negotiation_and_endless_login_attempts_are_cut_off(game):
    await game.start()
    negotiator, guesser = await game.wire(), await game.wire()
    negotiator.send(b"\xff\xfa\x18" + b"x" * 30_000 + b"\xff\xf0")
    assert "Welcome" in await negotiator.type(f"create Ada {PASSWORD}")
    negotiator.send(b"\xff\xfa\x18" + b"x" * 33_000)
    await negotiator.rest()
    guesser.send("connect Nobody guess\r\n" * 10)
    assert b"Too many attempts" in await guesser.rest()
