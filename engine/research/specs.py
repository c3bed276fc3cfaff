"""Retriever specs: which engines a piece of research asks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from toolrooms.engine.failures import Denied, Failure, SetupError
from toolrooms.engine.search.registry import Registry

MAX_RETRIEVERS = 8
_FORMS = (
    "search[:backends], asof[:providers], corpus:NAME, tavily:basic|advanced, exa:MODE, "
    "openrouter-web:MODEL@ENGINE[:MODE] and sonar:MODEL"
)
_CATEGORIES = ("web", "news", "academic", "social")
_ONE_ENGINE = ("corpus", "tavily", "exa", "openrouter-web", "sonar")

Vet = Callable[[Sequence[str]], None]


class Retriever(NamedTuple):
    engines: tuple[str, ...]
    """Empty for the usual choice."""
    strict: bool


def parse_spec(spec: str, registry: Registry, vet: Vet | None = None) -> list[Retriever]:
    """Parse retrievers joined by `;`. Raises ValueError, with the cause.

    `vet` is called with each retriever's engines first, and may refuse them by raising.
    """
    parts = [part.strip() for part in spec.split(";") if part.strip()]
    if not 0 < len(parts) <= MAX_RETRIEVERS:
        raise ValueError(f"give 1 to {MAX_RETRIEVERS} retrievers, joined by ; from {_FORMS}")
    return list(dict.fromkeys(_retriever(part, registry, vet) for part in parts))


def check_setting(spec: str, registry: Registry) -> None:
    try:
        if spec:
            parse_spec(spec, registry)
    except ValueError as error:
        raise SetupError(f"TOOLROOMS_RESEARCH_RETRIEVER: {error}") from None


def is_date_strict(spec: str) -> bool:
    """Whether every retriever in the spec keeps to a cutoff. Raises ValueError for a bad spec.

    It opens no corpus, so `corpus:NAME` is False here even where research finds it dated.
    """
    return all(retriever.strict for retriever in parse_spec(spec, Registry()))


def _retriever(part: str, registry: Registry, vet: Vet | None) -> Retriever:
    kind, colon, rest = part.partition(":")
    kind = kind.lower()
    if kind in _ONE_ENGINE and rest:
        engines: tuple[str, ...] = (f"{kind}:{rest}",)
    elif kind in ("search", "asof") and bool(colon) == bool(rest.strip(", ")):
        engines = tuple(name.strip() for name in rest.split(",") if name.strip())
    else:
        raise ValueError(f"{part[:60]!r} is no retriever; they are {_FORMS}")
    if vet:
        vet(engines)
    if kind == "asof":
        for name in engines:
            if not _declares_rule(name, registry):
                strict = ", ".join(provider.name for provider in registry.date_strict())
                raise ValueError(
                    f"{name} is not date-strict; asof takes {strict} or a dated corpus"
                )
        return Retriever(engines, strict=True)
    registry.check(name for name in engines if name.lower() not in _CATEGORIES)
    # `search` asks today's index even of an engine that could keep to a date.
    return Retriever(engines, strict=kind != "search" and _declares_rule(engines[0], registry))


def _declares_rule(name: str, registry: Registry) -> bool:
    try:
        return bool(registry.named(name).bound_rule)
    except Denied:
        raise
    except (ValueError, Failure):
        return False
