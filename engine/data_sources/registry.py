"""Every data source. Each declares the rest about itself."""

from pkgutil import resolve_name
from typing import TypeVar

from engine.data_sources.source import DataSource
from engine.settings import Settings
from engine.upstream.source_calls import SourceCalls
from engine.web.client import Http

# In `engine.data_sources`, in the order in which they are shown.
BUILT_IN = (
    "polymarket:Polymarket",
    "kalshi:Kalshi",
    "odds:Odds",
    "fred:Fred",
    "bls:Bls",
)

S = TypeVar("S")


def built_in() -> list[type[DataSource]]:
    return [resolve_name(f"engine.data_sources.{path}") for path in BUILT_IN]


def key_variables() -> dict[str, str]:
    """Each key's variable, and the source that reads it."""
    return {kind.key_variable: kind.name for kind in built_in() if kind.key_variable}


class DataSources:
    def __init__(self, settings: Settings, http: Http, source_calls: SourceCalls) -> None:
        self.listed = [kind(settings, http, source_calls) for kind in built_in()]

    def of_type(self, kind: type[S]) -> S:
        return next(source for source in self.listed if isinstance(source, kind))
