"""Additions, merges and removals: what they cost, and what they leave when they are cut short."""

import errno
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.corpora import HARBOUR, build, ids, jsonl, run, search
from toolrooms import Corpus, Settings
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.corpus.search.results import SearchRequest, Weights
from toolrooms.engine.corpus.search.searching import run_in_worker, search_page
from toolrooms.engine.corpus.segments.arrays import ArrayWriter
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.texts import read_block
from toolrooms.engine.workers import Workers

# The corpus command, which kills itself at the nth step that changes a file's name or lasts.
KILLED_AT = """
import os, signal, sys
from toolrooms.cli.main import main
left = int(sys.argv.pop(1))
def counted(step):
    def run(*args, **flags):
        global left
        if (left := left - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*args, **flags)
    return run
os.fsync, os.replace = counted(os.fsync), counted(os.replace)
main()
"""


def story(n, text="", **more):
    return {"id": f"s{n}", "text": text or f"Story {n} of the moon.", "date": "2024-01-01"} | more


def add(*records, flags=()):
    Path("more.jsonl").write_text(jsonl(records))
    return run("add", "c", "more.jsonl", *flags)


def files():
    return {path.name: path.stat().st_size for path in Path("corpora/c.segments").iterdir()}


def import_vectors(*lines):
    Path("v.f32").write_bytes(struct.pack(f"<{2 * len(lines)}f", *range(1, 2 * len(lines) + 1)))
    Path("v.ids").write_text("\n".join(lines))
    return run("vectors", "import", "c", "v.f32", "v.ids", "--model", "m", "--source-dims", 2)


def test_an_addition_writes_only_its_batch_and_texts_are_compressed():
    records = [
        story(n, f"Report {n}. " + "The harbour board met again today. " * 40) for n in range(2000)
    ]
    build("c", records)
    before = files()
    assert sum(before.values()) < Path("input.jsonl").stat().st_size / 2
    assert "1 documents" in add(story("new")).out
    assert before.items() < files().items()
    assert sum(files().values()) - sum(before.values()) < 10_000


def test_many_additions_leave_few_files_and_the_answers_of_one_build():
    records = [
        story(n % 50, "moon " * (n % 7) + f"tide {n}", date=f"{1950 + n}-05-01") for n in range(70)
    ]
    build("once", records)
    with Corpus("c") as corpus:
        corpus.build(records[:1])
        for record in records[1:]:
            corpus.add([record])
    assert len(files()) <= 9
    for flags in ((), ("--before", "2005-01-01")):
        grown, once = (search(name, '"moon tide" 60', "-k", 99, *flags) for name in ("c", "once"))
        assert [{**hit, "address": ""} for hit in grown["results"]] == [
            {**hit, "address": ""} for hit in once["results"]
        ]


def test_the_same_text_captured_again_is_no_new_version():
    def capture(month, text):
        return {"id": "ferry", "text": text, "captured": f"2024-0{month}-01T10:00:00Z"}

    def read(month):
        found = json.loads(run("get", "c", "ferry", "--before", f"2024-0{month}-02", "--json").out)
        return found["text"], found["date"][:7]

    build("c", [capture(2, "ferry running")])
    assert "Added to c: 0 documents." in add(capture(5, "ferry running")).out
    assert (ids("c", "ferry", "--after", "2024-03-01"), read(6)) == (
        [],
        ("ferry running", "2024-02"),
    )
    add(capture(3, "ferry cancelled"))  # It arrives late, and makes news of May's capture.
    assert (read(4), read(6)) == (("ferry cancelled", "2024-03"), ("ferry running", "2024-05"))
    add(capture(1, "ferry running"))
    assert read(2) == ("ferry running", "2024-01")


def test_a_kill_at_any_step_leaves_all_of_an_addition_or_none():
    build("c", [story(0)])
    add(story(1)), add(story(2))
    Path("more.jsonl").write_text(jsonl([story(3), story(4)]))  # This one brings a merge.
    shutil.copytree("corpora", "before")
    totals = []
    for step in range(4, 99):
        shutil.rmtree("corpora")
        shutil.copytree("before", "corpora")
        command = [sys.executable, "-c", KILLED_AT, str(step), "corpus", "add", "c", "more.jsonl"]
        assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
        totals.append(search("c", "moon")["total"])
        assert run("add", "c", "more.jsonl").status == 0
        assert (search("c", "moon")["total"], len(files())) == (5, 1)
        assert sorted(os.listdir("corpora")) == ["c.db", "c.segments"]
        if totals[-1] == 5:
            break
    assert set(totals[:-1]) == {3}


