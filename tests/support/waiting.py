"""Waiting for something that another task or process brings about."""

import asyncio


async def until(condition):
    async with asyncio.timeout(40):
        while not condition():
            await asyncio.sleep(0.005)
