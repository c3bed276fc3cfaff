"""Dated queries, build time and memory, beside tantivy and LanceDB with a date filter.

    uv run --group bench python bench/corpus_speed.py TEXTS [--documents 100000 1000000]

TEXTS is a folder of plain text, such as the Reuters-21578 newswire. A document is a few of its
sentences, and a query is two to six words that follow each other there, with a random date. Each
engine drops stop words, stems, keeps positions and texts, and returns the ids of the ten best
documents up to that date that hold any of the words. Every build and every series of queries runs
in a process of its own. The engines take turns for three rounds of queries, and each query's best
time counts, since a shared machine's speed drifts.
"""

import argparse
import json
import os
import random
import re
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

from toolrooms.engine.tokens import STOP_WORDS

SENTENCES, QUERIES, K, ROUNDS = 6, 300, 10, 3
START, SPAN = datetime(2022, 1, 1, tzinfo=UTC), timedelta(days=3 * 365)
Search = Callable[[str, datetime], list[str]]


def generate(texts: Path, folder: Path, count: int, shuffled: bool) -> None:
    sentences = [
        sentence
        for path in sorted(texts.rglob("*"))
        if path.is_file()
        for sentence in re.split(r"(?<=[.?!]) ", " ".join(path.read_text("latin-1").split()))
        if 40 < len(sentence) < 400
    ]
    draw = random.Random(1)
    with (folder / "documents.jsonl").open("w") as file:
        for number in range(count):
            date = START + SPAN * (draw.random() if shuffled else number / count)
            text = " ".join(draw.choices(sentences, k=SENTENCES))
            published = date.isoformat(timespec="seconds")
            print(json.dumps({"id": str(number), "published": published, "text": text}), file=file)
    draw, queries = random.Random(2), []
    while len(queries) <= QUERIES:
        words = re.findall("[a-z]{2,}", draw.choice(sentences).lower())
        words, size = [word for word in words if word not in STOP_WORDS], draw.randint(2, 6)
        if len(words) >= size:
            at = draw.randint(0, len(words) - size)
            bound = (START + SPAN * draw.uniform(0.1, 1)).isoformat(timespec="seconds")
            queries.append((" ".join(words[at : at + size]), bound))
    (folder / "queries.json").write_text(json.dumps(queries))


def records(folder: Path) -> Iterator[dict[str, Any]]:
    with (folder / "documents.jsonl").open() as file:
        for record in map(json.loads, file):
            record["published"] = int(datetime.fromisoformat(record["published"]).timestamp())
            yield record


def build_toolrooms(folder: Path) -> None:
    command = ["-m", "toolrooms.cli.main", "corpus", "build", "c", folder / "documents.jsonl"]
    env = os.environ | {"TOOLROOMS_CORPUS_DIR": str(folder / "toolrooms")}
    subprocess.run([sys.executable, *command], env=env, check=True, stdout=subprocess.DEVNULL)


def open_toolrooms(folder: Path, windows: bool = False) -> Search:
    from toolrooms.engine.corpus.search.results import SearchRequest, Weights
    from toolrooms.engine.corpus.search.searching import search_page
    from toolrooms.engine.corpus.segments.index import Index
    from toolrooms.engine.settings import Settings

    index, settings = Index.latest(folder / "toolrooms/c.db"), Settings()
    weights = Weights(settings.corpus_k1, settings.corpus_b, 0)

    def search(query: str, bound: datetime) -> list[str]:
        request = SearchRequest(query, range(K), bound, windows=windows)
        return [match.docid for match in search_page(index, request, weights).matches]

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


def build_lancedb(folder: Path) -> None:
    import lancedb
    import pyarrow as pa
    from lancedb.index import FTS, BTree

    schema = pa.schema({"id": pa.string(), "published": pa.int64(), "text": pa.string()})
    rows = records(folder)
    batches = iter(lambda: list(islice(rows, 20_000)), [])
    data = (pa.RecordBatch.from_pylist(batch, schema) for batch in batches)
    table = lancedb.connect(folder / "lancedb").create_table("c", data, schema=schema)
    table.create_index("text", config=FTS(with_position=True))
    table.create_index("published", config=BTree())


