"""Live questions, scoring them when their answers come, and ForecastBench's rounds."""

import gzip
import json
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.backtests import (
    a_week_later,
    agent,
    backtest,
    lines,
    questions,
    rows,
    saved,
    score,
    told,
)
from tests.support.model import MODEL, completion, model_variables, script
from tests.support.process import ROOT, shared, toolrooms
from tests.support.services import HN, hn
from toolrooms import export_backtest, score_backtest
from toolrooms.agents.backtests.questions import read_items

NEWSROOM = ("--room", "newsroom")
COPIER = """
open("starts", "ab", buffering=0).write(json.dumps(item).encode() + b"\\n")
for one in item.get("items", [item]):
    price = 0.5 if one["market_price"] is None else one["market_price"]
    say(f"forecast item:{one['item']} {price} Copied")
"""
TODAY = datetime.now(UTC).date()


def a_round(due="2025-04-01", markets=2):
    frozen = {"freeze_datetime": str(datetime.fromisoformat(due) - timedelta(days=10))}
    market = frozen | {"source": "manifold", "question": "Q?", "freeze_datetime_value": "0.9"}
    market |= {"market_info_close_datetime": "2026-01-01T05:00:00+00:00", "resolution_dates": "N/A"}
    series = frozen | {"id": "s", "source": "fred", "question": "Up by {resolution_date}?"}
    asked = [market | {"id": f"m{n}"} for n in range(markets)]
    asked.append(series | {"resolution_dates": ["2035-05-01", "2035-06-01", "2035-07-01"]})
    head = {"forecast_due_date": due, "question_set": f"{due}-llm.json"}
    resolved = {"source": "manifold", "resolution_date": "2025-04-10", "resolved": True}
    outcomes = [resolved | {"id": f"m{n}", "resolved_to": 1} for n in range(markets)]
    outcomes.append(
        resolved | {"id": "s", "source": "fred", "resolution_date": "2035-05-01", "resolved_to": 0}
    )
    Path("round.json").write_text(json.dumps(head | {"questions": asked}))
    Path("resolved.json").write_text(json.dumps(head | {"resolutions": outcomes}))
    return "round.json"


async def test_a_live_question_has_no_lock_is_replayed_and_is_scored_later(upstream):
    upstream.on(HN, hn(("fresh tides", str(TODAY))))
    command = agent('say("find tides engine:hn"); say("forecast 0.75")')
    file = questions("a", "b", asof="now", outcome=None)
    first = await backtest(file, command)
    assert (first["live"], first["unscored"]) == (2, 2) and "fresh tides" in told("out")[0][2]
    assert "As of" not in Path("out/calls.jsonl").read_text()
    upstream.requests.clear()
    await backtest(file, command, "--replay", "out", out="again", env=a_week_later())
    assert told("again") == told("out") and rows("again")["a"]["asof"] == rows()["a"]["asof"]

    Path("agent.py").unlink()
    Path("answers.csv").write_text("id,question,asof,answer\nb,b,now,\na,a,now,yes\n")
    later = await score("answers.csv")
    assert (later["scored"], later["unscored"], later["brier"]) == (1, 1, 0.0625)
    assert json.loads(Path("out/scores.json").read_text())["brier"] == 0.0625
    assert not upstream.requests


async def test_answers_that_do_not_fit_the_forecasts_change_nothing():
    await backtest(questions("a", outcome=None), agent('say("forecast 1")'), *NEWSROOM)
    before = rows()
    a_round()
    for file, cause in [
        (saved({"id": "z", "question": "a", "answer": 1}, file="z.jsonl"), "no id is the same"),
        (saved({"id": "a", "question": "a", "answer": "Ada"}, file="t.jsonl"), "'Ada' is not 1, 0"),
        ("resolved.json", "this backtest is of none"),
        ("round.json", "is a question set"),
    ]:
        done = await toolrooms("backtest", "score", "out", "--resolutions", file)
        assert done.status == 2 and cause in done.err and rows() == before
    done = await toolrooms("backtest", "export", "out", "x.json", "--organization", "Us")
    assert "no ForecastBench round" in done.err and not Path("x.json").exists()


