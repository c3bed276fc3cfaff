"""Extraction F1 and stub detection on saved pages.

    python bench/extraction.py PAGES [WALLS]

Each folder has gzipped HTML and a `truth.json`: `{file: {"url", "text"}}` for pages, and
`{file: {"kind"}}` for walls, where the kind "page" is no wall. The measure is that of Scrapinghub's
article-extraction-benchmark. Exits 1 if F1 is under the goal or anything is misjudged.
"""

import argparse
import gzip
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from toolrooms.engine.reading.extraction import examine

GOAL = 0.96


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[n : n + 4]) for n in range(max(1, len(words) - 3)) if words)


def saved(folder: Path) -> Iterator[tuple[str, bytes, dict[str, str]]]:
    for name, truth in json.loads((folder / "truth.json").read_bytes()).items():
        yield name, gzip.decompress((folder / name).read_bytes()), truth


def pages(folder: Path) -> bool:
    precisions, recalls, seconds, stubs = [], [], [], []
    for name, body, truth in saved(folder):
        began = time.process_time()
        found = examine(body, "text/html", truth["url"])
        seconds.append(time.process_time() - began)
        got, wanted = shingles("" if found.stub else found.content.text), shingles(truth["text"])
        shared = (got & wanted).total()
        precisions += [shared / got.total()] if got else []
        recalls.append(shared / wanted.total() if wanted else 1.0)
        stubs += [name] if found.stub else []
    precision, recall = fmean(precisions or [0]), fmean(recalls)
    f1 = 2 * precision * recall / (precision + recall or 1)
    print(f"{len(recalls)} pages: F1 {f1:.3f} (precision {precision:.3f}, recall {recall:.3f})")
    print(f"median {median(seconds) * 1000:.0f} ms of CPU a page; called stubs: {stubs or 'none'}")
    return f1 >= GOAL and not stubs


def walls(folder: Path) -> bool:
    right = []
    for name, body, truth in saved(folder):
        stub = examine(body, "text/html", "https://example.org/").stub
        right.append(bool(stub) == (truth["kind"] != "page"))
        print(f"{'ok   ' if right[-1] else 'WRONG'} {name}: {truth['kind']} -> {stub or 'page'}")
    print(f"{sum(right)} of {len(right)} judged rightly")
    return all(right)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("walls", type=Path, nargs="?")
    folders = parser.parse_args()
    sys.exit(not all([pages(folders.pages), not folders.walls or walls(folders.walls)]))
