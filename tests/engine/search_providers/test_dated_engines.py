import json
from datetime import datetime

import pytest

from tests.support.process import sample
from tests.support.services import ARXIV, DUCKDUCKGO, FUTURE, GDELT, HN, arxiv, gdelt, hn, sealed
from tests.support.upstream import Answer
from toolrooms.engine.search_providers.arxiv import announced
from toolrooms.engine.search_providers.gdelt import keywords


def titles(reply):
    return [hit["title"] for hit in reply.data["results"]]


async def test_gdelt_drops_late_undated_and_borderline_rows(ada, upstream):
    rows = [
        (f"tides {FUTURE} late", "20241101T120000Z"),
        (f"tides {FUTURE} on the stamp", "20241101T000000Z"),
        (f"tides {FUTURE} undated", ""),
        ("tides rise 4 , 500 times", "20241031T234500Z"),
    ]
    upstream.on(GDELT, gdelt(*rows))
    reply = await ada("find tides engine:gdelt before:2024-11-01")
    assert sealed(reply) and titles(reply) == ["tides rise 4,500 times"]
    assert upstream.seen(GDELT)[0].params["enddatetime"] == "20241101000000"


async def test_gdelt_asks_a_day_earlier_when_late_rows_fill_the_page(ada, upstream):
    pages = {
        "20241101000000": gdelt((FUTURE, "20241101T200000Z")),
        "20241031000000": gdelt(("tides", "20241031T200000Z")),
    }
    upstream.on(GDELT, lambda request: pages[request.params["enddatetime"]])
    assert titles(await ada("find tides engine:gdelt before:2024-11-01")) == ["tides"]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("Please limit requests to one every 5 seconds.", "throttled"),
        ("Your search contained a keyword that is too short.", "rejected"),
        ("", "unreadable"),
        ("<html>maintenance</html>", "unreadable"),
    ],
)
async def test_gdelt_errors_sent_as_200_are_failures(ada, upstream, body, kind):
    upstream.on(GDELT, body)
    reply = await ada("find tides engine:gdelt")
    assert (reply.code, reply.troubles) == ("upstream_failed", {"gdelt": kind})


async def test_gdelt_json_with_a_stray_backslash_is_repaired(ada, upstream):
    upstream.on(GDELT, json.dumps(gdelt(("tides Q", "20240101T000000Z"))).replace(" Q", "\\ up"))
    assert titles(await ada("find tides engine:gdelt")) == ["tides up"]


async def test_an_empty_gdelt_answer_is_cached_only_briefly(ada, game):
    await ada("find tides engine:gdelt")
    assert (await ada("find tides engine:gdelt")).cached
    game.clock.advance(minutes=3)
    assert not (await ada("find tides engine:gdelt")).cached


def test_gdelt_keywords_avoid_what_it_refuses():
    assert keywords("the US election of covid-19 (AI)") == '"US election" "covid 19 AI"'


async def test_hn_shows_no_points_and_does_not_rank_by_them(ada, upstream):
    rows = [(FUTURE, "2024-11-02"), ("other news", "2024-10-30"), ("tides", "2024-10-01")]
    upstream.on(HN, hn(*rows, points=987654, num_comments=456789))
    reply = await ada("find tides engine:hn before:2024-11-01")
    assert sealed(reply) and "987654" not in str(reply) and "456789" not in str(reply)
    assert titles(reply)[0] == "tides"
    (request,) = upstream.seen(HN)
    assert request.path.endswith("search_by_date")
    assert request.params["numericFilters"] == "created_at_i<=1730419200"


async def test_arxiv_shows_the_version_of_the_time(ada, upstream):
    latest = arxiv(("2301.00001v3", f"graph networks {FUTURE}", "2024-02-05T10:00:00Z"))
    earlier = arxiv(
        ("2301.00001v1", "graph networks", "2023-01-03T10:00:00Z"),
        ("2301.00001v2", f"graph networks {FUTURE}", "2024-01-10T10:00:00Z"),
    )
    upstream.on(ARXIV, lambda request: earlier if "id_list" in request.params else latest)
    reply = await ada("find graph networks engine:arxiv before:2024-01-01")
    assert sealed(reply)
    assert reply.data["results"][0]["url"] == "https://arxiv.org/abs/2301.00001v1"
    assert upstream.seen(ARXIV)[0].params["search_query"] == (
        "all:graph AND all:networks AND submittedDate:[199101010000 TO 202401010000]"
    )
    page = await ada("read 1")
    assert sealed(page) and "About graph networks" in page.data["text"]


