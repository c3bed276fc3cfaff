"""When to collect garbage in a server. A collection stops everything for as long as it scans."""

import gc
import sys

YOUNG_THRESHOLDS = (1000, 30)
"""New objects are scanned often, while they are few."""
FULL_THRESHOLD = 100
"""A full collection, which scans everything, waits for about three million new objects."""
FULL_GROWTH = 1.25
"""It also waits until memory is so many times what the last one left."""
_NEVER = 2**31 - 1


def tune_collector() -> None:
    """For the whole process, so a program that embeds a world keeps its own settings."""
    blocks_kept = 0

    # Python counts new objects and not growth, so a queue that fills and empties would cause
    # full collections that find nothing.
    def after_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal blocks_kept
        if phase == "stop" and info["generation"]:
            blocks = sys.getallocatedblocks()
            if info["generation"] == 2:
                blocks_kept = blocks
            grown = blocks >= FULL_GROWTH * blocks_kept
            gc.set_threshold(*YOUNG_THRESHOLDS, FULL_THRESHOLD if grown else _NEVER)

    gc.set_threshold(*YOUNG_THRESHOLDS, FULL_THRESHOLD)
    gc.callbacks.append(after_collection)
