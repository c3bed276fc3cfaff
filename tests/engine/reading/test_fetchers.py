import pytest

from tests.support.reading import PROSE, WALL
from tests.support.upstream import Upstream

JINA = "r.jina.ai/"
PAPERS = "api.alphaxiv.org/papers/v3/"


def jina(content=PROSE, **fields):
    return {
        "code": 200,
        "data": {"title": "T", "content": content, "usage": {"tokens": 2000}} | fields,
    }


async def test_a_wall_falls_through_to_jina_which_is_paid(desk, game, upstream):
    ada = await desk(jina_api_key="jina_secret", jina_reader_price=1)
    upstream.on("page", WALL)
    upstream.on(JINA, jina())
    assert not (await ada(f"web fetch {upstream.base}/page via:direct")).ok
    reply = await ada(f"web fetch {upstream.base}/page")
    assert (reply.data["source"], reply.troubles) == ("jina-reader", {"web": "wall"})
    (request,) = upstream.seen(f"{JINA}{upstream.base}/page")
    assert request.headers["authorization"] == "Bearer jina_secret"
    assert game.server.tools.spend.today() == [("jina-reader", "ada", 1, 0.002, "")]


@pytest.mark.parametrize(
    ("body", "code", "reason"),
    [
        (jina(warning="Target URL returned error 404: Not Found"), 200, "rejected"),
        (jina("Hm", warning="This page maybe requiring CAPTCHA"), 200, "captcha"),
        (jina("Verify you are human by completing the action below."), 200, "wall"),
        (jina(""), 200, "no_text"),
        ({"data": None}, 200, "unreadable"),
        ({"data": None, "message": "no balance"}, 402, "out_of_credit"),
        ({"data": None}, 401, "bad_key"),
    ],
)
async def test_jinas_failures_do_not_pass_for_pages(desk, upstream, body, code, reason):
    ada = await desk(jina_api_key="jina_secret")
    upstream.on(JINA, body, code)
    reply = await ada(f"web fetch {upstream.base}/page via:jina")
    assert not reply.ok and reply.data["reason"] == reason


async def test_at_the_cap_nothing_is_sent_to_a_paid_fetcher(desk, upstream):
    ada = await desk(jina_api_key="jina_secret", spend_cap=0)
    assert (await ada(f"web fetch {upstream.base}/page via:jina")).code == "spend_cap"
    assert not upstream.seen(JINA)


async def test_a_fetcher_is_no_way_round_the_rules(desk, upstream):
    ada = await desk(fetchers="jina")
    upstream.on("robots.txt", "User-agent: *\nDisallow: /shut")
    async with Upstream() as private:
        assert (await ada(f"web fetch {private.base} via:jina")).data["status"] == "forbidden"
    for line in ("shut via:jina", "shut"):
        assert (await ada(f"web fetch {upstream.base}/{line}")).data["reason"] == "robots"
    assert (await ada(f"web fetch {upstream.base} via:jina asof:2024-01-01")).code == "time_locked"
    assert (await ada(f"web fetch {upstream.base} via:alphaxiv")).code == "denied"
    assert not upstream.seen(JINA)


async def test_the_endpoint_must_say_that_it_succeeded(desk, upstream):
    ada = await desk(browse_endpoint_url=f"{upstream.base}/browse")
    upstream.on("page", "", 403)
    upstream.on("browse", {"overall_success": False, "error_message": "no tab"})
    reply = await ada(f"web fetch {upstream.base}/page")
    assert not reply.ok and reply.troubles == {"web": "http_403", "endpoint-browse": "rejected"}
    upstream.on("browse", {"overall_success": True, "semanticDocument": PROSE})
    assert (await ada(f"web fetch {upstream.base}/page")).data["text"] == PROSE.strip()
    assert upstream.seen("browse")[0].json()["url"] == f"{upstream.base}/page"


async def test_alphaxiv_gives_full_text_but_never_under_a_bound(desk, upstream):
    ada = await desk(fetchers="alphaxiv")
    upstream.on(f"{PAPERS}legacy/1706.03762v2", {"paper": {"paper_version": {"id": "u-1"}}})
    pages = [{"pageNumber": 2, "text": "two"}, {"pageNumber": 1, "text": "one"}]
    upstream.on(f"{PAPERS}u-1/full-text", {"pages": pages})
    assert not (await ada("web fetch arxiv.org/abs/1706.03762v2 asof:2024-01-01")).ok
    assert not upstream.seen(PAPERS)
    assert (await ada("web fetch arxiv.org/pdf/1706.03762v2.pdf")).data["text"] == "one\n\ntwo"
