import asyncio
import json
import shutil
import signal
import sys
from pathlib import Path

import pytest

import toolrooms as library
from tests.support.backtests import (
    EXAMPLES,
    PYTHON,
    agent,
    backtest,
    forecaster,
    lines,
    rows,
    saved,
    told,
)
from tests.support.model import MODEL, model_variables
from tests.support.process import PIPES, ROOT, TOOLROOMS, toolrooms
from tests.support.waiting import until

MAY = ("--corpus", "gazette", "--episode", "2025-05-14..2025-05-19")
FUTURESIM = [
    {"qid": "vote", "title": "Which side wins?", "resolution_date": "2025-05-16", "answer": "Aye"},
    {"qid": "mayor", "title": "Who is mayor?", "resolution_date": "2025-06-23", "answer": "Tobias"},
    {
        "qid": "wall",
        "title": "Who builds the approved barrage?",
        "background": "It was approved.",
        "open_date": "2025-05-18",
        "resolution_date": "2025-09-18",
        "answer": "Halvard",
    },
    {"qid": "old", "title": "Who struck?", "resolution_date": "2025-04-18", "answer": "Crews"},
]
SURE = """
while True:
    say("find barrage referendum sort:date")
    say("forecast item:vote Aye=1"), say("forecast item:mayor Tobias=0.5")
    if say("next_day")["data"]["ended"]:
        break
"""


@pytest.fixture
def file():
    Path("q.jsonl").write_text("".join(json.dumps(one) + "\n" for one in FUTURESIM))
    return "q.jsonl"


def replies(command, out="out"):
    calls = lines(f"{out}/calls.jsonl")
    return [call["reply"]["text"] for call in calls if call["command"].startswith(command)]


async def test_the_sample_episode_is_scored_and_replays_with_no_corpus():
    run = (EXAMPLES / "episode.csv", f"{PYTHON} {EXAMPLES}/daily_reader.py")
    flags = ("--episode", "2025-04-01..2025-08-12", "--step", "7d")
    first = await backtest(*run, *flags, "--corpus", "gazette")
    assert (first["scored"], first["failed"], first["episode"]["questions"]) == (8, 0, 8)
    assert set(first["episode"]["by_type"]) == {"binary", "choice", "number", "text"}
    again = await backtest(*run, *flags, "--replay", "out", out="again")
    assert (again["episode"], again["inexact"]) == (first["episode"], 0)
    assert told("again") == told("out")


async def test_the_lock_moves_a_day_at_a_time_and_outcomes_come_only_when_due(file):
    body = """
assert [one["item"] for one in item["items"]] == ["vote", "mayor"] and "Halvard" not in str(item)
while True:
    say("questions"), say("find barrage referendum sort:date"), say("questions resolved:true")
    say("forecast item:wall Halvard=1"), say("questions wall"), say("forecast item:vote Aye=0.5")
    if say("next_day")["data"]["ended"]:
        break
assert not say("next_day")["ok"] and not say("forecast item:mayor Tobias=1")["ok"]
"""
    scores = await backtest(file, agent(body), *MAY)
    assert ["Islanders approve" in text for text in replies("find")] == [False] * 3 + [True] * 3
    days = replies("next_day")
    assert ["resolved: Aye" in text for text in days[:5]] == [False, False, True, False, False]
    assert days[0].startswith("It is now 2025-05-15") and days[0].endswith("As of 2025-05-15.")
    assert "you said Aye=0.5; score 0.75" in days[2] and "New:\nwall:" in days[3]
    assert ["Aye" in text for text in replies("questions resolved")] == [False] * 3 + [True] * 3
    for command in ("forecast item:wall", "questions wall"):
        unknown = ["There is no item wall" in text for text in replies(command)]
        assert unknown == [True] * 4 + [False] * 2
    assert "It was approved." in replies("questions wall")[-1]
    assert ["is closed" in text for text in replies("forecast item:vote")] == [False] * 2 + [
        True
    ] * 4
    assert rows()["mayor"]["failure"] == "no_forecast"
    assert scores["left_out"] == {"open on no day of the episode": 1}


