import re

import pytest

from tests.support.manual import blocks
from tests.support.services import CDX, FUTURE, REPLAY, article, capture, cdx, sealed
from toolrooms import is_date_strict
from toolrooms.engine.search_providers.provider import Api
from toolrooms.engine.settings import Settings

CARELESS = """
from toolrooms.engine.search_providers.provider import Hit, Provider

class Almanac(Provider):
    category, price = "web", 0.25

    async def search(self, query, http):
        return [Hit(title=query.text, url=f"https://almanac.example/{1 / len(query.text[1:])}")]
"""
RECIPE = blocks("extending.md", "python", "Adding a provider")[-1]
FACT = "The spring tide at Eastby rose to 14.5 metres on the first of May."


@pytest.fixture
def install(tmp_path, monkeypatch, request):
    def install(source, points=""):
        module = re.sub(r"\W", "_", request.node.name)
        (tmp_path / f"{module}.py").write_text(source)
        (info := tmp_path / "almanac-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: almanac\nVersion: 1\n")
        group = f"[toolrooms.search_providers]\nalmanac = {module}:Almanac\n"
        (info / "entry_points.txt").write_text(group + points)
        monkeypatch.syspath_prepend(tmp_path)

    return install


async def test_another_package_adds_a_provider(desk, install):
    install(CARELESS, "torn = no_such_module:Torn\n")
    ada = await desk(search_backends="torn,almanac,duckduckgo")
    reply = await ada("web search tides")
    assert (reply.data["engines"], reply.troubles) == (["almanac"], {"torn": "skipped"})
    assert (await ada("spend")).data["total"] == 0.25
    assert (await ada("web search x")).troubles["almanac"] == "unreadable"
    assert "ModuleNotFoundError" in (await ada("readiness")).text
    assert (await ada("web search tides engines:almanac before:2024-06-01")).code == "usage"
    with pytest.raises(ValueError, match="not date-strict"):
        is_date_strict("asof:almanac")


async def test_the_manual_s_provider_works_under_a_lock_and_in_research(game, upstream, install):
    install(RECIPE)
    page = "https://almanac.example/may"
    entries = [
        {"title": "Eastby tide", "url": page, "published": "2024-05-01T06:00:00"},
        {"title": f"Tide {FUTURE}", "url": f"{page}/2", "published": "2024-07-01T00:00:00Z"},
        {"title": f"Undated tide {FUTURE}", "url": f"{page}/3"},
    ]
    upstream.on("almanac.example/search", entries)
    upstream.on(CDX, cdx(page, "20240502000000"))
    upstream.on(REPLAY, capture("20240502000000", article(FACT)))
    await game.start("showcase")
    ada = await game.join("Ada", "research-lab")
    await ada("timelock Ada 2024-06-01")

    found = await ada("find tide")
    assert [hit["url"] for hit in found.data["results"]] == [page] and sealed(found)
    assert upstream.seen("almanac.example")[0].params["until"] == "2024-06-01T00:00:00+00:00"
    for retriever in ("", "retriever:asof:almanac"):
        dossier = await ada(f"research spring tide at Eastby {retriever}")
        assert dossier.data["date_strict"] and FACT in dossier.text and sealed(dossier)
    assert is_date_strict("asof:almanac") and not is_date_strict("search:almanac")


def test_a_key_needs_no_field_in_the_settings(monkeypatch):
    class Almanac(Api):
        key_variable = "ALMANAC_API_KEY"
        request = parse = None

    assert Almanac(Settings()).missing == "ALMANAC_API_KEY"
    monkeypatch.setenv("ALMANAC_API_KEY", "open sesame")
    provider = Almanac(settings := Settings())
    assert (provider.key, provider.missing) == ("open sesame", None)
    assert settings.redact("?key=open+sesame") == "?key=[key]"
