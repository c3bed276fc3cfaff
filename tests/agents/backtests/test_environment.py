import asyncio
import json
import logging
import socket
import sys
from pathlib import Path

import pytest

from tests.support.backtests import EXAMPLES, forecaster, rows
from tests.support.model import MODEL
from tests.support.process import ROOT, execute
from toolrooms import Environment, SetupError, backtest

GAZETTE = EXAMPLES / "gazette.csv"
TRAINING = ROOT / "examples/training"


async def test_a_rollout_searches_as_of_its_date_and_is_scored_with_no_socket(monkeypatch):
    monkeypatch.delattr(socket, "create_server")
    handlers = list(logging.getLogger().handlers)
    async with Environment(corpus="gazette", questions=GAZETTE) as env:
        async with env.run(env.items[0]) as run:
            assert "Will islanders approve" in run.prompt and "outcome" not in run.item
            tools = {tool["name"]: tool for tool in run.tools}
            assert tools["forecast"]["parameters"]["required"] == ["probability"]
            text = await run.call("find", query="barrage poll", before="2026-01-01")
            assert "too close to call" in text and "Islanders approve" not in text
            assert "Gazette" in await run.call("read 1")
            assert "Not recorded" in await run.call("forecast", probability=7)
            assert not (await run.reply("who"))["ok"]
            await run.call("forecast", probability=0.7)
        assert run.score == pytest.approx(0.91) and run.result.calls == 5
        assert "has ended" in await run.call("forecast", probability=1)
    assert logging.getLogger().handlers == handlers


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ({"answer": "yes"}, "yes", "no"),
        ({"answer": 53}, "53", "20"),
        ({"answer": "Ada"}, "ada", "Bo"),
    ],
)
async def test_a_better_answer_scores_higher_for_every_type(answer, right, wrong):
    Path("q.jsonl").write_text(json.dumps({"id": "a", "question": "What?"} | answer))
    scores = []
    async with Environment(corpus="gazette", questions="q.jsonl") as env:
        for text in (right, wrong, ""):
            async with env.run(env.items[0]) as run:
                await run.call("answer", text=text)
            scores.append(run.score)
    assert scores[0] == 1 > scores[1] and scores[2] == 0


async def test_two_thousand_rollouts_at_once_each_keep_their_own_forecast():
    all_open = asyncio.Barrier(2000)

    async def rollout(env, probability):
        async with env.run(env.items[0]) as run:
            await run.call("forecast", probability=probability)
            await all_open.wait()
        return run.score

    given = [n / 2000 for n in range(2000)]
    async with Environment(corpus="gazette", questions=GAZETTE) as env:
        scores = await asyncio.gather(*(rollout(env, one) for one in given))
    assert scores == pytest.approx([1 - (1 - one) ** 2 for one in given])


async def test_a_question_with_no_asof_is_sealed_at_its_open_date():
    async with (
        Environment(corpus="gazette", questions=EXAMPLES / "episode.csv") as env,
        env.run(env.items[0]) as run,
    ):
        assert str(env.items[0].asof.date()) == "2025-04-01"
        assert "2025-04-01" in await run.call("find", query="ferry strike")


async def test_a_missing_corpus_or_a_closed_environment_is_named():
    env = Environment(corpus="nowhere", questions=GAZETTE)
    with pytest.raises(SetupError, match="nowhere"):
        await env.__aenter__()
    with pytest.raises(SetupError, match="not open"):
        await env.run(env.items[0]).__aenter__()


async def test_a_function_is_a_backtest_s_agent_and_its_exception_fails_one_item():
    async def agent(run):
        found = await run.call("find", query=run.item["question"])
        if run.item["id"] == "ferry":
            raise TimeoutError("the model is away")
        await run.call("forecast", probability=len(found) % 100 / 100)

    first = await backtest(GAZETTE, agent, "out", corpus="gazette")
    assert (first["scored"], first["failures"]) == (6, {"crash": 1})
    assert "TimeoutError: the model is away" in rows()["ferry"]["detail"]
    again = await backtest(GAZETTE, agent=agent, out="again", replay="out")
    assert (again["brier"], again["inexact"]) == (first["brier"], 0)
    with pytest.raises(SetupError, match="async"):
        await backtest(GAZETTE, print, "third", corpus="gazette")


@pytest.mark.parametrize(("name", "rollouts"), [("verifiers", 2), ("inspect", 1)])
async def test_a_trainer_s_example_rewards_each_rollout(name, rollouts, upstream, tmp_path):
    if not (python := ROOT / ".frameworks/trainers/bin/python").exists():
        pytest.skip("run `make frameworks` first")
    upstream.on(MODEL, forecaster("barrage referendum", 0.75))
    Path("q.csv").write_text("".join(GAZETTE.read_text().splitlines(keepends=True)[:3]))
    Path("toolrooms").symlink_to(ROOT / "toolrooms")  # Our `agents` would hide openai-agents.
    environment = {
        "PYTHONPATH": str(tmp_path),
        "MODEL": "scripted",
        "OPENAI_BASE_URL": f"{upstream.base}/llm/v1",
        "OPENAI_API_KEY": "none-needed",
        "INSPECT_DISPLAY": "none",
        **dict.fromkeys(("XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME"), str(tmp_path)),
        # Whatever else a framework might send goes to a closed port on loopback.
        **dict.fromkeys(
            ("https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:1"
        ),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"),
    }
    done = await execute(python, TRAINING / f"with_{name}.py", "gazette", "q.csv", env=environment)
    assert done.status == 0, done.err
    assert (
        sorted(json.loads(done.out.splitlines()[-1])) == [0.4375] * rollouts + [0.9375] * rollouts
    )
    told = json.dumps([request.json() for request in upstream.seen(MODEL)])
    assert "too close to call" in told and "Islanders approve" not in told


async def test_two_dask_workers_give_the_scores_of_one_process():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": "spill"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with LocalCluster(
        n_workers=2, threads_per_worker=1, asynchronous=True, scheduler_kwargs=scheduler, **options
    ) as cluster:
        example = (TRAINING / "with_dask.py", "gazette", GAZETTE, cluster.scheduler_address)
        done = await execute(sys.executable, *example)
    assert done.status == 0, done.err
    batches, here = json.loads(done.out), []
    async with Environment(corpus="gazette", questions=GAZETTE) as env:
        for item in env.items:
            async with env.run(item) as run:
                hits = await run.call("find", query=item.question)
                await run.call("forecast", probability=0.7 if "lead" in hits else 0.4)
            here.append(run.score)
    assert len({batch["worker"] for batch in batches}) == 2
    assert [score for batch in batches for score in batch["scores"]] == here * 40
