"""The queue itself, on an event loop whose time passes without waiting."""

import asyncio
from collections import Counter

import pytest

from tests.support.virtual_time import run_in_virtual_time
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Outage, Skipped, Throttled
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.scope import within
from toolrooms.engine.upstream.fair_queue import MAX_JOBS_EACH, MAX_PLACES
from toolrooms.engine.upstream.queues import Queues
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.upstream.source_calls import SourceCalls

SLOW = Service("slow", calls=1, seconds=5, at_once=1)


class LoopClock(Clock):
    def monotonic(self):
        return asyncio.get_running_loop().time()


class Desk:
    """Jobs of so many requests to one service, each of which takes `latency`."""

    def __init__(self, service=SLOW, latency=1.0):
        self.service, self.latency, self.clock = service, latency, LoopClock()
        self.queues = Queues(self.clock, pacing=True)
        self.calls = SourceCalls(self.clock, Telemetry(), self.queues, seconds=20)
        self.sent, self.faults = [], []

    async def ask(self, entity, question="", requests=1, complete=False, **scope):
        async def fetch():
            for _ in range(requests):
                async with self.queues.slot(self.service, requests - 1):
                    self.sent.append((self.clock.monotonic(), entity))
                    await asyncio.sleep(self.latency)
                    if self.faults:
                        raise self.faults.pop()()
            return entity

        by = self.clock.monotonic() + 600 if complete else None
        with within(entity=entity, complete_by=by, **scope):
            return await self.calls.ask("slow", question or entity, str, fetch)

    def order(self):
        return [entity for _, entity in self.sent]


@run_in_virtual_time
async def test_entities_are_served_in_turn_and_at_the_pace():
    desk = Desk()
    asks = [desk.ask("ada", f"ada{n}", complete=True) for n in range(4)]
    await asyncio.gather(*asks, desk.ask("bob", complete=True), desk.ask("cy", complete=True))
    assert desk.order() == ["ada", "ada", "bob", "cy", "ada", "ada"]
    assert [at for at, _ in desk.sent] == pytest.approx([0, 5, 10, 15, 20, 25])


@run_in_virtual_time
async def test_time_in_the_queue_is_no_timeout_and_no_fault():
    desk = Desk()
    await asyncio.gather(*(desk.ask(f"a{n}", requests=6, complete=n > 0) for n in range(8)))
    assert len(desk.sent) == 48 and desk.calls.health.describe("slow") == "ok"


@pytest.mark.parametrize(
    ("service", "requests"),
    [
        (SLOW, 1),
        (Service("slow", calls=10, seconds=60, at_once=1, patience=3), 5),
        (Service("slow", calls=200, seconds=60, at_once=1, patience=3), 9),
        (Service("slow", calls=2, seconds=1, patience=5), 4),
    ],
)
@run_in_virtual_time
async def test_fifty_who_come_back_when_told_are_served(service, requests):
    desk, refusals = Desk(service, latency=1.5), Counter()
    await desk.ask("first", requests=requests)

    async def agent(name):
        while True:
            try:
                return await desk.ask(name, requests=requests)
            except Skipped as skipped:
                refusals[name] += 1
                await asyncio.sleep(skipped.retry_after)

    await asyncio.gather(*(agent(f"a{n}") for n in range(50)))
    assert max(refusals.values()) == 1
    times = [at for at, _ in desk.sent]
    gaps = [later - at for at, later in zip(times, times[service.calls :], strict=False)]
    assert min(gaps) >= service.seconds - 1e-3
    each = max(service.seconds / service.calls, desk.latency / service.at_once)
    assert len(times) * each / times[-1] > 0.9


