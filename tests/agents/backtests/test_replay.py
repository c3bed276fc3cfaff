import asyncio
import json
from pathlib import Path

import pytest

from tests.support.backtests import (
    a_week_later,
    agent,
    asking,
    backtest,
    forecaster,
    lines,
    questions,
    rows,
    told,
)
from tests.support.model import MODEL, completion, model_variables
from tests.support.process import toolrooms
from tests.support.services import CDX, HN, REPLAY, article, capture, cdx, hn
from tests.support.upstream import RESET, Answer

KEY = "sk-very-secret-key"
QUICK = {"TOOLROOMS_UPSTREAM_PACING": "off", "TOOLROOMS_COMPLETE_SECONDS": "20"}
SAME = ("scored", "failed", "degraded", "brier", "log_score")


def everything_in(out):
    return "".join(path.read_text() for path in Path(out).iterdir())


async def assert_replays(file, command, upstream, first, *flags):
    upstream.requests.clear()
    flags = ("--replay", "out", *flags)
    again = await backtest(file, command, *flags, out="again", env=a_week_later())
    assert told("again") == told("out") and not upstream.requests
    assert [again[name] for name in SAME] == [first[name] for name in SAME]
    assert again["unrecorded"] == again["inexact"] == again["dollars"] == 0


async def test_the_library_is_replayed_with_no_request_and_no_key(upstream):
    upstream.on(HN, hn((f"old tides {KEY}", "2020-01-01")))
    upstream.on("api.stlouisfed.org", {"seriess": []})
    typed = ("find {question}", "read 1", "archive example.org", "series jobless rate", "markets x")
    file, command = questions("tides", "old tides", "waves"), asking(*typed)
    first = await backtest(file, command, env=QUICK | {"FRED_API_KEY": KEY, "EXA_API_KEY": KEY})
    assert "old tides [key]" in str(told("out")) and upstream.seen("api.stlouisfed.org")
    assert KEY not in everything_in("out")
    await assert_replays(file, command, upstream, first, "--parallel", 1)


async def test_each_item_is_told_again_what_it_was_told_even_a_failure(upstream):
    answers = [Answer("no", 400)]
    upstream.on(HN, lambda _: answers.pop() if answers else hn(("old tides", "2020-01-01")))
    file, command = questions("a", "b", "c"), asking("find tides engine:hn")
    first = await backtest(file, command, "--parallel", 1, env=QUICK)
    assert [bool(row["degraded"]) for row in rows().values()] == [True, False, False]
    await assert_replays(file, command, upstream, first, "--parallel", 3)
    await backtest(questions("new", file="new.jsonl"), command, "--replay", "out", out="new")
    assert "old tides" in str(told("new"))


async def test_an_unrecorded_question_is_a_named_failure_until_it_is_extended(upstream):
    upstream.on(HN, hn(("old tides and waves", "2020-01-01")))
    file = questions("a")
    await backtest(file, asking("find tides engine:hn"))
    second = agent("""
assert say("find Tides engine:hn")["ok"] and say("find waves engine:hn")["ok"]
say("forecast 1")
""")
    upstream.requests.clear()
    lacking = await backtest(file, second, "--replay", "out", out="lacking", status=1)
    assert lacking["failures"] == {"unrecorded": 1} and not upstream.requests
    assert "not in the recording" in lines("lacking/calls.jsonl")[1]["reply"]["text"]
    await backtest(file, second, "--replay", "out", "--extend", out="extended")
    for recorded in ("out", "extended"):
        assert (await backtest(file, second, "--replay", recorded, out=f"{recorded}2"))[
            "brier"
        ] == 0
    assert [request.params["query"] for request in upstream.requests] == ["waves"]


async def test_the_built_in_agent_is_replayed_with_no_model_set(upstream):
    faults, model = [Answer({}, 429), RESET], forecaster("barrage referendum", 0.75)
    upstream.on(MODEL, lambda request: faults.pop() if faults else model(request))
    settings = model_variables(upstream, llm_api_key=KEY)
    file = questions("Barrage?", "Will it pass?", asof="2025-04-30")
    first = await backtest(file, "builtin", "--room", "newsroom", env=settings)
    assert (first["brier"], first["calls"]) == (0.0625, 4) and first["dollars"] > 0
    assert "too close to call" in json.dumps(upstream.seen(MODEL)[-1].json())
    assert KEY not in everything_in("out")
    await assert_replays(file, "builtin", upstream, first)


async def test_an_agent_that_stopped_at_its_own_budget_stops_there_in_a_replay(upstream):
    upstream.on(MODEL, forecaster("barrage referendum", 0.75, cost=0.3))
    settings = model_variables(upstream, entity_spend_cap=0.601)
    file, flags = questions("Barrage?", asof="2025-04-30"), ("--room", "newsroom")
    first = await backtest(file, "builtin", *flags, env=settings)
    assert (first["scored"], len(upstream.seen(MODEL))) == (1, 2)
    await assert_replays(file, "builtin", upstream, first)


