"""Providers that other packages add through an entry point."""

from collections.abc import Collection
from importlib.metadata import EntryPoint, entry_points
from inspect import signature
from typing import TYPE_CHECKING, get_args

from engine.observability.logs import log
from engine.observability.readiness import Check
from engine.search.checks import backend_check
from engine.search.names import ENTRY_POINTS
from engine.search_providers.provider import Category, Hit, Provider, Query
from engine.settings import Settings
from engine.web.client import Http

if TYPE_CHECKING:
    from engine.tools import Tools


class _Broken(Provider):
    """Stands in for one that did not load, so that naming it gives the cause."""

    category = "web"

    def __init__(self, name: str, cause: str) -> None:
        self.name, self.cause = name, cause

    def unsuited(self, query: Query) -> str:
        return self.cause

    async def search(self, query: Query, http: Http) -> list[Hit]:
        raise AssertionError("it is never suited")


def installed(settings: Settings, taken: Collection[str]) -> list[Provider]:
    providers = []
    for point in entry_points(group=ENTRY_POINTS):
        name = point.name.lower()
        try:
            if name in (*taken, *get_args(Category)):
                name = f"{name} ({point.module})"
                raise ValueError("a built-in engine or category has its name")
            providers.append(_load(point, settings))
        except Exception as error:  # Another package's module may raise anything.
            cause = settings.redact(f"it did not load: {type(error).__name__}: {error}")
            log.warning("search provider not loaded", provider=name, cause=cause)
            providers.append(_Broken(name, cause))
    return providers


def _load(point: EntryPoint, settings: Settings) -> Provider:
    make = point.load()
    provider = make(settings) if signature(make).parameters else make()
    if not isinstance(provider, Provider) or provider.category not in get_args(Category):
        raise TypeError("it must make a Provider with one of the five categories")
    provider.name = point.name.lower()
    return provider


def installed_check(tools: "Tools", provider: Provider) -> Check:
    if isinstance(provider, _Broken):
        fix = "Mend or uninstall its package."
        return Check(name=provider.name, state="degraded", detail=provider.cause, fix=fix)
    return backend_check(tools, provider.name, provider.missing)
