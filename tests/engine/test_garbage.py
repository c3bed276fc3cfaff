import gc
import sys

import pytest

from toolrooms.engine.garbage import tune_collector


@pytest.fixture
def tuned():
    thresholds, callbacks = gc.get_threshold(), gc.callbacks[:]
    gc.freeze()
    tune_collector()
    yield
    gc.callbacks[:] = callbacks
    gc.set_threshold(*thresholds)
    gc.unfreeze()


@pytest.mark.parametrize("cycles", [False, True])
def test_a_full_collection_waits_for_memory_to_grow(tuned, monkeypatch, cycles):
    monkeypatch.setattr("toolrooms.engine.garbage.FULL_THRESHOLD", 2)
    gc.collect()
    before = gc.get_stats()[2]["collections"]
    for _ in range(sys.getallocatedblocks() // 10_000):
        queue = [[] for _ in range(5000)]
        for one in queue if cycles else ():
            one.append(one)
        gc.collect(1)  # They outlive the young collections, as a slow request does.
        queue.clear()
    assert (gc.get_stats()[2]["collections"] > before) == cycles
