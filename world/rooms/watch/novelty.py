"""Which hits of a watch's run are new, and not merely unseen."""

import hashlib
from datetime import datetime, timedelta

from pydantic import BaseModel

from toolrooms.engine.search.fusion import identity
from toolrooms.engine.search_providers.provider import Hit
from toolrooms.world.rooms.search.hits import Hits

MAX_REMEMBERED = 2000
INDEXING_LAG = timedelta(days=2)
"""An engine may first list a page this long after its date."""
_SCREENFUL = 8


class Known(BaseModel, defer_build=True):
    """What a watch has met so far."""

    seen: list[bytes] = []
    since: datetime | None = None
    """When the watch began. A record of release 0.1.0 has only `seen`."""
    heard: list[str] = []
    """The engines that have answered it."""
    whole: bool = False
    """Its last run saw every match, as it can in a corpus."""

    def new_among(self, found: Hits, last_run: datetime) -> list[Hit]:
        seen = set(self.seen)
        return [
            hit
            for place, hit in enumerate(found.results)
            if _digest(hit) not in seen and self._is_new(hit, place, self.since or last_run)
        ]

    def _is_new(self, hit: Hit, place: int, since: datetime) -> bool:
        if self.since:
            comparable = any(engine in self.heard for engine in hit.engines)
        else:
            comparable = place < _SCREENFUL  # Release 0.1.0 looked no further.
        if not comparable:  # With no earlier answer to compare with, only its date can tell.
            return hit.published is not None and hit.published > since
        return self.whole or hit.published is None or hit.published > since - INDEXING_LAG

    def learn(self, found: Hits, last_run: datetime) -> None:
        latest = dict.fromkeys(map(_digest, found.results))
        self.seen = [*(one for one in self.seen if one not in latest), *latest][-MAX_REMEMBERED:]
        self.since = self.since or last_run
        self.heard = list(dict.fromkeys([*self.heard, *found.engines]))
        met = sum(1 + hit.copies for hit in found.results)
        self.whole = found.total is not None and met >= found.total


def _digest(hit: Hit) -> bytes:
    return hashlib.blake2b(identity(hit.url).encode(errors="replace"), digest_size=8).digest()
