"""Orders, filters, copies, totals and spellings inside a corpus."""

import json
import random
import textwrap
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.corpora import build, ids, jsonl, run, search
from toolrooms import Corpus

WORLD = 'rooms: {desk: {title: Desk, tools: [{use: search, engines: ["corpus:c"]}]}}\nstart: desk'
STORY = (
    "The harbour board voted on Tuesday to spend 48 million crowns on dredging the northern "
    "channel, after a winter in which three ferries ran aground and the pilots threatened to "
    "strike. Work should begin before the herring season, the chairman told reporters."
)


def day(n):
    return str(date(2024, 1, 1) + timedelta(n))


def prose(seed, words=30):
    draw = random.Random(seed)
    return " ".join(f"w{draw.randrange(10_000)}" for _ in range(words))


@pytest.fixture
def desk(game):
    async def desk():
        return await (await game.start(yaml=WORLD)).join("Ada", "desk")

    return desk


def test_the_newest_good_match_need_not_hold_the_most_words():
    build(
        "c",
        [
            {"id": "april", "text": "Dow may close above 2000 by October", "date": day(90)},
            {"id": "crash", "text": "Dow plunges below 2000", "date": day(290)},
            *({"id": n, "text": f"Dow 2000 {prose(n)}", "date": day(100 + n)} for n in range(12)),
            *(
                {"id": f"x{n}", "text": f"close {prose(-n)}", "date": day(291)}
                for n in range(1, 99)
            ),
        ],
    )
    question = "Will the Dow close above 2000 in October?"
    plain, newest, oldest = (
        search("c", question, "--k", 10, "--sort", sort)["results"]
        for sort in ("relevance", "date", "oldest")
    )
    assert [hits[0]["docid"] for hits in (plain, newest, oldest)] == ["april", "crash", "april"]
    assert [hit["date"] for hit in newest] == sorted((hit["date"] for hit in plain), reverse=True)


def test_all_that_hold_every_word_are_good_and_the_undated_come_last():
    texts = [f"{'ferry ' * (1 + 9 * (n % 7 == 3))}{prose(n)}" for n in range(40)]
    dated = [{"id": n, "text": text, "date": day(n)} for n, text in enumerate(texts)]
    build("c", [*dated, {"id": "undated", "text": "ferry"}])
    assert ids("c", "ferry", "--sort", "date", "--k", 2, "--offset", 1) == ["38", "37"]
    assert ids("c", "ferry", "--sort", "oldest", "--k", 50) == [*map(str, range(40)), "undated"]


def test_recent_weighs_age_from_the_bound_but_lifts_no_poor_match():
    build(
        "c",
        [
            {"id": "best", "text": "ferry strike ferry strike", "date": day(0)},
            {"id": "good", "text": "ferry strike goes on today", "date": day(100)},
            {"id": "poor", "text": f"ferry {prose(0)}", "date": day(101)},
        ],
    )
    soon, late = (("--sort", "recent", "--before", day(n)) for n in (102, 3000))
    assert ids("c", "ferry strike") == ids("c", "ferry strike", *late) == ["best", "good", "poor"]
    assert ids("c", "ferry strike", *soon) == ["good", "best", "poor"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Texaco -Pennzoil", "bc"),
        ("Texaco +Pennzoil", "a"),
        ("Texaco +nowhere", ""),
        ("Texaco site:wire.example", "ab"),
        ("Texaco site:https://eu.wire.example/ OR site:post.example", "bc"),
        ("Texaco -site:wire.example", "c"),
        ("site:post.example", "c"),
        ('Texaco +"oil price"', "b"),
        ('Texaco "oil price"', "abc"),
        ('Texaco +"not guilty"', "a"),
        ('Texaco -"not guilty"', "bc"),
        ("Texaco -ceasefire", "ab"),
        ("Texaco fell -3%", "abc"),
    ],
)
async def test_operators_filter_by_every_door(desk, query, found):
    texts = {
        "a": ("www.wire.example", "Texaco is not guilty, says Pennzoil. The price of oil fell 3%."),
        "b": ("eu.wire.example", "Texaco found guilty, but not fined, as oil prices rise."),
        "c": ("post.example", "Texaco agrees a cease-fire."),
    }
    build("c", [{"id": i, "url": f"https://{at}/", "text": t} for i, (at, t) in texts.items()])
    data = (await (await desk())(f"search {query}")).data
    assert sorted(hit["url"][-1] for hit in data["results"]) == sorted(ids("c", query)) == [*found]
    assert data["total"] == Corpus("c").search(query).total == len(found)


