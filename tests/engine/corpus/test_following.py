"""Feeds, sitemaps and pages that a corpus follows, on a loopback site."""

import asyncio
import gzip
import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.archives import article
from tests.support.corpora import command
from tests.support.process import PIPES, TOOLROOMS
from tests.support.upstream import Answer, Upstream, hang
from toolrooms import Corpus, NotFound
from toolrooms.engine.corpus.segments.files import writing
from toolrooms.world.scheduler import Scheduler

OLD, NEW = "2020-01-01T00:00:00Z", "2020-01-02T00:00:00Z"
WORLD = """
start: hall
rooms:
  hall: {title: Hall, tools: [{use: search, engines: ["corpus:c"]}]}
"""


class Site:
    def __init__(self, upstream):
        self.upstream, self.base = upstream, upstream.base

    def put(self, path, body, kind="text/html"):
        """It answers a conditional request."""
        body = body.encode() if isinstance(body, str) else body
        headers = {"ETag": f'"{sha256(body).hexdigest()}"', "Content-Type": kind}

        def answer(request):
            same = request.headers.get("if-none-match") == headers["ETag"]
            return Answer(b"", 304) if same else Answer(body, 200, headers)

        self.upstream.on(path, answer)
        return f"{self.base}/{path}"

    def stories(self, *names):
        return [self.put(name, article(name.title())) for name in names]

    def asked(self):
        """The paths since this was last called."""
        paths = [request.path for request in self.upstream.requests]
        self.upstream.requests.clear()
        return [path for path in paths if path != "robots.txt"]


def rss(*links):
    date = "<pubDate>Wed, 01 Jan 2020 00:00:00 GMT</pubDate>"
    items = "".join(f"<item><title>T</title><link>{one}</link>{date}</item>" for one in links)
    return (
        f'<?xml version="1.0"?><!-- <html> --><rss version="2.0"><channel>{items}</channel></rss>'
    )


