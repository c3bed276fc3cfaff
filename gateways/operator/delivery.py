"""Carrying out an order: by the server if it is running, else straight in its store."""

import asyncio
import time
from contextlib import closing
from typing import Any

from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.store import Store, require_store
from toolrooms.gateways.operator import orders
from toolrooms.gateways.operator.door import send_order
from toolrooms.world.accounts.offline import OfflineAccounts
from toolrooms.world.loading.origin import data_folder

BUSY_SECONDS = 3


def deliver(settings: Settings, order: orders.Order, arguments: dict[str, Any]) -> str:
    """The order's answer. Only adding an account makes a store where there is none."""
    folder, deadline = data_folder(settings), time.monotonic() + BUSY_SECONDS
    if order is not orders.add:
        require_store(folder)
    while (text := send_order(folder, order, arguments)) is None:
        try:
            store = Store(folder)
        except SetupError:
            # A server that is starting, or another such command, may hold the folder.
            if time.monotonic() > deadline or not folder.is_dir():
                raise
            time.sleep(0.1)
        else:
            with closing(store):
                return asyncio.run(_in_store(store, settings, order, arguments))
    return text


async def _in_store(
    store: Store, settings: Settings, order: orders.Order, arguments: dict[str, Any]
) -> str:
    return await order(OfflineAccounts(store, settings), **arguments)