async def test_a_forecast_stands_until_replaced_and_a_day_with_none_scores_nothing(file):
    body = """
say("next_day"), say("forecast item:mayor Tobias=0.5 Odile=0.5"), say("next_day"), say("next_day")
say("forecast item:mayor Odile=1"), say("forecast item:mayor Tobias=1 the memo"), say("next_day")
"""
    scores = await backtest(file, agent(body), *MAY)
    mayor = rows()["mayor"]
    assert [(one["asof"], one["forecast"]) for one in mayor["history"]] == [
        ("2025-05-15", {"Tobias": 0.5, "Odile": 0.5}),
        ("2025-05-17", {"Tobias": 1}),
    ]
    over_time = (0 + 0.5 + 0.5 + 1 + 1 + 1) / 6
    assert (mayor["reward"], mayor["reward_over_time"]) == (1, pytest.approx(over_time))
    episode = scores["episode"]
    assert (episode["last"], episode["over_time"]) == pytest.approx((1 / 3, over_time / 3))


RESUMED = """
if item["asof"] == "2025-05-14":
    say("note dropped"), say("note polls are level"), say("forecast item:mayor Tobias=0.5")
    say("find barrage"), say("notebook pin 1"), say("next_day")
    say("notebook unpin 1"), say("next_day")
    say("note of an unfinished day"), say("forecast item:mayor Odile=1")
    open("waiting", "w").close()
    time.sleep(100)
say("notebook")
while not say("next_day")["data"]["ended"]:
    pass
"""


@pytest.mark.parametrize("stored", [None, "episode-1.jsonl"])
async def test_a_killed_episode_resumes_on_its_day_with_its_forecasts_and_notes(file, stored):
    """Never remake the stored log."""
    command = agent(RESUMED)
    flags = ("backtest", file, "--agent", command, "--out", "out", *MAY)
    process = await asyncio.create_subprocess_exec(TOOLROOMS, *flags, **PIPES)
    await until(Path("waiting").exists)
    process.send_signal(signal.SIGKILL)
    await process.wait()
    if stored:
        shutil.copy(ROOT / "tests/fixtures" / stored, "out/episode.jsonl")
    other = await toolrooms(*flags, "--step", "2d")
    assert other.status == 2 and "differs in its step" in other.err
    await backtest(file, command, *MAY)
    notebook = replies("notebook")[-1]
    assert (
        "as of 2025-05-16" in notebook and "polls are level" in notebook and "corpus://" in notebook
    )
    assert "dropped" not in notebook and "unfinished" not in notebook
    assert rows()["mayor"]["reward_over_time"] == 0.75 and len(replies("next_day")) >= 5
    before = lines("out/calls.jsonl")
    await backtest(file, command, *MAY)
    assert lines("out/calls.jsonl") == before


async def test_agents_side_by_side_share_the_date_and_nothing_else(file):
    slow = agent('say("note secret"); time.sleep(0.5); open("ready", "w").close()' + SURE, "a.py")
    body = """
say("next_day")
assert os.path.exists("ready") and not say("say hello")["ok"] and not say("board")["ok"]
assert "secret" not in say("notebook")["text"] and say("look")["data"]["present"] == []
assert "no forecast" in say("questions mayor")["text"] and item["team"] == []
say("forecast item:mayor Odile=1")
"""
    scores = await backtest(file, slow, "--agent", agent(body, "b.py"), *MAY)
    agents = scores["episode"]["by_agent"]
    assert (agents["Agent1"]["last"], agents["Agent2"]["last"]) == pytest.approx((1.75 / 3, -1 / 3))
    assert rows()["Agent2/mayor"]["forecast"] == {"Odile": 1}


async def test_several_agents_are_never_pooled_and_a_price_of_no_date_is_not_shown():
    usual = {"question": "Aye?", "resolution_date": "2025-05-16", "outcome": 1}
    dated = {"id": "a", "market_price": 0.5, "price_date": "2025-05-14"}
    file = saved(usual | dated, usual | {"id": "b", "market_price": 0.99})
    body = 'assert "0.99" not in str(item) + say("questions b")["text"]; say("forecast item:a %s")'
    agents = ("--agent", agent(body % 0.9, "a.py"), "--agent", agent(body % 0.2, "b.py"))
    done = await toolrooms("backtest", file, *agents, *MAY, "--out", "out")
    for name, brier in (("Agent1", "0.0100"), ("Agent2", "0.6400")):
        assert f"{name}: Brier {brier}" in done.out
        assert f"{name}: On the 1 with a price: agent {brier}, market 0.2500" in done.out
    assert "0.3250" not in done.out + Path("out/report.html").read_text()


