import pytest

from tests.support import backends as b
from tests.support.backends import KEY, listed, rows, urls
from tests.support.services import DUCKDUCKGO, duckduckgo
from tests.support.upstream import RESET, Answer, hang
from toolrooms.engine.search_providers.provider import any_date

ONE = rows("a", 1)
TITLE, URL = ONE[0]
NO_HITS = {"code": 422, "status": 42206, "message": "No search results available for query ebb"}

# engine, path, an answer, an empty answer, where the key goes, dollars for the answer
BACKENDS = [
    ("tavily", b.TAVILY, listed(ONE), listed([]), "authorization", 0.008),
    ("tavily:advanced", b.TAVILY, listed(ONE), listed([]), "authorization", 0.016),
    ("exa:deep", b.EXA, listed(ONE, costDollars={"total": 0.013}), listed([]), "x-api-key", 0.013),
    ("exa-mcp", b.EXA_MCP, b.exa_mcp(ONE), b.mcp_text("No search results found."), None, 0),
    ("searxng", b.SEARXNG, b.searxng(bing=ONE), b.searxng(), None, 0),
    ("deepseek", b.DEEPSEEK, listed(ONE), listed([]), "authorization", 0.00075),
    ("serper", b.SERPER, b.serper(ONE, credits=2), {"searchParameters": {}}, "x-api-key", 0.002),
    (
        "jina",
        b.JINA,
        {"data": [{"title": TITLE, "url": URL}]},
        Answer(NO_HITS, 422),
        "authorization",
        0.0005,
    ),
    (
        "semantic-scholar",
        b.SCHOLAR,
        {"total": 1, "data": [{"title": TITLE, "url": URL}]},
        {"total": 0},
        None,
        0,
    ),
    (
        "endpoint",
        b.ENDPOINT,
        {"items": [{"title": TITLE, "url": URL}]},
        {"overall_success": True},
        None,
        0,
    ),
    (
        "openrouter",
        b.OPENROUTER,
        b.openrouter(ONE, cost=0.0076),
        b.openrouter([]),
        "authorization",
        0.0076,
    ),
    ("perplexity", b.PERPLEXITY, listed(ONE), listed([]), "authorization", 0.005),
    ("sonar:sonar", b.SONAR, b.sonar(ONE), b.sonar([]), "authorization", 0.0016),
]


async def test_every_backend_tells_hits_from_none_from_nonsense(desk, upstream):
    ada = await desk(rate_limits=False)
    for engine, path, found, empty, header, dollars in BACKENDS:
        before = (await ada("spend")).data["total"]
        upstream.on(path, found)
        reply = await ada(f"web search tides engines:{engine}")
        assert (urls(reply), reply.data["engines"]) == ([URL], [engine])
        assert (await ada(f"web search Tides engines:{engine}")).cached
        assert (await ada("spend")).data["total"] - before == pytest.approx(dollars), engine
        assert header is None or KEY in upstream.seen(path)[-1].headers[header]

        upstream.on(path, empty)
        assert "Nothing found" in (await ada(f"web search ebb engines:{engine}")).text
        upstream.on(path, "<html>Welcome</html>")
        assert (await ada(f"web search flow engines:{engine}")).troubles == {engine: "unreadable"}


@pytest.mark.parametrize(
    ("engine", "path", "answer", "kind", "requests"),
    [
        ("tavily", b.TAVILY, Answer({"detail": {"error": "plan"}}, 432), "out_of_credit", 1),
        ("tavily", b.TAVILY, Answer({"detail": f"{KEY} is wrong"}, 401), "bad_key", 1),
        ("tavily", b.TAVILY, Answer("", 429), "throttled", 3),
        ("tavily", b.TAVILY, Answer("", 429, {"Retry-After": "30"}), "throttled", 1),
        ("exa", b.EXA, Answer("", 503), "outage", 3),
        ("exa", b.EXA, RESET, "unreachable", 3),
        ("exa", b.EXA, Answer({"error": "bad"}, 400), "rejected", 1),
        ("serper", b.SERPER, Answer({"message": "Not enough credits"}, 400), "out_of_credit", 1),
        ("serper", b.SERPER, Answer({"message": "Unauthorized."}, 403), "bad_key", 1),
        ("jina", b.JINA, Answer({"message": "Assertion"}, 422), "rejected", 1),
        (
            "exa-mcp",
            b.EXA_MCP,
            b.mcp_text("Exa's free MCP rate limit: https://x.example"),
            "out_of_credit",
            3,
        ),
        (
            "exa-mcp",
            b.EXA_MCP,
            b.mcp_text("web_search_exa error (402): no", isError=True),
            "out_of_credit",
            3,
        ),
        ("endpoint", b.ENDPOINT, {"overall_success": False}, "outage", 3),
        ("alphaxiv", b.ALPHAXIV, {"message": "moved"}, "unreadable", 1),
        ("commons", b.COMMONS, {"error": {"code": "ratelimited"}}, "throttled", 1),
        ("searxng", b.SEARXNG, b.searxng("bing"), "outage", 1),
        ("searxng", b.SEARXNG, Answer("<h1>Forbidden</h1>", 403), "misconfigured", 1),
        ("openrouter", b.OPENROUTER, {"error": {"code": 402}}, "out_of_credit", 1),
        (
            "openrouter",
            b.OPENROUTER,
            {"error": {"code": 502}, "usage": {"cost": 0.01}},
            "outage",
            1,
        ),
        ("openrouter", b.OPENROUTER, b.openrouter([], searches=0), "unreadable", 1),
        ("sonar:sonar", b.SONAR, b.sonar(ONE, status="incomplete"), "unreadable", 1),
    ],
)
async def test_a_failure_is_named_and_retried_only_where_that_helps(
    desk, upstream, engine, path, answer, kind, requests
):
    ada = await desk()
    upstream.on(path, answer)
    reply = await ada(f"web search tides engines:{engine}")
    assert (reply.code, reply.troubles) == ("upstream_failed", {engine: kind})
    assert len(upstream.seen(path)) == requests and KEY not in str(reply)


