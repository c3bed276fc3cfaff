"""Folders as releases wrote them. Never remake them."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.backtests import backtest, rows, score
from tests.support.process import ROOT, toolrooms

FIXTURES = ROOT / "tests/fixtures"


async def test_a_round_of_format_1_with_the_built_in_agent_is_replayed_exported_and_scored(
    upstream,
):
    shutil.copytree(FIXTURES / "backtest-1-builtin", "old")
    flags = ("--resolutions", "old/resolved.json", "--replay", "old")
    again = await backtest("old/round.json", "builtin", *flags)
    assert again["brier"] == pytest.approx(0.29) and not upstream.requests
    assert (again["scored"], again["unrecorded"], again["inexact"]) == (2, 0, 0)

    Path("other.json").write_text(Path("old/round.json").read_text().replace("Q?", "Another?"))
    other = await backtest("other.json", "builtin", *flags, out="other", status=1)
    assert other["failures"] == {"unrecorded": 2}

    await toolrooms("backtest", "export", "old", "sent.json", "--organization", "Us")
    assert json.loads(Path("sent.json").read_text())["question_set"] == "2025-04-01-llm.json"
    scores = await score("old/resolved.json", out="old")
    assert (scores["forecastbench"]["missing"], scores["versus_market"]["stale"]) == (0, 1)


async def test_a_folder_of_format_2_is_replayed_resumed_and_scored():
    shutil.copytree(FIXTURES / "backtest-2-types", ".", dirs_exist_ok=True)
    stored, rewards = json.loads(Path("scores.json").read_text()), [0.96, 0.15, 21 / 22, 1]
    run = ("questions.jsonl", "python3 agent.txt", "--room", "newsroom")
    for scores in (
        await backtest(*run, "--replay", "."),
        await backtest(*run, out="."),
        await score("questions.jsonl", out="."),
    ):
        assert (scores["by_type"], scores["inexact"]) == (stored["by_type"], 0)
    assert [row["reward"] for row in rows().values()] == pytest.approx(rewards)
