"""What an `Environment` adds to a search: `python -m bench.rollouts [ROLLOUTS]`.

All rollouts are open at once on the newspaper. Each makes five searches, all different, and one
forecast. Times are CPU time: the whole process's, and that of the index's search in its thread.
"""

import asyncio
import sys
from time import process_time, thread_time
from typing import Any
from unittest.mock import patch

from tests.support.backtests import EXAMPLES
from toolrooms import Environment
from toolrooms.engine.corpus.search import searching

SEARCHES = 5
ROUNDS = 3


async def one_round(env: Environment, count: int, round_number: int) -> str:
    marks, together, search_page = [process_time()], asyncio.Barrier(count), searching.search_page
    searches: list[float] = []

    def timed_search(*arguments: Any) -> Any:
        began, results = thread_time(), search_page(*arguments)
        searches.append(thread_time() - began)
        return results

    async def mark() -> None:
        if await together.wait() == 0:
            marks.append(process_time())
        await together.wait()

    async def rollout(n: int) -> None:
        item = env.items[n % len(env.items)]
        async with env.run(item) as run:
            await mark()
            for k in range(SEARCHES):
                query = f"{item.question} {round_number}x{n}x{k}"
                assert "corpus://" in await run.call("find", query=query)
            await mark()
            await run.call("forecast", probability=0.5)
            await mark()
        assert run.score == 0.75

    with patch.object(searching, "search_page", timed_search):
        await asyncio.gather(*map(rollout, range(count)))
    assert len(searches) == count * SEARCHES
    start, opened, searched, answered, end = (1000 * t / count for t in (*marks, process_time()))
    find, search = (searched - opened) / SEARCHES, 1000 * sum(searches) / len(searches)
    return (
        f"{count:,} at once: find {find:.2f} ms, of which the search {search:.2f}, so "
        f"{find - search:.2f} beyond it (aim: under 0.5); forecast {answered - searched:.2f} ms; "
        f"opening, scoring and ending {opened - start + end - answered:.2f} ms"
    )


async def main(count: int) -> None:
    async with Environment(corpus="gazette", questions=EXAMPLES / "gazette.csv") as env:
        await one_round(env, 10, 0)
        for round_number in range(1, ROUNDS + 1):
            print(await one_round(env, count, round_number))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
