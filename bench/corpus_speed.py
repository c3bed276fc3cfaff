"""Query time and build memory on generated documents, beside SQLite FTS5, bm25s and tantivy.

    uv run --group bench python bench/corpus_speed.py [--documents 100000]

Each engine stems, drops the same stop words from the query, and returns the ids of the ten best
documents that hold any of its words. Queries run one at a time, in this process.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from engine.corpus.analysis import STOP_WORDS
from engine.corpus.index import Index
from engine.corpus.searching import search_page
from engine.settings import Settings

VOCABULARY, WORDS, QUERIES, K = 100_000, 300, 200, 10
Search = Callable[[str], list[str]]

# A child's peak starts at its parent's size, so the build is started from a small process.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def texts(seed: int, words: Callable[[np.random.Generator], int]) -> Iterator[str]:
    """Made-up words by Zipf's law, with the stop words as the commonest."""
    spelling = np.random.default_rng(0)
    syllables = [c + v for c in "bdfghklmnprstvz" for v in "aeiou"]
    vocabulary = dict.fromkeys(sorted(STOP_WORDS))
    while len(vocabulary) < VOCABULARY:
        picks = spelling.integers(len(syllables), size=spelling.integers(2, 5))
        vocabulary["".join(syllables[n] for n in picks)] = None
    ranked = np.array(list(vocabulary), object)
    shares = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
    random = np.random.default_rng(seed)
    while True:
        yield " ".join(ranked[np.searchsorted(shares, random.random(words(random)) * shares[-1])])


def generate(path: Path, count: int) -> None:
    with path.open("w") as file:
        for number, text in enumerate(islice(texts(1, lambda _: WORDS), count)):
            print(json.dumps({"docid": str(number), "text": text}), file=file)


def read(path: Path) -> Iterator[str]:
    with path.open() as file:
        yield from (json.loads(line)["text"] for line in file)


def build(documents: Path) -> Path:
    command = [
        sys.executable,
        "-m",
        "toolrooms.cli.main",
        "corpus",
        "build",
        documents.stem,
        str(documents),
    ]
    env = os.environ | {"TOOLROOMS_CORPUS_DIR": str(documents.parent)}
    began = perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", _WATCH, *command], env=env))
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    built = documents.with_suffix(".db")
    print(
        f"Build of {documents.stem} documents: {perf_counter() - began:.1f} s, peak memory "
        f"{megabytes:.0f} MB, file {built.stat().st_size / 1e6:.0f} MB",
        flush=True,
    )
    return built


def toolrooms(path: Path, windows: bool) -> Search:
    index, settings = Index(path), Settings()
    return lambda query: [
        match.docid
        for match in search_page(index, query, settings, range(K), windows=windows).matches
    ]


def fts5(documents: Path) -> Search:
    db = sqlite3.connect(documents.with_suffix(".fts"))
    db.execute("CREATE VIRTUAL TABLE d USING fts5(text, tokenize = 'porter unicode61')")
    with db:
        db.executemany("INSERT INTO d (rowid, text) VALUES (?, ?)", enumerate(read(documents)))
        db.execute("INSERT INTO d (d) VALUES ('optimize')")
    sql = f"SELECT rowid FROM d WHERE d MATCH ? ORDER BY rank LIMIT {K}"
    return lambda query: [str(n) for (n,) in db.execute(sql, [" OR ".join(query.split())])]


def bm25s_engine(documents: Path) -> Search:
    import bm25s
    import Stemmer

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    engine = bm25s.BM25(k1=2, b=0.75)
    engine.index(bm25s.tokenize(list(read(documents)), **options), show_progress=False)

    def search(query: str) -> list[str]:
        tokens = bm25s.tokenize(query, return_ids=False, **options)
        numbers, scores = engine.retrieve(tokens, k=K, show_progress=False)
        return [str(n) for n in numbers[0][scores[0] > 0]]

    return search


def tantivy_engine(documents: Path) -> Search:
    import tantivy

    fields = tantivy.SchemaBuilder()
    fields.add_text_field("id", stored=True, tokenizer_name="raw")
    fields.add_text_field("text", tokenizer_name="en_stem")
    (folder := documents.with_suffix(".tantivy")).mkdir()
    index = tantivy.Index(fields.build(), path=str(folder))
    writer = index.writer()
    for number, text in enumerate(read(documents)):
        writer.add_document(tantivy.Document(id=str(number), text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()
    return lambda query: [
        searcher.doc(address)["id"][0]
        for _, address in searcher.search(index.parse_query(query, ["text"]), K, count=False).hits
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    count = parser.parse_args().documents
    drawn = texts(2, lambda random: int(random.integers(4, 17)))
    stripped = (" ".join(w for w in text.split() if w not in STOP_WORDS) for text in drawn)
    *queries, warm_up = islice(filter(None, stripped), QUERIES + 1)

    with TemporaryDirectory() as scratch:
        for size in (count // 10, count):
            generate(documents := Path(scratch, f"{size}.jsonl"), size)
            built = build(documents)
        engines: dict[str, Callable[[], Search]] = {
            "Toolrooms": lambda: toolrooms(built, windows=False),
            "Toolrooms, with snippets": lambda: toolrooms(built, windows=True),
            "SQLite FTS5": lambda: fts5(documents),
            "bm25s": lambda: bm25s_engine(documents),
            "tantivy": lambda: tantivy_engine(documents),
        }
        print("\n| Engine | Median ms | 95th percentile ms | Same hits |\n|---|---|---|---|")
        medians, ours = {}, {}
        for name, make in engines.items():
            search, times, shared = make(), [], 0
            search(warm_up)
            for query in queries:
                began = perf_counter()
                hits = search(query)
                times.append(1000 * (perf_counter() - began))
                shared += len(set(hits) & ours.setdefault(query, set(hits)))
            medians[name], tail = median(times), quantiles(times, n=20)[-1]
            share = shared / sum(map(len, ours.values()))
            print(f"| {name} | {medians[name]:.2f} | {tail:.2f} | {share:.0%} |", flush=True)
    print(f"\nFTS5's median is {medians['SQLite FTS5'] / medians['Toolrooms']:.1f} times ours.")


if __name__ == "__main__":
    main()
