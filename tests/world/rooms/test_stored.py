"""Boards, a watch and an invitation as format 1 stored them. Never remake the fixture."""

import gzip

import pytest

from tests.support.process import ROOT
from toolrooms.engine.failures import SetupError

WORLD = """
start: hall
rooms:
  hall: {title: Hall, tools: [search, {use: board, name: team}, watch]}
  den: {title: Den, members: [Ada, Cy], tools: [board]}
"""


@pytest.fixture
async def bob(game, tmp_path, web):
    (tmp_path / "data").mkdir()
    packed = (ROOT / "tests/fixtures/sharing-1.mdb.gz").read_bytes()
    (tmp_path / "data/data.mdb").write_bytes(gzip.decompress(packed))
    await game.start(yaml=WORLD)
    return await game.join("Bob")


async def test_it_opens_whole(bob, web, later):
    assert (await bob("board")).text.split("\n") == [
        "Board: team",
        " 2. Tides two",
        "    https://two.example/",
        "    undated",
        "    café prices",
        "    by Bob, 2026-10-01T12:00:00Z",
        " 1. written under a lock",
        "    by Bob, 2024-01-01",
    ]
    assert "mine alone" in (await bob("notebook")).text
    web.append("three")
    await later(hours=1)
    assert (await bob("watch list")).data["watches"][0]["reported"] == 1
    assert (await bob("goto den")).ok and "for the den" in (await bob("board")).text
    assert (await bob("invite")).data["members"] == ["Ada", "Bob"]


@pytest.mark.parametrize("table", ["watch", "schedule", "member"])
async def test_a_newer_record_stops_start_up(bob, game, table):
    store = game.server.world.store
    key, record = store.items((table,))[0]
    await store.put(key, record | {"format": 2})
    with pytest.raises(SetupError, match="format 2, which is newer"):
        await game.restart()
