"""What an entity's `read N` and `pin N` refer to, in a form that can be stored."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from toolrooms.engine.failures import NotFound
from toolrooms.world.state.entity import Entity, LastSearch, ShownHit


def hit_numbered(last: LastSearch | None, number: int) -> ShownHit:
    """Raises NotFound, which says what the numbers are."""
    hits = last.numbered() if last else {}
    if not hits:
        raise NotFound("You have no numbered results. Search first.")
    if number not in hits:
        raise NotFound(f"The last list that you were shown has {min(hits)} to {max(hits)}.")
    if not hits[number].url:
        raise NotFound(f"Entry {number} is a note, which has no page.")
    return hits[number]


class LastShown(BaseModel, defer_build=True):
    hits: tuple[ShownHit, ...] = ()
    bound: datetime | None = None
    page: tuple[ShownHit, datetime | None] | None = None

    @classmethod
    def to(cls, entity: Entity) -> Self:
        """Hits that are no web pages are left out, since only a function can open them."""
        last = entity.last_search
        if last is None or last.open:
            return cls(page=entity.last_page)
        return cls(hits=last.hits, bound=last.bound, page=entity.last_page)

    def restore(self, entity: Entity) -> None:
        entity.last_search = LastSearch(self.bound, self.hits) if self.hits else None
        entity.last_page, entity.more = self.page, None
