"""Residents' `wakes` that have `every`, as jobs of the scheduler."""

from collections.abc import Mapping
from functools import partial
from hashlib import blake2b

from toolrooms.agents.residents.intake import Intake
from toolrooms.agents.residents.post import Post
from toolrooms.engine.intervals import seconds_in
from toolrooms.engine.storage.store import Key
from toolrooms.world.scheduler import Scheduler, TimedJob

_KIND = "wake"


def arrange_timers(scheduler: Scheduler, intake: Intake, posts: Mapping[str, Post]) -> None:
    """Sync the scheduler with the posts.

    A timer's key is its text, so reordering keeps its time.
    """
    wanted: dict[Key, TimedJob] = {}
    for name, post in posts.items():
        for wake in post.spec.wakes:
            if wake.every and not post.stopped:
                words = blake2b(f"{wake.every} {wake.do}".encode(), digest_size=8).hexdigest()
                run = partial(intake.timer, name, wake)
                wanted[_KIND, name, words] = TimedJob(name, seconds_in(wake.every), run)
    scheduler.set_jobs(_KIND, wanted)
