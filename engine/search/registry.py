"""Every provider, built in or installed, put together as one orchestrator."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from engine.search.families import Families
from engine.search.installed import installed, installed_check
from engine.search.names import Spec, parse_engine
from engine.search.orchestrator import Orchestrator
from engine.search.pool import Pool
from engine.search.provider_calls import ProviderCalls
from engine.search.routing import Router
from engine.search_providers.alphaxiv import AlphaXiv
from engine.search_providers.commons import Commons
from engine.search_providers.deepseek import DeepSeek
from engine.search_providers.duckduckgo import DuckDuckGo
from engine.search_providers.endpoint import Endpoint
from engine.search_providers.exa import Exa
from engine.search_providers.exa_mcp import ExaMcp
from engine.search_providers.gdelt import Gdelt
from engine.search_providers.hn import HackerNews
from engine.search_providers.jina import Jina
from engine.search_providers.openrouter import OpenRouter
from engine.search_providers.perplexity import Perplexity, Sonar
from engine.search_providers.provider import Provider
from engine.search_providers.searxng import Searxng
from engine.search_providers.semantic_scholar import SemanticScholar
from engine.search_providers.serper import Serper
from engine.search_providers.tavily import Tavily
from engine.settings import Settings

if TYPE_CHECKING:
    from engine.tools import Tools


def orchestrator(tools: "Tools") -> Orchestrator:
    settings, families = tools.settings, Families(tools.store)
    pool = Pool(settings.redact(settings.searxng_url or ""), tools.store, tools.clock, families)
    apis: dict[str, Callable[[Settings, Spec], Provider]] = {
        "tavily": Tavily,
        "exa": Exa,
        "exa-mcp": ExaMcp,
        "searxng": lambda settings, spec: Searxng(settings, spec, pool),
        "endpoint": Endpoint,
        "deepseek": DeepSeek,
        "serper": Serper,
        "jina": Jina,
        "perplexity": lambda settings, spec: (Sonar if spec.model else Perplexity)(settings, spec),
        "openrouter": OpenRouter,
        "alphaxiv": AlphaXiv,
        "semantic-scholar": SemanticScholar,
        "commons": Commons,
    }

    def make(spec: Spec) -> Provider:
        return apis[spec.backend](settings, spec)

    providers = [DuckDuckGo(), Gdelt(), tools.wikipedia, HackerNews(), tools.arxiv, tools.wayback]
    providers += [make(parse_engine(name)) for name in (*apis, "searxng:news", "searxng:images")]
    added = installed(settings, {provider.name for provider in providers})
    tools.checkers.append(lambda: (installed_check(tools, provider) for provider in added))
    router = Router([*providers, *added], make, settings.search_backends)
    return Orchestrator(
        router, ProviderCalls(tools.http, tools.source_calls, tools.spend), families, pool
    )
