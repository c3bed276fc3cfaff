import bz2
import gzip
import json
import zipfile
from pathlib import Path

import brotli
import pytest

from tests.support.archives import article, record, response, warc_gz, wiki_dump
from tests.support.corpora import ids, run
from tests.support.process import shared
from toolrooms.engine.corpus.inputs.streams import zstd

MAY, JUNE, JULY = (f"2024-0{month}-01T10:00:00Z" for month in (5, 6, 7))
HTML = "Content-Type: text/html"
OTTERS = "https://news.example/otters"


def text(docid, *flags):
    done = run("get", "c", docid, "--json", *flags)
    return json.loads(done.out)["text"] if done.status == 0 else None


def test_a_crawl_keeps_pages_from_their_capture_and_counts_the_rest():
    wall = "<title>Just a moment...</title><p>Checking your browser before accessing the site."
    first = [
        record("", MAY, b"software: ours", "warcinfo", "application/warc-fields"),
        record(OTTERS, MAY, b"GET /otters HTTP/1.1\r\n\r\n", "request"),
        response(OTTERS, JUNE, article("Otters return")),
        response("https://news.example/wall", MAY, wall),
        response("https://news.example/paid", MAY, article("Denied"), 403),
        response("https://news.example/gone", MAY, article("Gone"), 404),
        response("https://news.example/old", MAY, "", 301),
        response("https://news.example/a.png", MAY, b"\x89PNG", headers="Content-Type: image/png"),
        response("https://news.example/noise", MAY, bytes(range(8)) * 99),
        response(OTTERS, JULY, "", kind="revisit"),
    ]
    second = [
        response(f"<{OTTERS}>", MAY, article("Otters return")),
        response(OTTERS, JULY, article("Otters leave"), extra="WARC-Truncated: length\r\n"),
    ]
    Path("1.warc.gz").write_bytes(warc_gz(first))
    Path("2.warc").write_bytes(b"".join(second))
    assert run("build", "c", "1.warc.gz", "2.warc").out.splitlines() == [
        "Built c: 1 documents and 1 further versions, in corpora/c.db.",
        "Left out: 2 repeats, 2 walls, 1 errors, 1 redirects, 1 that are not pages, 1 unreadable.",
        "Kept, though cut short by the crawler or our limit: 1.",
    ]
    assert text(OTTERS, "--before", "2024-04-30") is None  # The page claims 2001.
    assert "Otters return" in text(OTTERS, "--before", "2024-05-02")
    assert "Otters leave" in text(OTTERS)
    assert ids("c", "horoscopes") == []


def test_bodies_are_read_however_they_were_stored():
    page = article("Señor otter").encode()
    chunked, zipped = f"{HTML}\r\nTransfer-Encoding: chunked", f"{HTML}\r\nContent-Encoding: gzip"
    stored = {
        "chunked": (b"%x\r\n%s\r\n0\r\n\r\n" % (len(page), page), chunked),
        "said-chunked": (page, chunked),
        "gzip": (gzip.compress(page), zipped),
        "said-gzip": (page, zipped),
        "brotli": (brotli.compress(page), f"{HTML}\r\nContent-Encoding: br"),
        "said-brotli": (page, f"{HTML}\r\nContent-Encoding: br"),
        "zstd": (zstd.compress(page), f"{HTML}\r\nContent-Encoding: zstd"),
        "twice": (brotli.compress(gzip.compress(page)), f"{HTML}\r\ncontent-encoding: GZIP, br"),
        "latin": (page.decode().encode("latin-1"), f"{HTML}; charset=ISO-8859-1"),
    }
    records = (
        response(f"http://a.example/{how}", MAY, b, 200, h) for how, (b, h) in stored.items()
    )
    Path("one.warc.gz").write_bytes(gzip.compress(b"".join(records)))  # Not record by record.
    run("build", "c", "one.warc.gz")
    assert [how for how in stored if "Señor" not in (text(f"http://a.example/{how}") or "")] == []


@pytest.mark.parametrize("coding", ["chunked", "Chunked", "identity, CHUNKED", "gzip, chunked"])
def test_a_figure_across_two_chunks_is_whole(coding):
    page = article("It costs 15 pounds").encode()
    cut = page.rindex(b"15 pounds") + 1
    page = gzip.compress(page) if "gzip" in coding else page
    chunks = b"".join(b"%X\r\n%s\r\n" % (len(c), c) for c in (page[:cut], page[cut:], b""))
    headers = f"{HTML}\r\nTransfer-Encoding: {coding}"
    Path("in.warc").write_bytes(response(OTTERS, MAY, chunks, 200, headers))
    run("build", "c", "in.warc")
    assert "It costs 15 pounds." in text(OTTERS)


