"""Real recorded replies, through the real client and parsers."""

import json

import pytest

from tests.support import backends as b
from tests.support.process import sample

SEVERANCE, RUBY = "shows like Severance", "Ruby programming language"
NATIVE = "openrouter-web:openai/gpt-4.1-mini@native"
PATHS = {
    "tavily": b.TAVILY,
    "exa": b.EXA,
    "serper": b.SERPER,
    "searxng": b.SEARXNG,
    "semanticscholar": b.SCHOLAR,
    "openrouter": b.OPENROUTER,
    "perplexity": b.SONAR,
}


async def replay(desk, upstream, name, engine, query, status=200):
    folder = name.partition("/")[0]
    upstream.on(PATHS[folder], sample(name), status)
    ada = await desk()
    reply = await ada(f"web search {query} engines:{engine or folder}")
    return reply, (await ada("spend")).data["total"]


@pytest.mark.parametrize(
    ("name", "engine", "query", "dollars"),
    [
        ("tavily/search-basic.json", "", "What is Pydantic AI?", 0.008),
        ("tavily/search-include-domains.json", "", "attention mechanisms", 0.008),
        ("exa/search-highlights.json", "", RUBY, 0.008),
        ("exa/search-date-filter-undated-results.json", "", "AI research", 0.005),
        ("exa/contents.json", "", "arxiv", 0.001),
        ("serper/search.json", "", "Arsenal highlight videos", 0.001),
        ("searxng/search-partial-engine-failure.json", "", SEVERANCE, 0),
        ("semanticscholar/search.json", "", "turing", 0),
        ("openrouter/web-search-exa-annotations.json", "", "pydantic ai", 0.007637),
        ("openrouter/sonar-annotations.json", "openrouter-web:perplexity/sonar", RUBY, 0.00524),
        ("perplexity/sonar-chat-retired-format.json", "sonar:sonar", RUBY, 0.00519),
    ],
)
async def test_recorded_hits_and_their_price(desk, upstream, name, engine, query, dollars):
    reply, spent = await replay(desk, upstream, name, engine, query)
    recorded = json.dumps(json.loads(sample(name)), ensure_ascii=False)
    assert reply.data["results"] and spent == dollars
    for hit in reply.data["results"]:
        assert hit["title"] and hit["url"].rpartition("/")[2] in recorded


async def test_a_recorded_empty_answer(desk, upstream):
    reply, _ = await replay(desk, upstream, "semanticscholar/search-empty.json", "", "qzx")
    assert reply.ok and reply.data["results"] == []


@pytest.mark.parametrize(
    ("name", "engine", "status", "kind", "words", "dollars"),
    [
        ("searxng/local-all-engines-failed.json", "", 200, "outage", "stublimited", 0),
        ("searxng/local-all-engines-suspended.json", "", 200, "outage", "Suspended", 0),
        ("searxng/local-error-400-no-query.json", "", 400, "rejected", "No query", 0),
        ("searxng/local-error-400-bad-param.json", "", 400, "rejected", "time_range", 0),
        ("searxng/local-error-403-json-disabled.html", "", 403, "misconfigured", "formats", 0),
        (
            "openrouter/web-search-native-no-annotations.json",
            NATIVE,
            200,
            "unreadable",
            "cited no",
            0.013318,
        ),
        ("openrouter/error-429.json", "", 429, "throttled", "throttled", 0),
        ("openrouter/error-401.json", "", 401, "bad_key", "key", 0),
        ("openrouter/stream-error-inside-200.sse", "", 200, "rejected", "limit", 0),
        ("perplexity/error-401.json", "sonar:sonar", 401, "bad_key", "key", 0),
        ("perplexity/error-403-sonar-retired.json", "sonar:sonar", 403, "rejected", "retired", 0),
    ],
)
async def test_recorded_failures(desk, upstream, name, engine, status, kind, words, dollars):
    reply, spent = await replay(desk, upstream, name, engine, "pydantic", status)
    assert (list(reply.troubles.values()), spent) == ([kind], dollars)
    assert not reply.ok and words in reply.text
