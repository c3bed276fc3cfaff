"""Engine names and their modes. It imports no provider, so settings can check a name cheaply."""

import re
from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import NamedTuple

from engine.text import suggestion

ENTRY_POINTS = "toolrooms.search_providers"
DATE_STRICT = ("gdelt", "wikipedia", "hn", "arxiv", "wayback")
KEYLESS = (*DATE_STRICT, "duckduckgo", "exa-mcp", "alphaxiv", "semantic-scholar", "commons")
NEEDS = {
    "tavily": "tavily_api_key",
    "exa": "exa_api_key",
    "searxng": "searxng_url",
    "endpoint": "search_endpoint_url",
    "deepseek": "deepseek_api_key",
    "serper": "serper_api_key",
    "jina": "jina_api_key",
    "perplexity": "perplexity_api_key",
    "openrouter": "openrouter_api_key",
}
"""The setting without which a backend is not asked."""
WEB_CHAIN = (
    *("tavily", "exa", "searxng", "duckduckgo", "endpoint"),
    *("deepseek", "serper", "jina", "perplexity", "openrouter"),
)

# Dollars for one search of up to ten results. The first mode is the default.
TAVILY_MODES = {"basic": 0.008, "advanced": 0.016}
_EXA = {"auto": 0.007, "instant": 0.007, "fast": 0.007}
_EXA |= {"deep-lite": 0.012, "deep": 0.012, "deep-reasoning": 0.015}
EXA_MODES = _EXA | {"neural": 0.007, "lite": 0.004}
OPENROUTER_ENGINES = {
    "exa": _EXA,
    "native": {"": 0.01},
    "parallel": {"basic": 0.005, "advanced": 0.005, "turbo": 0.001, "fast": 0.001},
    "perplexity": {"": 0.005},
    "firecrawl": {"": 0.005},
}

_MODES = {
    "tavily": tuple(TAVILY_MODES),
    "exa": tuple(EXA_MODES),
    "searxng": ("news", "images"),
}
_ALIASES = {
    "semanticscholar": "semantic-scholar",
    "semantic_scholar": "semantic-scholar",
    "exa_mcp": "exa-mcp",
    "ddg": "duckduckgo",
    "wikimedia": "commons",
    "openrouter-web": "openrouter",
}
_MODEL = re.compile(r"[\w~][\w.:/~-]{0,119}", re.ASCII)


class UnknownEngine(ValueError):
    """No backend has that name, as opposed to a known one with a wrong mode."""


class Spec(NamedTuple):
    name: str
    """The usual spelling of the whole."""
    backend: str
    """Whose key, health record and bill it shares."""
    mode: str = ""
    model: str = ""
    engine: str = ""


def split_engines(given: str | Iterable[object]) -> tuple[str, ...]:
    """Names from a list, or from text with commas or blanks between them."""
    text = given if isinstance(given, str) else ",".join(map(str, given))
    return tuple(text.replace("semantic scholar", "semantic-scholar").replace(",", " ").split())


def parse_engine(typed: str) -> Spec:
    """A built-in engine. Raises ValueError."""
    head, colon, rest = typed.strip().partition(":")
    head = _ALIASES.get(head.lower(), head.lower())
    if head == "sonar":
        model = check_model(rest if colon else "sonar")
        return Spec(f"sonar:{model}", "perplexity", model=model)
    if head not in (*KEYLESS, *NEEDS):
        known = [*KEYLESS, *NEEDS, "sonar"]
        raise UnknownEngine(f"there is no engine {head[:60]}.{suggestion(head, known)}")
    if not colon:
        return Spec(head, head)
    if head == "openrouter":
        return _openrouter(rest)
    mode = _one_of(rest, _MODES.get(head, ()), f"{head} has no mode")
    return Spec(f"{head}:{mode}", head, mode)


def check_engine(name: str) -> str:
    """The usual spelling of a built-in, corpus or installed engine. Raises ValueError."""
    head, _, rest = name.partition(":")
    if head.lower() == "corpus" and rest:
        return f"corpus:{rest}"
    try:
        return parse_engine(name).name
    except UnknownEngine:
        if name.lower() in (point.name.lower() for point in entry_points(group=ENTRY_POINTS)):
            return name.lower()
        raise


def _openrouter(rest: str) -> Spec:
    """`MODEL@ENGINE:MODE`, of which the model or the engine may be left out."""
    model, at, how = rest.partition("@")
    if not at and "/" not in model:  # Every model there is `vendor/name`.
        model, how = "", rest
    if not (at or how):
        return Spec(f"openrouter-web:{check_model(model)}", "openrouter", model=model)
    engine, colon, mode = how.partition(":")
    engine = _one_of(engine, tuple(OPENROUTER_ENGINES), "openrouter has no engine")
    if colon:
        modes = tuple(filter(None, OPENROUTER_ENGINES[engine]))
        mode = _one_of(mode, modes, f"openrouter's {engine} has no mode")
    name = f"openrouter-web:{model and check_model(model) + '@'}{engine}{colon}{mode}"
    return Spec(name, "openrouter", mode, model, engine)


def check_model(text: str) -> str:
    if not _MODEL.fullmatch(text):
        raise ValueError(f"{text[:60]!r} is not a model's name.")
    return text


def _one_of(typed: str, choices: tuple[str, ...], problem: str) -> str:
    if typed.lower() not in choices:
        raise ValueError(f"{problem} {typed[:60]!r}; it has {', '.join(choices) or 'none'}.")
    return typed.lower()