def test_a_file_of_queries_is_plain_text_and_lists_every_copy():
    build("c", {"a": STORY, "b": STORY})
    Path("q").write_text(jsonl([{"qid": 1, "text": "harbour -dredging"}]))
    assert len(run("search", "c", "--queries", "q").out.splitlines()) == 2


async def test_nine_copies_are_one_hit_and_leave_room_for_the_other_story(desk):
    copies = [
        {"id": n, "url": f"https://wire.example/a?utm_source={n}", "text": f"{STORY} Desk {n}."}
        for n in range(9)
    ]
    build("c", [*copies, {"id": "other", "text": f"The harbour {prose(1, 90)}"}])
    reply = await (await desk())("search harbour")
    first, other = reply.data["results"]
    assert (first["copies"], first["outlet"], other["url"]) == (
        8,
        "wire.example",
        "corpus://c/other",
    )
    assert (reply.data["total"], reply.data["more"]) == (10, False)
    assert "+8 copies" in run("search", "c", "harbour").out
    assert search("c", "harbour", "--k", 2)["next_offset"] is None
    assert len(ids("c", "harbour", "--copies", "--k", 20)) == 10


def test_hundreds_of_copies_are_counted_and_a_changed_figure_is_no_copy():
    build("c", dict.fromkeys(range(300), STORY) | {"corrected": STORY.replace("48", "84")})
    found = {hit.docid: hit.copies for hit in Corpus("c").search("harbour", k=2)}
    assert found == {"0": 299, "corrected": 0}


def test_short_reports_that_differ_in_a_word_are_no_copies():
    said = (
        "The island council has {} the plan for a new harbour wall at Eastby, its clerk said today."
    )
    build("c", {word: said.format(word) for word in ("approved", "rejected")})
    assert ids("c", "harbour") == ["approved", "rejected"]


async def test_the_total_is_true_and_more_reaches_every_hit(desk):
    build("c", {n: f"ferry {prose(n)}" for n in range(40)})
    ada = await desk()
    replies = [await ada("search ferry limit:20"), await ada("more")]
    assert [(r.data["total"], r.data["more"]) for r in replies] == [(40, True), (40, False)]
    assert len({hit["url"] for reply in replies for hit in reply.data["results"]}) == 40


async def test_a_suggestion_is_a_whole_word_that_was_visible_at_the_bound(desk):
    texts = ["The Government's inquiries.", "Hurricane Zebulon arrives."]
    build("c", [{"id": n, "text": text, "date": day(9 * n)} for n, text in enumerate(texts)])
    query, ada = "goverment inqiuries zebulan", await desk()
    early = {"goverment": "government", "inqiuries": "inquiries"}
    assert (await ada(f"search {query} before:{day(5)}")).data["suggestions"] == early
    assert search("c", query)["suggestions"] == early | {"zebulan": "zebulon"}
    assert "Did you mean zebulon?" in run("search", "c", "zebulan").out
    assert json.loads(run("search", "c", "hurricanes", "--json").out)["suggestions"] == {}


async def test_a_room_takes_a_query_of_2000_characters(desk):
    build("c", {"a": STORY})
    reply = await (await desk())(f"search {prose(1, 400)[:1992]} harbour")
    assert reply.data["results"][0]["snippet"].endswith("told reporters.")


def test_a_snippet_of_wrapped_and_indented_text_is_whole_sentences():
    wrapped = textwrap.fill(f"{STORY} {STORY}", 62, initial_indent="  ", subsequent_indent="  ")
    build("c", {"a": wrapped})
    assert Corpus("c").search("ferries aground")[0].snippet == STORY
