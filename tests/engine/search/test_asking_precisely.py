import pytest

from tests.support import backends as b
from tests.support.backends import listed, rows, urls
from tests.support.services import ARXIV, DUCKDUCKGO, GDELT, HN, WIKIPEDIA, duckduckgo, gdelt, hn
from tests.support.upstream import Answer

STORIES = hn(("Tides old", "2023-01-01"), ("Tides", "2024-02-01"), ("Tides new", "2024-03-01"))


def titles(reply):
    return [hit["title"] for hit in reply.data["results"]]


async def test_after_is_sent_to_each_dated_service_and_checked_again(ada, upstream):
    upstream.on(HN, STORIES)
    reply = await ada("find tides after:2024-01-15 before:2024-04-01")
    assert titles(reply) == ["Tides", "Tides new"] and reply.data["query"] == "tides"
    filters = upstream.seen(HN)[0].params["numericFilters"]
    assert filters == "created_at_i<=1711929600,created_at_i>=1705276800"
    assert upstream.seen(GDELT)[0].params["startdatetime"] == "20240115000000"
    assert "[202401150000 TO 202404010000]" in upstream.seen(ARXIV)[0].params["search_query"]
    assert "lasteditdate:>=2024-01-15" in upstream.seen(WIKIPEDIA)[0].params["srsearch"]
    assert len(titles(await ada("find tides before:2024-04-01"))) == 3


async def test_what_after_cannot_cover_is_said(ada, upstream):
    upstream.on(DUCKDUCKGO, duckduckgo(*rows("a")))
    undated = await ada("find tides engine:duckduckgo after:2026-09-28")
    assert titles(undated) == [] and "no date for 3 of its hits" in undated.text
    assert upstream.seen(DUCKDUCKGO)[0].form()["df"] == "w"
    long_ago = await ada("find tides engine:gdelt after:2020-01-01 before:2024-04-01")
    assert "only 90 days, to 2024-01-02" in long_ago.text
    assert (await ada("find tides after:2024-05-01 before:2024-04-01")).code == "usage"


@pytest.mark.parametrize(
    ("engine", "route", "sent"),
    [
        ("tavily", b.TAVILY, '"start_date":"2026-09-19"'),
        ("exa", b.EXA, '"startPublishedDate":"2026-09-20T00:00:00Z"'),
        ("serper", b.SERPER, '"hl":"de","tbs":"qdr:m"'),
        ("deepseek", b.DEEPSEEK, "tides lang:de after:2026-09-19"),
        ("perplexity", b.PERPLEXITY, '"search_after_date_filter":"09/19/2026"'),
        ("searxng", b.SEARXNG, "'language': 'de'"),
        ("semantic-scholar", b.SCHOLAR, "'year': '2026-'"),
    ],
)
async def test_a_web_backend_is_sent_what_it_understands(desk, upstream, engine, route, sent):
    await (await desk())(f"web search tides after:2026-09-20 lang:de engines:{engine}")
    (request,) = upstream.seen(route)
    assert sent in f"{request.params} {request.body.decode()}"


async def test_sort_by_date_merges_the_engines_newest_first(ada, upstream):
    upstream.on(HN, STORIES)
    upstream.on(GDELT, gdelt(("Tides news", "20240215T000000Z")))
    reply = await ada("find tides sort:date before:2024-04-01")
    assert titles(reply) == ["Tides new", "Tides news", "Tides", "Tides old"]
    assert upstream.seen(GDELT)[0].params["sort"] == "datedesc"
    assert upstream.seen(ARXIV)[0].params["sortBy"] == "submittedDate"
    assert (await ada("find tides sort:size")).code == "usage"


async def test_an_offset_keeps_the_numbers_and_goes_on_to_later_pages(desk, upstream):
    ada = await desk("serper", "tavily")
    pages = {1: rows("a", 10), 2: rows("a", 1) + rows("b", 9)}
    upstream.on(b.SERPER, lambda request: Answer(b.serper(pages.get(request.json()["page"], []))))
    near = await ada("web search tides engines:serper offset:3 limit:2")
    assert (near.data["first"], urls(near)[0]) == (4, "https://a.example/3")
    assert len(upstream.seen(b.SERPER)) == 1
    far = await ada("web search tides engines:serper offset:9 limit:2")
    assert urls(far) == ["https://a.example/9", "https://b.example/0"]
    assert "gave 19 hits" in (await ada("web search tides engines:serper offset:30")).text
    upstream.on(b.TAVILY, listed(rows("t", 3)))
    assert (await ada("web search tides engines:tavily offset:3")).code == "usage"


def news(*languages):
    page = gdelt(*((f"Tides {n}", "20240215T000000Z") for n in range(len(languages))))
    for row, language in zip(page["articles"], languages, strict=True):
        row["language"] = language
    return page


async def test_gdelt_s_english_rows_come_first(ada, upstream):
    upstream.on(GDELT, news(*["Korean"] * 39, "English"))
    first, second, *_ = (await ada("find tides engine:gdelt")).data["results"]
    assert (first["title"], first["lang"], second["lang"]) == ("Tides 39", "en", "ko")


async def test_a_language_is_asked_for_and_checked_again(ada, upstream):
    upstream.on(GDELT, news("English", "German"))
    upstream.on("de.wikipedia.org", {"query": {"search": []}})
    reply = await ada("find Gezeiten lang:de-AT before:2024-04-01")
    assert titles(reply) == ["Tides 1"] and reply.data["engines"] == ["gdelt", "wikipedia"]
    assert upstream.seen(GDELT)[0].params["query"] == "Gezeiten sourcelang:german"
    upstream.on(DUCKDUCKGO, duckduckgo(*rows("a")))
    assert (await ada("find tides lang:de engine:duckduckgo")).troubles == {"lang": "adjusted"}
    assert (await ada("find tides lang:de.example/")).code == "usage"
