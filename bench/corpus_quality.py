"""nDCG@10 of `toolrooms corpus` on a judged collection, through the command line.

    python bench/corpus_quality.py FOLDER [--sweep] [--hybrid] [--keep DIR]

FOLDER holds docs.jsonl, queries.jsonl and qrels.tsv (qid, docid, grade), or is a BEIR data set.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from math import log2
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

Judgements = dict[str, dict[str, int]]
SWEEP = ((0.9, 0.4), (1.2, 0.75), (1.5, 0.75), (2, 0.75), (3, 0.75), (4, 0.75), (6, 1))


def corpus(*arguments: object, **settings: object) -> str:
    """A corpus command's output. Settings are given by name, as in `corpus_k1=2`."""
    command = [sys.executable, "-m", "toolrooms.cli.main", "corpus", *map(str, arguments)]
    env = os.environ | {f"TOOLROOMS_{name.upper()}": str(v) for name, v in settings.items()}
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_judgements(path: Path) -> Judgements:
    judged: Judgements = defaultdict(dict)
    for qid, *_, docid, grade in map(str.split, path.read_text().strip().splitlines()):
        if grade.isdigit():
            judged[qid][docid] = int(grade)
    return judged


def ndcg(run: str, judged: Judgements) -> float:
    """As trec_eval's ndcg_cut.10, which breaks ties by id. A query with no hits counts as 0."""

    def gain(grades: list[int]) -> float:
        return sum(grade / log2(rank + 2) for rank, grade in enumerate(grades[:10]))

    hits = defaultdict(list)
    for qid, _, docid, _, score, _ in map(str.split, run.splitlines()):
        hits[qid].append((float(score), docid))
    return mean(
        gain([grades.get(docid, 0) for _, docid in sorted(hits[qid], reverse=True)])
        / (gain(sorted(grades.values(), reverse=True)) or 1)
        for qid, grades in judged.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sweep", action="store_true", help="try several k1 and b")
    parser.add_argument("--hybrid", action="store_true", help="embed with MiniLM too")
    parser.add_argument("--keep", type=Path, help="a corpus folder, to keep the vectors in")
    flags = parser.parse_args()
    beir = (flags.folder / "corpus.jsonl").exists()
    documents = flags.folder / ("corpus.jsonl" if beir else "docs.jsonl")
    judged = read_judgements(flags.folder / ("qrels/test.tsv" if beir else "qrels.tsv"))

    def measure(label: str, ranking: str, **settings: object) -> None:
        only = ["--bm25"] if ranking == "bm25" else []
        queries = flags.folder / "queries.jsonl"
        run = corpus("search", "judged", "--queries", queries, "--k", 10, *only, **settings)
        if not all(line.endswith(ranking) for line in run.splitlines()):
            sys.exit(f"{label}: not every query was ranked by {ranking}")
        print(f"{label:28}{ndcg(run, judged):.4f}", flush=True)

    with TemporaryDirectory() as scratch:
        os.environ["TOOLROOMS_CORPUS_DIR"] = str(flags.keep or scratch)
        corpus("build", "judged", documents, "--replace")
        measure("BM25", "bm25")
        for k1, b in SWEEP if flags.sweep else ():
            measure(f"BM25, k1 {k1}, b {b}", "bm25", corpus_k1=k1, corpus_b=b)
        if flags.hybrid:
            corpus("embed", "judged", embedder="local")
            measure("Hybrid", "hybrid", embedder="local")
            measure("Vectors alone", "hybrid", embedder="local", corpus_vector_weight=1)


if __name__ == "__main__":
    main()
