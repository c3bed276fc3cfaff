from tests.support import backends as b
from tests.support.services import article
from toolrooms.engine.search.pool import choose
from toolrooms.engine.search.prober import PROBES, REFERENCE_PAGES


def test_the_pool_takes_the_best_eight_and_two_of_a_family():
    shares = {f"e{n}": n / 20 for n in range(10)} | {"b1": 1, "b2": 0.9, "b3": 0.8}
    pool = choose(shares, [], lambda name: "b" if name[0] == "b" else name)
    assert pool == ["b1", "b2", "e9", "e8", "e7", "e6", "e5", "e4"]
    assert choose({"dead": 0, "well": 0.2}, ["dead"], str) == ["well"]


def test_a_challenger_must_be_a_tenth_better():
    sitting = {f"e{n}": 0.6 + n / 100 for n in range(8)}
    assert "new" not in choose(sitting | {"new": 0.69}, sitting, str)
    assert set(sitting) - set(choose(sitting | {"new": 0.7}, sitting, str)) == {"e0"}
    kin = {"a": 0.5, "b": 0.9}
    assert choose(kin | {"c": 0.55}, kin, lambda name: "one") == ["b", "a"]
    assert choose(kin | {"c": 0.6}, kin, lambda name: "one") == ["b", "c"]


def instance(upstream):
    """Three engines on one index, one of its own, one that is wrong, one down and one paid."""
    names = ["bing", "yahoo", "qwant", "mojeek", "wrong", "down", "braveapi"]
    engines = [{"name": name, "categories": ["general"]} for name in names]
    upstream.on("searx/config", {"engines": [*engines, {"name": "flickr"}]})

    def search(request):
        name, query = request.params.get("engines"), request.params["q"]
        domain = dict(PROBES).get(query)
        if domain is None:
            return b.searxng(bing=b.rows("a"))
        site = {"mojeek": f"m.{domain}", "wrong": f"not{domain}"}.get(name, domain)
        found = [(query, f"https://{site}/{n}") for n in range(5)]
        return b.searxng(name) if name == "down" else b.searxng(**{name: found})

    upstream.on(b.SEARXNG, search)


async def test_the_pool_comes_from_probes_outlives_a_restart_and_ages_out(desk, upstream, game):
    instance(upstream)
    ada = await desk()
    for _ in range(4):
        await game.server.tools.prober.probe_engines()
    assert "too little data" in (await ada("sources")).text
    await game.server.tools.prober.probe_engines()
    assert {request.path for request in upstream.requests} == {"searx/config", b.SEARXNG}
    probed = {request.params["engines"] for request in upstream.seen(b.SEARXNG)}
    assert probed == {"bing", "yahoo", "qwant", "mojeek", "wrong", "down"}
    assert not game.server.tools.source_calls.health.records

    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("sources")).data["pool"]["members"] == ["bing", "mojeek", "qwant"]
    assert not (await ada("web search tides engines:searxng")).data["notes"]
    asked = upstream.requests[-1].params
    assert asked["engines"] == "bing,mojeek,qwant" and "categories" not in asked

    game.clock.advance(hours=25)
    assert "own list" in (await ada("web search tides engines:searxng")).text
    assert "engines" not in upstream.requests[-1].params


async def test_it_runs_only_when_asked_and_an_instance_s_fault_marks_no_engine(
    desk, upstream, game
):
    instance(upstream)
    upstream.on(b.SEARXNG, "", 403)
    await (await desk("searxng"))("sources")
    assert not upstream.requests
    ada = await desk("searxng", search_probe=True, search_probe_seconds=0.01)
    await upstream.asked(b.SEARXNG, 2)
    assert "search.formats" in (await ada("readiness")).text
    assert (await ada("sources")).data["pool"]["engines"] == []


async def test_reference_pages_show_a_reader_that_has_decayed(desk, upstream, game):
    ada = await desk(fetch_allow=f"127.0.0.1:{upstream.port}")
    html = {"Content-Type": "text/html"}
    filler = "The tide comes in twice a day along this coast, and goes out as often. " * 12
    paths = [url.partition("://")[2].partition("?")[0] for url, _ in REFERENCE_PAGES]
    for path, (_, words) in zip(paths, REFERENCE_PAGES, strict=True):
        upstream.on(path, article(f"{words} {filler}"), 200 if words else 404, html)

    async def passed():
        await game.server.tools.prober.read_references()
        return [page["passed"] for page in (await ada("sources")).data["references"]]

    assert await passed() == [True] * 5
    for path in (paths[1], paths[4]):
        upstream.on(path, article(filler), 200, html)
    assert await passed() == [True, False, True, True, False]