@run_in_virtual_time
async def test_one_who_keeps_asking_takes_nobodys_place():
    desk = Desk()
    await desk.ask("first")
    with pytest.raises(Skipped) as told:
        await desk.ask("patient")

    async def hammer():
        for n in range(100):
            try:
                await desk.ask("pushy", str(n))
            except Skipped:
                await asyncio.sleep(0.1)

    pushing = asyncio.create_task(hammer())
    await asyncio.sleep(told.value.retry_after + 1)
    await desk.ask("patient")
    await pushing
    assert desk.order()[:3] == ["first", "patient", "pushy"]


@run_in_virtual_time
async def test_a_job_starts_only_when_its_follow_ups_fit():
    desk = Desk(Service("slow", calls=10, seconds=60, at_once=1, patience=10), latency=0.5)
    asks = (desk.ask(name, requests=4) for name in "abc")
    outcomes = await asyncio.gather(*asks, return_exceptions=True)
    assert Counter(desk.order()) == {"a": 4, "b": 4} and outcomes[2].retry_after >= 50


@run_in_virtual_time
async def test_the_queue_is_bounded_and_a_cancelled_waiter_leaves_it():
    desk = Desk(Service("slow", calls=1, seconds=0.5, at_once=1), latency=0.4)
    own = [desk.ask("ada", str(n), complete=True) for n in range(MAX_JOBS_EACH + 1)]
    others = [desk.ask(f"a{n}", complete=True) for n in range(MAX_PLACES - 1)]
    tasks = [asyncio.create_task(ask) for ask in own + others]
    await asyncio.sleep(0.1)
    for entity in ("ada", "late"):
        with pytest.raises(Skipped, match="its queue is full"):
            await desk.ask(entity)
    for task in tasks:
        task.cancel()
    await asyncio.sleep(0.1)
    assert await desk.ask("next") and desk.order() == ["ada", "next"]


@run_in_virtual_time
async def test_complete_waits_out_a_throttle_and_shows_its_place():
    desk, said = Desk(), []

    def throttle():
        return Throttled("throttled", retry_after=desk.queues.hold(SLOW))

    desk.faults = [throttle]
    first = desk.ask("ada", complete=True)
    await asyncio.gather(first, desk.ask("bob", complete=True, on_progress=said.append))
    assert desk.sent[1][0] == pytest.approx(61) and Counter(desk.order()) == {"ada": 2, "bob": 1}
    assert said[0].startswith("Waiting for slow: place 1 in its queue")


@run_in_virtual_time
async def test_one_who_cannot_wait_is_not_kept_by_anothers_long_wait():
    desk = Desk()
    waiting = [asyncio.create_task(desk.ask(f"a{n}", complete=True)) for n in range(20)]
    await asyncio.sleep(0.1)
    with pytest.raises(Skipped) as told:
        await desk.ask("ada", "a19")
    assert desk.clock.monotonic() < 4 and 85 < told.value.retry_after < 100
    await asyncio.gather(*waiting)


@run_in_virtual_time
async def test_one_callers_failures_rest_a_source_for_nobody_else():
    desk = Desk()

    async def fail(entity):
        await asyncio.sleep(5)
        desk.faults = [lambda: Outage("down")]
        with pytest.raises(Outage):
            await desk.ask(entity)

    for _ in range(3):
        await fail("ada")
    with pytest.raises(Skipped, match="resting"):
        await desk.ask("ada")
    await fail("bob")
    with pytest.raises(Skipped, match="resting"):
        await desk.ask("cy")


@run_in_virtual_time
async def test_times_given_while_a_service_was_slow_do_not_leave_it_idle():
    desk = Desk(Service("slow", calls=100, at_once=1), latency=15)
    await desk.ask("first")
    running = asyncio.create_task(desk.ask("second"))
    await asyncio.sleep(0.1)
    asks = (desk.ask(f"a{n}") for n in range(20))
    told = await asyncio.gather(*asks, return_exceptions=True)
    assert told[-1].retry_after > 300
    desk.latency = 0.1
    await running
    for n in range(10):
        await desk.ask("a0", str(n))
    assert await desk.ask("newcomer")
