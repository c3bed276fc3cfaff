"""Choice, number and text questions, from the file to the scores."""

import json
from pathlib import Path

import pytest

from tests.support.backtests import EXAMPLES, PYTHON, agent, backtest, rows, saved, score
from tests.support.model import MODEL, completion, model_variables
from tests.support.process import toolrooms
from toolrooms import Environment, SetupError
from toolrooms.world.runs.question_types import TYPES

NEWSROOM = ("--room", "newsroom")
SPREAD = {"0.1": 4, "0.5": 6, "0.9": 9}


def replying(**answers):
    """A file whose questions are the lines that `obedient` types, and their answers."""
    records = (
        {"id": name, "question": line, "asof": "2025-04-01"} | fields
        for name, (line, fields) in answers.items()
    )
    return saved(*records)


def obedient():
    return agent('for line in item["question"].split(";"): say(line)')


async def test_each_type_has_its_own_scores():
    file = replying(
        b=("forecast 0.8", {"answer": "yes"}),
        c=("forecast Ada=0.6 Bob=0.3", {"options": ["Ada", "Bob", "Cy"], "answer": "bob"}),
        n=("forecast 0.1=4 0.5=6 0.9=9", {"answer": 7}),
        n2=("answer 10", {"answer": 12}),
        t=("answer the U.S.", {"answer": ["United States", "US"]}),
        t2=("forecast Ada=0.5", {"answer": "Bob"}),
        t3=("forecast 0.5", {"answer": "Bob"}),
    )
    scores = await backtest(file, obedient(), *NEWSROOM)
    counts = {"failed": 0, "degraded": 0}
    assert scores["by_type"] == {
        "binary": pytest.approx(counts | {"scored": 1, "brier": 0.04, "log_score": -0.22314355}),
        "choice": pytest.approx(counts | {"scored": 1, "brier_skill": 0.15, "accuracy": 0}),
        "number": pytest.approx(
            counts | {"scored": 2, "pinball": (1 / 3 + 1) / 2, "coverage": 0.5}
        ),
        "text": counts | {"scored": 2, "failed": 1, "brier_skill": 0.375, "accuracy": 0.5},
    }
    assert (scores["scored"], scores["brier"]) == (6, pytest.approx(0.04))
    rewards = [row["reward"] for row in rows().values()]
    assert rewards == pytest.approx([0.96, 0.15, 21 / 22, 12 / 13, 1, -0.25, 0])


@pytest.mark.parametrize(
    ("answer", "truth", "same"),
    [
        ("the  Café-Royal!", "cafe royal", True),
        ("O’Neill", "ONeill", True),
        ("1,250 crowns", "1250 Crowns.", True),
        ("3.5", "35", False),
        ("-5", "5", False),
        ("C#", "C", False),
        ("C++", "C", False),
        ("A", "The", False),
        ("か", "が", False),
        ("?", "!", False),
    ],
)
def test_text_matches_only_where_the_meaning_is_the_same(answer, truth, same):
    assert TYPES["text"].scores({answer: 1}, [truth])["accuracy"] == same


def test_spellings_of_one_answer_add_up_and_a_tie_shares_its_accuracy():
    scores = TYPES["text"].scores({"US": 0.2, "USA": 0.2, "uk": 0.2, "U.K.": 0.2}, ["US", "USA"])
    assert scores == pytest.approx({"brier_skill": 1 - 0.36 - 0.16, "accuracy": 0.5})


def test_naming_only_extreme_quantiles_earns_no_reward():
    number, evasive = TYPES["number"], {"1e-06": -1000, "0.999999": 1000}
    assert number.scores(evasive, 7)["pinball"] < number.scores(SPREAD, 7)["pinball"]
    assert 0 < number.reward(evasive, 7) < number.reward(SPREAD, 7) < number.reward({"0.5": 7}, 7)


