import gc
import sys
import weakref

import pytest

from engine.garbage import MAX_UNFROZEN, GarbageCollection, unfrozen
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
    collection, kept = GarbageCollection(lambda: 0), Ring(MAX_UNFROZEN)
    collection.check()
    assert unfrozen() < len(kept.parts) // 10


@pytest.mark.parametrize(("online", "freed"), [(0, True), (100_000, False)])
def test_frozen_garbage_is_freed_when_nobody_online_explains_the_memory(online, freed):
    collection, dead = GarbageCollection(lambda: online), Ring(MAX_UNFROZEN)
    collection.check()
    dead = weakref.ref(dead)
    growth = Ring(MAX_UNFROZEN), [object() for _ in range(2 * sys.getallocatedblocks())]
    collection.check()
    assert growth and (dead() is None) == freed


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
