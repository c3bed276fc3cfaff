import json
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
    assert (await ada("search tides engine:gdelt")).data["engines"] == ["gdelt"]
    assert (await ada("web search tides")).data["engines"] == ["duckduckgo", "exa-mcp"]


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
