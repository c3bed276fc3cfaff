"""All search providers, built in or installed through entry points, by name."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from inspect import signature
from pkgutil import resolve_name
from typing import get_args

from toolrooms.engine.access import Mountable, is_allowed
from toolrooms.engine.observability.logs import log
from toolrooms.engine.search_providers.provider import Category, Hit, Provider, Query
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import suggestion
from toolrooms.engine.web.client import Http

ENTRY_POINTS = "toolrooms.search_providers"
CATEGORIES: tuple[Category, ...] = get_args(Category)
# In `engine.search_providers`. The web engines with no date rule form the chain, in this order.
BUILT_IN = (
    "gdelt:Gdelt",
    "wikipedia:Wikipedia",
    "hn:HackerNews",
    "arxiv:Arxiv",
    "wayback:Wayback",
    "tavily:Tavily",
    "exa:Exa",
    "searxng:Searxng",
    "duckduckgo:DuckDuckGo",
    "exa_mcp:ExaMcp",
    "endpoint:Endpoint",
    "deepseek:DeepSeek",
    "serper:Serper",
    "jina:Jina",
    "perplexity:Perplexity",
    "openrouter:OpenRouter",
    "alphaxiv:AlphaXiv",
    "semantic_scholar:SemanticScholar",
    "commons:Commons",
)


class UnknownEngine(ValueError):
    """No provider has that name, as opposed to a known one with a wrong mode."""


class Broken(Provider):
    """A placeholder for a provider that failed to load, so that using it reports the cause."""

    category = "web"

    def __init__(self, name: str, cause: str) -> None:
        self.name, self.cause = name, cause

    def unsuited(self, query: Query) -> str:
        return self.cause

    async def search(self, query: Query, http: Http) -> list[Hit]:
        raise AssertionError("it is never suited")


class Registry:
    def __init__(
        self,
        settings: Settings | None = None,
        corpus: Callable[[str], Provider] | None = None,
        **parts: object,
    ) -> None:
        """A built-in provider is passed the `parts` that its constructor names.

        With no arguments, it serves to check names and read declarations, and not to search.
        """
        self._settings, self._corpus = settings or Settings.model_construct(), corpus
        self._parts = {"settings": self._settings, **parts}

    @cached_property
    def built_in(self) -> list[Provider]:
        """Made on first use, since start-up should not wait for their modules."""
        classes = (resolve_name(f"toolrooms.engine.search_providers.{path}") for path in BUILT_IN)
        return [
            make(**{name: self._parts.get(name) for name in signature(make).parameters})
            for make in classes
        ]

    @cached_property
    def listed(self) -> dict[str, Provider]:
        """The providers that `sources` lists and that categories choose from."""
        modes = [p.variant(p.name, mode) for p in self.built_in for mode in p.listed_modes]
        listed = {provider.name: provider for provider in self.built_in + modes}
        for point in entry_points(group=ENTRY_POINTS):
            provider = self._installed(point, listed)
            listed[provider.name] = provider
        return listed

    def named(self, typed: str) -> Provider:
        """The provider of that name. Raises ValueError, or a Failure for a missing corpus."""
        name, colon, mode = typed.strip().partition(":")
        name = name.lower()
        if self._corpus and is_corpus(typed):
            return self._corpus(mode)
        others = {other: p for p in self.built_in for other in p.other_names}
        if provider := self.listed.get(name) or others.get(name):
            return provider.variant(name, mode if colon else None)
        near = suggestion(name, [*self.listed, *others, *CATEGORIES])
        raise UnknownEngine(f"there is no engine {name[:60]}.{near}")

    def check(self, names: Iterable[str]) -> None:
        """Raise ValueError for an unknown name.

        Corpora are not checked: they may be built later.
        """
        for name in names:
            if not is_corpus(name):
                self.named(name)

    def chain(self) -> list[Provider]:
        """The fallback chain: `search_backends`, or else the configured web engines in order."""
        if order := self._settings.search_backends:
            usable = (self.named(name) for name in order if not _is_closed_corpus(name))
            return list({provider.name: provider for provider in usable}.values())
        return [p for p in self.built_in if p.category == "web" and not (p.bound_rule or p.missing)]

    def date_strict(self) -> list[Provider]:
        return [provider for provider in self.listed.values() if provider.bound_rule]

    def index_of(self, name: str) -> str:
        """The index that an engine is known to share with others, or else its own name."""
        provider = self.listed.get(name.partition(":")[0])
        return provider.shared_index if provider and provider.shared_index else name

    def _installed(self, point: EntryPoint, taken: Collection[str]) -> Provider:
        name = point.name.lower()
        try:
            if name in (*taken, *CATEGORIES):
                name = f"{name} ({point.module})"
                raise ValueError("a built-in engine or category has its name")
            make = point.load()
            provider = make(self._settings) if signature(make).parameters else make()
            if not isinstance(provider, Provider) or provider.category not in CATEGORIES:
                raise TypeError("it must make a Provider with one of the five categories")
        except Exception as error:  # Another package's module may raise anything.
            cause = self._settings.redact(f"it did not load: {type(error).__name__}: {error}")
            log.warning("search provider not loaded", provider=name, cause=cause)
            return Broken(name, cause)
        provider.name = name
        return provider


def is_corpus(name: str) -> bool:
    prefix, _, rest = name.partition(":")
    return prefix.lower() == "corpus" and bool(rest)


def corpus_names(engines: Iterable[str]) -> list[str]:
    """The NAME of each `corpus:NAME` among the engines."""
    return [name.partition(":")[2] for name in engines if is_corpus(name)]


def _is_closed_corpus(name: str) -> bool:
    return is_corpus(name) and not is_allowed(Mountable.corpus(name.partition(":")[2]))


def split_engines(given: str | Sequence[object]) -> tuple[str, ...]:
    """Names from a list, or from text with commas or blanks between them."""
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    return tuple(text.replace("semantic scholar", "semantic-scholar").replace(",", " ").split())