def atom(**updated):
    entries = (
        f'<entry><link href="/{p}"/><updated>{t}</updated></entry>' for p, t in updated.items()
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{"".join(entries)}</feed>'


def sitemap(entries, root="urlset", tag="url"):
    listed = "".join(
        f"<{tag}><loc> {url} </loc>{f'<lastmod>{when}</lastmod>' if when else ''}</{tag}>"
        for url, when in entries.items()
    )
    return f'\n<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</{root}>'


@pytest.fixture
def site(upstream, monkeypatch):
    monkeypatch.setenv("TOOLROOMS_FETCH_ALLOW", f"127.0.0.1:{upstream.port}")
    monkeypatch.setenv("TOOLROOMS_SITE_SECONDS", "0")
    return Site(upstream)


@pytest.fixture
def corpus(site):
    with Corpus("c") as corpus:
        yield corpus


@pytest.fixture
def later(game):
    async def later(**amount):
        game.clock.advance(**amount)
        await game.server.dispatcher.parts[Scheduler].run_due()

    return later


def titles(corpus, **flags):
    """The pages differ only in their titles, so each is a copy of the others."""
    return sorted(match.title for match in corpus.search("harbour", fold=False, **flags))


async def test_each_kind_is_followed_listed_and_captured_from_the_command_line(site, corpus):
    quay, _, bell, gull = site.stories("quay", "ferry", "bell", "gull")
    inner = site.put(
        "pages.xml.gz", gzip.compress(sitemap({bell: OLD}).encode()), "application/gzip"
    )
    followed = [
        site.put("rss", rss(f"{quay}?utm_source=rss", "mailto:a@b.example")),
        site.put("atom", atom(ferry=OLD, quay=OLD), "application/atom+xml"),
        site.put("index.xml", sitemap({inner: OLD}, "sitemapindex", "sitemap"), "text/xml"),
        gull,
    ]
    assert "of which new: 4" in (await command("follow", "c", *followed, gull)).out
    assert await command("update", "c") == (0, "Updated c: 4 new or changed.\n", "")
    assert titles(corpus) == ["Bell", "Ferry", "Gull", "Quay"]
    assert corpus.read(quay).url == quay
    assert site.asked().count("quay") == 1
    listed = json.loads((await command("follow", "c", "--json")).out)
    assert [source["kind"] for source in listed] == ["feed", "feed", "sitemap", "page"]

    assert (await command("unfollow", "c", *followed[:3])).out == "Still followed by c: 1.\n"
    assert (await command("update", "c")).out == "Updated c: 0 new or changed, 1 unchanged.\n"
    assert site.asked() == ["gull"]
    assert len(titles(corpus)) == 4
    assert "does not follow" in (await command("unfollow", "c", followed[0])).err


async def test_a_page_is_visible_from_its_capture_and_a_change_is_a_version(site, corpus):
    (quay,) = site.stories("quay")
    corpus.follow(site.put("atom", atom(quay=OLD)))
    began = datetime.now(UTC)
    await corpus.aupdate()
    assert (titles(corpus, before=began), titles(corpus)) == ([], ["Quay"])
    with pytest.raises(NotFound):
        corpus.read(quay, before=began)

    site.asked()
    assert (await corpus.aupdate()).captured == 0
    assert [(r.path, "if-none-match" in r.headers) for r in site.upstream.requests] == [
        ("atom", True)
    ]

    between = datetime.now(UTC)
    site.put("quay", article("Quay closed"))
    site.put("atom", atom(quay=NEW))
    assert (await corpus.aupdate()).captured == 1
    assert (titles(corpus, before=between), titles(corpus)) == (["Quay"], ["Quay closed"])


async def test_new_markup_around_the_same_text_is_no_version(site, corpus):
    corpus.follow(*site.stories("quay"))
    await corpus.aupdate()
    site.put("quay", article("Quay").replace("Horoscopes", "Weather"))
    done = await corpus.aupdate()
    assert (done.captured, done.unchanged) == (0, 1)


async def test_a_feed_that_has_moved_to_another_site_is_still_asked_conditionally(
    site, monkeypatch
):
    async with Upstream() as old:
        allowed = f"127.0.0.1:{site.upstream.port},127.0.0.1:{old.port}"
        monkeypatch.setenv("TOOLROOMS_FETCH_ALLOW", allowed)
        old.on("rss", "", 301, {"Location": site.put("rss", rss())})
        await command("follow", "c", f"{old.base}/rss")
        assert [(await command("update", "c")).status for _ in range(2)] == [0, 0]
    assert ["if-none-match" in r.headers for r in site.upstream.seen("rss")] == [False, True]


async def test_a_long_sitemap_is_captured_over_several_updates_from_its_newest_page(
    site, corpus, monkeypatch
):
    monkeypatch.setattr("toolrooms.engine.corpus.following.updating.MAX_PAGES", 1)
    quay, ferry = site.stories("quay", "ferry")
    corpus.follow(site.put("map.xml", sitemap({quay: OLD, ferry: NEW})))
    assert ((await corpus.aupdate()).waiting, titles(corpus)) == (1, ["Ferry"])
    assert ((await corpus.aupdate()).waiting, titles(corpus)) == (0, ["Ferry", "Quay"])


async def test_a_corpus_that_was_deleted_is_captured_again(site, corpus):
    corpus.follow(*site.stories("quay"))
    await corpus.aupdate()
    corpus.path.unlink()
    await corpus.aupdate()
    assert titles(corpus) == ["Quay"]


async def test_a_page_that_was_taken_down_does_not_come_back_when_it_changes(site, corpus):
    quay, _ = site.stories("quay", "ferry")
    corpus.follow(site.put("atom", atom(quay=OLD, ferry=OLD)))
    await corpus.aupdate()
    corpus.remove(quay)
    site.put("quay", article("Quay closed"))
    site.put("atom", atom(quay=NEW, ferry=OLD))
    await corpus.aupdate()
    assert titles(corpus) == ["Ferry"]
    assert b"dredging" not in Path("corpora/c.follow").read_bytes()
    corpus.follow(quay)
    await corpus.aupdate()
    assert titles(corpus) == ["Ferry", "Quay closed"]


async def test_robots_and_its_crawl_delay_are_obeyed(site, corpus):
    site.upstream.on("robots.txt", "User-agent: *\nDisallow: /secret\nCrawl-delay: 0.4\n")
    times = []
    site.upstream.on("story", lambda r: times.append(time.monotonic()) or article(r.path))
    corpus.follow(site.put("rss", rss("/story1", "/secret", "/story2", "/story3")))
    done = await corpus.aupdate()
    assert (done.captured, "robots.txt" in done.unread[f"{site.base}/secret"]) == (3, True)
    assert "secret" not in site.asked()
    assert min(b - a for a, b in pairwise(times)) > 0.2


async def test_a_feed_cannot_send_us_to_a_private_address(site, corpus):
    async with Upstream() as private:
        corpus.follow(site.put("rss", rss(f"{private.base}/admin")))
        done = await corpus.aupdate()
    assert "not a public address" in done.unread[f"{private.base}/admin"]
    assert private.requests == []


async def test_a_page_that_failed_is_tried_again_though_its_feed_is_unchanged(site, corpus):
    site.stories("quay")
    site.upstream.on("ferry", "", 500)
    corpus.follow(site.put("rss", rss("/ferry", "/quay")), f"{site.base}/gone")
    done = await command("update", "c")
    assert done.status == 1
    assert done.out == "Updated c: 1 new or changed, 1 left out, 1 followed but not read.\n"
    assert f"Cannot read {site.base}/gone: it refused the request (HTTP 404)" in done.err
    site.stories("ferry")
    await corpus.aupdate()
    assert titles(corpus) == ["Ferry", "Quay"]


async def test_a_site_that_throttles_us_is_left_alone_by_the_next_command_too(site):
    site.upstream.on("rss", "", 429, {"Retry-After": "600"})
    await command("follow", "c", f"{site.base}/rss")
    assert "throttled" in (await command("update", "c")).err
    assert "stay away" in (await command("update", "c")).err
    assert site.asked() == ["rss"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (article("We have moved"), "a page in place of a feed"),
        ('<rss version="2.0"><channel><tit', "damaged or cut short"),
        ("<urlset><url><loc>http://a.exa", "damaged or cut short"),
        ('<!DOCTYPE u [<!ENTITY a "b">]><urlset>&a;</urlset>', "damaged or cut short"),
    ],
)
async def test_a_feed_that_breaks_is_a_failure_and_not_an_empty_feed(site, corpus, body, said):
    corpus.follow(feed := site.put("rss", rss()))
    assert (await corpus.aupdate()).failed == {}
    site.put("rss", body)
    assert said in (await corpus.aupdate()).failed[feed]
    assert not corpus.exists()


