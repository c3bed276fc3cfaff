import asyncio
import gzip
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.corpora import HARBOUR, build, ids, jsonl, run
from tests.support.process import TOOLROOMS
from toolrooms.engine.corpus.segments.files import writing

CLEAN = jsonl([{"docid": "1", "text": "Café au lait"}, {"docid": "2", "text": ""}])
SAVED = {
    "bom and crlf": ("\ufeff" + CLEAN.replace("\n", "\r\n\r\n")).encode(),
    "cr, no last newline": CLEAN.replace("\n", "\r").strip().encode(),
    "joined files": CLEAN.replace("{", "\ufeff{").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no bom": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "numeric ids": CLEAN.replace('"1"', "1").replace('"2"', "2").encode(),
    "beir": CLEAN.replace('"docid"', '"metadata": {}, "title": null, "_id"').encode(),
    "pyserini": CLEAN.replace("docid", "id").replace("text", "contents").encode(),
}
PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 45>>stream
BT /F 12 Tf 10 50 Td (Walrus migration) Tj ET
endstream endobj
trailer<</Root 1 0 R>>
"""


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_saved_reads_like_a_clean_one(how):
    Path("docs").write_bytes(SAVED[how])
    assert "2 documents, 1 of them empty" in run("build", "c", "docs").out
    assert json.loads(run("get", "c", "1", "--json").out)["text"] == "Café au lait"
    assert json.loads(run("get", "c", "2", "--json").out)["total_chars"] == 0


def test_bad_lines_are_named_and_the_old_corpus_stays():
    build("c", HARBOUR)
    Path("bad").write_text(CLEAN + '\n{"docid": 1, "text": "x"}\n{"docid"\n[1]\n{"docid": "4"}\n')
    done = run("build", "c", "bad", "--replace")
    assert done.status == 2
    assert [line.split(":")[0] for line in done.err.splitlines()] == [
        f"bad, line {n}" for n in (4, 5, 6, 7)
    ]
    assert "duplicate id 1, first on line 1" in done.err

    Path("cut").write_bytes(SAVED["gzip"][:-12])
    Path("none").write_text("\n")
    for name in ("cut", "none", "absent"):
        done = run("build", "c", name, "--replace")
        assert (done.status, name in done.err) == (2, True)
    assert "--replace" in run("build", "c", "input.jsonl").err
    assert (ids("c", "moon"), sorted(os.listdir("corpora"))) == (["tides"], ["c.db", "c.segments"])
    assert "2 documents" in run("build", "c", "bad", "--replace", "--skip-bad").out


@pytest.mark.parametrize(
    ("change", "found"),
    [(("add", "c", "new.jsonl"), {"tides", "new"}), (("remove", "c", "tides"), set())],
)
def test_an_addition_or_a_removal_waits_for_another_writer(change, found):
    build("c", HARBOUR)
    Path("new.jsonl").write_text(jsonl([{"docid": "new", "text": "moon"}]))
    with writing(Path("corpora/c.db")):
        process = subprocess.Popen(
            [TOOLROOMS, "corpus", *change], stderr=subprocess.PIPE, text=True
        )
        said = process.stderr.readline()
    process.communicate()
    assert ("Waiting for it" in said, process.returncode) == (True, 0)
    assert set(ids("c", "moon")) == found


async def test_a_killed_build_leaves_the_old_corpus_and_blocks_no_later_one():
    await asyncio.to_thread(build, "c", HARBOUR)
    command = [TOOLROOMS, "corpus", "build", "c", "-", "--replace"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the build is under way when this returns.
        process.stdin.write(jsonl({"docid": n, "text": "moon " * 50} for n in range(2000)).encode())
        process.stdin.flush()
        assert "Another command" in run("build", "c", "input.jsonl", "--replace").err
        process.kill()
    assert await asyncio.to_thread(ids, "c", "moon") == ["tides"]
    build("c", {"new": "moon"})
    assert sorted(os.listdir("corpora")) == ["c.db", "c.segments"]


def test_a_folder_of_files():
    Path("notes/sub").mkdir(parents=True)
    Path("notes/a.md").write_text("# Otters\nThey hold hands.")
    Path("notes/sub/b c.TXT").write_bytes("Señor badger".encode("utf-16"))
    Path("notes/c.html").write_text("<title>Seals</title><script>hidden()</script><p>Seals bark.")
    Path("notes/d.pdf").write_bytes(PDF)
    Path("notes/e.png").write_bytes(b"\0")
    Path("outside.txt").write_text("hidden")
    Path("notes/link.txt").symlink_to("../outside.txt")
    done = run("build", "n", "notes", "--source", "my notes")
    assert "4 documents" in done.out
    assert "left out" in done.err
    found = [ids("n", word) for word in ("otter", "senor", "bark", "walrus", "hidden")]
    assert found == [["a.md"], ["sub/b c.TXT"], ["c.html"], ["d.pdf"], []]
    assert "my notes" in run("list").out

    Path("notes/broken.pdf").write_bytes(PDF[:30])
    assert "notes/broken.pdf: " in run("build", "n", "notes", "--replace").err


@pytest.mark.parametrize("name", ["../c", "a/b", "/tmp/c", "..", ".c", "", "c\n", "manual"])
def test_a_name_cannot_leave_the_folder_or_take_the_manuals(name):
    Path("docs").write_text(CLEAN)
    assert run("build", name, "docs").status == 2
    assert os.listdir() == ["docs"]


def test_a_newer_or_damaged_file_is_named_and_can_be_built_again():
    for name in ("newer", "cut"):
        build(name, HARBOUR)
    with closing(sqlite3.connect("corpora/newer.db")) as db:
        db.execute("PRAGMA user_version = 4")
    os.truncate("corpora/cut.db", 5000)
    assert "has format 4" in run("search", "newer", "moon").err
    assert "cut.db is damaged" in run("search", "cut", "moon").err
    assert "cut.db is damaged" in run("list").out
    build("cut", HARBOUR)
    assert ids("cut", "moon") == ["tides"]
