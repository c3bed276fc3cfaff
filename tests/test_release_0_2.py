"""What 0.2.0 stored, as it wrote it. Never remake these files: a later format must migrate them.

The store and the backup hold one world. `secrets.json` has the tokens and codes that it gave out.
Ada is its admin. Cy, a builder, was removed while it ran, and Eve after it had stopped.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from mcp.server.auth.provider import RefreshToken
from mcp.shared.auth import OAuthClientInformationFull

from tests.connectors.servers.protected_server import Authority
from tests.gateways.test_oauth import App
from tests.support.backtests import backtest, rows, score
from tests.support.broker import Broker
from tests.support.clients import Player
from tests.support.doors import Http
from tests.support.mcp_servers import PLAIN, on_loopback, starts
from tests.support.model import model_variables
from tests.support.process import ROOT, toolrooms
from toolrooms import SetupError, export_backtest

FIXTURES = ROOT / "tests/fixtures/release-0.2"
SECRETS = json.loads((FIXTURES / "secrets.json").read_text())
PORT = 28471
"""Records that are kept by an address name this port. Only the test of a login listens there."""


@pytest.fixture
def start(game, upstream, monkeypatch):
    shutil.copy(FIXTURES / "world.yaml", ".")
    shutil.copy(PLAIN, ".")
    monkeypatch.setenv("PORT_API", f"{upstream.base}/port")

    async def start(source="store", **settings):
        if source == "backup":
            done = await toolrooms("restore", FIXTURES / "backup.gz", "--data", "data")
            assert done.status == 0, done.err
        else:
            Path("data").mkdir()
            packed = (FIXTURES / "store.mdb.gz").read_bytes()
            Path("data/data.mdb").write_bytes(gzip.decompress(packed))
        await game.start("world.yaml", **settings)
        return await game.join("Ada")

    return start


@pytest.mark.parametrize("source", ["store", "backup"])
async def test_tokens_tickets_invitations_and_apps_go_on_working(start, game, source):
    ada, port = await start(source), game.server.http_port
    labels = {one["label"] for one in (await ada("token list")).data["tokens"]}
    assert labels == {"reader", "full", "Notes"}
    assert (await game.socket("Ada", "resume", SECRETS["ticket"])).first.kind == "welcome"

    dee = await Player.join(game.server.telnet_port, "Dee", "create", SECRETS["invitation"])
    assert (await dee("connect list")).ok
    dee.wire.close()

    app, tokens = App(game), SECRETS["app_tokens"]
    app.client = SECRETS["app"]
    assert await app.admitted(tokens, "/mcp/rooms/hall") and not await app.admitted(tokens)
    assert await app.admitted(await app.refresh(tokens), "/mcp/rooms/hall")
    assert await app.admitted(await app.connect())

    async with Http(port, SECRETS["limited"]) as limited, Http(port, SECRETS["token"]) as full:
        codes = [(await limited(line)).code for line in ("board", "note no", "east")]
        assert codes == [None, "denied", "denied"]
        game.clock.advance(days=8)
        assert (await limited("board")).status == 401 and (await full("note yes")).ok


async def test_saved_and_live_edits_macros_and_removed_accounts(start, game):
    ada = await start()
    assert 'You say, "at home"' in (await ada("seen")).text
    assert "Eve (removed)" in (await ada("board")).text
    assert (await (await game.join("Eve"))("wave")).code == "unknown_command"
    await ada("goto shed")
    assert [one["text"] for one in (await ada("board")).data["entries"]] == ["from the second shed"]

    await game.join("Cy")
    await ada("goto loft")
    assert (await ada("greet")).code == "denied"
    assert [(await ada(f"{verb} 2")).text for verb in ("double", "triple", "safe")] == list("466")
    assert "usage" in (await ada("safe x")).text
    file = Path("world.yaml")
    file.write_text(file.read_text().replace("args.n * 2", "args.n * 20"))
    await ada("build reload")
    assert (await ada("double 2")).text == "40"


async def test_what_connectors_kept_and_the_calls_that_wait(start, game, upstream):
    upstream.on("port/berths/7", {"ship": "Petrel"})
    ada = await start()
    cached = await ada("count")
    assert (cached.data["text"], cached.cached, starts(game.folder)) == ("call 2", True, 0)
    assert "Petrel" in (await ada("berth 7")).text
    assert (await ada("about")).data["structured"]["env"]["TEA_KEY"] == "[key]"
    async with Http(game.server.http_port, SECRETS["bot"]) as bot:
        for number, said in ((1, "café"), (2, "relayed")):
            assert (await ada(f"approve {number}")).data["approvals"][0]["state"] == "done"
            assert said in (await bot(f"approvals {number}")).data["approvals"][0]["outcome"]


async def test_a_connectors_login_renews_itself(start, game):
    authority, login = Authority(), SECRETS["login"]
    client = OAuthClientInformationFull(**login["client"])
    authority.clients[client.client_id] = client
    token = login["refresh_token"]
    authority.refresh[token] = RefreshToken(token=token, client_id=client.client_id, scopes=[])
    async with on_loopback(authority.app, PORT):
        ada = await start(fetch_allow=[f"127.0.0.1:{PORT}"])
        assert (await ada("connect call safe whoami")).text == "You hold [key]."
        await game.stop()


async def test_receipts_turns_and_what_was_learnt_of_engines(start, game):
    broker = Broker(game.folder / "broker")
    await broker.start()
    try:
        searxng = f"http://127.0.0.1:{PORT}/searx"
        ada = await start(mqtt=broker.url(), rate_limits=True, searxng_url=searxng)
        scout = await broker.client("scout", SECRETS["scout"])
        assert "received before" in (await scout("note sent once", id="n1")).text
        assert (await ada("sources")).data["pool"]["members"] == ["bing", "mojeek", "qwant"]
        bob = await game.join("Bob")
        assert (await bob("search ebb engine:hn")).code == "rate_limited"
    finally:
        await game.stop()
        await broker.stop()


async def test_a_newer_credential_stops_start_up(start, game):
    await start()
    key, record = game.server.world.store.items(("credential",))[0]
    await game.server.world.store.put(key, record | {"format": 2})
    with pytest.raises(SetupError, match="format 2"):
        await game.restart()


async def test_a_teams_judged_episode_is_replayed_resumed_and_scored(upstream):
    shutil.copytree(FIXTURES / "episode", ".", dirs_exist_ok=True)
    stored, command = json.loads(Path("scores.json").read_text()), "python3 agent.txt"
    run = ("questions.jsonl", command, "--agent", command, "--team", "--corpus", "gazette")
    run += ("--episode", "2025-05-14..2025-05-17")
    for scores in (
        await backtest(*run, "--judge", "--replay", "."),
        await backtest(*run, "--judge", out=".", env=model_variables(upstream)),
        await score("questions.jsonl", out="."),
    ):
        assert (scores["episode"], scores["inexact"]) == (stored["episode"], 0)
    assert rows()["Agent1/mayor"]["reward"] == pytest.approx(0.96) and not upstream.requests


async def test_a_round_with_the_built_in_agent_is_replayed_exported_and_scored(upstream):
    shutil.copytree(FIXTURES / "round", "old")
    flags = ("--resolutions", "old/resolved.json", "--replay", "old")
    for scores in (
        await backtest("old/round.json", "builtin", *flags),
        await score("old/resolved.json", out="old"),
    ):
        assert scores["forecastbench"]["overall"] == pytest.approx(0.29)
        assert (scores["scored"], scores["unrecorded"], scores["inexact"]) == (3, 0, 0)
    assert export_backtest("old", "sent.json", organization="Us") == 3 and not upstream.requests
