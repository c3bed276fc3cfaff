import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.process import shared
from toolrooms.agents.backtests.questions import read_items
from toolrooms.engine.failures import SetupError

NOW = datetime(2026, 1, 1, tzinfo=UTC)
HEAD = "id,question,asof,outcome,market_price\n"


def read(text, encoding="utf-8", resolutions=None):
    Path("q").write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    if resolutions:
        Path("r").write_text(json.dumps(resolutions))
    return read_items(Path("q"), resolutions and Path("r"), NOW)


def test_the_real_round_has_an_item_for_each_outcome():
    asked = shared("data/forecastbench/2025-10-26-llm.json.gz")
    items = read_items(asked, asked.with_name("2025-10-26_resolution_set.json.gz"), NOW)
    markets = [item for item in items.kept if item.market_price is not None]
    assert (len(items.kept), len(markets)) == (1089, 112)
    assert items.left_out["not resolved yet"] == 119
    assert len(read_items(asked, None, NOW).kept) == 1089 + items.left_out.total()
    shown = json.dumps([item.for_agent() for item in items.kept])
    assert "{resolution_date}" not in shown and "{forecast_due_date}" not in shown
    assert {item.resolution_date for item in markets} == {None}


def test_a_set_gives_nothing_from_after_its_date_and_leaves_out_combinations():
    market = {"source": "m", "question": "Q?", "resolution_dates": "N/A"}
    late = {"id": "a", "freeze_datetime": "2025-02-01", "freeze_datetime_value": "0.99"}
    asked = [market | late, market | {"id": ["a", "b"]}, market | {"id": "half"}]
    resolved = {"source": "m", "resolution_date": "2025-03-04", "resolved": True}
    outcomes = [
        resolved | {"id": "a", "resolved_to": 1},
        resolved | {"id": "half", "resolved_to": 0.5},
    ]
    text = json.dumps({"forecast_due_date": "2025-01-01", "questions": asked})
    items = read(text, resolutions={"resolutions": outcomes})
    assert [(item.outcome, item.market_price) for item in items.kept] == [(1, None)]
    assert "2025-03-04" not in json.dumps(items.kept[0].for_agent())
    assert items.left_out == {"combined question": 1, "resolved to neither yes nor no": 1}
    with pytest.raises(SetupError, match="the round of 2024-01-01, not of 2025-01-01"):
        read(text, resolutions={"forecast_due_date": "2024-01-01", "resolutions": outcomes})


