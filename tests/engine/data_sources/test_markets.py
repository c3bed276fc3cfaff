"""Replies written here are made up, in the shapes that the services document."""

import json

import pytest

from tests.support.process import sample
from tests.support.services import FUTURE, sealed, unix
from tests.support.upstream import hang

GAMMA, CLOB = "gamma-api.polymarket.com", "clob.polymarket.com"
SITE, API = "api.elections.kalshi.com/v1/search", "api.elections.kalshi.com/trade-api/v2"
ASK = "markets rain asof:2024-11-01"


@pytest.fixture(autouse=True)
def empty_venues(upstream):
    upstream.on(GAMMA, {"events": None})
    upstream.on(f"{API}/series", {"series": []})
    upstream.on(f"{API}/historical/cutoff", {"market_settled_ts": "2026-07-01T00:00:00Z"})
    upstream.on(f"{API}/historical/markets", {"markets": []})


def polymarket(question, token, created="2024-01-01T00:00:00Z", **more):
    return {
        "question": question,
        "outcomes": '["Yes", "No"]',
        "outcomePrices": '["0.987", "0.013"]',
        "clobTokenIds": json.dumps([token, "0"]),
        "createdAt": created,
        "description": FUTURE,
        "umaResolutionStatus": FUTURE,
        **more,
    }


def prices(reply):
    return [(market["question"], market["probability"]) for market in reply.data["markets"]]


async def test_polymarket_gives_the_price_then_and_nothing_of_today(ada, upstream):
    markets = [
        polymarket("Rain in York?", "1", closed=True, closedTime="2024-12-01 02:07:01+00"),
        polymarket("Rain in Bath?", "1"),
        polymarket(f"Rain {FUTURE}, added later?", "1", created="2024-11-02T00:00:00Z"),
        polymarket(f"Rain {FUTURE}, no history?", "2"),
    ]
    upstream.on(GAMMA, {"events": [{"slug": "rain", "title": FUTURE, "markets": markets}]})
    history = [{"t": unix("2024-10-31T23:00"), "p": 0.4}, {"t": unix("2026-01-01"), "p": 0.987}]
    upstream.on(CLOB, lambda r: {"history": history if r.params["market"] == "1" else []})
    reply = await ada(ASK)
    assert sealed(reply) and "987" not in str(reply.data)
    assert prices(reply) == [("Rain in Bath?", 0.4), ("Rain in York?", 0.4)]
    assert "events_status" not in upstream.seen(GAMMA)[0].params


async def test_live_prices_leave_out_resolved_markets_and_last_ten_minutes(ada, upstream, game):
    markets = [polymarket("Rain soon?", "1"), polymarket("Rain last year?", "2", closed=True)]
    upstream.on(GAMMA, {"events": [{"markets": markets}]})
    assert prices(await ada("markets rain")) == [("Rain soon?", 0.987)]
    game.clock.advance(minutes=9)
    assert (await ada("data markets rain")).cached
    game.clock.advance(minutes=2)
    assert not (await ada("markets rain")).cached


async def test_kalshi_reads_the_historical_tier_and_hides_the_result(ada, upstream):
    settled = {
        "ticker": "RAIN-1",
        "event_ticker": "RAIN",
        "title": "Rain in York?",
        "open_time": "2024-10-01T00:00:00Z",
        "close_time": "2024-11-03T20:39:35Z",
        "result": FUTURE,
        "last_price_dollars": "0.9870",
    }
    later = settled | {"ticker": "RAIN-2", "title": f"Rain {FUTURE}", "open_time": "2024-11-02"}
    candles = [
        {"end_period_ts": unix("2024-10-31T22:00"), "price": {"close": 43}},
        {
            "end_period_ts": unix("2024-10-31T23:00"),
            "price": {"close": None},
            "yes_bid": {"close": "0.0000"},
            "yes_ask": {"close": "1.0000"},
        },
        {"end_period_ts": unix("2024-11-01T01:00"), "price": {"close": "0.9870"}},
    ]
    upstream.on(f"{API}/series", {"series": [{"ticker": "KXRAIN", "title": "Rain"}]})
    upstream.on(f"{API}/series/", {"error": {"code": "not_found"}}, 404)
    upstream.on(f"{API}/events", {"events": [{"event_ticker": "RAIN", "title": "Rain"}]})
    upstream.on(f"{API}/historical/markets", {"markets": [settled, later]})
    upstream.on(f"{API}/historical/markets/", {"candlesticks": candles})
    reply = await ada(ASK)
    assert sealed(reply) and "987" not in str(reply.data) and "20:39" not in str(reply)
    assert prices(reply) == [("Rain in York?", 0.43)]
    assert "status" not in upstream.seen(f"{API}/events")[0].params


