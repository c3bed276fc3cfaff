"""The services as their users report them. Replies are made up, in the documented shapes."""

import pytest

from tests.engine.data_sources.test_markets import API, ASK, GAMMA, SITE, polymarket, prices
from tests.support.services import sealed, unix
from tests.support.upstream import hang


@pytest.fixture(autouse=True)
def empty_venues(upstream):
    upstream.on(GAMMA, {"events": None})
    upstream.on(f"{API}/series", {"series": []})


async def test_a_cut_search_says_so_and_a_complete_one_goes_on(ada, upstream):
    def page(request):
        last = request.params["page"] == "7" and "events_status" in request.params
        market = polymarket("Rain?", "1", "2024-01-01" if last else "2026-01-01", version="v2")
        market |= {"clobTokenIds": None, "positionIds": ["9"]}
        more = int(request.params["page"]) < 7
        return {"events": [{"markets": [market]}], "pagination": {"hasMore": more}}

    upstream.on(GAMMA, page)
    rows = {"2024-10-30T01:00": 0.5, "2024-10-30T02:00": 0.0005, "2024-10-31T01:00": 0.9995}
    rows["2024-10-31T23:30"] = 0.1  # It ends after the bound.
    data = [{"timestamp": unix(t), "price": p, "resolution_seconds": 3600} for t, p in rows.items()]
    upstream.on("data-api.polymarket.com", {"data": data})
    cut = await ada(ASK)
    assert cut.troubles == {"polymarket": "cut_short"} and "No market" not in cut.text
    whole = await ada(f"{ASK} complete:true")
    assert sealed(whole) and "Daily: 2024-10-30 0.05%, 2024-10-31 99.95%" in whole.text


async def test_kalshi_finds_the_nearest_event_of_a_daily_series(ada, upstream):
    def markets(request):
        event = request.params["event_ticker"]
        opened = f"2024-11-{event[-2:]}"
        return {"markets": [{"ticker": f"{event}-A", "title": "Rain?", "open_time": opened}]}

    events = [{"event_ticker": f"R-24NOV{day:02}", "title": "Rain"} for day in range(30, 0, -1)]
    upstream.on(SITE, {"current_page": [{"series_ticker": "R"}]})
    upstream.on(f"{API}/events", {"events": events})
    upstream.on(f"{API}/historical/markets", markets)
    candle = {"end_period_ts": unix("2024-11-01"), "price": {"close": "0.3"}}
    upstream.on(f"{API}/historical/markets/", {"candlesticks": [candle]})
    reply = await ada(ASK)
    assert [m["id"] for m in reply.data["markets"]] == ["R-24NOV01-A"] and not reply.trouble


async def test_an_address_or_ticker_gives_terms_only_with_no_bound(ada, upstream):
    upstream.on(f"{GAMMA}/markets/slug/york", polymarket("Rain?", "1", volume="1200.4"))
    upstream.on("clob.polymarket.com", {"history": [{"t": unix("2024-10-31"), "p": 0.4}]})
    line = "markets https://polymarket.com/event/rain/york?tid=1"
    live, past = await ada(line), await ada(f"{line} asof:2024-11-01")
    assert "volume 1,200 dollars" in live.text and "Rules: " in live.text
    assert sealed(past) and prices(past) == [("Rain?", 0.4)] and "volume" not in str(past)
    market = {
        "ticker": "KXRAIN-1",
        "title": "Wet?",
        "status": "active",
        "last_price_dollars": "0.2",
    }
    upstream.on(f"{API}/markets", {"markets": [market]})
    upstream.on(f"{API}/series/", {"candlesticks": []})
    assert prices(await ada("markets KXRAIN-1")) == [("Wet?", 0.2)]


async def test_series_as_people_ask_for_them(ada, upstream):
    rows = "".join(f"\n{year}-01-01,4" for year in range(1980, 2020))
    upstream.on("fred.stlouisfed.org", f"observation_date,UNRATE{rows}")
    for typed in ('"UNRATE"', "https://fred.stlouisfed.org/series/UNRATE", "unemployment"):
        assert "UNRATE: Unemployment Rate\nPercent" in (await ada(f"series {typed}")).text
    assert upstream.requests[0].headers["user-agent"].startswith("python-httpx/")
    assert len((await ada("series UNRATE since:1990")).data["observations"]) == 30
    cut = await ada("series UNRATE since:1990 limit:3")
    assert len(cut.data["observations"]) == 3 and "more readings" in cut.text
    upstream.on("alfred.stlouisfed.org", "DATE,CES0500000003_20241030\n2024-09-01,35.36")
    assert "35.36" in (await ada("series CES0500000003 asof:2024-11-01")).text
    upstream.on("fred.stlouisfed.org", "", 403)
    await ada("series GDP")
    assert all(["failing (blocked)" in (await ada(verb)).text for verb in ("sources", "readiness")])


