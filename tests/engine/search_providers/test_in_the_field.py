"""The services as they behave outside their manuals, and input as people paste it."""

import gzip

import brotli
import pytest
import structlog

from tests.support import backends as b
from tests.support.process import toolrooms
from tests.support.services import (
    ARXIV,
    CDX,
    DUCKDUCKGO,
    REPLAY,
    WIKIPEDIA,
    article,
    capture,
    cdx,
    sealed,
    wikipedia,
)
from tests.support.upstream import RESET, Answer

THEN = "2024-01-01T00:00:00Z"
WIKI = wikipedia(
    {
        "Eastby Harbour": [(THEN, "'''Eastby Harbour''' has high tides.")],
        "Later Harbour": [("2025-01-01T00:00:00Z", "SPOILER")],
        '"Tides" (album)': [(THEN, "An album.")],
    }
)
PAGE, OLD, NEW = "https://example.org/news", "20240101000000", "20240201000000"


async def test_wikipedia_s_robot_policy_is_a_block_that_names_the_contact(ada, upstream):
    upstream.on(WIKIPEDIA, "Please respect our robot policy", 403)
    reply = await ada("wiki Tide")
    assert reply.troubles == {"wikipedia": "blocked"} and "TOOLROOMS_CONTACT" in reply.text
    assert "failing (blocked)" in (await ada("sources")).text


@pytest.mark.parametrize("refusal", [{"query": {"search": []}}, {"error": {"code": "badsyntax"}}])
async def test_wikipedia_is_asked_for_pages_made_in_time_and_then_for_any(ada, upstream, refusal):
    upstream.on(WIKIPEDIA, WIKI)
    await ada("find tides engine:wikipedia before:2024-11-01")
    searches = [r.params["srsearch"] for r in upstream.seen(WIKIPEDIA) if "srsearch" in r.params]
    assert searches == ["tides creationdate:<=2024-11-01"]

    upstream.on(WIKIPEDIA, lambda r: refusal if "creationdate" in str(r.params) else WIKI(r))
    reply = await ada("find high tides engine:wikipedia before:2024-11-01")
    assert reply.data["results"][0]["title"] == "Eastby Harbour" and sealed(reply)


async def test_a_title_works_as_people_paste_it(ada, upstream):
    upstream.on(WIKIPEDIA, WIKI)
    for typed in (
        '"Eastby Harbour"',
        "“Eastby Harbour”",
        "[[Eastby Harbour]]",
        "https://en.wikipedia.org/wiki/Eastby_Harbour",
        "<https://en.m.wikipedia.org/wiki/Eastby%20Harbour?wprov=sfla1>",
        "en.wikipedia.org/w/index.php?title=Eastby_Harbour&oldid=100",
        "eastby harbour",
    ):
        reply = await ada(f"wiki {typed} asof:2024-06-01")
        assert reply.ok and reply.data["title"] == "Eastby Harbour", typed
    assert '"Eastby Harbour" was read for "Eastby harbour"' in reply.text
    assert (await ada('wiki "Tides" (album)')).data["text"] == "An album."
    assert (await ada("wiki https://example.org/wiki/Tide")).code == "usage"


async def test_a_near_title_tells_nothing_of_later_articles(ada, upstream):
    upstream.on(WIKIPEDIA, WIKI)
    later, never = [await ada(f"wiki {name} harbour asof:2024-06-01") for name in ("later", "no")]
    assert later.error["message"] == never.error["message"] and later.code == "not_found"
    assert sealed(later) and sealed(never) and "Harbour" not in str(later)


async def test_wiki_reads_another_language_and_a_wrong_one_rests_nothing(ada, upstream):
    pages = {
        "Tide": [(THEN, "#WEITERLEITUNG [[Gezeiten]]")],
        "Gezeiten": [(THEN, "Ebbe und Flut.")],
    }
    upstream.on("de.wikipedia.org", wikipedia(pages))
    for typed in ("Tide lang:de", "https://de.wikipedia.org/wiki/Tide"):
        page = (await ada(f"wiki {typed} asof:2024-06-01")).data
        assert page["text"] == "Ebbe und Flut." and page["url"].startswith("https://de.")
    upstream.on("qq.wikipedia.org", RESET)
    for _ in range(4):
        assert "is qq a Wikipedia's language" in (await ada("wiki Tide lang:qq")).text
    upstream.on(WIKIPEDIA, WIKI)
    assert (await ada("wiki Eastby Harbour")).ok


@pytest.fixture
def archive(upstream):
    upstream.on(CDX, lambda request: cdx(request.params["url"], OLD, NEW))
    upstream.on(REPLAY + OLD, capture(OLD, article("The old tide table.")))
    upstream.on(REPLAY + NEW, capture(NEW, article("The new tide table.")))


async def test_an_address_works_as_people_paste_it(ada, upstream, archive):
    for typed in (
        f'"{PAGE}"',
        f"<{PAGE}>",
        f"[news]({PAGE})",
        "example.org/news",
        f"web.archive.org/web/2024*/{PAGE}",
        f"https://web.archive.org/web/{PAGE}",
    ):
        assert "new tide" in (await ada(f"archive {typed} asof:2024-06-01")).text, typed
    assert "old tide" in (await ada(f"archive https://web.archive.org/web/{OLD}/{PAGE}")).text
    assert {request.params["url"] for request in upstream.seen(CDX)} == {PAGE}


