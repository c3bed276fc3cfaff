import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from tests.support.clients import Message
from tests.support.doors import REVISIONS, Http, agent_token, mcp_client
from tests.support.services import GDELT, HN, hn
from tests.support.upstream import hang
from tests.support.waiting import until
from toolrooms.engine.scope import within

APRIL = datetime(2025, 4, 1, tzinfo=UTC)
POLLS = {"query": "barrage referendum", "sort": "date"}


@pytest.fixture
async def admin(game):
    await game.start(rate_limits=True)
    async with Http(game.server.http_port, await agent_token(game, role="admin")) as http:
        yield http


async def opened(admin, **body):
    response = await admin.post("/v1/runs", json={"asof": "2025-04-01", "room": "newsroom"} | body)
    assert response.status_code == 200, response.text
    return Message(response.json())


@asynccontextmanager
async def tools_of(game, run, revision="2026-07-28"):
    port = game.server.http_port
    path = run.mcp_url.removeprefix(f"http://127.0.0.1:{port}")
    async with mcp_client(port, run.token, path, revision) as client:
        yield client


@pytest.mark.parametrize("revision", REVISIONS)
async def test_a_run_searches_reads_and_forecasts_and_its_admin_sees_it_all(game, admin, revision):
    run = await opened(admin)
    async with tools_of(game, run, revision) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools][-3:] == ["read", "more", "forecast"]
        found = await client.call_tool("find", POLLS | {"before": "", "limit": ""})
        [text] = [block.text for block in found.content]
        assert "No keeps its lead" in text and "Islanders approve" not in text
        assert text.endswith("As of 2025-04-01.") and found.structured_content is None
        assert not (await client.call_tool("read", {"number": 1})).is_error
        assert not (await client.call_tool("archive", {"url": "gazette.example/no"})).is_error
        assert (await client.call_tool("forecast", {"probability": 2})).is_error
        assert (await client.call_tool("say", {})).is_error
        await client.call_tool("forecast", {"probability": 0.9})
    async with Http(game.server.http_port, run.token) as visitor:
        assert (await visitor("forecast 35% the polls: No leads")).ok
        record = Message((await admin.get(f"/v1/runs/{run.id}")).json())
        assert (record.forecast, record.reason, record.dollars) == (0.35, "the polls: No leads", 0)
        assert record.calls[0]["reply"]["text"] == text
        assert record.calls[0]["reply"]["data"]["results"]
        assert [one["command"].split()[0] for one in record.calls] == [
            *("find", "read", "archive", "forecast", "say", "forecast", "forecast")
        ]
        assert (await admin.delete(f"/v1/runs/{run.id}")).json() == record | {"ended": True}
        assert (await visitor("look")).status == 401
        assert (await admin.get(f"/v1/runs/{run.id}")).status_code == 404


async def test_in_process_runs_keep_apart_and_wait_out_the_command_rate(game):
    await game.start(rate_limits=True, commands_per_second=1)

    async def visit(chance):
        with await game.server.runs.open(APRIL, "Newsroom") as run:
            for line in [*["look"] * 10, f"forecast {chance}"]:
                assert (await run.dispatcher.run(run.session, line)).ok
        assert not (await run.dispatcher.run(run.session, "forecast 1")).ok
        return run.forecast.probability, len(run.calls)

    assert await asyncio.gather(visit(0.1), visit(0.2)) == [(0.1, 11), (0.2, 11)]


async def test_only_an_admin_opens_a_run_and_bad_input_names_its_cause(game, admin):
    run = await opened(admin)
    for token in (await agent_token(game, "Plain"), run.token):
        async with Http(game.server.http_port, token) as other:
            assert (await other.post("/v1/runs", json={"asof": "2025-04-01"})).status_code == 403
            assert (await other.get(f"/v1/runs/{run.id}")).status_code == 403
            assert (await other.delete(f"/v1/runs/{run.id}")).status_code == 403
    for body, status, cause in [
        ({}, 400, "asof"),
        ({"asof": "01/02/2025"}, 400, "ambiguous"),
        ({"asof": "2031-01-01"}, 400, "future"),
        ({"asof": "2025-04-01", "room": "newsrom"}, 404, "newsroom?"),
    ]:
        response = await admin.post("/v1/runs", json=body)
        assert response.status_code == status and cause in response.json()["text"]
    paths = (await admin.get("/openapi.json")).json()["paths"]
    assert "post" in paths["/v1/runs"] and {"get", "delete"} <= paths["/v1/runs/{id}"].keys()