@pytest.mark.parametrize("ending", [b"", b"\r\n", b"\n\n", b"\r\n" * 5, b">\r\n\r\n"])
def test_records_are_read_however_they_end(ending):
    pages = [response(f"{OTTERS}/{n}", MAY, article(f"Otter {n}"))[:-4] + ending for n in range(3)]
    Path("in.warc.gz").write_bytes(warc_gz(pages))
    assert "3 documents" in run("build", "c", "in.warc.gz").out


def test_a_capture_at_midnight_is_exact():
    Path("in.warc").write_bytes(response(OTTERS, "2024-05-01T00:00:00Z", article("Otters")))
    run("build", "c", "in.warc")
    assert ids("c", "otters", "--before", "2024-05-01T00:00:01Z") == [OTTERS]


def test_a_wacz_file_gives_the_pages_of_all_its_crawls():
    Path("crawls").mkdir()
    with zipfile.ZipFile("crawls/a.wacz", "w") as wacz:
        wacz.writestr("pages/pages.jsonl", '{"text": "otters"}')
        wacz.writestr("archive/1.warc.gz", warc_gz([response(OTTERS, MAY, article("Otters come"))]))
        wacz.writestr("archive/2.warc", response(OTTERS, JULY, article("Otters go")), 8)
    assert "1 documents and 1 further versions" in run("build", "c", "crawls").out
    assert "Otters come" in text(OTTERS, "--before", JUNE)
    Path("cut.wacz").write_bytes(Path("crawls/a.wacz").read_bytes()[:-50])
    assert "cut.wacz: cannot read it" in run("build", "d", "cut.wacz").err


def test_sites_and_languages_filter():
    german = "Der Hafenrat tagte am Dienstag und erfuhr, dass die Arbeiten noch einen Monat dauern."
    pages = {
        "https://www.news.example/en": article("Harbour"),
        "https://live.news.example/de": article("Hafen", german),
        "https://fakenews.example/en": article("Harbour"),
    }
    Path("in").write_bytes(warc_gz(response(url, MAY, page) for url, page in pages.items()))
    done = run("build", "c", "in", "--site", "news.example", "--lang", "en,fr")
    assert "1 from other sites, 1 in other languages" in done.out
    assert ids("c", "harbour hafen") == ["https://www.news.example/en"]
    assert "languages known are" in run("build", "d", "in", "--lang", "english").err
    assert "Left out: 3 from other sites" in run("build", "d", "in", "--site", "b.example").err


@pytest.mark.parametrize("pack", [warc_gz, b"".join])
def test_a_file_cut_short_fails_unless_told_to_keep_what_is_whole(pack):
    pages = [
        record(f"http://a.example/{n}", MAY, b"Title\n" + b"otter %d " % n * 50, "conversion", "")
        for n in range(3)
    ]
    Path("cut.wet").write_bytes(pack(pages)[:-30])
    done = run("build", "c", "cut.wet")
    assert (done.status, "cut.wet, record" in done.err, "cannot read" in done.err) == (
        2,
        True,
        True,
    )
    assert "2 documents" in run("build", "c", "cut.wet", "--skip-bad").out


@pytest.mark.parametrize("name", ["whirlwind.warc.gz", "whirlwind.warc.wet.gz"])
def test_common_crawls_own_files(name):
    assert "1 documents" in run("build", "c", shared(f"data/warc/{name}")).out
    page = "https://an.wikipedia.org/wiki/Escopete"
    assert ids("c", "Guadalachara", "--before", "2024-05-18T01:58:09Z") == []
    assert ids("c", "Guadalachara", "--before", "2024-05-18T01:58:11Z") == [page]


WIKI = {
    "Sea otter": [
        ("2020-01-01T08:00:00Z", "The '''sea otter''' is [[rare]].<ref>Hearsay</ref>"),
        ("2020-01-01T09:00:00Z", "The sea otter is scarce."),
        ("2020-02-01T09:00:00Z", None),
        ("2020-03-01T09:00:00Z", "The sea otter is common."),
    ],
    "Kalan": [("2020-01-05T00:00:00Z", "#REDIRECT [[Sea_otter#Names]]")],
    "Talk:Sea otter": [("2020-01-02T00:00:00Z", "Is it?")],
}


def test_each_revision_is_a_version_until_thinned():
    Path("w.xml").write_bytes(wiki_dump(WIKI))
    Path("dump").mkdir()
    Path("dump/w.xml-p1p9.bz2").write_bytes(bz2.compress(wiki_dump(WIKI)))
    bounds = ("2020-01-01T08:30Z", "2020-02-15", "2020-04-01")

    assert "1 pages that are not articles, 1 with no text" in run("build", "c", "w.xml").out
    said = [text("Sea otter", "--before", bound) for bound in bounds]
    assert said == [f"The sea otter is {word}." for word in ("rare", "scarce", "common")]
    assert text("Kalan") == "#REDIRECT Sea otter"
    assert "https://wiki.example/wiki/Sea_otter" in run("get", "c", "Sea otter").out

    assert "1 revisions thinned" in run("build", "c", "dump", "--replace", "--every", "day").out
    assert [text("Sea otter", "--before", bound) for bound in bounds] == [None, *said[1:]]

    Path("w.xml").write_bytes(wiki_dump(WIKI)[:-40])
    assert "cannot read on" in run("build", "d", "w.xml").err


