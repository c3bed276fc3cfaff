import pytest

from engine.failures import Unreadable
from engine.workers import Workers


async def test_a_job_that_runs_on_is_ended_and_the_next_one_runs():
    workers = Workers(1, job_seconds=2)
    try:
        with pytest.raises(Unreadable, match="ran over 2 s"):
            await workers.run(sum, range(10**12))
        assert await workers.run(sum, range(4)) == 6
    finally:
        workers.close()
