"""`timeline`: mentions by period, in a room, on the command line and from Python."""

import json

import pytest

from tests.support.corpora import build, run
from toolrooms import Corpus

WORLD = """
start: desk
rooms:
  desk: {title: Desk, tools: [{use: search, engines: ["corpus:c"]}]}
  then: {title: Then, asof: 2024-01-09, tools: [{use: search, engines: ["corpus:c"]}]}
  open: {title: Open, tools: [search]}
"""
NEWS = [
    ("calm", "2023-12-20", "A calm sea."),
    ("first", "2024-01-03", "Ferry crews may strike."),
    ("fares", "2024-01-04", "Ferry fares rise."),
    ("vote", "2024-01-07T23:30Z", "Crews vote to strike, and the ferry stops."),
    ("ice", "2024-01-08", "Ice in the bay."),
    ("big", "2024-01-22", "Ferry strike! The ferry strike begins."),
    ("live", "2024-01-23", "Live from the quay, with news of the ferry strike."),
    ("live", "2024-01-24", "Live from the quay again, with news of the ferry strike."),
    ("last", "2024-01-25", "Pilots join the strike that has stopped each ferry."),
    ("first", "2024-01-30", "This story was withdrawn."),
    ("rumour", None, "A ferry strike?"),
]


@pytest.fixture(autouse=True)
def news():
    build("c", [{"id": docid, "date": date, "text": text} for docid, date, text in NEWS])


def counts(data):
    return [(one["start"], one["count"], one["documents"]) for one in data["periods"]]


async def test_it_counts_each_week_and_opens_its_hits(game):
    ada = await (await game.start(yaml=WORLD)).join("Ada", "desk")
    reply = await ada("timeline ferry strike by:week")
    data = reply.data
    assert counts(data) == [
        ("2024-01-01", 2, 3),
        ("2024-01-08", 0, 1),
        ("2024-01-15", 0, 0),
        ("2024-01-22", 3, 3),
        ("2024-01-29", 0, 1),
    ]
    assert [one["share"] for one in data["periods"]] == [2 / 3, 0, None, 1, 0]
    assert (data["total"], data["first"]["docid"], data["latest"]["docid"]) == (5, "first", "last")
    assert [peak["best"]["docid"] for peak in data["peaks"]] == ["first", "big"]
    assert ("66.7%" in reply.text, "2024-01-03, since revised" in reply.text) == (True, True)
    assert reply.text.splitlines()[1] == "First on 2024-01-03, latest on 2024-01-25."
    assert "strike begins" in (await ada("read 4")).text
    assert "only the key ones" in (await ada("timeline when did the strike first appear")).text
    printed = json.loads(run("timeline", "c", "ferry strike", "--by", "week", "--json").out)
    assert printed == data


async def test_a_time_lock_ends_it(game):
    ada = await (await game.start(yaml=WORLD, corpus_workers_from=1)).join("Ada", "then")
    data = (await ada("timeline ferry strike by:month")).data
    assert (counts(data), data["first"]["revised"]) == ([("2024-01-01", 2, 4)], False)
    assert (await ada("timeline pilots")).text == (await ada("timeline pilotz")).text.replace(
        "z", "s"
    )


async def test_it_says_what_it_needs_and_what_it_did_not_do(game):
    ada = await (await game.start(yaml=WORLD)).join("Ada", "open")
    assert "engine:corpus:NAME" in (await ada("timeline ferry")).error["message"]
    assert "stop words" in (await ada("timeline the engine:corpus:c")).error["message"]
    assert "Did you mean strike?" in (await ada("timeline strkie engine:corpus:c")).text
    loose = await ada('timeline crews "ferry strike" engine:corpus:c')
    assert (loose.data["total"], '+"..."' in loose.trouble[0]["message"]) == (2, True)


def test_operators_and_dates_narrow_it():
    corpus = Corpus("c")
    assert corpus.timeline('+"ferry strike"').total == 2
    assert corpus.timeline("ferry -strike").first.docid == "fares"
    days = corpus.timeline("strike", after="2024-01-23", before="2024-01-26")
    assert (days.by, days.total, [one.count for one in days.periods]) == ("day", 2, [1, 1, 1])