async def test_arxiv_hides_papers_submitted_but_not_yet_announced(ada, upstream):
    weekend = ("2403.00001v1", f"tides {FUTURE}", "2024-03-15T19:00:00Z")
    held = ("2404.00002v1", f"tides {FUTURE} held", "2024-03-01T10:00:00Z")
    upstream.on(ARXIV, arxiv(weekend, held))
    reply = await ada("find tides engine:arxiv before:2024-03-18")
    assert reply.ok and sealed(reply)


@pytest.mark.parametrize(
    ("submitted", "public"),
    [
        ("2024-03-12T13:59-04:00", "2024-03-12T20:00-04:00"),
        ("2024-03-12T14:01-04:00", "2024-03-13T20:00-04:00"),
        ("2024-03-14T14:01-04:00", "2024-03-17T20:00-04:00"),
        ("2024-03-08T14:01-05:00", "2024-03-11T20:00-04:00"),
    ],
)
def test_arxiv_announcement_schedule(submitted, public):
    assert announced(datetime.fromisoformat(submitted)) == datetime.fromisoformat(public)


async def test_a_partial_answer_is_shown_but_not_cached(ada, upstream):
    latest = arxiv(
        ("2301.00001v2", FUTURE, "2024-02-05T10:00:00Z"),
        ("2301.00002v1", "tides", "2023-01-03T10:00:00Z"),
    )
    upstream.on(ARXIV, lambda r: Answer("", 503) if "id_list" in r.params else latest)
    for _ in range(2):
        reply = await ada("find tides engine:arxiv before:2024-01-01")
        assert (titles(reply), reply.troubles, reply.cached) == (
            ["tides"],
            {"arxiv": "outage"},
            False,
        )


async def test_duckduckgo_quotes_a_bang(ada, upstream):
    await ada("find !g tides engine:duckduckgo")
    assert upstream.seen(DUCKDUCKGO)[0].form()["q"] == '"!g" tides'


@pytest.mark.parametrize(
    ("host", "file", "line", "count"),
    [
        (GDELT, "gdelt/artlist.json", "india trump engine:gdelt before:2026-02-01", 20),
        (HN, "hn/search_by_date_2018.json", "traffic engine:hn before:2019-01-01", 2),
        (ARXIV, "arxiv/search_10.xml", "testing engine:arxiv", 10),
        (ARXIV, "arxiv/old_style_id.xml", "planets engine:arxiv before:2007-01-01", 1),
        (ARXIV, "arxiv/empty.xml", "nothing engine:arxiv", 0),
        (DUCKDUCKGO, "duckduckgo/html-results-direct-links.html", "rust engine:duckduckgo", 10),
        (DUCKDUCKGO, "duckduckgo/html-results-uddg-and-ad.html", "keyboard engine:duckduckgo", 10),
        (DUCKDUCKGO, "duckduckgo/lite-results-with-ad.html", "tesla engine:duckduckgo", 10),
    ],
)
async def test_recorded_results(ada, upstream, host, file, line, count):
    upstream.on(host, sample(file))
    reply = await ada(f"find {line} limit:20")
    assert reply.ok and count * 0.8 <= len(reply.data["results"]) <= count  # Repeats are merged.
    assert all(hit["title"] and "duckduckgo" not in hit["url"] for hit in reply.data["results"])


@pytest.mark.parametrize(
    ("host", "file", "status", "trouble"),
    [
        (ARXIV, "arxiv/error_400.xml", 400, {"arxiv": "rejected"}),
        (ARXIV, "arxiv/error_400.xml", 200, {"arxiv": "rejected"}),
        (DUCKDUCKGO, "duckduckgo/html-anomaly.html", 202, {"duckduckgo": "blocked"}),
        (DUCKDUCKGO, "duckduckgo/html-anomaly.html", 200, {"duckduckgo": "blocked"}),
    ],
)
async def test_recorded_errors(ada, upstream, host, file, status, trouble):
    upstream.on(host, sample(file), status)
    reply = await ada(f"find tides engine:{next(iter(trouble))}")
    assert (reply.code, reply.troubles) == ("upstream_failed", trouble)
