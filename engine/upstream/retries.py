"""The one retry loop."""

from collections.abc import Awaitable, Callable
from math import inf
from typing import TypeVar

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Failure
from toolrooms.engine.scope import current

MAX_PAUSE = 30.0
COMPLETE_RETRIES = 5

T = TypeVar("T")


async def retry(
    clock: Clock,
    attempt: Callable[[], Awaitable[T]],
    *,
    times: int,
    pause: float,
    worth: Callable[[Failure], bool],
    seconds: float = inf,
) -> T:
    """Call `attempt`, and retry up to `times` times after a failure for which `worth` is true.

    It waits for a pause that doubles, or the failure's `retry_after` if that is longer. No attempt
    begins after `seconds`. The last failure is raised.
    """
    if not times:
        return await attempt()
    import tenacity  # Not needed at start-up.

    began, doubling = clock.monotonic(), tenacity.wait_exponential(pause, MAX_PAUSE)

    def wait(state: tenacity.RetryCallState) -> float:
        failure = state.outcome.exception() if state.outcome else None
        return max(getattr(failure, "retry_after", None) or 0.0, doubling(state))

    def stop(state: tenacity.RetryCallState) -> bool:
        too_late = clock.monotonic() + state.upcoming_sleep > began + seconds
        return too_late or state.attempt_number > times

    async def once() -> T:  # tenacity does not await what a lambda returns.
        return await attempt()

    wanted = tenacity.retry_if_exception(lambda error: isinstance(error, Failure) and worth(error))
    return await tenacity.AsyncRetrying(clock.sleep, stop, wait, wanted, reraise=True)(once)


async def retry_if_complete(
    clock: Clock, attempt: Callable[[], Awaitable[T]], worth: Callable[[Failure], bool]
) -> T:
    """Retry only in a `complete:true` command, and only until its deadline."""
    left = current().wait_left(clock)
    times = COMPLETE_RETRIES if left else 0
    return await retry(clock, attempt, times=times, pause=0.5, worth=worth, seconds=left)
