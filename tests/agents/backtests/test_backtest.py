import asyncio
import json
import os
import shutil
import signal
from math import log
from pathlib import Path

import pytest

from tests.support.backtests import (
    EXAMPLES,
    PYTHON,
    agent,
    backtest,
    forecaster,
    lines,
    questions,
    rows,
)
from tests.support.model import MODEL, model_variables
from tests.support.process import PIPES, ROOT, TOOLROOMS, execute, shared, toolrooms
from tests.support.upstream import hang

NEWSROOM = ("--room", "newsroom")
GAZETTE = EXAMPLES / "gazette.csv"


async def test_the_market_price_scores_0_0435_on_the_real_round():
    asked = shared("data/forecastbench/2025-10-26-llm.json.gz")
    resolved = asked.with_name("2025-10-26_resolution_set.json.gz")
    market = agent("say(f\"forecast {item['market_price']}\")")
    markets = "infer,manifold,metaculus,polymarket"
    scores = await backtest(asked, market, "--resolutions", resolved, "--source", markets)
    assert (scores["scored"], scores["priced"], scores["failed"]) == (112, 112, 0)
    assert round(scores["brier"], 4) == round(scores["market_brier"], 4) == 0.0435
    stale = {"price_age_days": 10, "stale": 112}
    assert scores["versus_market"] == {"difference": 0, "interval": [0, 0]} | stale
    assert scores["left_out"]["of another --source"] == 977


async def test_the_shipped_example_reads_the_paper_as_it_stood(upstream):
    reader = f"{PYTHON} {EXAMPLES / 'reader.py'}"
    scores = await backtest(GAZETTE, reader, *NEWSROOM, "--model-cutoff", "2025-04-01")
    assert (scores["scored"], scores["degraded"], scores["may_remember"]) == (7, 0, 2)
    told = Path("out/calls.jsonl").read_text()
    assert "breaks a wrist" in told and "Marsh End wins" not in told
    assert len({row["forecast"] for row in rows().values()}) > 2 and not upstream.requests


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
async def test_a_question_file_can_be_a_pipe_and_in_windows_1251(encoding):
    asked = ["Будет ли построена приливная плотина до конца года?", "Выйдет ли ночной паром в мае?"]
    table = "".join(f"q{n},{text},2025-04-01,1\r\n" for n, text in enumerate(asked))
    Path("q.csv").write_bytes(f"id,question,asof,outcome\r\n{table}".encode(encoding))
    line = '"$0" backtest <(cat q.csv) --corpus gazette --out out --agent "$1"'
    done = await execute("bash", "-c", line, TOOLROOMS, agent('say("forecast 0.9")'))
    assert done.status == 0, done.err
    assert [row["question"] for row in rows().values()] == asked


async def test_scores_are_of_the_last_forecast_and_a_failed_item_is_in_none():
    command = agent("""
assert "outcome" not in item and os.environ["TOOLROOMS_MCP_URL"].endswith("reply=text")
if item["id"] != "mute":
    say("forecast 0.1")
    say("forecast 0.8 because")
if item["id"] == "crash":
    sys.exit("lost " + os.environ["MY_API_KEY"] + os.environ["TOOLROOMS_TOKEN"])
""")
    file = questions("good", "mute", "crash", market_price=0.5)
    scores = await backtest(file, command, env={"MY_API_KEY": "hush-hush"})
    assert (scores["scored"], scores["failures"]) == (1, {"no_forecast": 1, "crash": 1})
    assert (scores["brier"], scores["log_score"]) == pytest.approx((0.04, log(0.8)))
    assert scores["market_brier"] == 0.25
    assert [row["forecast"] for row in rows().values()] == [0.8, None, None]
    assert rows()["crash"]["detail"].endswith("lost [key][token]")


async def test_an_agent_that_runs_over_is_ended_with_its_children():
    scores = await backtest(
        questions("a"), "sleep 60 & echo $! >pid; wait", "--timeout", 2, status=1
    )
    assert scores["failures"] == {"timeout": 1} and scores["brier"] is None
    state = await execute("ps", "-o", "stat=", "-p", Path("pid").read_text().strip())
    assert state.out.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
async def test_an_interrupted_backtest_resumes(stop):
    command = agent(f"""
print(item["id"], file=open("started", "a"), flush=True)
if item["id"] == "b" and not os.path.exists("stopped"):
    open("stopped", "w")
    while not os.path.islink("pid"):
        time.sleep(0.01)
    os.kill(int(os.readlink("pid")), {stop.value})
    time.sleep(5)
    sys.exit()
say("forecast 0.9")
""")
    flags = (questions("a", "b", "c"), "--agent", command, "--out", "out", "--parallel", "1")
    first = await asyncio.create_subprocess_exec(TOOLROOMS, "backtest", *flags, **PIPES)
    os.symlink(str(first.pid), "pid")
    await first.communicate()
    assert first.returncode in (130, -signal.SIGKILL)
    with open("out/forecasts.jsonl", "a") as torn:
        torn.write('{"format": 1, "item": "b", "fo')
    assert (await backtest(flags[0], command))["scored"] == 3
    assert sorted(Path("started").read_text().split()) == ["a", "b", "b", "c"]
    assert sorted(call["item"] for call in lines("out/calls.jsonl")) == ["a", "b", "c"]
    other = await toolrooms("backtest", flags[0], "--agent", "true", "--out", "out")
    assert other.status == 2 and "differs in its agent" in other.err


