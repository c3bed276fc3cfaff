"""Every data source. Each declares the rest about itself."""

from functools import cached_property
from pkgutil import resolve_name
from typing import TypeVar

from toolrooms.engine.data_sources.source import DataSource
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.web.client import Http

# In `engine.data_sources`, in the order in which they are shown.
BUILT_IN = (
    "polymarket:Polymarket",
    "kalshi:Kalshi",
    "odds:Odds",
    "fred:Fred",
    "bls:Bls",
)

S = TypeVar("S")


class DataSources:
    def __init__(self, settings: Settings, http: Http, source_calls: SourceCalls) -> None:
        self._parts = (settings, http, source_calls)

    @cached_property
    def listed(self) -> list[DataSource]:
        """Made on first use, since start-up should not wait for their modules."""
        return [
            resolve_name(f"toolrooms.engine.data_sources.{path}")(*self._parts) for path in BUILT_IN
        ]

    def of_type(self, kind: type[S]) -> S:
        return next(source for source in self.listed if isinstance(source, kind))
