"""What releases stored. Never remake these files: a later format must migrate them.

The store and the backup hold one world, played from world-1.yaml. Ada is an admin in the
Library, who has carried, built, searched and made one of most things. Bob is a time-locked builder
who ignores Cy and has a message waiting. Cy is banned.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.support import corpora
from tests.support.clients import PASSWORD
from tests.support.doors import Http
from tests.support.model import MODEL, model_settings, script
from tests.support.process import toolrooms
from toolrooms.engine.corpus.documents import title_key, url_key
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.storage.backup import restore

FIXTURES = Path(__file__).parent / "fixtures"
TOKEN = "tr_34a238a70cac901f1be6ef5913c0bc8b3810bb672804b895320c519dabe18731"


def unzip(name, to):
    to.parent.mkdir()
    to.write_bytes(gzip.decompress((FIXTURES / name).read_bytes()))


@pytest.fixture(params=["store", "backup"])
async def ada(request, game, tmp_path, upstream):
    if request.param == "store":
        unzip("store-1.mdb.gz", tmp_path / "data/data.mdb")
    else:
        restore(FIXTURES / "backup-1.gz", tmp_path / "data", overwrite=False)
    await game.start(str(FIXTURES / "world-1.yaml"), **model_settings(upstream))
    return await game.join("Ada")


async def test_accounts_and_what_they_hold(ada, game):
    bob = await game.join("Bob")
    assert "find tides" in (await ada("trace")).text
    assert (await ada("look")).data["room"] == "library"
    assert (await ada("look me")).data["description"] == "Keeps the café's ledger."
    assert (await ada("inventory")).data["items"] == ["lamp"]
    assert (await ada("set")).data["width"] == "72"
    roles = {one["name"]: one["role"] for one in (await ada("who")).data["online"]}
    assert roles == {"Ada": "admin", "Bob": "builder", "Keeper": "player", "Porter": "player"}
    assert "see you at noon" in bob.greeting
    assert (await bob("look")).data["asof"] == "2024-11-04T00:00:00Z"
    assert (await bob("ignore")).data["ignoring"] == ["Cy"]
    assert (await ada("revoke Bob world.code")).ok
    cy = await game.wire()
    cy.send(f"connect Cy {PASSWORD}")
    await cy.until("banned")
    async with Http(game.server.http_port, TOKEN) as http:
        assert (await http("look")).ok


async def test_what_tools_and_agents_kept(ada, upstream):
    assert (await ada("find tides engine:hn")).cached
    assert "Kites that harvest tides" in (await ada("idea show 1")).text
    assert (await ada("spend")).data["total"] == 0.00014
    script(upstream, "Blue.")
    await ada("say Keeper, which door?")
    await ada.hear("say")
    assert "the blue door" in json.dumps(upstream.seen(MODEL)[0].json()["messages"])


async def test_what_builders_made(ada, game):
    await ada("south")
    assert (await ada("add 1")).text == "Total 6"
    assert 'You say, "Hello, you"' in (await ada("greet you")).text
    remote = (await ada("connect list")).data["connectors"][1]
    assert (remote["name"], remote["sends"]) == ("remote", ["authorization"])
    assert "scripted double" in (await ada("build history loft")).text
    newcomer = await game.join("Dee")
    assert (await newcomer("up")).data["verbs"] == ["double", "greet"]
    assert (await newcomer("double 21")).text == "42"


async def test_the_world_file():
    done = await toolrooms("check", FIXTURES / "world-1.yaml")
    assert done.status == 0, done.out + done.err


def test_the_corpus():
    unzip("corpus-1.db.gz", Path("corpora/old.db"))
    assert corpora.ids("old", '"moon pulls" sea') == ["tides", "boats"]
    assert "The moon pulls the sea." in corpora.run("get", "old", "tides").out
    (vectors,) = json.loads(corpora.run("vectors", "old", "--json").out)
    assert (vectors["vectors"], vectors["dims"], vectors["missing"]) == (3, 4, 0)


def test_the_corpus_of_format_2():
    """It was built, added to (with one repeat) and given three vectors."""
    unzip("corpus-2.db.gz", stored := Path("corpora/two.db"))

    def ids(query, *flags):
        return corpora.ids("two", query, "--bm25", *flags)

    assert (ids("C++"), ids("sank"), ids("late")) == (["code"], ["ferry"], [])
    assert ids('"night ferry" late', "--before", "2024-04-01") == ["ferry", "late"]
    common = corpora.search("two", '"high tide"', "--bm25", "--before", "2024-01-16")
    assert (common["total"], common["results"][0]["docid"]) == (151, "t014")
    index = Index.latest(stored)
    assert index.find_by("url", url_key("port.example/ferry"), None).docid == "ferry"
    assert index.find_by("title", title_key("FERRY"), None).text == "The night ferry sank."
    assert (index.digest[:12], index.vector_sets[0].vectors) == ("cb3ce8caea35", 3)


def test_the_corpus_of_format_3():
    """It was built, added to twice, given vectors, and had the document `gone` removed."""
    shutil.copytree(FIXTURES / "corpus-3", "corpora")
    assert corpora.ids("port", '"ceasefire talks" US 100000', "--bm25") == ["talks"]
    assert corpora.ids("port", "ferry", "--bm25", "--after", "2024-03-01") == ["ferry"]
    assert "will sail" in corpora.run("get", "port", "ferry", "--before", "2024-04-01").out
    assert corpora.run("get", "port", "gone").status == 1
    index = Index.latest(Path("corpora/port.db"))
    assert (index.digest_at(None)[:12], index.vector_sets[0].vectors) == ("4e0a800e0a4d", 3)


def test_a_corpus_of_format_3_with_common_words():
    """All its documents have `tide`, and `chant` has it 300 times. `t007` was revised in June."""
    shutil.copytree(FIXTURES / "corpus-3-common", "corpora")
    then = corpora.search("tides", "tide", "--bm25", "--before", "2024-02-01")
    assert (then["total"], then["results"][0]["docid"]) == (241, "chant")
    assert corpora.search("tides", '+"high tide"', "--bm25")["total"] == 239
    assert corpora.ids("tides", "walrus", "--bm25") == ["chant"]
    (vectors,) = Index.latest(Path("corpora/tides.db")).vector_sets
    assert (vectors.vectors, vectors.missing, vectors.skipped) == (2, 240, 1)


async def test_the_evidence():
    done = await toolrooms("research", "--replay", FIXTURES / "evidence-1.json", "--json")
    dossier = json.loads(done.out)
    assert "14.5 metres" in dossier["passages"][0]["text"]
    assert [line["tag"] for line in dossier["checked"]] == ["verified"]


def test_a_list_of_followed_addresses_opens_with_its_waiting_capture(tmp_path):
    unzip("follow-1.gz", tmp_path / "corpora/c.follow")
    listed = corpora.run("follow", "c").out
    assert listed == "http://127.0.0.1:1/feed  feed, last read 2026-01-05T09:00:00Z\n"
    corpora.run("update", "c")
    assert corpora.ids("c", "ferry", "--before", "2026-01-06") == ["http://127.0.0.1:1/ferry"]


async def test_evidence_of_format_2():
    done = await toolrooms("research", "--replay", FIXTURES / "evidence-2.json", "--json")
    (passage,) = json.loads(done.out)["passages"]
    assert passage["text"].startswith("The UK tide") and passage["published"].startswith("2024-05")
