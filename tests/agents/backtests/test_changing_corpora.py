"""A backtest and a corpus that grows, is replaced or is gone."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.support import corpora
from tests.support.backtests import agent, asking, backtest, questions, rows, told
from tests.support.process import ROOT, TOOLROOMS, toolrooms
from tests.support.upstream import Answer

MINE = ("--corpus", "mine")
OLD = ROOT / "tests/fixtures/release-0.1"


def write(*documents):
    records = [
        {"id": name, "text": text, "date": date, "url": f"https://sea.example/{name}"}
        for name, text, date in documents
    ]
    Path("in.jsonl").write_text(corpora.jsonl(records))
    return "in.jsonl"


def build(*documents, name="mine"):
    assert corpora.run("build", name, write(*documents), "--replace").status == 0


def add(*documents, name="mine"):
    assert corpora.run("add", name, write(*documents)).status == 0


async def refusal(file, command, *flags, out="out", **options):
    done = await toolrooms("backtest", file, "--agent", command, "--out", out, *flags, **options)
    assert done.status == 2, done.out + done.err
    return done.err


def embedder(upstream, fails=lambda texts: False):
    def embeddings(request):
        if fails(texts := request.json()["input"]):
            return Answer({}, 400)
        vectors = [[float("boat" in text or "ship" in text), 0.1] for text in texts]
        return {"data": [{"index": n, "embedding": one} for n, one in enumerate(vectors)]}

    upstream.on("v1/embeddings", embeddings)
    return {"TOOLROOMS_EMBEDDER": "openai", "TOOLROOMS_EMBED_BASE_URL": f"{upstream.base}/v1"}


@pytest.mark.parametrize("room", [MINE, ()])
async def test_a_replay_needs_no_corpus(room):
    typed = ["find tides engine:corpus:mine", "read 1", "archive corpus://mine/no", "sources"]
    typed += ["wiki Tides", "archive sea.example/Tides", "wiki Moon"] if room else []
    typed += ["changes corpus://mine/Tides", "timeline tides engine:corpus:mine"]
    file, command = questions("a", "b"), asking(*typed)
    build(("Tides", "high tides", "2020-01-01"))
    first = await backtest(file, command, *room)
    assert sum("high tides" in text for _, _, text in told("out")) == (10 if room else 6)
    shutil.rmtree("corpora")
    again = await backtest(file, command, "--replay", "out", out="again")
    assert told("again") == told("out") and again["brier"] == first["brier"]


async def test_naming_a_corpus_that_is_not_there_is_the_agents_mistake_and_no_outage():
    build(("tides", "tides", "2020-01-01"))
    mended = asking("find tides engine:corpus:none", "find tides engine:corpus:mine")
    scores = await backtest(questions("a"), mended)
    assert "no corpus none" in told("out")[1][2] and scores["degraded"] == 0


async def test_a_search_by_meaning_is_replayed_with_no_embedder_and_other_vectors(upstream):
    faults = [True]
    env = embedder(upstream, lambda texts: texts == ["ship"] and faults and faults.pop())
    build(("boat", "boat", "2020-01-01"), ("loaf", "loaf", "2020-01-01"))
    assert (await toolrooms("corpus", "embed", "mine", env=env)).status == 0
    command = asking("find ship")
    await backtest(questions("a", "b"), command, *MINE, "--parallel", 1, env=env)
    a, b = (text for _, typed, text in told("out") if typed.startswith("find"))
    assert "the embedder failed" in a and "corpus://mine/boat" in b
    build(("boat", "boat", "2020-01-01"), ("loaf", "loaf", "2020-01-01"))
    upstream.requests.clear()
    await backtest(questions("b", "a"), command, "--replay", "out", out="again")
    assert told("again") == told("out") and not upstream.requests


@pytest.mark.parametrize("room", [MINE, ()])
async def test_a_running_backtest_keeps_the_corpus_that_it_began_with(room):
    build(("d", "high tides", "2020-01-01"))
    write(("d", "low tides", "2020-01-01"))
    command = agent(f"""