@pytest.mark.parametrize("fixture", ["backtest-1", "release-0.1/backtest"])
async def test_a_folder_of_format_1_is_scored(fixture):
    old = shutil.copytree(ROOT / "tests/fixtures" / fixture, "out")
    stored, asked = json.loads(Path("out/scores.json").read_text()), lines("out/questions.jsonl")
    scores = await score(f"{old}/questions.jsonl")
    assert {name: scores[name] for name in stored if name != "format"} == {
        name: stored[name] for name in stored if name != "format"
    }
    await score(saved(*(one | {"outcome": 1 - one["outcome"]} for one in asked)))
    assert [row["outcome"] for row in rows().values()] == [1 - one["outcome"] for one in asked]


async def test_a_round_due_today_is_live_exported_and_scored_when_its_answers_come():
    run = (a_round(str(TODAY)), agent(COPIER), *NEWSROOM, "--group")
    assert (await backtest(*run))["live"] == 5
    starts = {one["id"]: one for one in lines("starts")}
    assert len(lines("starts")) == 3 and len(starts["s"]["items"]) == 3
    assert starts["m0"]["close_date"] == "2026-01-01T05:00:00Z"

    done = await toolrooms("backtest", "export", "out", "ours.json", "--organization", "Us")
    sent = json.loads(Path("ours.json").read_text())
    forecasts, same = sent.pop("forecasts"), {"reasoning": "Copied"}
    assert (done.status, done.err, len(forecasts)) == (0, "", 5)
    names = {"organization": "Us", "model": "out", "model_organization": "Us"}
    assert sent == names | {"question_set": f"{TODAY}-llm.json"}
    assert forecasts[0] == same | {
        "id": "m0",
        "source": "manifold",
        "forecast": 0.9,
        "resolution_date": None,
    }
    assert forecasts[2] == same | {
        "id": "s",
        "source": "fred",
        "forecast": 0.5,
        "resolution_date": "2035-05-01",
    }

    assert export_backtest("out", "python.json", organization="Us") == 5
    assert Path("python.json").read_text() == Path("ours.json").read_text()

    scores = await score("resolved.json")
    assert await score_backtest("out", "resolved.json") == scores
    assert scores["brier"] == pytest.approx(0.27 / 3) and scores["unscored"] == 2
    assert scores["forecastbench"]["overall"] == pytest.approx(0.13)
    resumed = await backtest(*run, "--resolutions", "resolved.json", env=a_week_later())
    assert resumed["forecastbench"] == scores["forecastbench"]
    assert len(rows()) == 5 and len(lines("starts")) == 3


def test_an_item_that_starts_after_its_round_has_closed_is_sealed():
    noon = datetime(2025, 4, 1, 12, tzinfo=UTC)
    item = read_items(Path(a_round()), None, noon).kept[0]
    assert item.at(noon).lock is None
    assert item.at(noon + timedelta(hours=12)).lock == datetime(2025, 4, 1, tzinfo=UTC)


async def test_in_a_group_only_the_item_without_a_forecast_fails_and_counts_as_a_half():
    command = agent('say("forecast item:fred/s/2035-06-01 0.2")')
    scores = await backtest(a_round(), command, *NEWSROOM, "--group", "--source", "FRED")
    assert (scores["unscored"], scores["failures"]) == (1, {"no_forecast": 2})
    done = await toolrooms("backtest", "export", "out", "ours.json", "--organization", "Us")
    assert "with no forecast: 4." in done.err
    theirs = (await score("resolved.json", status=1))["forecastbench"]
    assert (theirs["overall"], theirs["missing"], theirs["eligible"]) == (0.25, 3, False)


async def test_the_built_in_agent_forecasts_all_of_a_group_in_one_reply(upstream):
    asked = json.loads(Path(a_round(markets=0)).read_text())
    dates = asked["questions"][0]["resolution_dates"] = [f"2035-0{n}-01" for n in range(1, 9)]
    Path("round.json").write_text(json.dumps(asked))
    reply = completion("")
    arguments = [json.dumps({"item": f"fred/s/{date}", "probability": 0.4}) for date in dates]
    reply.body["choices"][0]["message"]["tool_calls"] = [
        {"id": f"c{n}", "type": "function", "function": {"name": "forecast", "arguments": given}}
        for n, given in enumerate(arguments)
    ]
    script(upstream, reply, "Done.")
    scores = await backtest(
        "round.json", "builtin", *NEWSROOM, "--group", env=model_variables(upstream)
    )
    assert (scores["unscored"], len(upstream.requests)) == (8, 2)
    assert "Item fred/s/2035-08-01" in upstream.seen(MODEL)[0].json()["messages"][-1]["content"]