def open_lancedb(folder: Path) -> Search:
    import lancedb

    table = lancedb.connect(folder / "lancedb").open_table("c")

    def search(query: str, bound: datetime) -> list[str]:
        dated = f"published <= {int(bound.timestamp())}"
        found = table.search(query, query_type="fts").where(dated, prefilter=True)
        return found.select(["id", "_score"]).limit(K).to_arrow()["id"].to_pylist()

    return search


BUILDS = {"Toolrooms": build_toolrooms, "tantivy": build_tantivy, "LanceDB": build_lancedb}
SEARCHES = {
    "Toolrooms": open_toolrooms,
    "Toolrooms, with snippets": lambda folder: open_toolrooms(folder, windows=True),
    "tantivy": open_tantivy,
    "LanceDB": open_lancedb,
}


def measure(step: str, engine: str, folder: Path, clock: Callable[[], float]) -> dict[str, Any]:
    found: dict[str, Any] = {"times": [], "hits": []}
    began = perf_counter()
    if step == "build":
        BUILDS[engine](folder)
    else:
        search = SEARCHES[engine](folder)
        for query, bound in json.loads((folder / "queries.json").read_text()):
            began = clock()
            found["hits"].append(search(query, datetime.fromisoformat(bound)))
            found["times"].append(1000 * (clock() - began))
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    peak = max(usage.ru_maxrss for usage in usages) * (1 if sys.platform == "darwin" else 1024)
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return found | {"seconds": perf_counter() - began, "cpu": cpu, "megabytes": peak / 1e6}


def report(folder: Path, count: int, engines: list[str]) -> None:
    def apart(step: str, engine: str) -> Any:
        command = [sys.executable, *sys.argv, "--step", step, engine, folder]
        return json.loads(subprocess.check_output(command))

    print(f"\n| Build of {count:,} | Time | Processor time | Largest process | On disk |")
    print("|---|---|---|---|---|")
    for engine in engines:
        os.sync()  # So that none waits for the disk to take what an earlier step wrote.
        built = apart("build", engine)
        size = sum(path.stat().st_size for path in (folder / engine.lower()).rglob("*")) / 1e6
        took = f"{built['seconds']:.1f} s | {built['cpu']:.1f} s"
        print(f"| {engine} | {took} | {built['megabytes']:.0f} MB | {size:.0f} MB |", flush=True)
    print(f"\n| Dated query on {count:,} | Median | 95th percentile | Memory | Same hits |")
    print("|---|---|---|---|---|")
    names = [name for name in SEARCHES if name.partition(",")[0] in engines]
    rounds = [{name: apart("search", name) for name in names} for _ in range(ROUNDS)]
    ours = rounds[0][names[0]]["hits"]
    for engine, found in rounds[0].items():
        tries = zip(*(each[engine]["times"] for each in rounds), strict=True)
        times = list(map(min, tries))[1:]  # The first opens the index.
        same = sum(len({*a} & {*b}) for a, b in zip(ours, found["hits"], strict=True))
        took = f"{median(times):.2f} ms | {quantiles(times, n=20)[-1]:.2f} ms"
        share = same / sum(map(len, ours))
        print(f"| {engine} | {took} | {found['megabytes']:.0f} MB | {share:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--documents", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--engines", nargs="+", choices=BUILDS, default=list(BUILDS))
    parser.add_argument("--shuffled", action="store_true", help="input in no order of date")
    parser.add_argument("--cpu", action="store_true", help="time queries by processor time")
    parser.add_argument("--keep", type=Path, help="a new folder, to keep the indexes in")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.step:
        step, engine, folder = flags.step
        clock = process_time if flags.cpu else perf_counter
        print(json.dumps(measure(step, engine, Path(folder), clock)))
        return
    for count in flags.documents:
        with TemporaryDirectory() as scratch:
            (folder := Path(flags.keep or scratch, str(count))).mkdir(parents=True)
            generate(flags.texts, folder, count, flags.shuffled)
            report(folder, count, flags.engines)


if __name__ == "__main__":
    main()
