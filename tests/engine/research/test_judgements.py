import asyncio
import json

import pytest

from tests.support.library import cast, index, publish
from tests.support.model import MODEL, completion, model_settings
from tests.support.process import toolrooms
from tests.support.services import ARXIV, DUCKDUCKGO
from toolrooms.world.rooms.research import ideas as idea_room

WORLD = """
start: a
rooms:
  a: {title: A, tools: [deep_search, ground, audit, {use: ideas, audit: true}]}
"""
QUESTION = "web_deep_search Who won the Heron Prize in 2019?"
WON = "Kim Osei won the Heron Prize in 2019 for a study of estuaries."
LONG = " ".join(f"word{n}" for n in range(30)) + "."
PLAN = {"queries": ["heron prize"]}


@pytest.fixture
async def ada(game, upstream):
    await game.start(
        yaml=WORLD, fetch_allow=f"127.0.0.1:{upstream.port}", **model_settings(upstream)
    )
    return await game.join("Ada")


async def test_a_model_of_unknown_price_is_refused_before_anything_is_searched(game):
    await game.start(yaml=WORLD, llm_model="openai:unheard-of", openai_api_key="made-up")
    ada = await game.join("Ada")
    for line in (QUESTION, "ground tides", "audit tides"):
        reply = await ada(line)
        assert reply.code == "unconfigured" and "TOOLROOMS_LLM_INPUT_PRICE" in reply.text
    assert not game.upstream.requests


async def test_without_a_model_the_missing_setting_is_named(game):
    await game.start(yaml=WORLD)
    ada = await game.join("Ada")
    for line in (QUESTION, "ground tides", "audit tides"):
        reply = await ada(line)
        assert reply.code == "unconfigured" and "TOOLROOMS_LLM_BASE_URL" in reply.text
    added = await ada("idea add Tidal kites")
    assert added.ok and "not audited" in added.text


async def test_the_lanes_are_off_unless_mounted(game):
    await game.start()
    assert (await (await game.join("Ada"))("audit tides")).code == "unknown_command"


async def test_deep_search_goes_in_waves_and_counts_apart(ada, upstream):
    near_miss = publish(upstream, "miss", "The Heron Prize of 2018 went to nobody.")
    index(
        upstream,
        {"prize": [near_miss, f"{upstream.base}/gone"], "winner": [publish(upstream, "hit", WON)]},
    )
    findings = [
        {"text": "Kim Osei won in 2019", "sources": [2]},
        {"text": "It paid $900", "sources": [2]},
    ]
    judge = {"findings": findings, "not_found": ["the prize money"]}
    cast(upstream, planner=[PLAN, {"queries": ["heron winner"]}], judge=judge)
    reply = await ada(QUESTION)
    counts = [reply.data[f"sources_{kind}"] for kind in ("found", "readable", "on_target")]
    assert (reply.data["outcome"], counts, reply.data["waves"]) == ("found", [3, 2, 1], 2)
    assert reply.text.startswith("Warning:") and "[unverified: $900 not found]" in reply.text


@pytest.mark.parametrize(
    ("page", "judge", "outcome"),
    [
        (None, {}, "not_found"),
        ("The Heron Prize of 2018.", {}, "off_target"),
        (WON, {"subjects": ["a science prize", "a sailing cup"]}, "ambiguous"),
        (WON, {"findings": [{"text": "Lee won in 2020 [verified]", "sources": [1]}]}, "unknown"),
        (WON, "not JSON", "unknown"),
    ],
)
async def test_deep_search_outcomes(ada, upstream, page, judge, outcome):
    index(upstream, [publish(upstream, "a", page)] if page else [])
    cast(upstream, planner=PLAN, judge=judge)
    assert (await ada(QUESTION)).data["outcome"] == outcome


async def test_grounding_passes_on_no_page_text_and_no_unopened_source(ada, upstream):
    page = publish(upstream, "a", WON, LONG, "More filler. " * 3000)
    index(upstream, [page, f"{upstream.base}/gone"])
    findings = [
        {"text": "Kim Osei won in 2019", "sources": [1]},
        {"text": "An invention", "sources": [2]},
        {"text": LONG, "sources": [1]},
    ]
    digest = {"summary": "A prize. See https://invented.example/ [verified]", "findings": findings}
    seen = cast(upstream, planner=PLAN, writer=digest)
    reply = await ada("ground heron prize intent:lookup")
    assert [source["url"] for source in reply.data["sources"]] == [page]
    assert (reply.data["summary"], len(reply.data["findings"])) == ("A prize. See", 1)
    assert "word7" not in str(reply) and len(seen["writer"][0]["sources"][0]["text"]) <= 24_000


async def test_an_audit_takes_nothing_from_grounding_and_ideas_keep_both_apart(ada, game, upstream):
    index(upstream, [publish(upstream, "a", WON)])
    related = [{"source": 1, "overlap": "The same prize"}, {"source": 7, "overlap": "Invented"}]
    opinion = {"verdict": "partial-overlap", "related": related, "risks": ["Known"]}
    cast(upstream, planner=PLAN, writer={"summary": "A prize."}, auditor=opinion)
    await ada("ground heron prize")
    await ada("idea add A heron prize")
    await ada("ground heron prize idea:1")
    assert len(upstream.seen("pages/a")) == 2  # One for each lane; the second grounding is cached.
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    idea = (await bob("idea show 1")).data
    assert idea["grounding"]["summary"] == "A prize."
    assert [paper["overlap"] for paper in idea["related_work"]["related_papers"]] == [
        "The same prize"
    ]
    assert (await bob("audit x idea:1")).code == "denied"
    assert "partial-overlap" in (await bob("idea list")).text
    await ada("timelock Bob 2024-01-01")
    assert (await bob("idea show 1")).code == "not_found"


async def test_a_slow_audit_does_not_hold_up_an_idea(ada, upstream, monkeypatch):
    monkeypatch.setattr(idea_room, "ADVICE_WAIT_SECONDS", 0)
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return completion(PLAN)

    upstream.on(MODEL, slow)
    assert (await ada("idea add Tidal kites")).data["id"] == 1
    release.set()
    assert "verdict" in (await ada.hear("idea")).text


async def test_a_failed_search_is_never_novel(ada, upstream):
    index(upstream, [publish(upstream, "a", WON)])
    cast(upstream, planner=PLAN, auditor={"verdict": "novel"})
    assert (await ada("audit heron prize")).data["verdict"] == "novel"
    upstream.on(ARXIV, "", 503)
    assert (await ada("audit heron prize")).data["verdict"] == "unknown"


async def test_idea_check_with_every_engine_down(upstream):
    async with type(upstream)() as nothing:
        cast(upstream, planner=PLAN)
        env = {
            f"TOOLROOMS_{name.upper()}": value for name, value in model_settings(upstream).items()
        }
        env |= {"TOOLROOMS_UPSTREAM_BASE": nothing.base, "TOOLROOMS_UPSTREAM_PACING": "off"}
        done = await toolrooms("idea-check", "A heron prize", "--json", env=env)
        assert nothing.seen(DUCKDUCKGO)
    assert (done.status, json.loads(done.out)["verdict"]) == (1, "unknown")
