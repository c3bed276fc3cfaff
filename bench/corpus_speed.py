"""Dated queries, build time and memory, beside tantivy and LanceDB with a date filter.

    uv run --group bench --all-extras python -m bench.corpus_speed TEXTS \\
        [--documents 100000 1000000] [--compare words growth hybrid]

TEXTS is a folder of plain text, such as the Reuters-21578 newswire. A document is a few of its
sentences, and a query is two to six words that follow each other there, with a random date. Each
engine drops stop words, stems, keeps positions and texts, and returns the ids of the ten best
documents up to that date that hold any of the words. Every build and every series of queries runs
in a process of its own. The engines take turns for three rounds of queries, and each query's best
time counts, since a shared machine's speed drifts.

`growth` adds a 365th more to the corpus, and makes the same corpus in 365 steps. For `hybrid`,
MiniLM embeds each sentence and query, and a document's vector is the mean of its sentences'.
"""

import argparse
import asyncio
import json
import os
import random
import re
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

from bench import corpus_engines as engines

SENTENCES, QUERIES, ROUNDS = 6, 300, 3
START, SPAN = datetime(2022, 1, 1, tzinfo=UTC), timedelta(days=3 * 365)

# Each is named for the folder that it makes.
BUILDS = {
    "toolrooms": engines.build_toolrooms,
    "tantivy": engines.build_tantivy,
    "lancedb": engines.build_lancedb,
    "toolrooms-day": engines.add_a_day,
    "toolrooms-grown": engines.grow_toolrooms,
    "toolrooms-hybrid": engines.embed_toolrooms,
    "lancedb-hybrid": partial(engines.build_lancedb, hybrid=True),
}
SEARCHES = {
    "toolrooms": engines.open_toolrooms,
    "toolrooms, with snippets": partial(engines.open_toolrooms, windows=True),
    "tantivy": engines.open_tantivy,
    "lancedb": engines.open_lancedb,
    "toolrooms-grown": partial(engines.open_toolrooms, name="toolrooms-grown"),
    "toolrooms-hybrid, exact": partial(engines.open_toolrooms, name="toolrooms-hybrid", exact=True),
    "toolrooms-hybrid": partial(engines.open_toolrooms, name="toolrooms-hybrid"),
    "toolrooms-hybrid, in a worker": partial(
        engines.open_toolrooms, name="toolrooms-hybrid", worker=True
    ),
    "lancedb-hybrid": partial(engines.open_lancedb, hybrid=True),
}
COMPARISONS = {
    "words": ["toolrooms", "tantivy", "lancedb"],
    "growth": ["toolrooms", "toolrooms-day", "toolrooms-grown"],
    "hybrid": ["toolrooms-hybrid", "lancedb-hybrid"],
}


def read_sentences(texts: Path) -> list[str]:
    return [
        sentence
        for path in sorted(texts.rglob("*"))
        if path.is_file()
        for sentence in re.split(r"(?<=[.?!]) ", " ".join(path.read_text("latin-1").split()))
        if 40 < len(sentence) < 400
    ]


def drawn(sentences: int, shuffled: bool = False) -> Iterator[tuple[float | None, list[int]]]:
    """For each document, the sentences that it has and, if `shuffled`, where its date falls."""
    draw = random.Random(1)
    while True:
        yield draw.random() if shuffled else None, draw.choices(range(sentences), k=SENTENCES)


