import bz2
import json
import lzma
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.corpora import build, ids, jsonl, run
from toolrooms.engine.corpus.documents import show_date
from toolrooms.engine.corpus.inputs.dates import read_date


def get(docid, *flags):
    return json.loads(run("get", "c", docid, "--json", *flags).out)


def built(*arguments):
    done = run("build", "c", *arguments, "--replace")
    assert done.status == 0, done.err
    return done


DAY, NOON = "2024-01-31", "2024-01-31T12:00:00Z"
DATES = {
    DAY: [
        *("2024-01-31", "20240131", "2024/1/31", "January 31, 2024", "31 Jan 2024", "31.01.2024"),
        *("1/31/2024", "2024-01-31 00:00:00", "2024-01-31T00:00:00.000", date(2024, 1, 31)),
        *("2024-01-31T00:00:00Z", "2024-01-31 00:00:00+00", "1706659200", "1706659200000"),
        *("Wed, 31 Jan 2024 00:00:00 GMT", "2024-01-31T00:00+09:00", "2024-01-30T19:00-05:00"),
    ],
    NOON: [
        *(NOON, "2024-01-31 12:00:00", "2024-01-31T14:00+02:00", "20240131120000"),
        *("20240131T120000Z", "1706702400", "1706702400000", "1706702400.0"),
        *("Wed, 31 Jan 2024 12:00:00 GMT", "Wed, 31 Jan 2024 07:00:00 EST", {"$date": NOON}),
        "Wed Jan 31 12:00:00 +0000 2024",
    ],
    "2024-01-31T00:00:01Z": ["2024-01-31T00:00:01Z", "1706659201"],
}


@pytest.mark.parametrize(("meant", "value"), [(m, v) for m in DATES for v in DATES[m]])
def test_a_date_as_dumps_write_it(meant, value):
    assert show_date(read_date(value)) == meant


@pytest.mark.parametrize(
    "midnight",
    ["2024-01-31T00:00:00-05:00", "2024-01-31 00:00:00 -0500", "Wed, 31 Jan 2024 00:00:00 EST"],
)
def test_a_midnight_in_the_west_lasts_until_the_day_ends_there(midnight):
    assert read_date(midnight) == datetime(2024, 2, 1, 4, 59, 59, 999999, UTC)


@pytest.mark.parametrize(
    "value",
    [
        *("01/02/2024", "31/01/24", "2024", "2024-01", "January 2024", "2024-W05", "2024-02-30"),
        *("yesterday", "45322", "0", "1970-01-01T00:00:00Z", "0001-01-01", "12:00", True, [DAY]),
        *("2024-01-31 12:00 IST", "January 2024 12:00", "Wed, 41 Jan 2024 07:00:00 EST"),
    ],
)
def test_a_date_that_would_be_a_guess_is_refused(value):
    with pytest.raises(ValueError, match=r"."):
        read_date(value)


def test_the_latest_date_counts_and_an_unreadable_one_is_reported():
    done = build(
        "c",
        [
            {"id": "day", "text": "moon", "date": DAY},
            {"id": "edit", "text": "moon", "date_publish": DAY, "date_modify": "2024-03-01"},
            {"id": "bad", "text": "moon", "published": DAY, "modified": "02/03/2024"},
            {"id": "none", "text": "moon", "published_at": None, "captured": "None"},
        ],
    )
    assert "under a date bound: 2.\nUndated because a date could not be read: 1." in done.out
    assert 'line 3: undated, since in "modified" 02/03/2024 is ambiguous' in done.err
    bounds = ("2024-01-31T23:00Z", "2024-02-01", "2025-01-01")
    seen = [sorted(ids("c", "moon", "--before", bound)) for bound in bounds]
    assert seen == [[], ["day"], ["day", "edit"]]
    built("input.jsonl", "--date-format", "%d/%m/%Y")
    assert get("bad")["date"].startswith("2024-03-02")


def test_fields_are_mapped_and_an_address_or_digest_stands_in_for_an_id():
    records = [
        {"story": "otter", "link": "https://a.example/1", "meta": {"When": DAY}},
        {"story": "seal", "meta": {"When": DAY}},
        {"story": "seal", "meta": {"When": "2024-05-05"}},
    ]
    Path("in").write_text(jsonl(records))
    assert "--field text=NAME, from: story, link, meta" in run("build", "c", "in").err
    assert "as in --field text=story" in run("build", "c", "in", "--field", "story=text").err
    done = built("in", "--field=text=story", "--field=url=link", "--field=date=meta.When")
    assert "Left out: 1 repeats" in done.out
    assert ids("c", "otter", "--before", "2024-02-01") == ["https://a.example/1"]
    assert len(ids("c", "seal", "--before", "2024-02-01")) == 1
    assert "line 1: no field when" in built("in", "--field=text=story", "--field=date=when").err


