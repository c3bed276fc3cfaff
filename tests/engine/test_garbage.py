import gc
import sys
from types import ModuleType

import pytest

from toolrooms.engine.garbage import BLOCKS_EACH, collect_fully_on_growth


@pytest.fixture
def online():
    thresholds, callbacks, online = gc.get_threshold(), gc.callbacks[:], []
    collect_fully_on_growth(online)
    gc.collect()
    yield online
    gc.callbacks[:] = callbacks
    gc.set_threshold(*thresholds)
    gc.unfreeze()


def full_collections():
    return gc.get_stats()[2]["collections"]


@pytest.mark.parametrize("cycles", [False, True])
def test_a_full_collection_waits_for_memory_to_grow(online, cycles):
    before = full_collections()
    for _ in range(max(400, sys.getallocatedblocks() // 10_000)):
        queue = [[] for _ in range(5000)]
        for one in queue if cycles else ():
            one.append(one)
        gc.collect(1)  # They outlive the young collections, as a slow request does.
        queue.clear()
    assert (full_collections() > before) == cycles


def test_a_crowd_causes_no_full_collection(online):
    before = full_collections()
    for _ in range(max(5000, sys.getallocatedblocks() // BLOCKS_EACH)):
        online.append([[] for _ in range(BLOCKS_EACH // 2)])
    assert full_collections() == before


def test_a_library_that_is_loaded_later_causes_no_full_collection(online, monkeypatch):
    before, size = full_collections(), max(2 * 10**6, sys.getallocatedblocks()) // 1000
    for n in range(1000):
        monkeypatch.setitem(sys.modules, f"library.part{n}", module := ModuleType("part"))
        module.contents = [[] for _ in range(size)]
    assert full_collections() == before
