import pytest

from tests.support import backends as b
from tests.support.backends import listed, rows, urls
from tests.support.services import DUCKDUCKGO, duckduckgo
from tests.support.upstream import Answer
from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import load_settings
from toolrooms.engine.tools import Tools
from toolrooms.engine.words import mentions


async def test_the_chain_stops_at_enough_and_falls_through_failures_in_order(desk, upstream):
    ada = await desk("tavily", "exa", "searxng", "serper")
    upstream.on(b.TAVILY, listed(rows("a")))
    assert (await ada("web search tides")).data["engines"] == ["tavily"]
    assert len(upstream.requests) == 1

    upstream.on(b.TAVILY, "", 401)
    upstream.on(b.EXA, listed(rows("x", title="cheap flights")))
    upstream.on(b.SEARXNG, b.searxng())
    upstream.on(DUCKDUCKGO, "", 202)
    upstream.on(b.SERPER, b.serper(rows("s")))
    reply = await ada("web search spring tides")
    assert reply.troubles == {"tavily": "bad_key", "exa": "off_subject", "duckduckgo": "blocked"}
    assert reply.data["engines"] == ["searxng", "exa-mcp", "serper"] and "flights" not in str(reply)
    hosts = [request.path.partition("/")[0] for request in upstream.requests[1:]]
    assert list(dict.fromkeys(hosts)) == [
        "api.tavily.com",
        "api.exa.ai",
        "searx",
        DUCKDUCKGO,
        "mcp.exa.ai",
        "google.serper.dev",
    ]


async def test_a_spent_quota_rests_every_mode_for_ten_minutes(desk, upstream, game):
    ada = await desk("tavily")
    upstream.on(b.TAVILY, "", 432)
    await ada("web search tides")
    game.clock.advance(minutes=9)
    resting = await ada("web search tides engines:tavily:advanced")
    assert resting.troubles == {"tavily:advanced": "skipped"} and "could be asked" in resting.text
    assert resting.error["retry_after"] == 60 and len(upstream.seen(b.TAVILY)) == 1
    game.clock.advance(minutes=1)
    upstream.on(b.TAVILY, listed(rows("a")))
    assert (await ada("web search tides")).data["engines"] == ["tavily"]


async def test_gibberish_rests_no_engine(desk, upstream):
    ada = await desk("exa")
    upstream.on(b.EXA, listed(rows("a")))
    for _ in range(4):
        assert (await ada("web search qzxv engines:exa")).troubles == {"exa": "off_subject"}
    assert (await ada("web search tides engines:exa")).ok


async def test_the_operator_s_order_holds_and_a_missing_key_is_named(desk, upstream):
    ada = await desk("tavily", "serper", search_backends="exa, Serper,tavily")
    upstream.on(b.SERPER, b.serper(rows("s")))
    for _ in range(2):
        reply = await ada("web search tides")
        assert (reply.data["engines"], reply.troubles) == (["serper"], {"exa": "unconfigured"})
    assert (await ada("web search tides engines:jina")).code == "unconfigured"
    sources = await ada("sources")
    assert sources.data["chain"] == ["exa", "serper", "tavily"]
    assert "skipped (set EXA_API_KEY)" in sources.text


@pytest.mark.parametrize(
    "name",
    [
        "tavly",
        "tavily:deep",
        "exa:keyword",
        "hn:new",
        "sonar:",
        "openrouter-web:a/b@bing",
        "openrouter-web:a/b@firecrawl:fast",
    ],
)
def test_an_unknown_engine_or_mode_is_refused_at_start_up(monkeypatch, name):
    monkeypatch.setenv("TOOLROOMS_SEARCH_BACKENDS", f"duckduckgo,{name}")
    with pytest.raises(SetupError, match="TOOLROOMS_SEARCH_BACKENDS: "):
        Tools(load_settings())