async def test_wayback_s_index_is_asked_again_and_its_failure_is_its_own(ada, upstream, archive):
    answers = iter([Answer("", 503), RESET, Answer("", 504), cdx(PAGE, NEW)])
    upstream.on(CDX, lambda request: next(answers))
    assert (await ada(f"archive {PAGE} asof:2024-06-01")).ok
    upstream.on(CDX, "", 503)
    down = await ada(f"archive {PAGE}/2 asof:2024-06-01")
    assert down.troubles == {"wayback": "outage"} and "wayback" in down.error["message"].lower()
    assert len(upstream.seen(CDX)) == 4 + 6


@pytest.mark.parametrize(
    ("pack", "headers"),
    [
        (brotli.compress, {"Content-Encoding": "br"}),
        (brotli.compress, {"X-Archive-Orig-Content-Encoding": "br"}),
        (bytes, {"X-Archive-Orig-Content-Encoding": "br"}),
        (gzip.compress, {}),
        (lambda raw: b"\x28\xb5\x2f\xfd\0\0" + (len(raw) * 8 + 1).to_bytes(3, "little") + raw, {}),
    ],
)
async def test_a_capture_is_read_however_it_is_compressed(ada, upstream, archive, pack, headers):
    upstream.on(REPLAY + NEW, capture(NEW, pack(article("Packed tides.").encode()), **headers))
    assert (await ada(f"archive {PAGE} asof:2024-06-01")).data["text"] == "Packed tides."


async def test_an_unreadable_capture_gives_way_to_the_one_before(ada, upstream, archive):
    upstream.on(REPLAY + NEW, capture(NEW, b"\xff" * 99, **{"Content-Encoding": "br"}))
    reply = await ada(f"archive {PAGE} asof:2024-06-01")
    assert "old tide" in reply.text and "a later capture is unreadable" in reply.text


async def test_pictures_do_not_count_against_wayback(ada, upstream, archive):
    for stamp in (OLD, NEW):
        picture = capture(stamp, b"\x89PNG\r\n\x1a\n\0\0", **{"Content-Type": "image/png"})
        upstream.on(f"{REPLAY}{stamp}id_/https://example.org/picture", picture)
    for n in range(4):
        reply = await ada(f"archive https://example.org/picture{n}.png asof:2024-06-01")
        assert reply.troubles == {"wayback": "unreadable"}
    assert (await ada(f"archive {PAGE} asof:2024-06-01")).ok


async def test_arxiv_s_empty_406_is_throttling(ada, upstream):
    upstream.on(ARXIV, "", 406, {"Retry-After": "40"})
    reply = await ada("find tides engine:arxiv")
    assert (reply.troubles, reply.error["retry_after"]) == ({"arxiv": "throttled"}, 40)


async def test_exa_mcp_answers_when_duckduckgo_takes_us_for_a_script(ada, upstream):
    upstream.on(DUCKDUCKGO, "", 202)
    upstream.on(b.EXA_MCP, b.exa_mcp(b.rows("a")))
    reply = await ada("web search tides")
    assert (reply.data["engines"], reply.troubles) == (["exa-mcp"], {"duckduckgo": "blocked"})
    methods = [request.json()["method"] for request in upstream.seen(b.EXA_MCP)]
    assert methods == ["initialize", "notifications/initialized", "tools/call"]


async def test_a_model_that_openrouter_has_dropped_names_the_setting(desk, upstream):
    ada = await desk("openrouter")
    upstream.on(b.OPENROUTER, {"error": {"message": "No endpoints found for it."}}, 404)
    assert "TOOLROOMS_SEARCH_MODEL" in (await ada("web search tides engines:openrouter")).text
    assert upstream.seen(b.OPENROUTER)[0].json()["reasoning"] == {"effort": "none"}


async def test_a_misspelt_variable_is_named_with_the_nearest_setting():
    done = await toolrooms("run", "look", env={"TOOLROOMS_SPEND_CAPS": "12.5"})
    assert done.status == 0 and done.err.count("is no setting") == 1
    assert "TOOLROOMS_SPEND_CAPS is no setting" in done.err
    assert "The nearest is TOOLROOMS_SPEND_CAP." in done.err


@pytest.mark.parametrize("contact", ["", "ada@example.org"])
async def test_start_up_says_when_there_is_no_contact(game, contact):
    with structlog.testing.capture_logs() as lines:
        await game.start(contact=contact)
    assert ("TOOLROOMS_CONTACT is unset" in str(lines)) == (not contact)


@pytest.mark.parametrize("body", ["", "data: {broken\n\n", 'data: {"jsonrpc": "2.0"}\n\n'])
async def test_a_stream_that_never_answers_the_call_is_unreadable(ada, upstream, body):
    good, stream = b.exa_mcp(b.rows("a")), Answer(body, 200, {"Content-Type": "text/event-stream"})
    upstream.on(b.EXA_MCP, lambda r: stream if r.json()["method"] == "tools/call" else good(r))
    assert (await ada("find tides engine:exa-mcp")).troubles == {"exa-mcp": "unreadable"}
