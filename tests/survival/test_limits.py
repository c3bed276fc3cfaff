"""The limits of play, each just below and just above. Other limits are tested with their parts."""

from pathlib import Path

import pytest

from tests.support import corpora
from tests.support.clients import PASSWORD, Wire
from tests.support.doors import Http, agent_token
from tests.support.process import ROOT
from tests.support.services import article
from toolrooms.engine.research import evidence

AT_AND_OVER = {
    "line": ("look" + " " * 8188, " ", "too_large"),
    "speech": ("say " + "x" * 2000, "x", "usage"),
    "description": ("describe " + "x" * 2000, "x", "usage"),
    "query": ("find engine:hn " + "x" * 400, "x", "too_large"),
    "engines": ("find tides engine:" + ",".join(["hn"] * 24), ",hn", "usage"),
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


async def test_ignoring_stops_at_100(ada, game):
    for n in range(101):
        await game.server.world.accounts.create(f"P{n}")
    codes = [(await ada(f"ignore P{n}")).code for n in range(101)]
    assert codes == [None] * 100 + ["too_large"]


async def test_ideas_stop_at_200(game):
    await game.start("showcase")
    ada = await game.join("Ada", "reading-room")
    codes = [(await ada(f"idea add Kite {n}")).code for n in range(201)]
    assert codes == [None] * 200 + ["too_large"]


async def test_a_url_has_at_most_4096_characters(game, upstream):
    upstream.on("page", article("The tide came in. " * 40))
    await game.start(fetch_allow=f"127.0.0.1:{upstream.port}")
    ada, url = await game.join("Ada"), f"{upstream.base}/page/".ljust(4096, "x")
    assert (await ada(f"web fetch {url}")).ok
    assert "at most 4096" in (await ada(f"web fetch {url}x")).text


async def test_a_burst_of_commands_is_three_seconds_worth(game):
    await game.start(rate_limits=True, commands_per_second=4)
    async with Http(game.server.http_port, await agent_token(game)) as http:
        assert [(await http("look")).status for _ in range(13)] == [200] * 12 + [429]
        game.clock.advance(seconds=1)
        assert (await http("look")).ok


async def test_http_connections_in_all(game):
    await game.start(http_connections=2)
    wires, statuses = [], []
    for _ in range(3):
        wires.append(await Wire.open(game.server.http_port))
        wires[-1].send("GET /healthz HTTP/1.1\r\nHost: localhost\r\n")
        statuses.append((await wires[-1].until("\r\n")).split()[1])
    for wire in wires:
        wire.close()
    assert statuses == [b"200", b"200", b"429"]


def test_a_corpus_s_ids_lines_and_queries():
    def build(docid="a", size=100):
        line = corpora.jsonl([{"docid": docid, "text": "tide"}]).rstrip()
        Path("in.jsonl").write_text(line.ljust(size - 1) + "\n")
        return corpora.run("build", "c", "in.jsonl", "--replace")

    assert "1 to 500 characters" in build(docid="x" * 501).err
    assert "over 16,000,000 characters" in build(size=16_000_001).err
    assert build(docid="x" * 500, size=16_000_000).status == 0
    assert corpora.ids("c", "tide " * 4000) == ["x" * 500]
    assert "at most 20,000" in corpora.run("search", "c", "tide " * 4000 + "x").err


def test_a_file_too_large_for_a_corpus_or_for_evidence(tmp_path):
    (tmp_path / "notes").mkdir()
    with (tmp_path / "notes/big.txt").open("wb") as sparse:
        sparse.truncate(256 * 2**20 + 1)
    assert "limit of 64 MiB" in corpora.run("build", "c", "notes").err
    with pytest.raises(evidence.BadEvidence, match="limit of 256 MiB"):
        evidence.validate_evidence(tmp_path / "notes/big.txt")
    assert evidence.validate_evidence(ROOT / "tests/fixtures/evidence-1.json").sources