async def test_captures_outlast_a_kill_and_a_busy_corpus_and_keep_their_time(site, corpus):
    (quay,) = site.stories("quay")
    site.upstream.on("ferry", hang)
    corpus.follow(site.put("rss", rss("/quay", "/ferry")))
    process = await asyncio.create_subprocess_exec(TOOLROOMS, "corpus", "update", "c", **PIPES)
    async with asyncio.timeout(100):
        while not site.upstream.seen("ferry"):
            await asyncio.sleep(0.05)
    assert "Another update of c is running" in (await command("update", "c")).err
    process.kill()
    await process.communicate()
    killed = datetime.now(UTC)

    site.stories("ferry")
    with writing(corpus.path):
        assert "The captures are kept" in (await command("update", "c")).err
    await corpus.aupdate()
    assert titles(corpus) == ["Ferry", "Quay"]
    assert corpus.read(quay).date < killed
    assert site.asked().count("quay") == 1


async def test_an_update_leaves_the_parts_of_an_interrupted_addition(site, corpus):
    corpus.follow(*site.stories("quay"))
    (part := Path("corpora/.c.work/piece")).mkdir(parents=True)
    await corpus.aupdate()
    assert (titles(corpus), part.exists()) == (["Quay"], True)


async def test_a_server_updates_the_corpus_that_a_room_mounts(site, corpus, game, later):
    site.stories("quay", "ferry")
    await game.start(yaml=WORLD)
    ada = await game.join("Ada")
    corpus.follow(site.put("rss", rss("/quay")))
    Corpus("unmounted").follow(f"{site.base}/other")
    await later(minutes=1)
    assert [hit["title"] for hit in (await ada("search harbour")).data["results"]] == ["Quay"]

    site.put("rss", rss("/quay", "/ferry"))
    await later(minutes=29)
    assert site.asked() == ["rss", "quay"]
    await later(minutes=1)
    assert (await ada("search harbour board")).data["total"] == 2
    assert site.asked() == ["rss", "ferry"]


