import pytest

from tests.support.corpora import build, ids, run


@pytest.mark.parametrize("world", ["default", "showcase"])
async def test_what_the_newsroom_suggests_differs_by_date(game, world):
    ada = await (await game.start(world)).join("Ada", "newsroom")
    look = (await ada("look")).text
    assert "fiction" in look
    verbs = ("find ", "read ", "wiki ", "archive ")
    lines = [line.strip() for line in look.splitlines() if line.strip().startswith(verbs)]
    early, late, story, proposed, approved, wrong, right = [
        (await ada(line)).text for line in lines[:7]
    ]
    assert ("1. Poll: No keeps its lead" in early, "approve" in early) == (True, False)
    assert "1. Islanders approve" in late
    assert ("3,742 votes" in story, "Fiction" in story) == (True, True)
    assert ("will be held" in proposed, "53.1" in proposed) == (True, False)
    assert "53.1" in approved
    assert ("cost 48 million" in wrong, "84" in wrong) == (True, False)
    assert "cost 84 million" in right


def test_a_corpus_of_ones_own_may_take_the_name():
    assert ids("gazette", "sonar", "--before", "2025-05-01") == ["bell-clapper"]
    assert "built in" in run("add", "gazette", "-").err
    build("gazette", {"mine": "sonar"})
    assert ids("gazette", "sonar") == ["mine"]