def generate(texts: Path, folder: Path, count: int, shuffled: bool) -> None:
    from toolrooms.engine.tokens import STOP_WORDS

    sentences = read_sentences(texts)
    documents = enumerate(drawn(len(sentences), shuffled))
    for name, size in (("documents", count), ("day", count // engines.ADDITIONS)):
        with (folder / f"{name}.jsonl").open("w") as file:
            for number, (share, chosen) in islice(documents, size):
                published = (START + SPAN * (share or number / count)).isoformat(timespec="seconds")
                text = " ".join(sentences[n] for n in chosen)
                print(
                    json.dumps({"id": str(number), "published": published, "text": text}), file=file
                )
    draw, queries = random.Random(2), []
    while len(queries) <= QUERIES:
        words = re.findall("[a-z]{2,}", draw.choice(sentences).lower())
        words, size = [word for word in words if word not in STOP_WORDS], draw.randint(2, 6)
        if len(words) >= size:
            at = draw.randint(0, len(words) - size)
            bound = (START + SPAN * draw.uniform(0.1, 1)).isoformat(timespec="seconds")
            queries.append((" ".join(words[at : at + size]), bound))
    (folder / "queries.json").write_text(json.dumps(queries))
    (folder / "about.json").write_text(json.dumps({"count": count}))


def generate_vectors(texts: Path, folder: Path, count: int, shuffled: bool) -> None:
    import numpy as np

    from toolrooms.engine.corpus.vectors.minilm import Local
    from toolrooms.engine.settings import Settings

    (model := Local(Settings())).load(download=True)
    if not (kept := folder.parent / "sentences.npy").exists():
        np.save(kept, np.array(asyncio.run(model.embed(read_sentences(texts))), "<f4"))
    sentences = np.load(kept)
    documents = islice(drawn(len(sentences), shuffled), count)
    with (folder / "vectors.f32").open("wb") as file:
        while chosen := [its for _, its in islice(documents, 5000)]:
            sentences[chosen].mean(axis=1).tofile(file)
    (folder / "ids.txt").write_text("\n".join(map(str, range(count))))
    queries = [query for query, _ in json.loads((folder / "queries.json").read_text())]
    vectors = dict(zip(queries, asyncio.run(model.embed(queries)), strict=True))
    (folder / "query-vectors.json").write_text(json.dumps(vectors))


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


def apart(step: str, engine: str, folder: Path) -> Any:
    command = [
        sys.executable,
        "-m",
        "bench.corpus_speed",
        *sys.argv[1:],
        "--step",
        step,
        engine,
        folder,
    ]
    return json.loads(subprocess.check_output(command))


def report_builds(folder: Path, count: int, names: list[str]) -> None:
    print(f"\n| Build of {count:,} | Time | Processor time | Largest process | Written |")
    print("|---|---|---|---|---|")
    for name in (name for name in names if not (folder / name).exists()):
        os.sync()  # So that none waits for the disk to take what an earlier step wrote.
        built = apart("build", name, folder)
        stats = [path.stat() for path in (folder / name).rglob("*")]
        size = sum(stat.st_size for stat in stats if stat.st_nlink == 1) / 1e6
        took = f"{built['seconds']:.1f} s | {built['cpu']:.1f} s"
        print(f"| {name} | {took} | {built['megabytes']:.0f} MB | {size:.0f} MB |", flush=True)


def report_searches(folder: Path, count: int, names: list[str]) -> None:
    """Hits are compared with the first engine's. The exact scan is slow, and runs once."""
    print(f"\n| Dated query on {count:,} | Median | 95th percentile | Memory | Same hits |")
    print("|---|---|---|---|---|")
    runs: dict[str, list[Any]] = {name: [] for name in names}
    for turn in range(ROUNDS):
        for name in (name for name in names if not (turn and name.endswith("exact"))):
            runs[name].append(apart("search", name, folder))
    for name, (found, *again) in runs.items():
        tries = zip(*(each["times"] for each in (found, *again)), strict=True)
        times, first = list(map(min, tries))[1:], runs[names[0]][0]["hits"]  # One opens the index.
        same = sum(len({*a} & {*b}) for a, b in zip(first, found["hits"], strict=True))
        took = f"{median(times):.2f} ms | {quantiles(times, n=20)[-1]:.2f} ms"
        share = same / sum(map(len, first))
        print(f"| {name} | {took} | {found['megabytes']:.0f} MB | {share:.1%} |", flush=True)


def compare(flags: argparse.Namespace, folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "about.json").exists():
        generate(flags.texts, folder, count, flags.shuffled)
    if "hybrid" in flags.compare and not (folder / "query-vectors.json").exists():
        apart("vectors", str(count), folder)  # Its memory would count as its children's.
    wanted = {"toolrooms"}.union(*(COMPARISONS[name] for name in flags.compare)) - {*flags.without}
    report_builds(folder, count, [name for name in BUILDS if name in wanted])
    for comparison in flags.compare:
        built = wanted.intersection(COMPARISONS[comparison])
        names = [name for name in SEARCHES if name.partition(",")[0] in built]
        report_searches(folder, count, [n for n in names if not (flags.cpu and "worker" in n)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--documents", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--compare", nargs="+", choices=COMPARISONS, default=["words"])
    parser.add_argument("--without", nargs="+", choices=list(BUILDS)[1:], default=[])
    parser.add_argument("--shuffled", action="store_true", help="input in no order of date")
    parser.add_argument("--cpu", action="store_true", help="time queries by processor time")
    parser.add_argument("--keep", type=Path, help="a folder whose indexes a later run uses again")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    match flags.step:
        case ["vectors", count, folder]:
            print(
                json.dumps(generate_vectors(flags.texts, Path(folder), int(count), flags.shuffled))
            )
        case [step, engine, folder]:
            clock = process_time if flags.cpu else perf_counter
            print(json.dumps(measure(step, engine, Path(folder), clock)))
        case _:
            with TemporaryDirectory() as scratch:
                for count in flags.documents:
                    compare(flags, Path(flags.keep or scratch, str(count)), count)


if __name__ == "__main__":
    main()
