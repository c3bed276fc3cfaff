import gzip

import pytest

from tests.support.process import sample
from tests.support.services import CDX, FUTURE, HN, REPLAY, article, capture, cdx, hn, sealed
from tests.support.upstream import Answer

URL = "https://tides.example/"
MAY, JUNE, LATE = "20240501000000", "20240601000000", "20240701120000"
ASK = f"archive {URL} asof:2024-07-01"


@pytest.fixture(autouse=True)
def captures(upstream):
    upstream.on(CDX, cdx(URL, "20000000000000", MAY, JUNE, LATE))
    upstream.on(REPLAY + MAY, capture(MAY, article("As in May.")))
    upstream.on(REPLAY + JUNE, capture(JUNE, article("As in June.")))
    upstream.on(REPLAY + LATE, capture(LATE, article(FUTURE)))


async def test_the_last_capture_by_the_bound_is_read_and_cited(ada, upstream):
    reply = await ada(ASK)
    assert sealed(reply) and reply.data["text"] == "As in June."
    assert reply.data["url"] == f"https://web.archive.org/web/{JUNE}/{URL}"
    asked = upstream.seen(CDX)[0].params
    assert (asked["to"], asked["limit"]) == ("20240701000000", "-10")


@pytest.mark.parametrize(
    "answer",
    [
        Answer("", 302, {"Location": f"/web/{LATE}id_/{URL}"}),
        Answer("", 302, {"Location": "https://tides.example/live"}),
        Answer("", 302, {"Location": f"/web/{JUNE}id_/{URL}"}),
        capture(LATE, article(FUTURE)),
        capture(JUNE, "gone", 404),
    ],
    ids=["to-later", "off-site", "loop", "later-bytes", "archived-error"],
)
async def test_an_unplayable_capture_gives_way_to_an_older_one(ada, upstream, answer):
    upstream.on(REPLAY + JUNE, answer)
    reply = await ada(ASK)
    assert sealed(reply) and reply.data["text"] == "As in May."


async def test_a_captured_redirect_is_looked_up_under_the_same_bound(ada, upstream):
    moved = "https://moved.example/"
    upstream.on(
        CDX, lambda r: cdx(moved, MAY, LATE) if r.params["url"] == moved else cdx(URL, JUNE)
    )
    upstream.on(REPLAY + JUNE, capture(JUNE, "", 301, Location=f"/web/{LATE}id_/{moved}"))
    assert (await ada(ASK)).data["url"].endswith(f"{MAY}/{moved}")


async def test_a_typed_replay_address_cannot_pass_the_bound(ada):
    reply = await ada(f"archive https://web.archive.org/web/{LATE}/{URL} asof:2024-05-15")
    assert reply.data["text"] == "As in May."


async def test_no_capture_never_falls_back_to_the_live_page(game, upstream):
    await game.start(fetch_allow=f"127.0.0.1:{upstream.port}")
    ada = await game.join("Ada", "library")
    upstream.on(CDX, [])
    upstream.on("live", article(FUTURE))
    upstream.on(HN, hn(("tides", "2024-01-01"), url=f"{upstream.base}/live"))
    await ada("find tides engine:hn before:2024-07-01")
    reply = await ada("read 1")
    assert (reply.code, reply.data["status"], upstream.seen("live")) == ("not_found", "empty", [])
    assert ["from" in request.params for request in upstream.seen(CDX)] == [True, True, False]
    await ada("find tides engine:hn")
    assert (await ada("read 1")).data["text"] == FUTURE


async def test_a_body_gzipped_by_the_origin_is_inflated(ada, upstream):
    upstream.on(REPLAY + JUNE, capture(JUNE, gzip.compress(article("Zipped é.").encode())))
    assert (await ada(ASK)).data["text"] == "Zipped é."


async def test_a_url_as_the_query_finds_its_capture(ada):
    reply = await ada("find tides.example engine:wayback before:2024-07-01")
    assert [hit["published"] for hit in reply.data["results"]] == ["2024-06-01T00:00:00Z"]


async def test_bad_requests_send_nothing(ada, upstream):
    assert (await ada(f"archive {URL}")).code == "usage"
    for url in ("*.example.org", "example.org/*", "file:///etc/passwd"):
        assert (await ada(f"archive {url} asof:2024-01-01")).data["status"] == "forbidden"
    assert not upstream.requests


async def test_recorded_replies(ada, upstream):
    upstream.on(CDX, sample("wayback/cdx_revisits.txt"))
    upstream.on(REPLAY, capture("20200612113656", sample("wayback/replay_200.html")))
    assert "search our site" in (await ada("archive energystar.gov asof:2020-06-14")).text.lower()

    upstream.on(CDX, sample("wayback/cdx_duplicates.txt"))
    upstream.on(REPLAY, capture("19961231235847", sample("wayback/replay_archived_429.html"), 429))
    reply = await ada("archive nasa.gov asof:1997-02-01")
    assert reply.data["status"] == "refused" and "429 when captured" in reply.text

    upstream.on(REPLAY, sample("wayback/replay_excluded_200.html"))
    assert "excluded" in (await ada("archive nasa.gov asof:1997-02-01")).text
    upstream.on(CDX, sample("wayback/cdx_blocked_403.txt"), 403)
    assert "excluded" in (await ada("archive nationalpost.com asof:2019-10-02")).text
