"""Rollouts on a Dask cluster. Each worker must have the corpus under the same name.

python with_dask.py gazette ../backtest/gazette.csv tcp://127.0.0.1:8786
"""

import asyncio
import json
import sys

from distributed import Client, get_worker

from toolrooms import Environment

BATCH = 100


async def rollout(env, item):
    async with env.run(item) as run:
        hits = await run.call("find", query=item.question)  # Your policy goes here.
        await run.call("forecast", probability=0.7 if "lead" in hits else 0.4)
    return run.score


def batch(env, items):
    """An Environment travels while it is closed, and is opened once for many rollouts."""

    async def rollouts():
        async with env:
            return await asyncio.gather(*(rollout(env, item) for item in items))

    return {"worker": get_worker().address, "scores": asyncio.run(rollouts())}


def main(corpus, questions, scheduler, copies="40"):
    env = Environment(corpus=corpus, questions=questions)
    items = env.items * int(copies)
    with Client(scheduler) as client:
        starts = range(0, len(items), BATCH)
        jobs = [client.submit(batch, env, items[n : n + BATCH], pure=False) for n in starts]
        print(json.dumps(client.gather(jobs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
