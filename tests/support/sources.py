"""For every outside source: a line that asks it alone, and sound replies (made up) to it."""

import copy
import json

from tests.support import backends as web
from tests.support import services as dated
from tests.support.model import MODEL, completion, model_settings

ROWS = web.rows("sea")
WHEN, BOUND = "2024-01-02T00:00:00Z", "2024-06-01"
KALSHI, FRED = "api.elections.kalshi.com", "api.stlouisfed.org/fred/series"
_REVISION = {
    "revid": 1,
    "timestamp": WHEN,
    "slots": {"main": {"content": "'''Tides''' {{a|b}} rise."}},
}
_WIKI = {
    "query": {"search": [{"pageid": 1, "title": "Tides"}], "pages": [{"revisions": [_REVISION]}]}
}
_POLY = {"question": "Tides?", "outcomes": '["Yes"]', "clobTokenIds": '["1"]', "createdAt": WHEN}
_MARKET = {"ticker": "T", "event_ticker": "E", "title": "Tides?", "open_time": WHEN}
_BOOK = {"key": "h2h", "outcomes": [{"name": "A", "price": 1.5}, {"name": "B", "price": 2.5}]}
_GAME = {"home_team": "A", "away_team": "B", "commence_time": "2030-01-01T00:00:00Z"}
_BLS_ROW = {"year": "2024", "period": "M01", "value": "1"}


def _find(engine, route, reply, more=""):
    return f"find tides engine:{engine} {more}".strip(), {route: reply}


SOURCES = {
    "gdelt": _find(
        "gdelt", dated.GDELT, dated.gdelt(("tides", "20240102T000000Z")), f"before:{BOUND}"
    ),
    "hn": _find("hn", dated.HN, dated.hn(("tides", "2024-01-02"), story_text="<p>a")),
    "arxiv": _find(
        "arxiv", dated.ARXIV, dated.arxiv(("2401.00001v1", "tides", WHEN)), f"before:{BOUND}"
    ),
    "wikipedia": _find("wikipedia", dated.WIKIPEDIA, _WIKI, f"before:{BOUND}"),
    "duckduckgo": _find("duckduckgo", dated.DUCKDUCKGO, dated.duckduckgo(*ROWS)),
    "tavily": _find("tavily", web.TAVILY, web.listed(ROWS, usage={"credits": 1})),
    "exa": _find("exa", web.EXA, web.listed(ROWS, costDollars={"total": 0.007})),
    "exa-mcp": _find("exa-mcp", web.EXA_MCP, web.exa_mcp(ROWS)),
    "searxng": _find("searxng", web.SEARXNG, web.searxng("bing", brave=ROWS)),
    "serper": _find("serper", web.SERPER, web.serper(ROWS, credits=1)),
    "jina": _find("jina", web.JINA, {"data": web.listed(ROWS)["results"]}),
    "deepseek": _find("deepseek", web.DEEPSEEK, web.listed(ROWS)),
    "perplexity": _find("perplexity", web.PERPLEXITY, web.listed(ROWS)),
    "sonar": _find("sonar:sonar", web.SONAR, web.sonar(ROWS)),
    "openrouter": _find("openrouter", web.OPENROUTER, web.openrouter(ROWS, cost=0.007)),
    "endpoint": _find("endpoint", web.ENDPOINT, {"items": web.listed(ROWS)["results"]}),
    "alphaxiv": _find(
        "alphaxiv", web.ALPHAXIV, [{"title": "tides", "universal_paper_id": "2401.00001"}]
    ),
    "scholar": _find(
        "semantic-scholar", web.SCHOLAR, {"total": 1, "data": [{"paperId": "1", "title": "tides"}]}
    ),
    "commons": _find("commons", web.COMMONS, web.commons("tides.png")),
    "wayback": (
        f"archive a.example asof:{BOUND}",
        {
            dated.CDX: dated.cdx("http://a.example/", "20240102000000"),
            dated.REPLAY: dated.capture("20240102000000", dated.article("Tides rise.")),
        },
    ),
    "markets": (
        f"markets tides asof:{BOUND}",
        {
            "gamma-api.polymarket.com": {"events": [{"slug": "t", "markets": [_POLY]}]},
            "clob.polymarket.com": {"history": [{"t": 1717000000, "p": 0.5}]},
            f"{KALSHI}/v1": {"current_page": [{"series_ticker": "S"}]},
            f"{KALSHI}/trade-api/v2/events": {
                "events": [{"event_ticker": "E", "markets": [_MARKET]}]
            },
            f"{KALSHI}/trade-api/v2/historical": {"market_settled_ts": WHEN, "markets": []},
            f"{KALSHI}/trade-api/v2/series": {
                "candlesticks": [{"end_period_ts": 1717000000, "price": {"close": "0.5"}}]
            },
        },
    ),
    "odds": (
        "odds nba",
        {"api.the-odds-api.com": [_GAME | {"bookmakers": [{"markets": [_BOOK]}]}]},
    ),
    "fred": (
        "series GDP",
        {
            FRED: {"seriess": [{"id": "GDP", "title": "Output"}]},
            f"{FRED}/observations": {"observations": [{"date": "2024-01-01", "value": "1"}]},
        },
    ),
    "bls": (
        "series LNS14000000",
        {
            "api.bls.gov": {
                "status": "REQUEST_SUCCEEDED",
                "Results": {"series": [{"data": [_BLS_ROW]}]},
            }
        },
    ),
    "model": ("research tides retriever:search:hn", {MODEL: completion({"queries": ["tides"]})}),
}
_ODD = [
    None,
    True,
    -1,
    1e308,
    10**400,
    float("nan"),
    "",
    "\ud800",
    "9" * 500,
    "0001-01-01T00:00+23:00",
]
_ODD += ["http://[", "9999-12-31T23:59:59-23:00", [], {}, [None], [[]], {"": None}, "\x1b[2J"]


def every_key(upstream):
    keys = {f"{name}_api_key": web.KEY for name in ("odds", "fred", "bls")}
    return web.configured(upstream) | model_settings(upstream) | keys


def mutated(body, chance):
    """The body with one value replaced or removed, or with some of its bytes disturbed."""
    if isinstance(body, str) or chance.random() < 0.1:
        data = bytearray((body if isinstance(body, str) else json.dumps(body)).encode())
        at = chance.randrange(len(data))
        data[at : at + chance.choice([0, 1, 9, len(data)])] = chance.randbytes(chance.randrange(4))
        return bytes(data)
    body, places = copy.deepcopy(body), []

    def walk(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                walk(node[key])

    walk(body)
    node, key = chance.choice(places)
    if chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice(_ODD)
    return body