async def test_failed_items_are_run_again_only_when_asked():
    command, file = agent('os.stat("mended")\nsay("forecast 1")'), questions("a")
    await backtest(file, command, status=1)
    Path("mended").touch()
    assert (await backtest(file, command, status=1))["failed"] == 1
    assert (await backtest(file, command, "--retry-failed"))["brier"] == 0


async def test_the_budget_is_never_passed_and_a_larger_one_finishes(upstream):
    upstream.on(MODEL, forecaster("ferry", 0.75, cost=0.01))
    model = model_variables(upstream)
    run = (questions("a", "b", "c"), "builtin", *NEWSROOM, "--parallel", 1, "--budget")
    short = await backtest(*run, 0.045, env=model, status=1)
    assert (short["scored"], short["failures"], short["not_run"]) == (1, {"budget": 1}, 1)
    assert short["dollars"] == pytest.approx(0.04)
    whole = await backtest(*run, 1, env=model)
    assert (whole["scored"], whole["dollars"]) == (3, pytest.approx(0.1))


async def test_what_an_item_spent_before_a_crash_counts_against_the_budget(upstream):
    model = forecaster("ferry", 0.75, cost=0.01)
    upstream.on(MODEL, lambda r: hang(r) if len(upstream.seen(MODEL)) == 3 else model(r))
    env = model_variables(upstream)
    file, flags = questions("a"), (*NEWSROOM, "--budget", "0.035")
    command = (TOOLROOMS, "backtest", file, "--agent", "builtin", "--out", "out", *flags)
    first = await asyncio.create_subprocess_exec(*command, env=os.environ | env, **PIPES)
    while len(upstream.seen(MODEL)) < 3 and first.returncode is None:
        await asyncio.sleep(0.05)
    first.kill()
    await first.communicate()
    resumed = await backtest(file, "builtin", *flags, env=env, status=1)
    assert resumed["failures"] == {"budget": 1} and 0.02 < resumed["dollars"] < 0.035
    assert len(upstream.seen(MODEL)) < 5


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--agent", "no-such-program x"], "no-such-program is no program"),
        (["--agent", "builtin"], "set TOOLROOMS_LLM_BASE_URL"),
        (["--agent", "true", "--room", "newsrom"], "Did you mean newsroom?"),
        (["--agent", "true", "--corpus", "gazete"], "There is no corpus gazete. Corpora: gazette"),
        (["--agent", "true", "--corpus", "manual"], "manual has no dates"),
        (["--agent", "true", "--corpus", "my news.db"], "'my news.db' is no corpus name"),
        (["--agent", "true", "--corpus", "gazette", *NEWSROOM], "cannot go with --world or --room"),
        (["--agent", "true", "--replay", "nowhere"], "nowhere holds no backtest"),
    ],
)
async def test_a_bad_flag_is_one_error_before_any_item(flags, cause):
    done = await toolrooms("backtest", questions("a"), "--out", "out", *flags)
    assert done.status == 2 and cause in done.err


@pytest.mark.parametrize("name", ["pydantic_ai", "openai_agents", "inspect"])
async def test_a_framework_s_example_searches_and_forecasts(name, upstream, tmp_path):
    if not (python := ROOT / ".frameworks/bin/python").exists():
        pytest.skip("run `make frameworks` first")
    upstream.on(MODEL, forecaster("barrage referendum", 0.75))
    environment = {
        "MODEL": "scripted",
        "OPENAI_BASE_URL": f"{upstream.base}/llm/v1",
        "OPENAI_API_KEY": "none-needed",
        "XDG_DATA_HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        # Whatever else a framework might send goes to a closed port on loopback.
        **dict.fromkeys(
            ("https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:1"
        ),
    }
    command = f"{python} {EXAMPLES}/with_{name}.py"
    scores = await backtest(GAZETTE, command, *NEWSROOM, "--limit", 1, env=environment)
    assert (scores["scored"], scores["brier"]) == (1, 0.0625)
    told = json.dumps(upstream.seen(MODEL)[-1].json())
    assert "too close to call" in told and "Islanders approve" not in told


async def test_a_folder_of_format_1_is_replayed_compared_and_resumed(upstream):
    """Never remake it. Its agent searched HN, which failed for one item."""
    old = shutil.copytree(ROOT / "tests/fixtures/backtest-1", "old")
    stored = json.loads(Path("old/scores.json").read_text())
    run = (f"{old}/questions.jsonl", "sh old/agent.sh")
    Path("old/agent.sh").write_text(agent(Path("old/agent.txt").read_text()))
    replayed = await backtest(*run, "--replay", old)
    resumed = await backtest(*run, out=old)
    assert replayed["brier"] == resumed["brier"] == stored["brier"] == pytest.approx(0.25625)
    assert (replayed["degraded"], upstream.requests) == (1, [])
    assert "old tides" in Path("old/report.html").read_text()
    assert "2 items paired" in (await toolrooms("backtest", "compare", old, "out")).out
    Path("old/recording.jsonl").write_text('{"format": 3}\n')
    newer = await toolrooms("backtest", run[0], "--agent", "true", "--out", "new", "--replay", old)
    assert "has format 3: upgrade" in newer.err


async def test_research_that_its_budget_cut_short_degrades_the_item(upstream):
    command = agent('say("research barrage retriever:corpus:gazette"); say("forecast 0.5")')
    Path("lab.yaml").write_text("start: lab\nrooms: {lab: {title: Lab, tools: [research]}}")
    flags = ("--world", "lab.yaml")
    file = questions("a", asof="2025-04-30")
    await backtest(file, command, *flags, env={"TOOLROOMS_RESEARCH_CALLS": "2"})
    (gap,) = rows()["a"]["degraded"]
    assert gap.endswith("the budget of 2 calls ran out")