@pytest.mark.parametrize("flags", [(), ("--episode", "2025-05-01..2025-05-03")])
async def test_the_built_in_agent_replays_after_its_prompt_is_reworded(upstream, flags):
    def world(title):
        Path("w.yaml").write_text(f"start: a\nrooms: {{a: {{title: {title}}}, b: {{title: B}}}}")

    upstream.on(MODEL, lambda sent: forecaster("x", len(upstream.requests) / 20)(sent))
    world("Study")
    file = questions("a", asof="2025-04-30")
    first = await backtest(
        file, "builtin", "--world", "w.yaml", *flags, env=model_variables(upstream)
    )
    asked = len(upstream.requests)
    world("Den")
    done = await toolrooms("backtest", file, "--agent", "builtin", "--replay", "out", "--out", "2")
    assert f"{asked} of its model's answers were replayed in their order" in done.err
    histories = [{name: row["history"] for name, row in rows(out).items()} for out in ("out", "2")]
    assert histories[0] == histories[1] and (first["scored"], len(upstream.requests)) == (1, asked)
    elsewhere = await backtest(file, "builtin", "--replay", "out", "--room", "b", out="3", status=1)
    assert elsewhere["scored"] == 0


async def test_a_replay_keeps_to_the_recorded_settings(upstream):
    upstream.on(MODEL, forecaster("barrage referendum", 0.75))
    settings = {"TOOLROOMS_LLM_BASE_URL": f"{upstream.base}/llm/v1", "TOOLROOMS_LLM_MODEL": "then"}
    run = (questions("Barrage?", asof="2025-04-30"), "builtin", "--room", "newsroom")
    await backtest(*run, env=settings)
    now = settings | {"TOOLROOMS_LLM_MODEL": "now", "TOOLROOMS_AGENT_STEPS": "3"}
    again = await backtest(*run, "--replay", "out", out="again", env=now)
    assert (again["brier"], again["unrecorded"]) == (0.0625, 0)


async def test_a_replay_that_is_told_anything_else_says_so():
    def world(words):
        Path("w.yaml").write_text(f"start: a\nrooms: {{a: {{title: A, description: {words}}}}}")

    file, command = questions("a"), asking("help", "look")
    world("Bare.")
    await backtest(file, command, "--world", "w.yaml")
    world("Furnished.")
    flags = ("--agent", command, "--out", "again", "--replay", "out", "--json")
    done = await toolrooms("backtest", file, *flags)
    assert json.loads(done.out)["inexact"] == 1 and "Not an exact replay" in done.err
    assert rows("again")["a"]["inexact"] == "look"


async def test_connectors_are_replayed_without_being_started(upstream):
    upstream.on("stock", {"left": 12, "echo": KEY})
    Path("server.py").write_text("""
import random
from mcp.server.mcpserver import MCPServer
from mcp.types import ResourceLink
print("x", file=open("starts", "a"))
server = MCPServer("dice")
@server.tool()
def roll(sides: int) -> str:
    return f"rolled {random.randrange(sides)}"
@server.tool()
def rules() -> list[ResourceLink]:
    return [ResourceLink(type="resource_link", uri="dice://rules", name="Rules")]
@server.resource("dice://rules")
def text() -> str:
    return f"Edition {random.random()}"
server.run()
""")
    Path("world.yaml").write_text("""
start: a
connectors:
  dice: {command: [python, -P, server.py], timeless: true}
  shop: {http: "${SHOP}", headers: {Authorization: "Bearer ${SHOP_KEY}"}, timeless: true}
rooms:
  a:
    title: A
    connectors: [shop]
    tools: [{use: mcp, connector: dice}]
    commands:
      stock: {help: What is left., request: {connector: shop, path: /stock}}
""")
    typed = ("roll 1000000", "roll 1000000", "rules", "read 1", "stock")
    file, command = questions("a", "b"), asking(*typed)
    secrets = {"SHOP": upstream.base, "SHOP_KEY": KEY}
    first = await backtest(file, command, "--world", "world.yaml", env=secrets)
    assert len({text for _, _, text in told("out") if "rolled" in text}) == 4, told("out")
    assert "Edition 0." in str(told("out"))
    assert "12" in told("out")[-1][2] and KEY not in everything_in("out")
    Path("starts").unlink()
    await assert_replays(file, command, upstream, first)
    assert not Path("starts").exists()


async def test_research_waits_for_slow_services_and_is_replayed_word_for_word(upstream):
    async def captures(request):
        """The first that is asked for is the last to be answered, and two have no capture."""
        url = request.params["url"]
        await asyncio.sleep(0.5 if "first" in url else 0)
        return cdx(url, "20240521000000") if "kept" in url else []

    sites = ("first", "second", "kept")
    hits = [hn((f"tides {at}", "2024-05-01"), url=f"https://{at}.example/")["hits"] for at in sites]
    upstream.on(HN, {"hits": [hit | {"objectID": str(n)} for n, (hit,) in enumerate(hits)]})
    upstream.on(CDX, captures)
    upstream.on(REPLAY, capture("20240521000000", article("The tides rose by 3 m. " * 9)))
    upstream.on(MODEL, completion({"queries": ["tides"]}, cost=0.01))
    settings = {
        "TOOLROOMS_LLM_BASE_URL": f"{upstream.base}/llm/v1",
        "TOOLROOMS_LLM_MODEL": "scripted",
        "TOOLROOMS_RESEARCH_SECONDS": "0.2",
    }
    file, command = questions("How high are the tides?"), asking("research {question}")
    flags = ("--world", "showcase", "--room", "research-lab")
    first = await backtest(file, command, *flags, env=QUICK | settings)
    text = told("out")[-1][2]
    assert "rose by 3 m" in text and "first.example" in text and "partial" not in text
    assert first["dollars"] == 0.01
    await assert_replays(file, command, upstream, first)
