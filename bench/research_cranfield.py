"""The share of a dossier's passages that come from documents judged relevant.

uv run python bench/research_cranfield.py FOLDER    # docs.jsonl, queries.jsonl, qrels.tsv
"""

import asyncio
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from toolrooms.engine.research.brief import Brief
from toolrooms.engine.research.pipeline import research
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools


def rows(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


async def measure(folder: Path, corpora: str) -> None:
    relevant = defaultdict(set)
    for line in (folder / "qrels.tsv").read_text().splitlines():
        qid, *_, docid, grade = line.split()
        if grade.isdigit() and int(grade) > 0:
            relevant[qid].add(docid)
    texts = {str(doc["docid"]): doc for doc in rows(folder / "docs.jsonl")}
    tools = Tools(Settings(corpus_dir=Path(corpora)))
    quoted = good = first = read = read_good = questions = 0
    for query in rows(folder / "queries.jsonl"):
        brief = Brief(question=query["text"], retriever="corpus:bench")
        dossier, _ = await research(tools, brief)
        judged = relevant[str(query["qid"])]
        ids = [unquote(passage.url.rpartition("/")[2]) for passage in dossier.passages]
        for passage, docid in zip(dossier.passages, ids, strict=True):
            if passage.text not in texts[docid]["text"]:
                sys.exit(f"Not verbatim in {docid}: {passage.text}")
        questions, quoted, read = questions + 1, quoted + len(ids), read + len(dossier.sources)
        good += sum(docid in judged for docid in ids)
        first += bool(ids) and ids[0] in judged
        read_good += sum(source.url.rpartition("/")[2] in judged for source in dossier.sources)
    await tools.close()
    print(f"{questions} questions, {quoted} passages, every one verbatim in its source")
    print(f"from relevant documents: {good / quoted:.1%} of passages")
    print(f"from relevant documents: {first / questions:.1%} of first passages")
    print(f"relevant among the documents read: {read_good / read:.1%}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        data = Path(sys.argv[1]).resolve()
        build = [
            sys.executable,
            "-m",
            "toolrooms.cli.main",
            "corpus",
            "build",
            "bench",
            data / "docs.jsonl",
        ]
        subprocess.run(build, env={"TOOLROOMS_CORPUS_DIR": scratch}, check=True)
        asyncio.run(measure(data, scratch))
