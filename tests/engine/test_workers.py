import asyncio
import time

import pytest

from toolrooms.engine.failures import Unreadable
from toolrooms.engine.scope import within
from toolrooms.engine.workers import Workers


async def test_a_job_that_runs_on_is_ended_and_the_next_one_runs():
    workers = Workers(1, job_seconds=2)
    try:
        with pytest.raises(Unreadable, match="ran over 2 s"):
            await workers.run(sum, range(10**12))
        assert await workers.run(sum, range(4)) == 6
    finally:
        workers.close()


def start(workers, entity, job, *args):
    with within(entity=entity):
        return asyncio.ensure_future(workers.run(job, *args))


async def test_entities_are_taken_in_turn():
    workers = Workers(1, slow_seconds=60)
    try:
        many = [start(workers, "ada", time.monotonic) for _ in range(6)]
        one = await start(workers, "bob", time.monotonic)
        assert sum(at < one for at in await asyncio.gather(*many)) <= 2
    finally:
        workers.close()


async def test_slow_jobs_keep_nobody_else_waiting():
    workers = Workers(2, slow_seconds=0.05)
    slow = [start(workers, name, time.sleep, 600) for name in ("ada", "bob") * 5]
    try:
        assert await start(workers, "cy", sum, range(4)) == 6
        assert not any(job.done() for job in slow)
    finally:
        for job in slow:
            job.cancel()
        workers.close()
