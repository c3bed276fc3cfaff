"""The search kit's help and schemas, fitted to a room's own engines and order."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field, create_model

from toolrooms.engine.search_providers.provider import Sort
from toolrooms.world.rooms.search.asking import Language, Order
from toolrooms.world.rooms.search.finding import search
from toolrooms.world.rooms.search.hits import Engines
from toolrooms.world.rooms.search.reading import wiki
from toolrooms.world.verb import Args, Verb


@lru_cache
def sorted_by(sort: Sort) -> Verb:
    """`search`, with another default order."""
    if sort == "relevance":
        return search
    base: type[Args] = search.args
    fields: dict[str, Any] = {"sort": (Order, sort)}
    return replace(search, args=create_model(base.__name__, __base__=base, **fields))


def described_for(verb: Verb, engines: tuple[str, ...]) -> Verb | None:
    """The verb with help that names the room's engines, or None if it needs no change."""
    listed = ", ".join(engines)
    if verb.handler is search.handler:
        args = _redescribed(verb.args, "engine", Engines, f"Only some of: {listed}.")
        about = f"Search {listed}.\n\nWith before:, nothing later is shown."
        return replace(verb, help=about, args=args)
    if verb.handler is wiki.handler and "wikipedia" not in map(str.lower, engines):
        args = _redescribed(wiki.args, "lang", Language, "Its language, as a code such as `de`.")
        about = "Read an article of this room's sources by its title, now or as it stood on a date."
        return replace(verb, help=about, args=args)
    return None


@lru_cache(maxsize=256)
def _redescribed(args: type[Args], option: str, kind: Any, about: str) -> type[Args]:
    fields: dict[str, Any] = {option: (kind, Field("", description=about))}
    return create_model(args.__name__, __base__=args, **fields)
