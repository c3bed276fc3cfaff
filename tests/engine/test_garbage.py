import gc
import sys
import weakref
from itertools import count

import pytest

from engine.garbage import (
    GROWTH_AT_MOST,
    GROWTH_IN_A_LULL,
    LULL_CHECKS,
    MAX_SCANNED,
    MAX_UNFROZEN,
    GarbageCollection,
    unfrozen,
)
from tests.support.waiting import until


class Ring:
    def __init__(self, size):
        self.parts = [[self] for _ in range(size)]


@pytest.fixture(autouse=True)
def frozen():
    gc.freeze()
    yield
    gc.unfreeze()


def test_survivors_in_bulk_are_not_scanned_again():
    collection, kept = GarbageCollection(lambda: 0, lambda: 0), Ring(MAX_UNFROZEN)
    collection.check()
    assert unfrozen() < len(kept.parts) // 10


@pytest.mark.parametrize(("size", "freed"), [(MAX_UNFROZEN, True), (MAX_SCANNED, False)])
def test_too_many_at_once_are_not_scanned(size, freed):
    collection, ring = GarbageCollection(lambda: 0, lambda: 0), Ring(size)
    gc.collect()
    ring = weakref.ref(ring)
    collection.check()
    assert (ring() is None) == freed


@pytest.mark.parametrize(
    ("online", "busy", "growth", "freed"),
    [
        (0, False, GROWTH_IN_A_LULL, True),
        (100_000, False, GROWTH_IN_A_LULL, False),
        (0, True, GROWTH_IN_A_LULL, False),
        (0, True, GROWTH_AT_MOST, True),
    ],
)
def test_unexplained_memory_is_scanned_in_a_lull_or_at_its_limit(online, busy, growth, freed):
    commands = count(step=busy)
    collection, dead = GarbageCollection(lambda: online, commands.__next__), Ring(MAX_UNFROZEN)
    blocks = sys.getallocatedblocks()
    collection.check()
    dead = weakref.ref(dead)
    grown = Ring(MAX_UNFROZEN), [object() for _ in range(growth * blocks)]
    for _ in range(LULL_CHECKS):
        collection.check()
    assert grown and (dead() is None) == freed


@pytest.mark.parametrize("quits", [True, False])
async def test_a_frozen_telnet_connection_is_freed_when_it_ends(ada, game, quits):
    await ada("look")
    (connection,) = game.server.telnet.door.connections
    (session,) = game.server.world.online["ada"].sessions
    held = [weakref.ref(one) for one in (connection, connection.telnet, connection.input, session)]
    del connection, session
    gc.freeze()
    if quits:
        await ada("quit")
    ada.wire.close()
    await until(lambda: not any(one() for one in held))