@pytest.mark.parametrize(("room_for", "total"), [(0, 3), (1, 3), (2, 4)])
def test_a_full_disk_adds_nothing_or_puts_off_the_merge(monkeypatch, room_for, total):
    build("c", [story(0)])
    add(story(1)), add(story(2))
    before, save, room = files(), ArrayWriter.save, iter(range(room_for))

    def save_if_room(self, file, about):
        if next(room, None) is None:
            file.write(b"half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(self, file, about)

    with monkeypatch.context() as full:
        full.setattr(ArrayWriter, "save", save_if_room)
        done = add(story(3, "A longer story of the moon and the tides."))
    assert ("No space left" in done.err, done.status == 0) == (True, total == 4)
    assert (search("c", "moon")["total"], len(files())) == (total, total)
    assert before.items() <= files().items()
    add(story(4))
    assert search("c", "moon")["total"] == total + 1


def test_remove_leaves_no_trace_of_any_version():
    secret = story("zanzibar", "Quokka moon", title="Wombat", url="https://numbat.example/")
    build("c", [*HARBOUR, secret])
    add(secret | {"text": "Quokka again", "date": "2024-02-01"}, story(1))
    import_vectors("tides", "szanzibar\t2024-01-01", "szanzibar\t2024-02-01")
    refused = run("remove", "c", "szanzibar", "nobody")
    assert (refused.status, "no document nobody" in refused.err) == (1, True)
    assert ids("c", "quokka", "--bm25") == ["szanzibar"]

    assert "1 documents and 1 further versions" in run("remove", "c", "szanzibar").out
    assert ids("c", "quokka wombat moon", "--bm25", "--before", "2024-01-15") == ["s1"]
    assert run("get", "c", "szanzibar").status == 1
    index = Index.latest(Path("corpora/c.db"))
    stored = repr([path.read_bytes() for path in Path("corpora").rglob("*.*") if path.is_file()])
    for segment in index.segments:
        stored += repr([read_block(segment, n) for n in range(len(segment["block_rows"]) - 1)])
    assert "Flour" in stored
    assert not [
        word for word in ("quokka", "wombat", "numbat", "zanzibar") if word in stored.lower()
    ]
    assert (index.facts.documents, index.vector_sets[0].vectors) == (5, 1)

    run("remove", "c", "s1", *(record["docid"] for record in HARBOUR))
    assert ids("c", "moon") == []
    add(secret)
    assert ids("c", "quokka", "--bm25") == ["szanzibar"]
    assert run("remove", "manual", "README.md").status == 2


async def test_a_held_corpus_outlasts_merges_and_a_rebuild_in_workers_too():
    build("c", [story(0)])
    with closing(Workers(1)) as workers, CorpusDirectory(Settings()).hold("c") as held:
        for n in range(1, 6):
            add(story(n))
        build("c", [story("other")])
        job = (
            held.path.absolute(),
            held.manifest,
            search_page,
            SearchRequest("moon"),
            Weights(2, 0.75, 0),
            None,
        )
        assert [m.docid for m in (await workers.run(run_in_worker, *job)).matches] == ["s0"]
        assert "backtest still reads" in run("remove", "c", "sother").err
        assert len(files()) == 2
    assert len(files()) == 1
    assert held.find("s0").text == "Story 0 of the moon."


def test_near_copies_have_alike_sketches_whichever_segment_holds_them():
    words = [f"w{n}" for n in range(200)]
    build("c", [story(0, " ".join(words)), story(1, " ".join(words[::-1]))])
    add(story(2, " ".join(["By", "our", "reporter", *words[:-3]])))
    original, shuffled, copy = Index.latest(Path("corpora/c.db")).sketches([0, 1, 2])
    assert (original == copy).mean() > 0.8
    assert (original == shuffled).mean() < 0.2


def test_an_imported_vector_is_of_the_newest_version_or_of_the_one_that_is_dated():
    build("c", [story(0), story(1), story(1, "Revised.", date="2024-06-01")])
    bare = import_vectors("s0", "s1")
    assert "2 vectors, 1 missing" in bare.out and "with no vector of m: 1." in bare.err
    index = Index.latest(Path("corpora/c.db"))
    (file,) = index.vector_files(*index.vector_sets)
    assert (file.numbers.tolist(), file.matrix.tolist()) == ([0, 2], [[64, 127], [95, 127]])
    assert not import_vectors("s1\t2024-03-01").err
    assert "no version as early" in import_vectors("s1\t2023-01-01").err
    assert "3 vectors, int8" in import_vectors("s0", "s1\t2024-01-01", "s1\t2024-06-01").out


def test_a_rebuild_keeps_the_vectors_of_8000_versions_of_one_document():
    times = [f"2024-01-01T{n // 3600 + 1:02}:{n // 60 % 60:02}:{n % 60:02}Z" for n in range(8000)]
    records = [story(0, f"Draft {n % 4000}", date=time) for n, time in enumerate(times)]
    build("c", records)
    import_vectors(*(f"s0\t{time}" for time in times))
    digest = Index.latest(Path("corpora/c.db")).digest_at(None)
    assert "Vectors kept: 8,000" in build("c", records[::-1]).out
    assert Index.latest(Path("corpora/c.db")).digest_at(None) == digest


def test_a_manifest_without_its_files_or_with_a_cut_one_is_named():
    build("c", HARBOUR)
    shutil.copy("corpora/c.db", "corpora/copy.db")
    assert "lacks files of its folder copy.segments" in run("search", "copy", "moon").err
    os.truncate(Path("corpora/c.segments", *files()), 100)
    assert "c.db is damaged" in run("search", "c", "moon").err
    build("c", HARBOUR)
    assert ids("c", "moon") == ["tides"]