RENAMED = {
    "Sinking of the Tern": [
        ("2020-01-01T08:00:00Z", "A draft ferry."),
        ("2020-01-02T08:00:00Z", "A draft ferry.", "Al moved page [[Draft:Tern]] to [[MV Tern]]"),
        ("2020-02-01T08:00:00Z", "An old ferry.", "Merged [[Gull]] into [[MV Tern]]"),
        ("2020-02-01T09:00:00Z", "An old ferry.", 'Protected "[[MV Tern]]": [[Rules|vandals]]'),
        ("2020-03-01T08:00:00Z", "An old ferry.", "Bo verschob die Seite [[MV Tern]] nach [[Tmp]]"),
        ("2020-03-01T08:00:00Z", "An old ferry.", "[[Tmp]] moved to [[Sinking_of_the_Tern]]: news"),
        ("2020-03-01T09:00:00Z", "A lost ferry."),
    ],
    "MV Tern": [
        ("2020-03-01T08:00:00Z", "#REDIRECT [[Tmp]]"),
        ("2020-05-01T08:00:00Z", "A new boat."),
    ],
}


@pytest.mark.parametrize("flags", [(), ("--every", "week")])
def test_a_renamed_article_has_the_title_that_it_then_had(flags):
    Path("w.xml").write_bytes(wiki_dump(RENAMED, [(118, "Draft")]))
    assert "1 pages that are not articles" in run("build", "c", "w.xml", *flags).out
    bounds = ("2020-01-02", "2020-02-15", "2020-03-01T08:30Z", "2020-04-01")
    found = [ids("c", "ferry", "--before", bound) for bound in bounds]
    assert found == [[], ["MV Tern"], ["Sinking of the Tern"], ["Sinking of the Tern"]]
    assert ids("c", "sinking", "--before", "2020-03-01T07:59:59Z") == []
    assert "wiki/MV_Tern" in run("get", "c", "MV Tern", "--before", "2020-02-15").out
    assert [text("MV Tern", "--before", "2020-04-01"), text("MV Tern"), text("Tmp")] == [
        "#REDIRECT Tmp",
        "A new boat.",
        "#REDIRECT Sinking of the Tern",
    ]


JANUARY, FEBRUARY, MARCH = (f"2020-0{month}-05T08:00:00Z" for month in (1, 2, 3))
MOVED = "Al moved page [[Tern]] to [[Sinking]]"


@pytest.mark.parametrize("flags", [(), ("--every", "year")])
@pytest.mark.parametrize(
    "history",
    [
        [(JANUARY, "A ferry."), (FEBRUARY, None), (MARCH, "An old ferry.", MOVED)],
        [(JANUARY, "A ferry."), (MARCH, None, MOVED)],
        [(JANUARY, "A ferry."), (FEBRUARY, ""), (MARCH, "", MOVED)],
        [(FEBRUARY, "A ferry."), (MARCH, "A ferry.", MOVED), (JANUARY, "A new ferry.")],
        [(FEBRUARY, "A ferry."), (JANUARY, "A new ferry."), (MARCH, "A ferry.", MOVED)],
    ],
    ids=["after hidden", "hidden", "blank", "imported last", "imported between"],
)
def test_hidden_and_imported_revisions_let_no_later_title_in(history, flags):
    Path("w.xml").write_bytes(wiki_dump({"Sinking": history}))
    run("build", "c", "w.xml", *flags)
    found = [ids("c", "ferry sinking", "--before", f"2020-{day}") for day in ("03-01", "04-01")]
    assert found == [["Tern"], ["Sinking"]]


def test_before_a_move_whose_comment_is_hidden_no_title_is_shown():
    days = [f"2020-0{month}-01T08:00:00Z" for month in range(1, 5)]
    pages = {
        "Sinking of the Tern": [
            (days[0], "A ferry."),
            *((day, "A ferry.", None) for day in days[1:3]),
        ],
        "Gull": [(days[0], "A tug."), (days[1], None, None), (days[2], "A tug.", None)],
    }
    Path("w.xml").write_bytes(wiki_dump(pages))
    run("build", "c", "w.xml")
    assert ids("c", "sinking", "--before", "2020-02-15") == []
    assert ids("c", "ferry", "--before", "2020-02-15") == ["Untitled page 0"]
    assert ids("c", "ferry") == ["Sinking of the Tern"]
    assert ids("c", "tug", "--before", "2020-01-15") == ["Gull"]  # Vandalism, and its undoing.