if item["id"] == "a":
    assert not os.system("{TOOLROOMS} corpus build mine in.jsonl --replace")
text = say("find tides engine:corpus:mine")["text"] + say("read 1")["text"]
say("forecast 1" if text.count("high tides") == 2 else "forecast 0")
""")
    env = {"TOOLROOMS_CORPUS_WORKERS_FROM": "1"}
    scores = await backtest(questions("a", "b"), command, *room, "--parallel", 1, env=env)
    assert (scores["scored"], scores["brier"]) == (2, 0)
    assert "low tides" in corpora.run("get", "mine", "d").out


async def test_it_resumes_and_extends_until_what_was_visible_at_its_dates_changes():
    file, command = questions("a", "b", "c"), asking("find tides {id}")
    build(("d", "high tides", "2020-01-01"))
    await backtest(file, command, *MINE, "--limit", 1)
    add(("d", "low tides", "2024-06-02"), ("e", "spring tides", "2025-01-01"))
    await backtest(file, command, *MINE, "--limit", 2)
    await backtest(file, command, "--replay", "out", "--limit", 2, out="copy")
    extend = ("--replay", "out", "--extend")
    assert (await backtest(file, command, *extend, out="more"))["scored"] == 3
    add(("f", "neap tides", "2024-05-01"))
    for flags, out in ((MINE, "out"), (extend, "new"), (("--replay", "copy", "--extend"), "new")):
        said = await refusal(file, command, *flags, out=out)
        assert "corpus mine" in said and "2024-06-01" in said and "changed" in said
    assert len(rows()) == 2


async def test_new_vectors_for_what_was_visible_are_a_change_and_later_ones_are_not(upstream):
    file, command, env = questions("a", "b", "c"), asking("find ship"), embedder(upstream)
    build(("boat", "boat", "2020-01-01"))
    await backtest(file, command, *MINE, "--limit", 1, env=env, out="words")
    assert (await toolrooms("corpus", "embed", "mine", env=env)).status == 0
    assert "changed" in await refusal(file, command, *MINE, out="words", env=env)
    await backtest(file, command, *MINE, "--limit", 1, env=env)
    add(("ship", "ship", "2025-01-01"))
    assert (await toolrooms("corpus", "embed", "mine", env=env)).status == 0
    assert (await backtest(file, command, *MINE, env=env))["scored"] == 3


async def test_a_recording_of_format_1_replays_while_it_can_and_else_says_so():
    shutil.copytree(OLD / "backtest", "old")
    run = ("old/questions.jsonl", "python3 old/agent.txt", "--world", "old/w.yaml", "--replay")
    said = await refusal(*run, "old", out="none")
    assert "does not hold the answers of the corpus port" in said and "no corpus port" in said
    Path("corpora").mkdir()
    Path("corpora/port.db").write_bytes(gzip.decompress((OLD / "corpus.db.gz").read_bytes()))
    shutil.copytree("old", "copy")
    extended = await toolrooms(
        "backtest", run[0], "--agent", *run[1:], "copy", "--extend", "--out", "extended"
    )
    assert "which this release may rank otherwise" in extended.err
    add(("later", "The night ferry sank.", "2025-01-01"), name="port")
    stored = json.loads(Path("old/scores.json").read_text())
    assert (await backtest(*run, "old"))["brier"] == stored["brier"]
    add(("earlier", "Night ferry, night ferry.", "2024-03-30"), name="port")
    assert "cannot be replayed exactly" in await refusal(*run, "old", out="changed")
    shutil.rmtree("corpora")
    assert (await backtest(*run, "out", out="again"))["brier"] == stored["brier"]


async def test_a_recording_of_format_2_replays_with_no_corpus():
    """Never remake it. Its corpus was searched, read in three ways and described."""
    shutil.copytree(ROOT / "tests/fixtures/backtest-2", "old")
    command = agent(Path("old/agent.txt").read_text())
    scores = await backtest("old/questions.jsonl", command, "--replay", "old")
    assert (scores["brier"], scores["unrecorded"]) == (pytest.approx(0.04), 0)
