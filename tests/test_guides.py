"""The guides to backtests, a news archive and residents, followed with the real commands."""

import re
from pathlib import Path

from tests.engine.corpus.inputs import test_remote
from tests.engine.corpus.test_following import Site, rss
from tests.support.manual import assert_followed, assert_shown, blocks, turns
from tests.support.model import model_settings
from tests.support.process import ROOT, execute, need
from tests.support.residents import NEWS_CHAIN, ended, eventually, play


async def test_two_agents_are_backtested_and_compared():
    need("curl")
    Path("examples").symlink_to(ROOT / "examples")
    Path("even.sh").write_text(*blocks("first-backtest.md", "sh"))
    await assert_followed(None, page="first-backtest.md")
    assert "referendum" in Path("reader/report.html").read_text()


async def test_make_backtest_is_the_documented_command():
    planned = await execute(need("make"), "--dry-run", "backtest", cwd=ROOT)
    command, _ = turns(blocks("first-backtest.md", "console"))[0]
    assert command in " ".join(planned.out.replace("\\\n", "").split())


async def test_an_episode():
    Path("examples").symlink_to(ROOT / "examples")
    await assert_followed(None, page="episodes.md")


async def test_a_news_archive_is_fetched_and_kept_current(upstream, monkeypatch):
    monkeypatch.setenv("TOOLROOMS_FETCH_ALLOW", f"127.0.0.1:{upstream.port}")
    days = {f"2026/01/0{day}/news.jsonl": test_remote.stories(f"day{day}") for day in (1, 7, 8)}
    test_remote.data_set(upstream, days)
    site = Site(upstream)
    site.put("feed.xml", rss(*site.stories("ferry")), "application/rss+xml")
    local = {"shash42/forecast-news": "port/news", "https://example.org": upstream.base}
    built, *_, found = await assert_followed(None, page="corpus-news.md", replacing=local)
    assert "6 documents" in built
    assert f"{upstream.base}/ferry" in found


async def test_residents_take_a_note_to_a_published_brief(game):
    page = "first-residents.md"
    (world,) = blocks(page, "yaml")
    world = world.replace("demo_server]", f"demo_server], env: {{TMPDIR: {game.folder}}}")
    await game.start(yaml=world, **model_settings(game.upstream))
    play(game.upstream, Checker=NEWS_CHAIN["Checker"][1:], Writer=NEWS_CHAIN["Writer"])
    ada = await game.join("Ada")

    async def follow(transcript):
        for line, shown in turns([transcript]):
            reply = await ada(line)
            assert reply.ok, reply.text
            assert_shown(shown, reply.text)

    async def is_held():
        return re.match("Approval 1", (await ada("approvals")).text)

    note, approval, log = blocks(page, "text")
    await follow(note)
    await eventually(is_held)
    assert not list(game.folder.glob("brief-*"))
    await follow(approval)
    assert (await ended(ada, "Checker"))["state"] == "done"
    await follow(log)
    assert len(list(game.folder.glob("brief-*"))) == 1