@pytest.mark.parametrize(
    "saved",
    [
        f"{HEAD}007,Café?,2024-06-01,yes,0.35\n".encode("cp1252"),
        "Mine\r\n\r\nID;Question;As Of;Outcome;Market Price\r\n"
        "007;Café?;1 June 2024;TRUE;0,35\r\n".encode("utf-16"),
        gzip.compress(f"{HEAD}007,Café?,2024-06-01,1.0,35%\n,,,,\n".encode("utf-8-sig"), mtime=0),
        '{"id": "007", "question": "Café?", "asof": "2024-06-01", '
        '"outcome": true, "market_price": 0.35, '
        '"answer": "yes"}\n\n'.encode(),
        '# Mine\n\n// id, question\n{"id": "007", "question": "Café?", "asof": "2024-06-01", '
        '"outcome": 1, "market_price": 0.35}\n# The end'.encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_item(saved):
    (item,) = read(saved).kept
    assert (item.id, item.question, item.outcome, item.market_price) == ("007", "Café?", 1, 0.35)
    assert item.asof == datetime(2024, 6, 1, tzinfo=UTC) and "yes" not in str(item.for_agent())


def test_what_cannot_be_run_is_counted_and_one_id_may_have_several_dates():
    items = read(
        f"{HEAD}a,Q,2024-01-01,0,\na,Q,2024-02-01,0,\nb,Q,2024-01-01,,\nc,Q,2030-01-01,1,\n"
    )
    assert [item.item for item in items.kept] == ["a/2024-01-01", "a/2024-02-01"]
    assert items.left_out == {"no outcome": 1, "asof is in the future": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEAD}a,Q,01/02/2024,1,\n", "line 2: asof: .* ambiguous.* --date-format"),
        (f"{HEAD}a,Q,2024-01-01,maybe,\n", "line 2: the outcome 'maybe'"),
        (f"{HEAD}a,Q,2024-01-01,1,35\n", "line 2: the market_price '35'"),
        (f"{HEAD}a,Q,2024-01-01,1,\na,Q,2024-01-01,0,\n", "the question a/2024-01-01 2 times"),
        ("id,text,asof\na,Q,2024-01-01\n", 'no "question" or "title", only: id, text, asof.$'),
        ('{"id": 1, "asof": "2024-01-01"}', "line 1: it has no question"),
        ('{"forecast_due_date": "2024-01-01", "questions": [{', "not whole JSON"),
        ("id,question,outcome,outcome\na,Q,1,0\n", 'columns "outcome" and "outcome" are the same'),
        ("id,question,asof,As of\na,Q,2024-01-01,\n", 'columns "asof" and "As of" are the same'),
        ('{"question": "Q", "asof": "2024-01-01", "as_of": 1}', 'line 1: .* "asof" and "as_of"'),
        ('{"question": "Q", "outcome": 1, "outcome": 0}', 'line 1: .* "outcome" and "outcome"'),
        ("question,options,answer\nQ,A|B,C\n", "line 2: the answer 'C' is not one of the options"),
        ("question,type\nQ,choice\n", "line 2: a choice needs at least two options"),
        ("question,type\nQ,essay\n", "line 2: the type 'essay' is not one of binary"),
        ('question,type,answer\nQ,number,"1,5,0"\n', "line 2: the answer '1,5,0' is not a number"),
        ("", "no question to run"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(text, cause):
    with pytest.raises(SetupError, match=cause):
        read(text)


def test_a_file_in_futuresim_s_form_is_read_from_each_format():
    import pyarrow.parquet

    record = {"qid": 7, "question_title": "Who?", "resolution_criteria": "By the count"}
    record |= {"options": ["Ada, Jr", "Bob"], "ground_truth_answer": "bob", "article": "Bob won"}
    table = pyarrow.Table.from_pylist([record | {"close_time": datetime(2025, 6, 1, tzinfo=UTC)}])
    pyarrow.parquet.write_table(table, "table")
    head = ",".join([*record, "close_time"])
    files = [
        Path("table").read_bytes(),
        json.dumps([record | {"resolve_time": "2025-06-01"}], indent=2),
        json.dumps(record | {"resolution_date": 1748736000000}),
        *(
            f'{head}\n7,Who?,By the count,"{options}",bob,Bob won,1 June 2025\n'
            for options in (
                "Ada, Jr|Bob",
                "Ada, Jr; Bob",
                "['Ada, Jr' 'Bob']",
                '[""Ada, Jr"", ""Bob""]',
            )
        ),
    ]
    for items in map(read, files):
        (item,) = items.kept
        assert (item.id, item.type, item.options, item.outcome) == (
            "7",
            "choice",
            ("Ada, Jr", "Bob"),
            ["Bob"],
        )
        assert (item.resolution_date, item.resolution_criteria) == ("2025-06-01", "By the count")
        assert items.warnings == ["Columns not used: article."]


def test_the_type_is_inferred_where_it_is_not_given():
    items = read(
        "question,answer,type,answer_type\n"
        'Will it?,1,,\nHow many?,1,,\nHow much?,"$1,250.5",,\nWill it not?,No.,,\n'
        "Who?,Ada|A. Quill,,\n"
        "Which year?,1984,text,\nWhich bus?,42,,string (name)\nWhich element?,Na,text,\n"
    )
    assert [(item.type, item.outcome) for item in items.kept] == [
        *(("binary", 1), ("number", 1), ("number", 1250.5), ("binary", 0)),
        *(("text", ["Ada", "A. Quill"]), ("text", ["1984"]), ("text", ["42"]), ("text", ["Na"])),
    ]


@pytest.mark.parametrize("price", ["$0.45", "45¢", "0.45 €", "45 %"])
def test_a_price_in_money_and_a_date_in_a_stated_format_are_read(price):
    Path("q").write_text(f"{HEAD}a,Q,4/3/2025,1,{price}\n")
    (item,) = read_items(Path("q"), None, NOW, date_format="%d/%m/%Y").kept
    assert (item.asof, item.market_price) == (datetime(2025, 3, 4, tzinfo=UTC), 0.45)


def test_a_number_with_a_decimal_comma_or_parted_thousands_is_a_number():
    items = read("question;answer\nWhat share?;53,1\nHow many?;3 742\nHow much?;0,125 €\n")
    assert [item.outcome for item in items.kept] == [53.1, 3742, 0.125]
