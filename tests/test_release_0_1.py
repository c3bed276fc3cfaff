"""What version 0.1.0 stored for a team. Never remake these files: a later format must migrate them.

Ada is the admin. She has pinned, watched, made macros, invited Bob to the den and edited it.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.support import corpora
from tests.support.backtests import backtest
from tests.support.doors import Http
from tests.support.model import MODEL, model_settings, script
from tests.support.process import ROOT
from toolrooms.engine.storage.backup import restore

STORED = ROOT / "tests/fixtures/release-0.1"
TOKEN = "tr_ab3c39622bb19e0721c42726f61f2779a8a4c660193c82f180ab957324cae2c2"
TICKET = "MloRFRQqkmDVYqlpu97IdlKBmSA_Cq9OeRwGHP6KbE0"


def unzip(name, to):
    Path(to).parent.mkdir()
    Path(to).write_bytes(gzip.decompress((STORED / name).read_bytes()))


@pytest.fixture(params=["store", "backup"])
async def ada(request, game, upstream):
    if request.param == "store":
        unzip("store.mdb.gz", "data/data.mdb")
    else:
        restore(STORED / "backup.gz", Path("data"), overwrite=False)
    await game.start(yaml=(STORED / "world.yaml").read_text(), **model_settings(upstream))
    return await game.join("Ada")


async def test_the_private_room(ada, game):
    bob = await game.join("Bob")
    assert "A quiet den." in (await bob("north")).text
    assert "the den's own" in (await bob("board")).text
    assert (await bob("count")).text == "2"
    assert (await bob("search barrage engine:corpus:gazette")).ok


async def test_what_ada_kept(ada, game, upstream):
    await ada("south")
    assert "worth a look" in (await ada("board")).text
    assert "mine alone" in (await ada("notebook")).text
    assert "every 1d" in (await ada("watch list")).text
    assert "barrage" in (await ada("top barrage")).text
    assert len((await ada("f barrage limit:2")).data["results"]) == 2
    script(upstream, "Under the mat.")
    await ada("say Keeper, where is the key?")
    await ada.hear("say")
    assert "the key is under the mat" in json.dumps(upstream.seen(MODEL)[0].json())


async def test_a_token_and_a_browsers_login(ada, game):
    async with Http(game.server.http_port, TOKEN) as http:
        assert (await http("look")).ok
    world = game.server.world
    assert world.accounts.tickets.valid(world.entity("Ada"), TICKET)


def test_a_corpus_with_versions_and_vectors():
    unzip("corpus-vectors.db.gz", "corpora/port.db")
    assert "will sail" in corpora.run("get", "port", "ferry", "--before", "2024-04-01").out
    assert "cancelled" in corpora.run("get", "port", "ferry").out
    assert corpora.ids("port", "toll", "--bm25") == ["toll"]
    (vectors,) = json.loads(corpora.run("vectors", "port", "--json").out)
    assert (vectors["vectors"], vectors["missing"], vectors["skipped"]) == (2, 1, 1)


async def test_a_backtest_of_that_corpus_replays():
    unzip("corpus.db.gz", "corpora/port.db")
    old = shutil.copytree(STORED / "backtest", "old")
    flags = ("--replay", old, "--world", "old/w.yaml")
    replayed = await backtest("old/questions.jsonl", "python3 old/agent.txt", *flags)
    assert replayed["brier"] == pytest.approx(0.64)
