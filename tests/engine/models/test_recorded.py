"""Replaying a model's answers. Version 0.1.0 wrote the stored ones: never remake them."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.backtests import backtest, questions
from tests.support.model import MODEL, model_settings, script
from tests.support.process import ROOT
from tests.support.vendors import VENDORS, play
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.append_log import AppendLog
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.recording import FORMAT, Recorder, Recording

STORED = ROOT / "tests/fixtures/release-0.1"
PARAMETERS = {"type": "object", "properties": {"query": {"type": "string"}}}
FIND = {"name": "find", "description": "Search.", "parameters": PARAMETERS}


async def test_answers_of_0_1_replay_at_their_price_and_can_be_extended(upstream):
    old = Recording(Path(shutil.copy(STORED / "model-answers.jsonl", "old.jsonl")))
    settings = Settings(llm_base_url="http://recorded.invalid", llm_model="scripted")
    with closing(AppendLog(Path("new.jsonl"), FORMAT)) as log:
        chat = Tools(settings, recorder=Recorder(log, replayed=old)).chat
        said = [{"role": "user", "content": "Tides?"}]
        first = await chat.complete(said, tools=[FIND])
        said += [first.message, {"role": "tool", "tool_call_id": "call0", "content": "Noon."}]
        (call,) = (await chat.complete(said, tools=[FIND])).tool_calls
        assert (call.name, call.arguments) == ("forecast", {"probability": 0.75})
        assert await chat.estimate(said, 1500, [FIND]) == pytest.approx(0.006129)

        script(upstream, "At one.")
        with closing(AppendLog(old.path, FORMAT)) as extension:
            tools = Tools(
                Settings(**model_settings(upstream)), recorder=Recorder(log, str, old, extension)
            )
            said[-1]["content"] = "One o'clock."
            assert (await tools.chat.complete(said, tools=[FIND])).text == "At one."
            await tools.close()
    (sent,) = upstream.seen(MODEL)[0].json()["messages"][1]["tool_calls"]
    assert (sent["id"], sent["function"]["name"]) == ("call0", "find")


async def test_a_backtest_of_0_1_replays_to_its_score_with_no_model(upstream):
    old = shutil.copytree(STORED / "builtin", "old")
    flags = ("--room", "newsroom", "--replay", old)
    scores = await backtest("old/questions.jsonl", "builtin", *flags)
    assert (scores["brier"], scores["failures"], upstream.requests) == (0.0625, {}, [])


async def test_a_vendors_backtest_is_billed_by_the_list_and_replays_with_no_key(upstream):
    claude = VENDORS["anthropic"]
    play(upstream, claude, claude.reply("forecast", {"probability": 0.75}), claude.reply("Done."))
    run = (questions("Barrage?", asof="2025-04-30"), "builtin", "--room", "newsroom")
    env = {"TOOLROOMS_LLM_MODEL": claude.model, claude.variable: "sk-secret"}
    first = await backtest(*run, env=env)
    again = await backtest(*run, "--replay", "out", out="again")
    assert (first["dollars"], len(upstream.requests)) == (pytest.approx(0.012), 2)
    assert (again["brier"], again["unrecorded"], again["dollars"]) == (0.0625, 0, 0)
    for folder in ("out", "again"):
        path = Path(folder, "recording.jsonl")
        assert Recording(path).models[claude.model]["output"] == 15
        assert "sk-secret" not in path.read_text()