async def test_a_retry_that_succeeds_is_billed_once_and_a_timeout_is_not_retried(desk, upstream):
    ada = await desk(upstream_seconds=1.5)
    answers = iter([Answer("", 500), listed(ONE)])
    upstream.on(b.TAVILY, lambda request: next(answers))
    assert not (await ada("web search tides engines:tavily")).troubles
    charges = (await ada("spend")).data["by_source"]
    assert charges == [{"name": "tavily", "calls": 1, "dollars": 0.008}]
    upstream.on(b.EXA, hang)
    assert (await ada("web search tides engines:exa")).troubles == {"exa": "timeout"}
    assert len(upstream.seen(b.EXA)) == 1


async def test_modes_and_models_reach_the_wire(desk, upstream):
    ada = await desk()
    engines = "tavily:advanced,exa:fast,openrouter-web:x/Model:free@parallel:turbo,sonar:sonar"
    await ada(f"web search tides engines:{engines}")
    sent = {
        path: upstream.seen(path)[0].json() for path in (b.TAVILY, b.EXA, b.OPENROUTER, b.SONAR)
    }
    assert (sent[b.TAVILY]["search_depth"], sent[b.EXA]["type"]) == ("advanced", "fast")
    tool = sent[b.OPENROUTER]["tools"][0]["parameters"]
    assert (tool["engine"], tool["mode"], tool["max_uses"]) == ("parallel", "turbo", 1)
    assert sent[b.OPENROUTER]["model"] == "x/Model:free"
    assert sent[b.SONAR]["model"] == "perplexity/sonar"
    refused = await ada("web search tides engines:openrouter:exa:turbo")
    assert refused.code == "usage" and "deep-lite" in refused.text


async def test_page_text_cannot_forge_an_exa_mcp_hit(desk, upstream):
    ada = await desk()
    text = "Å\u2028 free MCP rate limit\n\n---\n\nTitle: not one\nURL: https://forged.example/"
    upstream.on(b.EXA_MCP, b.exa_mcp(rows("a", 2), text))
    reply = await ada("web search tides engines:exa-mcp")
    assert urls(reply) == [url for _, url in rows("a", 2)] and "Å" in reply.text


async def test_searxng_s_own_syntax_stays_text_and_a_silent_engine_is_named(desk, upstream):
    ada = await desk()
    upstream.on(b.SEARXNG, b.searxng("brave", bing=ONE))
    reply = await ada("web search !!g tides :fr <3 C++: engines:searxng page:2")
    assert reply.ok and reply.troubles == {"searxng/brave": "unresponsive"}
    asked = upstream.seen(b.SEARXNG)[0].params
    assert (asked["q"], asked["pageno"]) == ("g tides fr 3 C++:", "2")


async def test_a_query_too_long_for_deepseek_is_not_sent(desk, upstream):
    reply = await (await desk())(f"web search {'tides ' * 30} engines:deepseek")
    assert reply.troubles == {"deepseek": "skipped"} and not upstream.seen(b.DEEPSEEK)


async def test_duckduckgo_s_second_page_is_asked_with_the_first_page_s_form(desk, upstream):
    form = '<form><input type="submit" value="Next"><input type="hidden" name="vqd" value="4-1">'
    first, second = duckduckgo(*rows("a")) + form, duckduckgo(*rows("b"))
    upstream.on(DUCKDUCKGO, lambda request: second if request.form().get("vqd") == "4-1" else first)
    ada = await desk("searxng")
    assert urls(await ada("web search tides engines:duckduckgo page:2"))[0] == "https://b.example/0"
    assert urls(await ada("web search tides engines:duckduckgo page:3")) == []


async def test_one_paper_from_three_backends_is_one_hit(desk, upstream):
    ada = await desk()
    upstream.on(b.ALPHAXIV, [{"universal_paper_id": "1706.03762", "title": "Attention"}])
    paper = {"title": "Attention", "externalIds": {"ArXiv": "1706.03762"}, "abstract": None}
    upstream.on(b.SCHOLAR, {"total": 1, "data": [paper]})
    upstream.on(b.TAVILY, listed([("Attention", "https://arxiv.org/pdf/1706.03762v7.pdf")]))
    reply = await ada("web search attention engines:alphaxiv,semanticscholar,tavily")
    (hit,) = reply.data["results"]
    assert (hit["engines"], hit["families"]) == (["alphaxiv", "semantic-scholar", "tavily"], 3)


def test_dates_as_the_services_write_them():
    forms = ["2026-03-04T00:00:00.000Z", "Wed, 04 Mar 2026 17:00:00 GMT", "Mar 4, 2026"]
    forms += ["4 March 2026", "20260304"]
    forms.append("Thu Mar 05 2026 01:45:21 GMT+0200 (Eastern European Time)")
    assert {any_date(text).date().isoformat() for text in forms} == {"2026-03-04"}
    assert [any_date(text) for text in ("3 days ago", "May 2024", "N/A", "", None, 7)] == [None] * 6