async def test_a_run_expires(game, admin):
    short, usual = await opened(admin, seconds=60), await opened(admin)
    async with Http(game.server.http_port, short.token) as visitor:
        assert (await visitor("look")).asof == "2025-04-01T00:00:00Z"
        game.clock.advance(seconds=61)
        assert (await visitor("look")).status == 401
    assert (await admin.get(f"/v1/runs/{usual.id}")).status_code == 200
    game.clock.advance(hours=1)
    assert (await admin.get(f"/v1/runs/{usual.id}")).status_code == 404


async def test_a_forecast_can_be_read_after_its_run_has_expired(game, admin):
    run = await opened(admin, seconds=60)
    async with Http(game.server.http_port, run.token) as visitor:
        await visitor("forecast 0.4")
        game.clock.advance(seconds=61)
        assert (await visitor("forecast 0.9")).status == 401
    for ask in (admin.get, admin.delete):
        record = (await ask(f"/v1/runs/{run.id}")).json()
        assert (record["forecast"], record["ended"]) == (0.4, True)
    assert (await admin.get(f"/v1/runs/{run.id}")).status_code == 404


async def test_ending_a_run_ends_its_call_and_its_stream(game, admin, upstream):
    upstream.on(HN, hang)
    run = await opened(admin, room="library")
    async with Http(game.server.http_port, run.token) as visitor, visitor.events() as events:
        asking = asyncio.create_task(visitor("find tides engine:hn"))
        await until(lambda: upstream.seen(HN))
        await admin.delete(f"/v1/runs/{run.id}")
        assert "The run has ended." in (await asking).text
        assert [event.type async for event in events][-1] == "run"


async def test_a_search_that_lacks_a_source_fails_plainly(game, admin, upstream):
    upstream.on(HN, hn(("tides", "2020-01-01")))
    upstream.on(GDELT, "down", status=500)
    async with tools_of(game, await opened(admin, room="library")) as client:
        result = await client.call_tool("find", {"query": "tides"})
        assert result.is_error and "gdelt" in result.content[0].text


async def test_a_run_counts_its_own_spending(game):
    await game.start()
    one, other = [await game.server.runs.open(APRIL) for _ in range(2)]
    for _ in range(2):
        with within(entity=one.visitor.id):
            async with game.server.tools.spend.paying("model", 0.01) as bill:
                bill.dollars = 0.002
        game.clock.advance(days=1)
    assert (one.dollars, other.dollars) == (0.004, 0)


@pytest.mark.parametrize(
    ("typed", "kept"), [("35%. Polls", 0.35), ("0.7.", 0.7), ("1 %", None), ("1 per cent", None)]
)
async def test_a_forecast_is_what_was_meant_or_is_refused(game, typed, kept):
    await game.start()
    with await game.server.runs.open(datetime(2025, 4, 1, tzinfo=UTC)) as run:
        reply = await run.dispatcher.run(run.session, f"forecast {typed}")
    assert (reply.ok, run.record().forecast) == (kept is not None, kept)


async def test_a_hundred_rollouts_at_once_on_loopback_meet_no_limit_on_connections(game, admin):
    all_connected = asyncio.Barrier(100)

    async def rollout():
        run = await opened(admin)
        async with Http(game.server.http_port, run.token) as visitor:
            found = await visitor("find", POLLS)
            await all_connected.wait()
            return found.status, (await visitor("forecast 0.5")).status

    assert await asyncio.gather(*(rollout() for _ in range(100))) == [(200, 200)] * 100