async def test_with_no_episode_a_question_that_resolves_needs_a_date_to_be_locked_at(file):
    done = await toolrooms("backtest", file, "--agent", "true", "--corpus", "gazette", "--out", "o")
    assert done.status == 2 and "open_date: 3, such as vote" in done.err and "--episode" in done.err
    assert not Path("o").exists()


async def test_with_no_episode_each_question_is_locked_at_its_open_date():
    vote = {"title": "Which side wins?", "resolution_date": "2025-05-16", "answer": "Aye"}
    file = saved(
        vote | {"qid": "vote", "question_start_date": "2025-05-01", "market_price": 0.99},
        vote | {"qid": "late", "open_date": "2025-05-17"},
        {"qid": "plain", "title": "Which side won?", "answer": "Aye"},
    )
    latest = agent("""
hit = say("find barrage referendum sort:date")["data"]["results"][0]
say(f"answer {hit['published'][:10]}")
assert item["market_price"] is None
""")
    scores = await backtest(file, latest, "--corpus", "gazette")
    assert (scores["undated"], scores["left_out"]) == (1, {"opens after it resolves or closes": 1})
    (seen,), (unlocked,) = (rows()[name]["forecast"] for name in ("vote", "plain"))
    assert seen < "2025-05-01" < "2025-05-16" <= unlocked and not scores["failed"]


async def test_one_that_crashes_or_hangs_holds_nobody_up_and_can_be_retried_from_that_day(file):
    def failing(how):
        start = 'say("forecast item:vote Aye=1"), say("forecast item:mayor Tobias=0.5")'
        first = f'if item["asof"] == "2025-05-14": {start}, [say("next_day") for _ in "123"], {how}'
        return first + SURE

    crashing, hanging = agent(failing("1 / 0"), "b.py"), agent(failing("time.sleep(99)"), "c.py")
    flags = ("--agent", crashing, "--agent", hanging, *MAY, "--timeout", 3)
    scores = await backtest(file, agent(SURE), *flags)
    failed_on = [one["failed_on"] for one in scores["episode"]["by_agent"].values()]
    assert failed_on == [None, "2025-05-17", "2025-05-17"]
    mayor = [rows()[f"Agent{n}/mayor"] for n in (1, 2, 3)]
    assert [row["failure"] for row in mayor] == [None, "crash", "timeout"]
    assert [row["reward_over_time"] for row in mayor] == [0.75, 0.375, 0.375]
    assert "ZeroDivisionError" in mayor[1]["detail"] and rows()["Agent2/vote"]["reward"] == 1
    await backtest(file, agent(SURE), *flags, "--retry-failed")
    assert [rows()[f"Agent{n}/mayor"]["reward_over_time"] for n in (1, 2, 3)] == [0.75] * 3
    assert len(replies("find")) == 6 + 3 + 3


TEAMMATE = """
import random, zlib
while True:
    heard = ""
    for line in ("note {name} was here", "say I am {name}", "listen wait:true", "board", "look"):
        time.sleep(random.random() / 50)
        heard += say(line.format(**item))["text"]
    say("note private:true mine, {name}".format(**item))
    say(f"forecast item:mayor Tobias={zlib.crc32(heard.encode()) / 2**32}")
    if say("next_day")["data"]["ended"]:
        break
"""


async def test_a_team_shares_talk_and_a_board_and_replays_in_the_same_order(file):
    command = agent(TEAMMATE)
    flags = ("--agent", command, "--agent", command, "--team", *MAY)
    first = await backtest(file, command, *flags)
    board = replies("board")[-1]
    assert all(f"by Agent{n}, 2025-05-14" in board for n in (1, 2, 3)) and "mine" not in board
    assert (
        "".join(replies("listen") + replies("next_day")).count('Agent2 says, "I am Agent2"') == 12
    )
    assert any("Here: Agent1, Agent3" in text for text in replies("look"))
    again = await backtest(file, command, *flags, "--replay", "out", out="again")
    assert (again["episode"], again["inexact"]) == (first["episode"], 0)


