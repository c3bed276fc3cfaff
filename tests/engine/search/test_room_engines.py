import json
import re
from datetime import date, timedelta

import pytest

from tests.support.process import toolrooms
from tests.support.services import GDELT, HN, hn
from toolrooms import SetupError, WorldSpec, search_room

WORLD = """
start: desk
rooms:
  desk:
    title: Desk
    tools: [{use: search, engines: %s}, research, web]
"""


async def test_a_room_s_engines_are_asked_when_none_is_named(game, upstream):
    await game.start(yaml=WORLD % "[hn, duckduckgo, wayback]")
    ada = await game.join("Ada")
    upstream.on(HN, hn(("Tides", "2024-01-01")))
    assert (await ada("search tides")).data["engines"] == ["hn", "duckduckgo"]
    dated = await ada("search tides before:2024-06-01")
    assert (dated.data["engines"], dated.troubles) == (["hn"], {})
    dossier = await ada("research spring tides before:2024-06-01")
    assert list(dossier.data["funnel"]["backends"]) == ["hn"] and not upstream.seen(GDELT)
    assert (await ada("web search tides")).data["engines"] == ["hn", "duckduckgo"]
    assert (await ada("search tides engine:social")).data["engines"] == ["hn"]


@pytest.mark.parametrize(
    "line",
    [
        "search tides engine:gdelt",
        "search tides engine:hn,news",
        "search tides engine:gdlt",
        "search tides engine:corpus:manual",
        "web search tides engines:academic",
        "web fetch corpus://manual/README.md",
        "research tides retriever:asof:gdelt",
        "research tides retriever:corpus:manual",
        "wiki Tide",
        "fetch example.org asof:2020-01-01",
    ],
)
async def test_a_room_that_lists_engines_asks_no_others(game, upstream, line):
    await game.start(yaml=WORLD % "[hn]")
    reply = await (await game.join("Ada"))(line)
    assert reply.code == "denied" and reply.text.endswith("It asks only: hn.")
    assert not upstream.seen("")


async def test_a_listed_category_offers_its_members(game):
    await game.start(yaml=WORLD % "[news]")
    ada = await game.join("Ada")
    assert (await ada("search tides engine:gdelt")).data["engines"] == ["gdelt"]
    assert (await ada("search tides engine:hn")).code == "denied"


async def test_engines_listed_for_the_whole_world_hold_in_each_room(game):
    await game.start(
        yaml="{start: a, everywhere: [{use: search, engines: hn}], rooms: {a: {title: A}}}"
    )
    assert (await (await game.join("Ada"))("search tides engine:gdelt")).code == "denied"


async def test_the_newsroom_advertises_only_its_newspaper(game):
    await game.start()
    ada = await game.join("Ada")
    await ada("west")
    for line in ("sources", "web sources"):
        assert [one["name"] for one in (await ada(line)).data["sources"]] == ["corpus:gazette"]
    verbs = game.server.world.layout.rooms["newsroom"].verbs
    assert set(verbs) > {"find", "archive", "wiki", "changes", "sources"}
    shown = [json.dumps(verb.input_schema) for verb in verbs.values()]
    shown += [(await ada(line)).text for line in ("look", "sources", *map("help {}".format, verbs))]
    assert "corpus:gazette" in verbs["find"].input_schema["properties"]["engine"]["description"]
    assert not re.search("wikipedia|arxiv|hacker|searxng|gdelt", " ".join(shown), re.IGNORECASE)


async def test_a_room_with_only_live_engines_refuses_a_bound(game):
    await game.start(WorldSpec(start="a", rooms={"a": search_room(engines=["duckduckgo"])}))
    reply = await (await game.join("Ada"))("search tides before:2024-06-01")
    assert reply.code == "usage" and "cannot keep to a date bound" in reply.text


async def test_a_misspelt_engine_stops_the_world_from_loading(game):
    with pytest.raises(SetupError, match="no engine gdlt"):
        await game.start(yaml=WORLD % "[gdlt]")


async def test_a_dated_corpus_is_date_strict_and_is_paged_deeply(game, tmp_path):
    text = "The spring tide at Eastby rose to {} metres, said the harbour master."
    days = (date(2024, 1, 1) + timedelta(n) for n in range(90))
    rows = [{"id": n, "text": text.format(n), "published": str(day)} for n, day in enumerate(days)]
    (tmp_path / "news.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert (await toolrooms("corpus", "build", "news", "news.jsonl")).status == 0
    await game.start(yaml=WORLD % "['corpus:news']")
    ada = await game.join("Ada")
    deep = await ada("search tide sort:date offset:80 limit:1")
    assert (deep.data["first"], deep.data["results"][0]["url"]) == (81, "corpus://news/9")
    for retriever in ("", "retriever:corpus:news"):
        dossier = await ada(f"research spring tide at Eastby before:2024-01-02 {retriever}")
        assert dossier.data["date_strict"]
        assert [passage["text"] for passage in dossier.data["passages"]] == [text.format(0)]


async def test_offline_advice_leads_to_a_verb_that_works_there(game, upstream):
    ada = await (await game.start("showcase")).join("Ada", "web-desk")
    upstream.on("html.duckduckgo.com", "", 503)
    advice = (await ada("web_search barrage engines:duckduckgo")).text
    assert advice.endswith("goto newsroom, and use find there")
    await ada("goto newsroom")
    for line in (
        "find barrage",
        "research barrage cost",
        "pin 1",
        "board",
        "changes Skerrow Barrage",
    ):
        assert (await ada(line)).ok, line
