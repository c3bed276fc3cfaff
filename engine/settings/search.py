"""Settings of the search backends."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from toolrooms.engine.settings.core import Key, Names, Url, vendor

SEARCH_MODEL = "openai/gpt-5.6-luna"


def check_model(text: str) -> str:
    if not re.fullmatch(r"[\w~][\w.:/~-]{0,119}", text, re.ASCII):
        raise ValueError(f"{text[:60]!r} is not a model's name.")
    return text


class SearchSettings:
    """Web search"""

    search_backends: Names = Field(
        (), description="The web chain, in order and with commas, in place of the usual one."
    )
    tavily_api_key: Key | None = vendor("TAVILY_API_KEY", "Tavily.")
    exa_api_key: Key | None = vendor("EXA_API_KEY", "Exa's REST API.")
    searxng_url: Url | None = vendor("SEARXNG_URL", "Your SearXNG instance, with JSON turned on.")
    deepseek_api_key: Key | None = vendor("DEEPSEEK_API_KEY", "DeepSeek Search.")
    serper_api_key: Key | None = vendor("SERPER_API_KEY", "Serper.")
    jina_api_key: Key | None = vendor("JINA_API_KEY", "Jina; its search needs a key.")
    perplexity_api_key: Key | None = vendor("PERPLEXITY_API_KEY", "Perplexity and `sonar:`.")
    openrouter_api_key: Key | None = vendor(
        "OPENROUTER_API_KEY", "OpenRouter's web search and models."
    )
    semantic_scholar_api_key: Key | None = vendor(
        "SEMANTIC_SCHOLAR_API_KEY", "Semantic Scholar; without one it is often throttled."
    )
    search_model: Annotated[str, AfterValidator(check_model)] = Field(
        SEARCH_MODEL, description="The model for an OpenRouter search that names none."
    )
    search_endpoint_url: Url | None = Field(
        None, description="The full search URL of a self-hosted `endpoint` backend."
    )
    endpoint_api_key: Key | None = Field(None, description="The endpoint's key, if it needs one.")
    search_probe: bool = Field(
        False, description="`on` probes SearXNG's engines and reads reference pages."
    )
    search_probe_seconds: float = Field(60, ge=0.01, description="Time between two probes.")
