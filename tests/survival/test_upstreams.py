"""Every source, misbehaving. `FUZZ_ROUNDS` lengthens the fuzzing."""

import asyncio
import os
import random
from dataclasses import replace

import pytest

from tests.support.services import nothing_found
from tests.support.sources import SOURCES, every_key, mutated
from tests.support.upstream import RESET, Answer, endless, hang

FAULTS = {
    "hang": hang,
    "drip": lambda request: Answer(endless(b" ", 0.05)),
    "reset": RESET,
    "garbage": Answer(random.Random(0).randbytes(2000)),
    "endless": lambda request: Answer(endless()),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_each_fault_of_each_source_is_a_named_failure(game, upstream, fault):
    await game.start("showcase", upstream_seconds=0.5, llm_seconds=0.5, **every_key(upstream))
    for _, routes in SOURCES.values():
        for route in routes:
            upstream.on(route, FAULTS[fault])
    ada = await game.join("Ada", "research-lab")
    doors = [await game.join(f"P{n}", "research-lab") for n in range(len(SOURCES))]
    replies = await asyncio.gather(
        *(ask(line) for ask, (line, _) in zip(doors, SOURCES.values(), strict=True))
    )
    for name, reply in zip(SOURCES, replies, strict=True):
        assert reply.code == "upstream_failed" and reply.trouble, (name, reply.text)
    assert (await ada("look")).ok


def disturbed(answer, chance):
    if callable(answer):  # A dialogue: any one of its replies may be.
        return lambda r: disturbed(answer(r), chance) if chance.random() < 0.5 else answer(r)
    return replace(answer, body=mutated(answer.body, chance)) if answer.body else answer


@pytest.mark.timeout(3600)
async def test_a_disturbed_reply_never_gives_an_untyped_error(game, upstream):
    await game.start("showcase", **every_key(upstream))
    ada, chance = await game.join("Ada", "research-lab"), random.Random(0)
    for name, (line, routes) in SOURCES.items():
        for attempt in range(int(os.environ.get("FUZZ_ROUNDS", 12))):
            nothing_found(upstream)
            answers = {
                r: a if isinstance(a, Answer) or callable(a) else Answer(a)
                for r, a in routes.items()
            }
            if attempt:
                route = chance.choice(list(answers))
                answers[route] = disturbed(answers[route], chance)
            for route, answer in answers.items():
                upstream.on(route, answer)
            game.clock.advance(hours=25)  # Past the cache, any rest, and the day's cap.
            reply = await ada(line)
            assert reply.ok or attempt, (name, reply.text)
            assert reply.code != "internal" and "provider broke" not in reply.text, (name, answers)