async def test_the_judge_is_asked_once_about_the_rest_and_a_replay_repeats_it(upstream):
    def judge(request):
        case = json.loads(request.json()["messages"][-1]["content"])
        return completion("Yes." if "Lovelace" in case["proposed_answer"] else "No")

    upstream.on(MODEL, judge)
    file = replying(t=("forecast Lady Lovelace=0.6 ADA=0.1 Bob=0.2", {"answer": "Ada"}))
    run, model = (file, obedient(), *NEWSROOM), model_variables(upstream)
    assert (await backtest(*run, env=model))["judge"]["unjudged"] == 2 and not upstream.requests
    for _ in range(2):
        scores = await backtest(*run, "--judge", env=model)
    assert scores["by_type"]["text"]["brier_skill"] == pytest.approx(1 - 0.09 - 0.04)
    assert rows()["t"]["verdicts"] == {"Lady Lovelace": True, "Bob": False}
    assert scores["dollars"] == pytest.approx(0.00028)
    again = await backtest(*run, "--replay", "out", out="again")
    assert again["by_type"] == scores["by_type"] and len(upstream.requests) == 2

    Path("later").mkdir()
    Path("later/sitecustomize.py").write_text(
        "from toolrooms.agents.backtests import judge\njudge._INSTRUCTIONS += ' Be fair.'"
    )
    reworded = {"PYTHONPATH": str(Path("later").resolve())}
    later = await backtest(*run, "--replay", "out", out="reworded", env=reworded)
    assert (later["by_type"], later["judge"]) == (scores["by_type"], scores["judge"])


async def test_a_plain_question_is_not_given_the_open_web_by_default(upstream):
    file = saved({"question": "Who won?", "answer": "Ada"})
    done = await toolrooms("backtest", file, "--agent", "true", "--out", "out")
    assert done.status == 2 and "with no asof: 1" in done.err and "--corpus" in done.err
    with pytest.raises(SetupError, match="open web"):
        await Environment(questions=file).__aenter__()
    chosen = await backtest(file, agent('say("answer Ada")'), "--room", "library")
    assert (chosen["scored"], chosen["undated"]) == (1, 1)


async def test_a_judge_that_gives_no_verdict_is_not_taken_for_a_no(upstream):
    upstream.on(MODEL, completion("Nothing to add"))
    file = replying(t=("answer Lovelace", {"answer": "Ada"}))
    await backtest(file, obedient(), *NEWSROOM)
    scores = await score(file, "--judge", env=model_variables(upstream), status=1)
    assert scores["judge"] == {"right": 0, "wrong": 0, "unjudged": 1}
    upstream.on(MODEL, completion("yes"))
    scores = await score(file, "--judge", env=model_variables(upstream))
    assert scores["by_type"]["text"]["accuracy"] == 1


async def test_plain_questions_on_an_undated_corpus_give_recall_within_a_budget():
    pages = [
        {"id": name, "url": f"https://a.example/{name}", "text": name} for name in ("ox", "elk")
    ]
    assert (await toolrooms("corpus", "build", "zoo", saved(*pages, file="zoo.jsonl"))).status == 0
    file = saved(
        {
            "id": "a",
            "question": "find ox;find elk;answer Ox",
            "gold_docs": ["ox", "elk"],
            "answer": "ox",
        },
        {"id": "b", "question": "answer x;find elk", "gold_docs": "a.example/elk", "answer": "elk"},
        {"id": "c", "question": "archive a.example/ox;answer x", "gold_docs": "ox", "answer": "ox"},
    )
    scores = await backtest(file, obedient(), "--corpus", "zoo", "--max-calls", 1)
    assert [row["recall"] for row in rows().values()] == [0.5, 1, 1]
    assert (scores["undated"], scores["degraded"], rows()["a"]["forecast"]) == (3, 0, {"Ox": 1})
    Path("corpora").rename("gone")
    again = await backtest(file, obedient(), "--replay", "out", out="again")
    assert again["recall"] == scores["recall"] == pytest.approx(2.5 / 3)


async def test_the_built_in_agent_is_told_the_options_and_criteria_but_no_answer(upstream):
    upstream.on(MODEL, completion("I pass."))
    record = {
        "qid": 1,
        "title": "Who?",
        "options": "Ada|Bob",
        "resolution_criteria": "By the count",
        "open_date": "2025-05-01",
    }
    file = saved(record | {"close_time": "2025-06-01", "ground_truth": "Bob", "notes": "Bob won"})
    await backtest(file, "builtin", *NEWSROOM, env=model_variables(upstream), status=1)
    sent = upstream.seen(MODEL)[0].json()
    told = sent["messages"][-1]["content"]
    assert all(part in told for part in ('["Ada", "Bob"]', "By the count", "2025-06-01"))
    assert json.dumps(sent["messages"]).count("Bob") == 1
    assert sent["tools"][-1]["function"]["parameters"]["required"] == ["probabilities"]


async def test_the_shipped_questions_of_each_type_are_scored():
    run = (EXAMPLES / "gazette_types.jsonl", f"{PYTHON} {EXAMPLES}/reader.py", *NEWSROOM)
    scores = await backtest(*run)
    counts = {name: one["scored"] for name, one in scores["by_type"].items()}
    assert counts == {"binary": 1, "choice": 2, "number": 2, "text": 3} and scores["recall"] == 1