async def test_a_series_has_its_warning_first_and_all_its_digits(ada, upstream):
    rows = "2023-01-01,1\n2023-04-01,0.00001234\n2023-07-01,29184890123456.5\n2023-10-01,2.9e13"
    upstream.on("fred.stlouisfed.org", f"observation_date,GDP\n{rows}")
    text = (await ada("series GDP since:2000 limit:3")).text
    assert text.index("more readings") < text.index("2023-10-01")
    assert {"29000000000000", "29184890123456.5", "0.00001234"} <= set(text.split())


async def test_a_series_at_a_site_that_we_do_not_ask(ada, upstream):
    for address in ("https://finance.yahoo.com/quote/AAPL", "db.nomics.world/IMF/WEO"):
        reply = await ada(f"series {address}")
        assert "no source for that address" in reply.text and "KEY" not in reply.text
    assert not upstream.requests


async def test_a_silent_keyless_fred_suggests_its_key(game, upstream):
    upstream.on("fred.stlouisfed.org", hang)
    await game.start(upstream_seconds=1)
    ada = await game.join("Ada", "library")
    assert "FRED_API_KEY" in (await ada("series GDP")).text


@pytest.mark.parametrize(
    ("address", "ids"),
    [
        ("https://kalshi.com/markets/kxrain/rain-in-york/kxrain-24nov", "AB"),
        ("kalshi.com/events/KXRAIN-24NOV?utm_source=x", "AB"),
        ("<https://www.kalshi.com/markets/kxrain/rain-in-york#kxrain-24nov>", "AB"),
        ("https://kalshi.com/markets/kxrain/rain/kxrain-24nov?marketTicker=KXRAIN-24NOV-B", "B"),
        ("https://kalshi.com/markets/kxrain", "AB"),
        ("https://kalshi.com/markets/kxrain/rain-in-york", "AB"),
        ("kxrain-24nov-a", "A"),
    ],
)
async def test_a_kalshi_address_names_a_series_an_event_or_a_market(ada, upstream, address, ids):
    event = {"event_ticker": "KXRAIN-24NOV", "title": "Rain?"}
    both = [event | {"ticker": f"KXRAIN-24NOV-{end}", "open_time": "2024-10-01"} for end in "AB"]

    def markets(request):
        asked = request.params.get("tickers") or request.params["event_ticker"]
        field = "ticker" if "tickers" in request.params else "event_ticker"
        return {"markets": [market for market in both if market[field] == asked]}

    candle = {"end_period_ts": unix("2024-10-31"), "price": {"close": "0.3"}}
    upstream.on(f"{API}/markets", markets)
    upstream.on(f"{API}/events", {"events": [event | {"markets": both}]})
    upstream.on(f"{API}/historical/markets", {"markets": []})
    upstream.on(f"{API}/historical/cutoff", {"market_settled_ts": "2024-01-01"})
    upstream.on(f"{API}/series/KXRAIN/markets", {"candlesticks": [candle]})
    reply = await ada(f"markets {address} asof:2024-11-01")
    assert [m["id"] for m in reply.data["markets"]] == [f"KXRAIN-24NOV-{end}" for end in ids]


async def test_a_kalshi_address_of_no_market_is_refused(ada, upstream):
    upstream.on(f"{API}/markets", {"markets": []})
    assert (await ada("markets https://kalshi.com/about")).code == "usage"
    assert (await ada("markets https://kalshi.com/events/kxnone-1")).code == "not_found"


@pytest.mark.parametrize(("status", "found"), [(404, [("Rain?", 0.6)]), (403, []), (503, [])])
async def test_the_data_api_stands_in_only_for_a_route_that_is_gone(ada, upstream, status, found):
    def history(request):
        day, price = (31, 0.6) if "cursor" in request.params else (30, 0.5)
        row = {"timestamp": unix(f"2024-10-{day}"), "price": price, "resolution_seconds": 3600}
        return {"data": [row], "pagination": {"has_more": day == 30, "next_cursor": "next"}}

    upstream.on(GAMMA, {"events": [{"markets": [polymarket("Rain?", "1")]}]})
    upstream.on("clob.polymarket.com", {}, status)
    upstream.on("data-api.polymarket.com", history)
    reply = await ada(ASK)
    assert prices(reply) == found and reply.data["whole"] == bool(found)