CSV = 'id,date,body\n1,2024-01-31,"Café, ""au""\nlait"\n2,,tea\n'
TABLES = {
    "plain.csv": CSV.encode(),
    "no suffix": CSV.encode(),
    "excel.csv": ("sep=;\n" + CSV.replace(",", ";").replace("é;", "é,")).encode("cp1252"),
    "unicode.tsv": CSV.replace(",", "\t").replace("é\t", "é,").encode("utf-16"),
    "titled.csv": ("\ufeffNews,,\n\n" + CSV.replace("id,date,body", "ID, Date ,Body")).encode(),
    "joined.csv": CSV.replace("\n2", "\n,,\nid,date,body\n2").replace("\n", "\r\n").encode(),
    "total.csv": f"{CSV}Total,,\n".encode(),
    "summed.csv": f'{CSV},,\nGrand total:,"1,200.5",\n'.encode(),
    "units.csv": CSV.replace("body\n", "body\n-,(UTC),[words]\n").encode(),
    "packed.csv.bz2": bz2.compress(CSV.encode()),
    "packed.csv.xz": lzma.compress(CSV.encode()),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_as_saved_reads_like_a_clean_one(name):
    Path(name).write_bytes(TABLES[name])
    assert "2 documents" in built(name).out
    assert get("1", "--before", "2024-02-01")["text"] == 'Café, "au"\nlait'


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('id,text\n1,"a\nb"\n2,c,d\n', "t.csv, line 4: 3 cells, where the header has 2"),
        ('id,text\n1,"never closed\n2,b\n', "t.csv, line 2: its quotation marks"),
        ("id,story\n1,a\n", "--field text=NAME, from: id, story"),
        ("id,text,Text\n1,a,b\n", "two columns called text"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, complaint):
    Path("t.csv").write_text(table)
    done = run("build", "c", "t.csv")
    assert (done.status, complaint in done.err) == (2, True), done.err


def test_parquet_keeps_its_numbers_and_times():
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    columns = {
        "ID": [2**60 + 1, 2, 3],
        "content": ["otter", "seal", None],
        "published": pyarrow.array([noon, None, noon], pyarrow.timestamp("ns", "Asia/Tokyo")),
        "modified": [None, date(2024, 2, 1), None],
        "vector": [[0.5]] * 3,
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), "t.parquet", row_group_size=2)
    assert "3 documents, 1 of them empty" in built("t.parquet").out
    assert ids("c", "otter seal", "--before", "2024-01-31T12:01Z") == [str(2**60 + 1)]
    assert ids("c", "seal", "--before", "2024-02-01T23:00Z") == []
    assert ids("c", "seal", "--before", "2024-02-02") == ["2"]
    assert "no column when" in run("build", "d", "t.parquet", "--field", "date=when").err
    Path("cut.parquet").write_bytes(Path("t.parquet").read_bytes()[:-20])
    assert "cut.parquet: cannot read it" in run("build", "d", "cut.parquet").err


@pytest.mark.parametrize(
    ("module", "extra", "arguments"),
    [
        ("pyarrow", "parquet", ["t.parquet"]),
        ("mwxml", "wiki", ["t.xml"]),
        ("distributed", "cluster", ["t.csv", "--scheduler", "tcp://127.0.0.1:1"]),
    ],
)
def test_a_missing_extra_is_named_with_its_command(monkeypatch, module, extra, arguments):
    monkeypatch.setitem(sys.modules, module, None)
    for name, start in {"t.parquet": "PAR1", "t.xml": "<mediawiki>", "t.csv": CSV}.items():
        Path(name).write_text(start)
    assert f"uv tool install '.[{extra}]'" in run("build", "c", *arguments).err


def test_a_folder_of_days_and_then_another_day():
    for day in ("01/30", "01/31", "02/01"):
        Path("2024", day).mkdir(parents=True)
        record = {"url": f"https://a.example/{day}", "body": "moon", "date": f"2024/{day}"}
        Path("2024", day, "articles.jsonl").write_text(jsonl([record]))
    Path("2024/01/manifest.json").write_text('{\n "files": 2\n}')
    done = built("2024/01")
    assert ("2 documents" in done.out, "Skipped 2024/01/manifest.json" in done.err) == (True, True)

    Path("bad.csv").write_text("id,text\n1,a,b\n")
    assert run("add", "c", "2024/02", "bad.csv").status == 2
    assert len(ids("c", "moon")) == 2
    assert run("add", "c", "2024").out.splitlines() == [
        "Added to c: 1 documents.",
        "Left out: 2 repeats, 1 JSON files with no text field.",
    ]
    assert ids("c", "moon", "--after", "2024-02-01") == ["https://a.example/02/01"]
    assert "There is no corpus d" in run("add", "d", "2024").err
    assert "built in" in run("add", "manual", "2024").err


def test_a_spreadsheet_among_notes_does_not_fail_their_build():
    Path("notes").mkdir()
    Path("notes/a.md").write_text("otter")
    Path("notes/budget.csv").write_text("month,rent\nMay,900\n")
    assert "Skipped notes/budget.csv" in built("notes").err
    built("notes/a.md")
    assert ids("c", "otter") == ["notes/a.md"]


def test_a_late_line_in_another_encoding_is_named():
    early = jsonl({"id": n, "text": "Café " * 100} for n in range(200)).encode()
    Path("in").write_bytes(early + '{"id": "late", "text": "Señor"}'.encode("cp1252"))
    assert "in: line 201 is not valid utf-8" in run("build", "c", "in").err
