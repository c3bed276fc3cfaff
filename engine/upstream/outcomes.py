"""Asking several sources concurrently, and combining their answers and failures."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from toolrooms.engine.failures import (
    Failure,
    RateLimited,
    SourceFailure,
    SpendCap,
    StillOut,
    Unconfigured,
)
from toolrooms.engine.scope import current
from toolrooms.engine.upstream.source_calls import SHORT_WAIT

STILL_OUT_RETRY = 10.0

T = TypeVar("T")


async def gather(
    asks: Mapping[str, Awaitable[T]], in_hand: Callable[[T], object] | None = None
) -> dict[str, T | Failure]:
    """Run the asks concurrently. A Failure is returned as a result, but RateLimited is raised.

    If a person is waiting, this returns once `SHORT_WAIT` has passed and some answer satisfies
    `in_hand`. The slower asks then finish in the background.
    """

    async def outcome(ask: Awaitable[T]) -> T | Failure:
        try:
            return await ask
        except Failure as failure:
            return failure

    scope = current()
    tasks = {name: asyncio.ensure_future(outcome(ask)) for name, ask in asks.items()}
    pending = set(tasks.values())
    try:
        if in_hand and scope.carry_on and pending:
            done, pending = await asyncio.wait(pending, timeout=SHORT_WAIT)
            while pending and not any(
                not isinstance(out := task.result(), Failure) and in_hand(out) for task in done
            ):
                done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            for task in pending:
                scope.tally.charged = True
                scope.carry_on(_finish(task))
        else:
            await asyncio.gather(*pending)
    except BaseException:
        for task in tasks.values():
            task.cancel()
        raise
    still_out = StillOut("still out; ask again to see its answer", retry_after=STILL_OUT_RETRY)
    outcomes = {name: task.result() if task.done() else still_out for name, task in tasks.items()}
    for result in outcomes.values():
        if isinstance(result, RateLimited):
            raise result
    return outcomes


async def _finish(task: Awaitable[object]) -> None:
    await task


def answers(outcomes: Mapping[str, T | Failure]) -> dict[str, T]:
    """The successful answers. Failures are noted as trouble, and raised if no source answered."""
    failures = {name: out for name, out in outcomes.items() if isinstance(out, Failure)}
    current().note(*(failure.trouble(name) for name, failure in failures.items()))
    if len(failures) < len(outcomes):
        return {name: out for name, out in outcomes.items() if not isinstance(out, Failure)}
    reasons = "; ".join(f"{name}: {failure.message}" for name, failure in failures.items())
    waits = [failure.retry_after for failure in failures.values() if failure.retry_after]
    kinds = {failure.kind for failure in failures.values()}
    asked = not kinds <= {"skipped", "unconfigured", "spend_cap"}
    message = f"No source {'answered' if asked else 'could be asked'}. {reasons}"
    if kinds == {"unconfigured"}:
        raise Unconfigured(message)
    if "spend_cap" in kinds and not asked:
        raise SpendCap(message, retry_after=min(waits, default=None))
    raise SourceFailure(message, retry_after=min(waits, default=None))


async def sole(source: str, ask: Awaitable[T]) -> T:
    """Await a command's only source. If it fails, the error and the trouble name it."""
    try:
        return await ask
    except SourceFailure as failure:
        return answers({source: failure})[source]
