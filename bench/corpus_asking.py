"""Processor time of a corpus's sorts, filters and timelines, beside a plain search.

    python bench/corpus_asking.py CORPUS.db [--queries 100]

Each query is two or three words of a random document, with a random bound. Every search returns ten
hits with snippets, the jobs take turns, and each query's best of three rounds counts.
"""

import argparse
import random
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles
from time import process_time
from typing import Any

from toolrooms.engine.corpus.search.counting import count_mentions
from toolrooms.engine.corpus.search.mentions import TimelineRequest
from toolrooms.engine.corpus.search.results import SearchRequest, Weights, without_operators
from toolrooms.engine.corpus.search.searching import search_page
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.settings import Settings

Job = Callable[[str, datetime], object]


def jobs(index: Index) -> dict[str, Job]:
    settings = Settings()
    weights = Weights(settings.corpus_k1, settings.corpus_b, settings.corpus_vector_weight)

    def search(form: str = "{}", **options: Any) -> Job:
        def job(query: str, bound: datetime) -> object:
            text, filters, _ = without_operators(form.format(query))
            request = SearchRequest(text, before=bound, filters=filters, **options)
            return search_page(index, request, weights)

        return job

    def timeline(query: str, bound: datetime) -> object:
        return count_mentions(index, "c", TimelineRequest(query, "week", bound), weights)

    return {
        "search": search(),
        "search, copies listed": search(fold=False),
        **{f"sort:{sort}": search(sort=sort) for sort in ("date", "oldest", "recent")},
        "+word -word": search("+{} -year"),
        "a misspelt word": search("{} goverment"),
        "timeline by:week": timeline,
    }


def queries(index: Index, count: int) -> list[tuple[str, datetime]]:
    draw, found = random.Random(0), list[tuple[str, datetime]]()
    first, last = index.facts.first, index.facts.last
    if not (first and last):
        raise SystemExit("The corpus needs dates.")
    while len(found) < count:
        (document,) = index.documents([draw.randrange(index.count)]).values()
        if len(words := re.findall(r"\b[a-z]{6,}\b", document.text.lower())) > 2:
            bound = first + (last - first) * draw.uniform(0.3, 1)
            found.append((" ".join(draw.sample(words, draw.randint(2, 3))), bound))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--queries", type=int, default=100)
    flags = parser.parse_args()
    index = Index.latest(flags.corpus)
    asked, timed = queries(index, flags.queries), jobs(index)
    best = {name: [float("inf")] * len(asked) for name in timed}
    for _ in range(3):
        for name, job in timed.items():
            for n, query in enumerate(asked):
                start = process_time()
                job(*query)
                best[name][n] = min(best[name][n], 1000 * (process_time() - start))
    print(f"{index.count:,} versions. Median, 95th percentile, and the median in searches:")
    for name, times in best.items():
        middle, high = median(times), quantiles(times, n=20)[-1]
        print(f"{name:24}{middle:7.1f} ms{high:7.1f} ms{middle / median(best['search']):6.1f}")


if __name__ == "__main__":
    main()