async def test_updates_embed_what_they_capture(site, upstream, game, later, monkeypatch):
    upstream.on("api/embed", lambda r: {"embeddings": [[1, len(t)] for t in r.json()["input"]]})
    monkeypatch.setenv("TOOLROOMS_EMBEDDER", "ollama")
    monkeypatch.setenv("TOOLROOMS_EMBED_BASE_URL", upstream.base)
    quay, ferry, bell = site.stories("quay", "ferry", "bell")
    for line in (["follow", "c", quay], ["update", "c"], ["embed", "c"], ["follow", "c", ferry]):
        await command(*line)
    assert "1 embedded" in (await command("update", "c")).out

    ada = await (await game.start(yaml=WORLD)).join("Ada")
    await command("follow", "c", bell)
    await later(minutes=1)
    assert "3 vectors, int8" in (await command("vectors", "c")).out
    assert (await ada("search harbour")).trouble == []


async def test_a_page_listed_with_no_date_is_read_again_ever_less_often(site, corpus, game, later):
    (quay,) = site.stories("quay")
    corpus.follow(site.put("map.xml", sitemap({quay: ""})))
    await game.start(yaml=WORLD)
    days = []
    for day in range(9):
        await later(days=1)
        days += [day] if "quay" in site.asked() else []
    assert days == [0, 1, 2, 4, 8]


async def test_readiness_shows_a_feed_that_keeps_failing_until_it_mends(site, corpus, game, later):
    site.upstream.on("rss", "", 500)
    corpus.follow(f"{site.base}/rss?key=secret")
    await game.start(yaml=WORLD)
    ada = await game.join("Ada")

    async def check():
        await later(hours=1)
        checks = (await ada("readiness")).data["checks"]
        return next(one for one in checks if one["name"] == "feeds of c")

    assert [(await check())["state"] for _ in range(2)] == ["ok", "ok"]
    failing = await check()
    assert failing["state"] == "degraded"
    assert failing["detail"] == f"{site.base}/rss has failed 3 times in a row: it failed (HTTP 500)"
    site.put("rss", rss())
    assert (await check())["state"] == "ok"
    site.put("rss", rss(*(f"/gone{n}" for n in range(10))))
    assert "lists pages that have failed 10 times" in (await check())["detail"]


async def test_a_list_of_a_later_format_is_refused(corpus):
    corpus.follow("https://a.example/feed")
    with closing(sqlite3.connect("corpora/c.follow")) as db:
        db.execute("PRAGMA user_version = 2")
    assert "has format 2, and this release reads up to 1" in (await command("update", "c")).err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["follow", "c", "ftp://a.example/feed"], "only http:// and https://"),
        (["follow", "c", "./feed.xml"], "no web address"),
        (["follow", "manual", "https://a.example/"], "built-in corpus"),
        (["update", "c"], "follows nothing"),
    ],
)
async def test_mistakes_are_named(arguments, said):
    done = await command(*arguments)
    assert (done.status, said in done.err) == (2, True)