async def test_no_verdict_is_given_against_a_stale_price():
    command = agent('say("forecast 0.99")')
    flags = ("--agent", command, *NEWSROOM, "--resolutions", "resolved.json", "--out", "out")
    said = (await toolrooms("backtest", a_round(), *flags)).out
    for text in (said, Path("out/report.html").read_text()):
        assert "up to 10 days old" in text
        assert not any(one in text for one in ("agent is better", "market is better", "too close"))
    fresh = questions("a", "b", asof="2025-04-01", market_price=0.9, price_date="2025-03-31")
    done = await toolrooms("backtest", fresh, "--agent", command, *NEWSROOM, "--out", "fresh")
    assert "the agent is better" in done.out


async def test_a_limit_takes_the_same_sample_across_a_real_round_s_sources():
    asked = shared("data/forecastbench/2025-10-26-llm.json.gz")
    for out, limit in (("out", 50), ("fewer", 9)):
        await backtest(asked, agent(COPIER), *NEWSROOM, "--limit", limit, out=out)
    sources = Counter(row["source"] for row in rows().values())
    assert len(sources) == 9 and sources["fred"] > 3 * sources["manifold"]
    assert rows("fewer").keys() < rows().keys()
    assert len({row["source"] for row in rows("fewer").values()}) == 9


async def test_the_real_round_takes_500_starts_and_scores_0_147_there_and_0_229_here():
    asked = shared("data/forecastbench/2025-10-26-llm.json.gz")
    first = await backtest(asked, agent(COPIER), *NEWSROOM, "--group")
    assert (first["unscored"], len(lines("starts"))) == (2246, 500)
    resolved = asked.with_name("2025-10-26_resolution_set.json.gz")
    scores = await score(resolved)
    assert (round(scores["forecastbench"]["overall"], 3), round(scores["brier"], 3)) == (
        0.147,
        0.229,
    )
    assert (scores["scored"], scores["forecastbench"]["missing"]) == (1089, 0)
    await toolrooms("backtest", "export", "out", "ours.json", "--organization", "Us")
    sent = json.loads(Path("ours.json").read_text())["forecasts"]
    wanted = [
        (one["id"], one["source"], date)
        for one in json.loads(gzip.decompress(asked.read_bytes()))["questions"]
        for date in ([None] if one["resolution_dates"] == "N/A" else one["resolution_dates"])
    ]
    assert [(one["id"], one["source"], one["resolution_date"]) for one in sent] == wanted


async def test_every_asks_afresh_on_each_date_until_the_question_resolves():
    command = agent(
        'say("forecast " + ("1" if "ends with" in say("find ferry strike ends")["text"] else "0"))'
    )
    file = questions("a", asof="2025-04-05", resolution_date="2025-04-26", market_price=0.5)
    scores = await backtest(file, command, *NEWSROOM, "--every", "7d", "--group")
    forecasts = {item: row["forecast"] for item, row in rows().items()}
    assert forecasts == {"a/2025-04-05": 0, "a/2025-04-12": 0, "a/2025-04-19": 1}
    assert (scores["versus_market"]["price_age_days"], scores["versus_market"]["stale"]) == (14, 2)
    assert (await score(questions("a", asof="2025-04-05", outcome=0)))["brier"] == pytest.approx(
        1 / 3
    )
    flags = ("--agent", command, "--every", "7d", "--out", "endless")
    assert "a has no resolution_date" in (await toolrooms("backtest", file, *flags)).err


async def test_every_stops_at_the_day_on_which_a_market_resolved():
    flags = ("--resolutions", "resolved.json", "--every", "1w", "--source", "manifold")
    await backtest(a_round(markets=1), agent(COPIER), *NEWSROOM, *flags)
    assert list(rows()) == ["manifold/m0/2025-04-01", "manifold/m0/2025-04-08"]
    assert "2025-04-10" not in Path("starts").read_text()
