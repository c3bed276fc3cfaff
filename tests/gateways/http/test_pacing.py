import asyncio

from tests.support.waiting import until
from toolrooms.gateways.http.pacing import REQUESTS_AT_ONCE, Paced


async def test_a_burst_begins_a_few_at_a_time_in_order_and_waits_for_no_answer():
    begun, answer = [], asyncio.Event()

    async def app(scope, receive, send):
        begun.append(scope)
        await answer.wait()

    paced = Paced(app)
    burst = asyncio.gather(*(paced(n, None, None) for n in range(50)))
    await asyncio.sleep(0)
    assert len(begun) == REQUESTS_AT_ONCE
    await until(lambda: begun == list(range(50)))
    answer.set()
    await burst
