"""Agents that misbehave or are starved, and a backtest that is killed or run in an odd place."""

import asyncio
import resource
from pathlib import Path

from tests.support.backtests import agent, backtest, questions, rows
from tests.support.process import PIPES, TOOLROOMS, execute

NEWSROOM = ("--room", "newsroom")
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


async def test_it_runs_under_an_ascii_locale():
    command = agent('say("forecast 1 " + item["question"])') + " café"
    assert (await backtest(questions("Ça va?"), command, *NEWSROOM, env=ASCII))["brier"] == 0
    assert "Ça va?" in Path("out/report.html").read_text()


async def test_an_item_is_degraded_if_all_its_searches_were_refused_or_predate_the_corpus():
    command = agent('for line in item["question"].split(";"): say(line)\nsay("forecast 1")')
    refused = ["find ferry engine:hn", "find ferry before:never;search ferry"]
    fine = ["find ferry engine:hn;find ferry", "find zzzzq", "look"]
    await backtest(questions(*refused, *fine, asof="2025-04-01"), command, *NEWSROOM)
    assert [item for item, row in rows().items() if row["degraded"]] == refused
    assert "Every search was refused" in rows()[refused[0]]["degraded"][0]

    early = questions("find ferry", "look", asof="2020-01-01")
    for flags in (("--out", "early"), ("--out", "again", "--replay", "early")):
        assert (await backtest(early, command, *NEWSROOM, *flags))["degraded"] == 2
    assert rows("early")["look"]["degraded"] == [
        "The corpus gazette holds nothing as early as 2020-01-01."
    ]


async def test_only_the_end_of_an_agent_s_output_is_kept_and_none_of_it_on_disk():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**26, 2**26))

    loud = "yes | head -c 100000000 && echo the end >&2; exit 3"
    flags = ("--agent", loud, *NEWSROOM, "--out", "out")
    process = await asyncio.create_subprocess_exec(
        TOOLROOMS, "backtest", questions("a"), *flags, preexec_fn=small_files, **PIPES
    )
    await process.communicate()
    detail = rows()["a"]["detail"]
    assert detail.endswith("y\nthe end") and "status 3" in detail and len(detail) < 2100


async def test_agents_and_their_children_end_when_the_backtest_is_killed():
    flags = ("--agent", "sleep 60 & echo $$ $! >>pids; wait", *NEWSROOM, "--out", "out")
    process = await asyncio.create_subprocess_exec(
        TOOLROOMS, "backtest", questions("a", "b"), *flags
    )
    Path("pids").touch()
    async with asyncio.timeout(45):
        try:
            while len(pids := Path("pids").read_text().split()) < 4:
                await asyncio.sleep(0.05)
        finally:
            process.kill()
        await process.wait()
        states = ["S"]
        while any(not state.startswith("Z") for state in states):
            states = (await execute("ps", "-o", "stat=", "-p", ",".join(pids))).out.split()
    assert process.returncode == -9