@pytest.mark.parametrize(
    ("links", "shown"),
    [
        ("[[Datei:Kai.jpg|mini|200px|Der Kai]] [[Kategorie:Ort|Sortkey]]", "[Picture: Der Kai]"),
        ("[[Bild:Kai.jpg|Der [[Kai]]|mini|hochkant=1.2|links]]", "[Picture: Der Kai]"),
        ("[[datei:Lied.ogg|mini]] [[File:Flagge.svg|20px]] [[Category:Ort]]", ""),
        ("[[:Kategorie:Ort|Orte]]", "Orte"),
    ],
)
def test_a_dump_names_its_own_namespaces(links, shown):
    pages = {"Kai": [(MAY, f"Ein Ort.\n\n{links}")]}
    Path("w.xml").write_bytes(wiki_dump(pages, [(6, "Datei"), (14, "Kategorie")]))
    run("build", "c", "w.xml")
    assert text("Kai") == f"Ein Ort.\n\n{shown}".strip()


def test_a_numbered_list_is_no_redirect_and_a_redirect_is_one_in_any_language():
    pages = {
        "Cup": [(MAY, "#Winner: [[Eastby]]"), (JULY, "#Winner [[Westby]]")],
        "Towns": [(MAY, "#FIRST [[Eastby]]\n#SECOND [[Westby]]"), (JULY, "None.")],
        "Pier": [(MAY, "#WEITERLEITUNG [[Kai]]\n[[Kategorie:Ort]]"), (JULY, "Ein Steg.")],
        "Mole": [(MAY, "#Weiterleitung: [[Kai]]")],
    }
    Path("w.xml").write_bytes(wiki_dump(pages, redirects=["Mole"]))
    run("build", "c", "w.xml")
    assert [text(title, "--before", JUNE) for title in pages] == [
        "1. Winner: Eastby",
        "1. FIRST Eastby\n2. SECOND Westby",
        "#REDIRECT Kai",
        "#REDIRECT Kai",
    ]
    assert text("Cup") == "1. Winner Westby"


REFERENCES = {
    "date": f"WARC-Refers-To-Target-URI: {OTTERS}\r\nWARC-Refers-To-Date: {MAY}\r\n",
    "digest": "WARC-Payload-Digest: sha1:AAAA\r\n",
    "id": "WARC-Refers-To: <urn:uuid:1>\r\n",
}


def write_revisited(reference, url=OTTERS):
    names = "WARC-Record-ID: <urn:uuid:1>\r\nWARC-Payload-Digest: sha1:AAAA\r\n"
    may = response(OTTERS, MAY.replace("Z", ".250Z"), article("Ferry running"), extra=names)
    Path("may.warc").write_bytes(may)
    Path("june.warc").write_bytes(response(OTTERS, JUNE, article("Ferry cancelled")))
    Path("july.warc").write_bytes(response(url, JULY, "", kind="revisit", extra=reference))


def ferry():
    return [text(OTTERS, "--before", f"2024-0{month}-15").split()[1] for month in (5, 6, 7)]


@pytest.mark.parametrize("by", REFERENCES)
def test_a_revisit_brings_back_the_text_of_its_original(by):
    write_revisited(REFERENCES[by])
    done = run("build", "c", "july.warc", "june.warc", "may.warc")
    assert "2 further versions" in done.out and "Left out" not in done.out
    assert ferry() == ["running.", "cancelled.", "running."]


def test_a_revisit_that_is_added_later_finds_its_original_in_the_corpus():
    write_revisited(REFERENCES["date"])
    Path("april.warc").write_bytes(response(OTTERS, "2024-04-01", article("Ferry running")))
    run("build", "c", "april.warc", "may.warc", "june.warc")
    assert run("add", "c", "july.warc").status == 0
    assert ferry() == ["running.", "cancelled.", "running."]


def test_a_revisit_may_be_of_another_address():
    write_revisited(REFERENCES["date"], url=f"{OTTERS}/copy")
    run("build", "c", "may.warc", "july.warc")
    assert text(f"{OTTERS}/copy", "--before", JUNE) is None
    assert "running" in text(f"{OTTERS}/copy")


def test_a_revisit_without_its_original_is_counted_and_guesses_no_text():
    write_revisited(REFERENCES["date"])
    Path("april.warc").write_bytes(response(OTTERS, "2024-04-01", article("Ferry planned")))
    run("build", "c", "april.warc")
    assert "1 revisits of pages that are not in" in run("add", "c", "june.warc", "july.warc").out
    assert "cancelled" in text(OTTERS)
