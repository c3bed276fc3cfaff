"""`toolrooms backtest compare`."""

import json
import shutil
from random import Random

import pytest

from tests.support.backtests import agent, backtest, questions, stored_backtest
from tests.support.process import ROOT, toolrooms
from toolrooms import compare_backtests


async def compared(*folders):
    done = await toolrooms("backtest", "compare", *folders, "--json")
    assert done.status == 0, done.err
    return json.loads(done.out)


def forecasting(out, *forecasts, **fields):
    return stored_backtest(out, [{"forecast": one} | fields for one in forecasts])


async def test_two_are_paired_on_the_items_that_both_scored():
    file = questions(*"abcd")
    await backtest(file, agent('say("forecast 0.9")'), out="one")
    await backtest(file, agent('say("forecast 0.6")'), "--limit", 3, out="two")
    paired = await compared("one", "two")
    assert (paired["paired"], paired["only_a"], paired["only_b"]) == (3, 1, 0)
    assert [paired["brier_a"], paired["brier_b"]] == pytest.approx([0.01, 0.16])
    assert [paired["difference"], *paired["interval"]] == pytest.approx([-0.15] * 3)
    done = await toolrooms("backtest", "compare", "one", "two")
    assert done.out.splitlines() == [
        "3 items paired; 1 scored only in A, 0 only in B.",
        "A  Brier 0.0100, log score -0.1054  one",
        "B  Brier 0.1600, log score -0.5108  two",
        "A less B: -0.1500 (95% interval -0.1500 to -0.1500): A is better.",
    ]
    assert "only 3 questions" in done.err


async def test_several_are_ranked_on_what_they_share_and_failures_are_named():
    forecasting("poor", *[0.2] * 40, 1.0)
    forecasting("near", *[0.7, 0.95] * 20, 0.0)
    stored_backtest("best", [*[{"forecast": 0.8}] * 40, {"failure": "crash"}])
    ranking = (await compared("poor", "near", "best"))["ranking"]
    assert [(one["rank"], one["name"], one["left_out"]) for one in ranking] == [
        (1, "best", 0),
        (2, "near", 1),
        (3, "poor", 1),
    ]
    assert [one["score"] for one in ranking] == pytest.approx([0.04, 0.04625, 0.64])
    done = await toolrooms("backtest", "compare", "poor", "near", "best")
    findings = [line.rpartition(": ")[2] for line in done.out.splitlines()[3:5]]
    assert findings == ["too close to call", "worse"] and "Failed items: best 1." in done.err


def test_among_equal_forecasters_one_is_seldom_called_worse():
    """With the intervals of single pairs, it happens in 10 of these 20 trials."""
    chance, called = Random(0), 0
    for trial in range(20):
        folders = [
            forecasting(f"{trial}-{n}", *(chance.random() for _ in range(60))) for n in range(8)
        ]
        others = compare_backtests(list(map(str, folders)))["ranking"][1:]
        called += any(one["versus_best"]["interval"][0] > 0 for one in others)
    assert called <= 3


@pytest.mark.parametrize(
    ("fields", "better", "worse", "measure"),
    [
        ({"type": "text", "outcome": ["Ada"]}, {"ada": 0.9}, {"Bob": 0.9}, "brier_skill"),
        ({"type": "choice", "outcome": ["X"]}, {"X": 0.9}, {"X": 0.5}, "brier_skill"),
        # Its pinball loss is the larger, since the other names only an extreme quantile.
        ({"type": "number", "outcome": 10.0}, {"0.5": 9}, {"0.001": 2}, "reward"),
    ],
)
async def test_the_other_types_are_ranked_with_the_highest_first(fields, better, worse, measure):
    forecasting("worse", worse, worse, **fields), forecasting("better", better, better, **fields)
    found = await compared("worse", "better")
    assert (found["measure"], found["ranking"][0]["name"]) == (measure, "better")
    assert "B is better" in (await toolrooms("backtest", "compare", "worse", "better")).out


async def test_folders_of_format_1_are_ranked():
    old = [shutil.copytree(ROOT / "tests/fixtures/backtest-1", name) for name in "abc"]
    ranking = (await compared(*old))["ranking"]
    assert [(one["rank"], one["score"]) for one in ranking] == [(1, pytest.approx(0.25625))] * 3


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["a"], "Name two or more"),
        (["a", "nowhere"], "nowhere holds no backtest"),
        (["a", "a", "later"], "a, a and later have no scored item in common"),
    ],
)
async def test_what_cannot_be_compared_is_one_error(folders, cause):
    forecasting("a", 0.5), forecasting("later", 0.5, asof="2024-07-01")
    done = await toolrooms("backtest", "compare", *folders)
    assert done.status == 2 and cause in done.err


async def test_an_episode_s_agents_are_ranked_over_time_beside_another_episode_s():
    file = questions("a", asof="2025-05-14", resolution_date="2025-05-16")
    flags = ("--corpus", "gazette", "--episode", "2025-05-14..2025-05-16")
    steady = agent('say("forecast item:a 0.8")', "steady.py")
    late = agent('say("next_day"), say("forecast item:a 1")', "late.py")
    await backtest(file, late, *flags, "--agent", steady, out="both")
    await backtest(file, agent('say("forecast item:a 0.5")'), *flags, out="alone")
    ranking = (await compared("both", "alone"))["ranking"]
    assert [one["name"] for one in ranking] == ["both (Agent2)", "alone", "both (Agent1)"]
    assert [one["score"] for one in ranking] == pytest.approx([0.96, 0.75, 0.5])