async def test_one_venue_down_is_trouble_and_both_a_failure(ada, upstream):
    upstream.on(GAMMA, "<html>Cloudflare</html>", 403)
    reply = await ada("markets rain")
    assert reply.ok and reply.troubles == {"polymarket": "blocked"}
    upstream.on(SITE, {"error": "too many requests"}, 429)
    assert (await ada("markets snow")).code == "upstream_failed"


async def test_recorded_polymarket_replies(ada, upstream):
    upstream.on(GAMMA, sample("polymarket/public_search.json"))
    assert prices(await ada("markets bitcoin"))[0][1] == 0.9995
    upstream.on(CLOB, sample("polymarket/prices_history.json"))
    assert prices(await ada("markets bitcoin asof:2026-05-22T17:30Z"))[0][1] == 0.97
    for name in ("market_resolved", "market_legacy_zero_prices"):
        market = json.loads(sample(f"polymarket/{name}.json"))
        upstream.on(GAMMA, {"events": [{"markets": [market]}]})
        reply = await ada(f"markets -- {market['question']}")
        assert (prices(reply), reply.trouble) == ([], [])


async def test_recorded_kalshi_replies(ada, upstream):
    upstream.on(SITE, {"current_page": [{"series_ticker": "KXNFLGAME"}]})
    upstream.on(f"{API}/events", sample("kalshi/events_nested.json"))
    upstream.on(f"{API}/historical/cutoff", sample("kalshi/historical_cutoff.json"))
    assert len(prices(await ada("markets detroit cincinnati"))) == 2

    upstream.on(f"{API}/series/", "", 404)
    upstream.on(f"{API}/historical/markets/", sample("kalshi/candles_historical.json"))
    assert prices(await ada("markets detroit asof:2026-07-20"))[0][1] == 0.01

    market = json.loads(sample("kalshi/market_object_finalized.json"))
    upstream.on(f"{API}/events", {"events": [{"event_ticker": "E", "markets": [market]}]})
    upstream.on(f"{API}/series/", sample("kalshi/candles_live.json"))
    reply = await ada("markets los angeles asof:2026-08-09T17:00Z")
    assert 0.4 < prices(reply)[0][1] < 0.45 and "20:39" not in str(reply)

    upstream.on(f"{API}/events", sample("kalshi/error_400.json"), 400)
    assert (await ada("markets miami")).troubles == {"kalshi": "rejected"}


@pytest.mark.parametrize(("offered", "read"), [(2, 2), (8, 8), (9, 8)])
async def test_kalshi_is_read_for_up_to_eight_pages(ada, upstream, offered, read):
    def page(request):
        number = int(request.params.get("cursor", 1))
        return {"events": [], "cursor": str(number + 1) if number < offered else ""}

    upstream.on(SITE, {"current_page": [{"series_ticker": "RAIN"}]})
    upstream.on(f"{API}/events", page)
    assert (await ada("markets rain")).troubles == (
        {"kalshi": "cut_short"} if offered > read else {}
    )
    assert len(upstream.seen(f"{API}/events")) == read


async def test_a_person_sees_one_venue_while_the_other_is_still_out(ada, game, upstream):
    markets = [polymarket("Rain in York?", "1")]
    upstream.on(GAMMA, {"events": [{"slug": "rain", "title": "Rain", "markets": markets}]})
    upstream.on("api.elections.kalshi.com", hang)
    upstream.on(f"{API}/series", hang)
    person = await game.wire("Bob")
    person.send("data markets rain")
    assert b"Rain in York?" in await person.until("kalshi (still out")
