"""Public news sets build with no flags, and nothing in them is visible early."""

import json
import shlex
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.corpora import build, ids, jsonl, run

URL = "https://news.example/otters"
STORY = "The otters left on 9 June."
NEWS_PLEASE = {
    "authors": ["A. Writer"],
    "date_download": "2024-06-10 08:00:00+00:00",
    "date_modify": "None",
    "date_publish": "2024-05-01 09:30:00",
    "maintext": STORY,
    "source_domain": "news.example",
    "text": None,
    "title": "Otters",
    "url": URL,
}
SETS = {
    "forecast-news": {
        "id": URL,
        "title": "Otters",
        "content": STORY,
        "url": URL,
        "source": "news.example",
        "date": "2024-06-10T00:00:00Z",
        "date_publish": "2024-05-01",
        "date_modify": None,
    },
    "infini-news": {
        "text": STORY,
        "title": "Otters",
        "url": URL,
        "warc_date": "2024-06-10T08:00:00Z",
        "publish_date": "2024-05-01",
    },
    "ccnews": {
        "plain_text": STORY,
        "title": "Otters",
        "requested_url": URL,
        "published_date": "2024-05-01",
        "crawl_date": "2024-06-10T08:00:00+00:00",
    },
    "news-please": NEWS_PLEASE,
}


def save(name, records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), name)
    else:
        Path(name).write_text(jsonl(records))


def seen(*bounds):
    return [bool(ids("c", "otters", "--before", bound)) for bound in bounds]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("name", SETS)
def test_a_story_is_visible_from_its_download(name, suffix):
    save(f"data/year=2024/month=06/part.{suffix}", [SETS[name]])
    done = run("build", "c", "data")
    assert (done.status, done.err) == (0, "")
    assert seen("2024-05-03", "2024-06-10T07:00Z") == [False, False]
    assert ids("c", "otters", "--before", "2024-06-11") == [URL]


def test_a_time_that_lost_its_zone_is_the_latest_it_could_be_unless_the_download_is_known():
    build("c", [NEWS_PLEASE | {"date_download": None}])
    assert seen("2024-05-01T21:29Z", "2024-05-01T21:31Z") == [False, True]
    build("c", [NEWS_PLEASE | {"date_download": "2024-05-01 10:00:00"}])
    assert seen("2024-05-01T09:59Z", "2024-05-01T10:01Z") == [False, True]


@pytest.mark.parametrize("zone", [None, UTC, ZoneInfo("Asia/Tokyo")])
def test_a_midnight_in_parquet_is_a_bare_day(zone):
    save("t.parquet", [{"text": STORY, "published": datetime(2024, 3, 15, tzinfo=zone)}])
    run("build", "c", "t.parquet")
    assert seen("2024-03-15", "2024-03-15T23:00Z", "2024-03-16") == [False, False, True]


def test_a_folder_of_articles_one_to_a_file():
    Path("site").mkdir()
    Path("site/a.html.json").write_text(json.dumps(NEWS_PLEASE, indent=4))
    Path("site/a.html").write_text(f"<p>{STORY}</p>")
    Path("site/b.json").write_text(json.dumps(NEWS_PLEASE | {"url": f"{URL}/2"}))
    Path("site/settings.json").write_text('{\n // a comment\n "depth": 2\n}')
    done = run("build", "c", "site")
    assert "Skipped site/settings.json: it has no text field" in done.err
    assert sorted(ids("c", "otters")) == [URL, f"{URL}/2"]
    assert seen("2024-06-10", "2024-06-11") == [False, True]
    assert "1 documents" in run("build", "d", "site/a.html.json").out

    Path("site/cut.json").write_text(json.dumps(NEWS_PLEASE, indent=4)[:-9])
    assert "site/cut.json, line 12: not whole JSON" in run("build", "e", "site").err


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_list_of_articles(indent):
    listed = json.dumps([NEWS_PLEASE, NEWS_PLEASE | {"url": f"{URL}/2"}], indent=indent)
    Path("all.json").write_text(listed)
    assert "2 documents" in run("build", "c", "all.json").out
    Path("all.json").write_text(listed[:-1])
    assert "The list never ends" in run("build", "d", "all.json").err


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    "extra",
    [
        {"Scraped On": "10 June 2024"},
        {"stamp": "2024-06-10T08:00:00Z"},
        {"created_utc": 1718006400},
        {"meta": {"edited": "2024-06-10"}},
    ],
)
def test_a_date_that_is_not_used_is_named_with_flags_that_use_it(extra, suffix):
    others = {"views": 1718006400, "version": "10.11.2024.1", "time_to_read": "5 minutes"}
    save(name := f"t.{suffix}", [{"text": STORY, "date": "2024-05-01", **others, **extra}])
    (warning,) = run("build", "c", name).err.splitlines()
    flags = shlex.split(warning.partition("is not used. To use it, add ")[2])
    assert run("build", "c", name, "--replace", *flags).err == ""
    assert seen("2024-06-10", "2024-06-11") == [False, True]


def test_a_date_column_that_is_empty_at_first_is_named_too():
    rows = [f"{n},otters,{'10/06/2024' if n == 50 else ''}" for n in range(60)]
    Path("t.csv").write_text("\n".join(["id,text,revised", *rows]))
    assert "add --field modified=revised" in run("build", "c", "t.csv").err
