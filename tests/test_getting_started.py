"""The first guides, and the recipes of docs/extending.md, run as written."""

from importlib import import_module
from pathlib import Path

import pytest

from tests.support.manual import assert_followed, blocks, play
from tests.support.process import need, serving, toolrooms


async def test_a_player(game):
    await game.start(rate_limits=True)
    await play(await game.wire("Ada"), blocks("start.md", "console", "Play"))


async def test_an_agent_author(tmp_path):
    need("curl")
    async with serving(tmp_path / "data") as server:
        await assert_followed("Connect an agent", server.http_port)


async def test_a_world_builder():
    await assert_followed("Build a world")


async def test_a_macro_author():
    Path("desk.yaml").write_text(*blocks("first-macro.md", "yaml", "Wrap one tool"))
    await assert_followed("Wrap one tool", page="first-macro.md")


async def test_a_first_dossier():
    await assert_followed(None, page="research.md")


async def test_the_verb_with_a_chart():
    Path("tides.py").write_text(*blocks("extending.md", "python", "Adding a verb"))
    Path("w.yaml").write_text('start: a\nrooms: {a: {title: A, tools: [{use: "tides:kit"}]}}')
    done = await toolrooms("run", "--world", "w.yaml", "tides before:2025-03-03")
    assert done.out.splitlines() == ["2025-03-01: 4.1 m", "2025-03-02: 4.6 m"], done


@pytest.fixture
def build_in(tmp_path, monkeypatch):
    """Saves a recipe's file as if it lay in the package, and adds its line to `BUILT_IN`."""

    def build_in(title, package, registry, line):
        file = tmp_path / f"{line.partition(':')[0]}.py"
        file.write_text(blocks("extending.md", "python", title)[0])
        package, registry = import_module(package), import_module(registry)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        monkeypatch.setattr(registry, "BUILT_IN", (*registry.BUILT_IN, line))

    return build_in


async def test_the_provider(game, upstream, build_in, monkeypatch):
    title = "Adding a provider"
    build_in(
        title,
        "toolrooms.engine.search_providers",
        "toolrooms.engine.search.registry",
        "almanac:Almanac",
    )
    monkeypatch.setenv("ALMANAC_API_KEY", "open-sesame")
    upstream.on("almanac.example/search", [{"url": "https://a.example/", "title": "Spring tides"}])
    await game.start()
    ada = await game.join("Ada", "library")
    (hit,) = (await ada("find tides engine:almanac")).data["results"]
    assert (hit["title"], hit["engine"]) == ("Spring tides", "almanac")
    assert "almanac" in (await ada("readiness")).text


async def test_the_data_source(game, upstream, build_in):
    title = "Adding a data source"
    build_in(
        title,
        "toolrooms.engine.data_sources",
        "toolrooms.engine.data_sources.registry",
        "gauge:Gauge",
    )
    upstream.on("gauge.example/readings", [["2025-03-02", "4.6"], ["2025-03-04", "5.9"]])
    await game.start()
    ada = await game.join("Ada", "library")
    reply = await ada("series gauge/EASTBY asof:2025-03-03")
    assert reply.data["observations"] == [{"date": "2025-03-02", "value": 4.6}]
    assert "gauge, as known on 2025-03-03" in reply.text
