"""A store of format 1, in which Scout waits for Writer, who waits for an approval."""

import gzip

import pytest

from tests.support.model import model_settings
from tests.support.process import ROOT
from tests.support.residents import ended, play, results, shown_to
from toolrooms.engine.failures import SetupError

WORLD = """
start: hall
agents: [{name: Scout, delegates: [Writer]}, {name: Writer}]
rooms:
  hall: {title: Hall, tools: [{use: board, approve: admin}]}
"""


@pytest.fixture
async def ada(game, tmp_path):
    (tmp_path / "data").mkdir()
    packed = (ROOT / "tests/fixtures/residents-1.mdb.gz").read_bytes()
    (tmp_path / "data/data.mdb").write_bytes(gzip.decompress(packed))
    await game.start(yaml=WORLD, agent_tools="native", **model_settings(game.upstream))
    return await game.join("Ada")


async def test_the_log_opens_whole_and_the_open_tasks_go_on(ada, upstream):
    first = await ended(ada, "Scout", 1)
    assert (first["asker"], first["calls"], first["dollars"]) == ("Ada", 2, 0.00056)
    assert "Ada denied it: Too soon" in (await ada("approvals 1")).text
    play(upstream, Scout=["Scout is done."], Writer=["Writer is done."])
    assert '"text": "café prices"' in (await ada("approvals")).text
    await ada("approve 2")
    assert (await ended(ada, "Scout", 2))["answer"] == "Scout is done."
    assert "Writer is done." in results(shown_to(upstream, "Scout"))[0]
    assert [entry["text"] for entry in (await ada("board")).data["entries"]] == ["café prices"]


@pytest.mark.parametrize("table", ["resident-task", "resident-chain", "approval"])
async def test_a_newer_record_stops_start_up(ada, game, table):
    store = game.server.world.store
    key, record = store.items((table,))[0]
    await store.put(key, record | {"format": 2})
    with pytest.raises(SetupError, match="format 2"):
        await game.restart()
