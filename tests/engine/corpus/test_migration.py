"""Corpora that earlier releases wrote open whole, and are never lost on the way."""

import errno
import fcntl
import gzip
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.corpora import ids, jsonl, run
from toolrooms.engine.corpus.segments import files
from toolrooms.engine.corpus.segments.index import Index

FIXTURES = Path(__file__).parents[2] / "fixtures"
STORED = Path("corpora/c.db")
# With the digests that 0.1.0 gives them.
OLD = {
    "corpus-1.db.gz": "f51d741350d0",
    "corpus-2.db.gz": "cb3ce8caea35",
    "release-0.1/corpus-vectors.db.gz": "8907a7a94cf1",
}


def unzip(name):
    STORED.parent.mkdir()
    STORED.write_bytes(data := gzip.decompress((FIXTURES / name).read_bytes()))
    return data


@pytest.mark.parametrize("name", OLD)
def test_every_text_and_vector_and_the_digest_survive(name, caplog):
    was = unzip(name)
    with closing(sqlite3.connect(STORED)) as db:
        held = "documents JOIN texts USING (number)"
        texts = db.execute(f"SELECT docid, text, title, url FROM {held} ORDER BY number").fetchall()
        rows = db.execute(f"SELECT docid, text, vector FROM {held} JOIN vectors USING (number)")
        vectors = sorted(rows)
    assert json.loads(run("list", "--json").out)[0]["format"] < 3
    assert STORED.read_bytes() == was

    assert ids("c", "ferry moon", "--bm25")
    assert "indexed again" in caplog.text
    index = Index.latest(STORED)
    documents = index.documents(range(index.count))
    assert [document[:4] for document in documents.values()] == texts
    (file,) = index.vector_files(*index.vector_sets)
    kept = zip(file.numbers, file.matrix, strict=True)
    now = {(*documents[n][:2], row.tobytes()) for n, row in kept}
    assert now == set(vectors)
    assert index.digest.startswith(OLD[name])

    Path("new.jsonl").write_text(jsonl([{"id": "new", "text": "Walrus", "date": "2024-01-01"}]))
    run("add", "c", "new.jsonl")
    assert ids("c", "walrus", "--bm25") == ["new"]
    assert not Index.latest(STORED).digest.startswith(OLD[name])


@pytest.mark.parametrize(
    ("module", "step", "fault"), [(fcntl, "flock", errno.EROFS), (files, "sync", errno.ENOSPC)]
)
def test_in_a_read_only_or_full_folder_it_is_searched_and_left_as_it_was(
    monkeypatch, caplog, module, step, fault
):
    """Modes do not stop root, so the folder's faults are played."""
    was, real = unzip("corpus-2.db.gz"), getattr(module, step)

    def refuse(target, *rest):
        if Path(getattr(target, "name", "") if rest else target).is_relative_to(
            STORED.parent.resolve()
        ):
            raise OSError(fault, os.strerror(fault))
        real(target, *rest)

    monkeypatch.setattr(module, step, refuse)
    assert ids("c", "sank", "--bm25") == ["ferry"]
    listed = run("vectors", "c")
    assert ("3 vectors" in listed.out, os.strerror(fault) in caplog.text) == (True, True)
    assert STORED.read_bytes() == was
    assert not files.segments_folder(STORED).exists()


def test_a_rebuild_takes_the_vectors_of_an_old_file():
    unzip("corpus-1.db.gz")
    Path("in").write_text(
        jsonl([{"id": "tides", "title": "Tides", "text": "The moon pulls the sea."}])
    )
    assert "Vectors kept: 1" in run("build", "c", "in", "--replace").out


@pytest.mark.parametrize(("embedded", "skipped"), [("min", False), ("max", True)])
def test_it_says_when_only_a_later_version_has_a_vector(embedded, skipped, caplog):
    unzip("corpus-2.db.gz")
    with closing(sqlite3.connect(STORED)) as db, db:
        date = f"SELECT {embedded}(date) FROM documents WHERE docid = 'ferry'"
        db.execute("DELETE FROM vectors")
        its = f"docid = 'ferry' AND date = ({date})"
        one = f"SELECT 1, number, x'7f000000' FROM documents WHERE {its}"
        db.execute(f"INSERT INTO vectors {one}")
    assert ids("c", "ferry", "--bm25")
    (vectors,) = Index.latest(STORED).vector_sets
    assert (vectors.vectors, bool(vectors.skipped)) == (1, skipped)
    assert ("Earlier versions with no vector" in caplog.text) == skipped
