"""How `bench.corpus_speed` builds and searches with each engine, in a folder of its input."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

K, DIMS, ADDITIONS = 10, 384, 365
Search = Callable[[str, datetime], list[str]]


def query_vectors(folder: Path) -> dict[str, list[float]]:
    return json.loads((folder / "query-vectors.json").read_text())


def records(folder: Path) -> Iterator[dict[str, Any]]:
    with (folder / "documents.jsonl").open() as file:
        for record in map(json.loads, file):
            record["published"] = int(datetime.fromisoformat(record["published"]).timestamp())
            yield record


def corpus_command(corpora: Path, *arguments: object) -> None:
    command = [sys.executable, "-m", "toolrooms.cli.main", "corpus", *map(str, arguments)]
    env = os.environ | {"TOOLROOMS_CORPUS_DIR": str(corpora)}
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)


def build_toolrooms(folder: Path) -> None:
    corpus_command(folder / "toolrooms", "build", "c", folder / "documents.jsonl")


def linked_copy(folder: Path, name: str) -> Path:
    """Of the built corpus. Its files never change, so links will do."""
    return shutil.copytree(folder / "toolrooms", folder / name, copy_function=os.link)


def add_a_day(folder: Path) -> None:
    corpus_command(linked_copy(folder, "toolrooms-day"), "add", "c", folder / "day.jsonl")


def grow_toolrooms(folder: Path) -> None:
    from toolrooms import Corpus

    count, batch = json.loads((folder / "about.json").read_text())["count"], folder / "batch.jsonl"
    with (
        Corpus("c", folder=folder / "toolrooms-grown") as c,
        (folder / "documents.jsonl").open() as file,
    ):
        for step in range(ADDITIONS):
            size = count * (step + 1) // ADDITIONS - count * step // ADDITIONS
            batch.write_text("".join(islice(file, size)))
            (c.add if step else c.build)(batch)


def embed_toolrooms(folder: Path) -> None:
    files = (folder / "vectors.f32", folder / "ids.txt", "--model", "m", "--source-dims", DIMS)
    corpus_command(linked_copy(folder, "toolrooms-hybrid"), "vectors", "import", "c", *files)


def open_toolrooms(
    folder: Path,
    name: str = "toolrooms",
    windows: bool = False,
    worker: bool = False,
    exact: bool = False,
) -> Search:
    from toolrooms.engine.corpus.search import nearest
    from toolrooms.engine.corpus.search.results import SearchRequest, Weights
    from toolrooms.engine.corpus.search.searching import run_in_worker, search_page
    from toolrooms.engine.corpus.segments.index import Index
    from toolrooms.engine.settings import Settings
    from toolrooms.engine.workers import Workers

    index, settings = Index.latest(folder / name / "c.db"), Settings()
    weights = Weights(settings.corpus_k1, settings.corpus_b, settings.corpus_vector_weight)
    vectors = query_vectors(folder) if index.vector_sets else {}
    workers, loop = Workers(1), asyncio.Runner()
    if exact:
        nearest.CANDIDATES = index.count

    def search(query: str, bound: datetime) -> list[str]:
        # No peer folds near-copies. corpus_asking.py times that.
        request = SearchRequest(query, range(K), bound, windows=windows, fold=False)
        job = (request, weights, (index.vector_sets[0], vectors[query]) if vectors else None)
        if worker:
            found = loop.run(
                workers.run(run_in_worker, index.path, index.manifest, search_page, *job)
            )
        else:
            found = search_page(index, *job)
        return [match.docid for match in found.matches]

    return search


def tantivy_analyzer() -> Any:
    """Its `en_stem` would index the stop words too, which is more work than the others do."""
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    steps = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    return steps.filter(Filter.stopword("english")).filter(Filter.stemmer("english")).build()


def build_tantivy(folder: Path) -> None:
    import tantivy

    fields = tantivy.SchemaBuilder()
    fields.add_text_field("id", stored=True, tokenizer_name="raw")
    fields.add_text_field("text", stored=True, tokenizer_name="english")
    fields.add_integer_field("published", indexed=True, fast=True)
    (folder / "tantivy").mkdir()
    index = tantivy.Index(fields.build(), path=str(folder / "tantivy"))
    index.register_tokenizer("english", tantivy_analyzer())
    writer = index.writer(heap_size=400_000_000)  # About what our processes take together.
    for record in records(folder):
        writer.add_document(tantivy.Document(**record))
    writer.commit()
    writer.wait_merging_threads()


def open_tantivy(folder: Path) -> Search:
    from tantivy import FieldType, Index, Occur, Query

    index = Index.open(str(folder / "tantivy"))
    index.register_tokenizer("english", tantivy_analyzer())
    searcher = index.searcher()

    def search(query: str, bound: datetime) -> list[str]:
        until = int(bound.timestamp())
        dated = Query.range_query(index.schema, "published", FieldType.Integer, 0, until)
        words = index.parse_query(query, ["text"])
        both = Query.boolean_query([(Occur.Must, words), (Occur.Must, dated)])
        return [searcher.doc(at)["id"][0] for _, at in searcher.search(both, K, count=False).hits]

    return search


def build_lancedb(folder: Path, hybrid: bool = False) -> None:
    import lancedb
    import numpy as np
    import pyarrow as pa
    from lancedb.index import FTS, BTree, IvfPq

    def batches() -> Iterator[Any]:
        rows, done = records(folder), 0
        plain = pa.schema({"id": pa.string(), "published": pa.int64(), "text": pa.string()})
        while some := list(islice(rows, 20_000)):
            batch = pa.RecordBatch.from_pylist(some, plain)
            if hybrid:
                values = np.fromfile(
                    folder / "vectors.f32", "<f4", len(some) * DIMS, offset=4 * DIMS * done
                )
                batch = batch.append_column(
                    "vector", pa.FixedSizeListArray.from_arrays(values, DIMS)
                )
            done += len(some)
            yield batch

    db = lancedb.connect(folder / ("lancedb-hybrid" if hybrid else "lancedb"))
    table = db.create_table("c", batches(), schema=next(batches()).schema)
    table.create_index("text", config=FTS(with_position=True))
    table.create_index("published", config=BTree())
    if hybrid:
        table.create_index("vector", config=IvfPq(distance_type="cosine"))


def open_lancedb(folder: Path, hybrid: bool = False) -> Search:
    os.environ["LANCEDB_LOG"] = "error"  # Each hybrid query would log two warnings.
    import lancedb

    table = lancedb.connect(folder / ("lancedb-hybrid" if hybrid else "lancedb")).open_table("c")
    vectors = query_vectors(folder) if hybrid else {}

    def search(query: str, bound: datetime) -> list[str]:
        if hybrid:
            found = table.search(query_type="hybrid").vector(vectors[query]).text(query)
            found = found.distance_type("cosine").select(["id"])
        else:
            found = table.search(query, query_type="fts").select(["id", "_score"])
        found = found.where(f"published <= {int(bound.timestamp())}", prefilter=True)
        return found.limit(K).to_arrow()["id"].to_pylist()

    return search
