"""When to collect garbage in a server. A collection stops everything for as long as it scans.

These settings hold for the whole process, so a program that embeds a world keeps its own.
"""

import gc
import sys
from collections.abc import Sized

GC_THRESHOLDS = (1000, 3, 300)
"""New objects are scanned often, while they are few; all of them only after 1.5 million more."""
FULL_GROWTH = 1.25
"""A full collection also waits until memory is so many times what the last one left."""
BLOCKS_EACH = 400
"""The growth, in Python's memory blocks, that an entity online explains."""
LIBRARY_MODULES = 50
"""So many new modules mean that a library has been loaded on its first use."""
_NEVER = 2**31 - 1


def collect_fully_on_growth(online: Sized) -> None:
    """Call it once the server has started.

    Python counts new objects and not growth, so a crowd that comes and goes, or a queue that fills
    and empties, would cause full collections that find nothing.
    """
    gc.freeze()  # What start-up loaded stays, so no later collection need scan it.
    kept, most_online, modules = sys.getallocatedblocks(), 0, len(sys.modules)

    def after_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal kept, most_online, modules
        if phase == "stop" and info["generation"]:
            blocks, most_online = sys.getallocatedblocks(), max(most_online, len(online))
            if info["generation"] == 2:
                kept, most_online = blocks, 0
            if len(sys.modules) >= modules + LIBRARY_MODULES:
                gc.freeze()  # It stays too, and a model's SDK alone would take 0.3 s to scan.
                kept, most_online, modules = blocks, 0, len(sys.modules)
            grown = blocks > FULL_GROWTH * kept + BLOCKS_EACH * most_online
            young, middle, full = GC_THRESHOLDS
            gc.set_threshold(young, middle, full if grown else _NEVER)

    gc.callbacks.append(after_collection)
