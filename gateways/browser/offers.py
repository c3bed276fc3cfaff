"""What the buttons and pictures of recent replies stand for. It outlasts a reload of the page."""

import asyncio
import secrets
from collections import deque
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import Response

from toolrooms.engine.failures import Failure
from toolrooms.engine.scope import SCOPE, Scope
from toolrooms.world.session import Clicked
from toolrooms.world.state.entity import Entity, LastSearch, ShownHit
from toolrooms.world.view import Link
from toolrooms.world.world import World

MAX_OFFERS = 50
KEPT_SECONDS = 600.0
MAX_PICTURE_BYTES = 8 * 2**20
FETCHES_PER_PICTURE = 3
PICTURES_AT_ONCE = 8
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


@dataclass(slots=True)
class Offer:
    """Of one reply."""

    state: Clicked
    key: str = field(default_factory=secrets.token_urlsafe)
    links: list[Link] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    fetched: int = 0

    def add_link(self, link: Link) -> int:
        self.links.append(link)
        return len(self.links) - 1

    def add_picture(self, url: str) -> int:
        self.pictures.append(url)
        return len(self.pictures) - 1

    def clicked(self, place: int | None) -> Clicked:
        """For one of its links, or else for one of its next steps."""
        if place is None or not 0 <= place < len(self.links):
            return self.state
        link, last = self.links[place], self.state.last_search
        hit = last.numbered().get(link.number) if last else None
        if hit and (hit.url, hit.bound) == (link.url, link.bound):
            return self.state
        # The reply made no list of its own, as a macro's earlier step or `markets` does not.
        alone = ShownHit(link.url, "", number=link.number, bound=link.bound)
        return Clicked(LastSearch(link.bound, (alone,)), None)


class Offers:
    """An entity's are kept while it has a tab, and for a while after."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._of: dict[Entity, deque[Offer]] = {}
        self._expiry: dict[Entity, asyncio.TimerHandle] = {}
        self._by_key: dict[str, tuple[Entity, Offer]] = {}
        self._fetching = asyncio.Semaphore(PICTURES_AT_ONCE)

    def keep(self, entity: Entity, offer: Offer) -> None:
        kept = self._of.setdefault(entity, deque())
        kept.append(offer)
        self._by_key[offer.key] = (entity, offer)
        if len(kept) > MAX_OFFERS:
            del self._by_key[kept.popleft().key]

    def find(self, entity: Entity, key: str) -> Offer | None:
        owner, offer = self._by_key.get(key, (None, None))
        return offer if owner is entity else None

    def tab_closed(self, entity: Entity) -> None:
        if timer := self._expiry.get(entity):
            timer.cancel()
        self._expiry[entity] = asyncio.get_running_loop().call_later(
            KEPT_SECONDS, self._expire, entity
        )

    def _expire(self, entity: Entity) -> None:
        del self._expiry[entity]
        if not any(session.door == "browser" for session in entity.sessions):
            for offer in self._of.pop(entity, ()):
                del self._by_key[offer.key]

    async def picture(self, request: Request) -> Response:
        """Fetched here, through the guard, so that the page asks nothing of other sites."""
        entity, offer = self._by_key.get(request.path_params["key"], (None, None))
        place = request.path_params["place"]
        if not (entity and offer and place < len(offer.pictures)):
            return Response(status_code=404)
        if offer.fetched >= FETCHES_PER_PICTURE * len(offer.pictures):
            return Response(status_code=429)
        offer.fetched += 1
        world = self._world
        lock = world.time_lock(entity, world.layout.rooms[entity.room])
        token = SCOPE.set(Scope(entity=entity.id, bound=lock))
        try:
            async with self._fetching:
                got = await world.tools.http.fetch(
                    offer.pictures[place], max_bytes=MAX_PICTURE_BYTES
                )
        except Failure:
            return Response(status_code=502)
        finally:
            SCOPE.reset(token)
        kind = got.headers.get("content-type", "").partition(";")[0].strip().lower()
        if got.status != 200 or got.capped or kind not in _PICTURE_TYPES:
            return Response(status_code=502)
        headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "private, max-age=3600"}
        return Response(got.body, media_type=kind, headers=headers)
