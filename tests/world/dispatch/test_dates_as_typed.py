"""Dates and options as people and models give them."""

from datetime import UTC, datetime

import pytest

from toolrooms.engine.failures import Usage
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.arguments import Parser
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.dispatch.tool_schemas import tool_inputs
from toolrooms.world.rooms.search.finding import search


def parser():
    return Parser(search, lambda: datetime(2026, 10, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    "attempt",
    [
        "before=2024-11-04",
        "--before 2024-11-04",
        "--as-of=2024-11-04",
        "as_of:2024-11-04",
        "as of 2024-11-04",
        "as of November 4, 2024 please",
        "before 2024-11-04",
        "until:2024-11-04",
        "befroe:2024-11-04",
        "end_date: 2024-11-04",
        'cutoff:"4 Nov 2024"',
        "before : 2024-11-04",
    ],
)
def test_an_attempt_at_a_bound_is_refused_with_the_right_spelling(attempt):
    with pytest.raises(Usage, match="Write before:2024-11-04,"):
        parser().line(f"tides {attempt}")


@pytest.mark.parametrize(
    ("line", "warned"),
    [
        ("life before 1950", True),
        ("did it open before 2020-05-01 or later", True),
        ("-- tides before=2024-11-04", True),
        ("will it open before 2027-05-01", False),
        ("will it open before 2025-05-01 before:2025-01-01", False),
        ("the day before the storm", False),
        ("https://example.org/?before=2020-01-01", False),
    ],
)
def test_words_that_may_be_the_question_stay_text_and_warn_if_it_matters(line, warned):
    reading = parser()
    assert "before" in reading.line(line).query
    assert bool(reading.notes) == warned


def test_a_bound_inside_a_typed_query_is_pointed_out():
    reading = parser()
    assert reading.named({"query": "tides before:2024-11-04"}).before is None
    assert "give before:2024-11-04" in reading.notes[0].message


@pytest.mark.parametrize("time", ["18:00", "18:00 UTC", "6pm", "20:00 +02:00"])
def test_a_time_after_a_date_is_part_of_it(time):
    args = parser().line(f"tides before:2020-09-13 {time} today")
    assert (args.query, args.before) == ("tides today", datetime(2020, 9, 13, 18, tzinfo=UTC))


async def test_yesterday_counts_from_each_callers_lock(ada, game):
    line = "find tides engine:hn before:yesterday"
    assert (await ada(line)).data["before"] == "2026-09-30T00:00:00Z"
    await ada("timelock Ada 2020-03-01")
    assert (await ada(line)).data["before"] == "2020-02-29T00:00:00Z"


def test_an_empty_input_is_left_out_and_an_empty_date_is_noted():
    reading = parser()
    args = reading.named({"query": "tides", "limit": "", "before": ""})
    assert (args.limit, args.before) == (8, None)
    assert [note.source for note in reading.notes] == ["before"]


def test_every_input_of_a_tool_has_one_plain_type():
    inputs = tool_inputs(search)["properties"]
    assert all(isinstance(one["type"], str) for one in inputs.values())


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("find tides limit:many", "limit: it must be a whole number."),
        ("read 1st", "number: it must be a whole number."),
        ("say " + "a" * 2001, "message: it may have at most 2,000 characters."),
    ],
)
async def test_a_bad_value_is_explained_in_plain_words(ada, line, says):
    assert (await ada(line)).text.startswith(says)


SCHEMA = {"properties": {"q": {"type": "string"}, "where": {"type": "object"}}, "required": ["q"]}


def test_json_with_blanks_is_one_value():
    given = Given('where:{"a": [1, 2], "b": "c d"} tides now')
    assert schema_arguments.read(given, SCHEMA) == {
        "where": {"a": [1, 2], "b": "c d"},
        "q": "tides now",
    }