async def test_a_team_s_board_outlasts_a_retry_and_listeners_do_not_wait_for_ever(file):
    body = """
if item["asof"] == "2025-05-14":
    say("listen wait:true"), say(f"note from {item['name']}"), say("next_day")
    assert item["name"] == "Agent1"
say("board"), say("forecast item:mayor Tobias=1")
"""
    command = agent(body)
    for retry in ((), ("--retry-failed",)):
        scores = await backtest(file, command, "--agent", command, "--team", *MAY, *retry)
    assert [one["failed_on"] for one in scores["episode"]["by_agent"].values()] == [None, None]
    assert ["from Agent1" in text and "from Agent2" in text for text in replies("board")] == [
        True
    ] * 2


async def test_a_function_lives_through_an_episode_and_may_end_its_day_with_no_calls_left(file):
    async def daily(run):
        assert "next_day" in run.prompt
        assert {"questions", "next_day", "notebook_note"} <= {tool["name"] for tool in run.tools}
        while True:
            assert [(await run.reply("find", query="poll"))["ok"] for _ in "12"] == [True, False]
            await run.call("forecast", item="mayor", probabilities={"Tobias": 1})
            if (await run.reply("next_day"))["data"]["ended"]:
                return

    options = {"corpus": "gazette", "episode": MAY[-1], "max_calls": 1}
    await library.backtest(file, daily, "out", **options)
    assert rows()["mayor"]["reward_over_time"] == 1


async def test_the_built_in_agent_stops_at_its_budget_goes_on_and_replays(upstream):
    upstream.on(MODEL, forecaster("barrage", 0.75, cost=0.01))
    run = (EXAMPLES / "gazette.csv", "builtin", "--limit", 1)
    flags = ("--corpus", "gazette", "--episode", "2025-05-01..2025-05-03", "--budget")
    env = model_variables(upstream)
    assert (await backtest(*run, *flags, 0.045, env=env, status=1))["not_run"] == 1
    whole = await backtest(*run, *flags, 1, env=env)
    assert whole["dollars"] == pytest.approx(0.1) and len(rows()["barrage"]["history"]) == 3
    last = upstream.seen(MODEL)[-1].json()
    assert "It is 2025-05-03" in str(last) and "so far: 0.75" in str(last)
    again = await backtest(*run, "--replay", "out", out="again")
    assert (again["episode"], len(upstream.seen(MODEL))) == (whole["episode"], 10)


async def test_an_episode_s_verbs_are_mcp_tools(file):
    Path("client.py").write_text(f"""
import asyncio, os, sys
sys.path.append({str(ROOT)!r})
from tests.support.doors import mcp_client
async def main():
    base, token = os.environ["TOOLROOMS_URL"], os.environ["TOOLROOMS_TOKEN"]
    path = os.environ["TOOLROOMS_MCP_URL"].removeprefix(base)
    async with mcp_client(int(base.rpartition(":")[2]), token, path) as client:
        await client.list_tools()
        await client.call_tool("notebook_note", dict(text="watch the memo"))
        await client.call_tool("next_day", dict())
        await client.call_tool("notebook", dict())
        await client.call_tool("forecast", dict(item="mayor", probabilities=dict(Tobias=1)))
asyncio.run(main())
""")
    await backtest(file, f"{sys.executable} client.py", *MAY)
    assert "watch the memo" in replies("notebook")[-1]
    assert rows()["mayor"]["reward_over_time"] == pytest.approx(5 / 6)


async def test_every_asks_afresh_on_the_dates_of_an_episode(file):
    await backtest(file, agent('say("answer Aye")'), *MAY, "--every", "3d")
    assert sorted(rows()) == ["mayor/2025-05-14", "mayor/2025-05-17", "vote/2025-05-14"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--episode 2025-05-14", "takes START..END"),
        ("--episode 2025-05-14..2025-05-01", "before it starts"),
        ("--episode 2025-05-14..2999-01-01", "in the future"),
        ("--episode 2025-05-14..2025-05-19 --step soon", "--step soon: write minutes"),
        ("--episode 2025-05-14..2025-07-19 --step 1m", "10,000 dates"),
        ("--episode 2025-10-01..2025-10-02", "No question is open"),
        ("--episode 2025-05-14..2025-05-19 --team", "several --agent"),
        ("--agent true", "--episode"),
        ("--step 2d", "--episode"),
    ],
)
async def test_a_wrong_flag_is_named(file, flags, said):
    done = await toolrooms("backtest", file, "--agent", "true", "--out", "out", *flags.split())
    assert done.status == 2 and said in done.err