async def test_intent_picks_the_engines_and_a_bound_asks_every_strict_one(desk, upstream):
    ada = await desk("tavily")
    upstream.on(b.TAVILY, listed([]))
    upstream.on(b.ALPHAXIV, [])
    upstream.on(b.SCHOLAR, {"total": 0})
    upstream.on(b.COMMONS, b.commons())
    expected = {
        "toilet paper": [],
        "latest tide news": ["gdelt"],
        "papers on tides": ["arxiv", "alphaxiv", "semantic-scholar"],
        "hacker news on tides": ["hn"],
        "photos of tides": ["commons"],
    }
    for query, engines in expected.items():
        reply = await ada(f"web search {query}")
        assert reply.data["engines"] == [*engines, "tavily", "duckduckgo", "exa-mcp"]
        assert f"Asked: {', '.join(reply.data['engines'])}" in reply.text
    bounded = await ada("web search papers on tides before:2024-01-01")
    assert bounded.data["engines"] == ["gdelt", "wikipedia", "hn", "arxiv"]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("running shoes", "How to run", True),
        ("the art of war", "The start of the software", False),
        ("café", "CAFE opens", True),
        ("東京の天気", "今日の天気予報", True),
        ("東京の天気", "大阪の気になる店", False),
        ("猫の写真", "猫 画像", True),
        ("量子计算", "什么是量子力学", True),
        ("погода в Москве", "Москва сегодня", True),
        ("서울은", "서울 날씨", True),
        ("อากาศ", "พยากรณ์อากาศวันนี้", True),
        ("Batterie", "Autobatterien im Test", True),
        ("tides filetype:pdf", "filetype pdf", False),
        ("U.K. 100000", "UK", True),
        ("🙂", "anything", True),
    ],
)
def test_what_counts_as_a_query_word(query, text, expected):
    assert mentions(query, text) is expected


async def test_engines_with_the_same_links_become_one_family_for_good(desk, upstream, game):
    ada = await desk("tavily", "exa", "serper")
    upstream.on(b.TAVILY, listed(rows("a", 5)))
    upstream.on(b.EXA, listed(rows("a", 3) + rows("e", 2)))
    upstream.on(b.SERPER, b.serper(rows("a", 2) + rows("s", 3)))

    async def families(query):
        reply = await ada(f"web search {query} engines:tavily,exa,serper")
        return reply.data["results"][0]["families"], reply.data["families"]

    for query in ("tides", "Tides", "tides a", "tides"):
        assert (await families(query))[0] == 3
    assert await families("tides b") == (2, [["tavily", "exa"], ["serper"]])
    assert (await families("tides"))[0] == 2
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("sources")).data["families"] == [["exa", "tavily"]]
    reply = await ada("web search tides c min_engines:2")
    assert reply.data["engines"] == ["tavily", "exa", "duckduckgo", "exa-mcp", "serper"]
    assert (await ada("web search tides c min_engines:3")).troubles == {"min_engines": "adjusted"}


async def test_a_metasearch_counts_as_the_engines_behind_it(desk, upstream):
    ada = await desk("searxng")
    upstream.on(b.SEARXNG, b.searxng(bing=rows("a"), yahoo=rows("a"), mojeek=rows("m")))
    for n in range(3):
        reply = await ada(f"web search tides {n}")
    assert reply.data["families"] == [["searxng/bing", "searxng/yahoo"], ["searxng/mojeek"]]
    assert "2 families; searxng/bing = searxng/yahoo" in reply.text


async def test_site_filters_are_sent_and_checked_again(desk, upstream, game):
    await desk("tavily")
    mixed = rows("a", 1) + rows("docs.a", 1) + rows("ba", 1)
    upstream.on(b.TAVILY, listed(mixed))
    upstream.on(DUCKDUCKGO, duckduckgo(*mixed))
    found = await game.server.tools.search.search(
        "tides", ["tavily", "duckduckgo"], domains=["A.example"], exclude=["docs.a.example"]
    )
    assert [hit.url for hit in found.hits] == ["https://a.example/0"]
    assert upstream.seen(b.TAVILY)[0].json()["include_domains"] == ["a.example"]
    assert upstream.seen(DUCKDUCKGO)[0].form()["q"] == "tides site:a.example -site:docs.a.example"


async def test_counts_and_pages(desk, upstream):
    ada = await desk("tavily")
    upstream.on(b.TAVILY, lambda request: Answer(listed(rows("a", request.json()["max_results"]))))
    upstream.on(DUCKDUCKGO, duckduckgo(*rows("d", 10)))
    assert len(urls(await ada("web search tides max_results:2"))) == 2
    assert urls(await ada("web search tides page:2"))[0] == "https://a.example/10"
    assert len(urls(await ada("web search tides per_engine:2 min_engines:2"))) == 4
    assert len(urls(await ada("web search tides limit:3"))) == 3
    many = await ada("web search tides max_results:99")
    assert len(urls(many)) == 30 and many.troubles == {"max_results": "adjusted"}
