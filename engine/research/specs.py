"""Retriever specs: which engines a piece of research asks. Reading one builds nothing."""

from typing import NamedTuple

from engine.search.names import DATE_STRICT, check_engine

MAX_RETRIEVERS = 8
_FORMS = (
    "search[:backends], asof[:providers], corpus:NAME, tavily:basic|advanced, exa:MODE, "
    "openrouter-web:MODEL@ENGINE[:MODE] and sonar:MODEL"
)
_CATEGORIES = ("web", "news", "academic", "social")
_ONE_ENGINE = ("corpus", "tavily", "exa", "openrouter-web", "sonar")


class Retriever(NamedTuple):
    engines: tuple[str, ...]
    """Empty for the usual choice."""
    strict: bool


def parse_spec(spec: str) -> list[Retriever]:
    """Raises ValueError, with the cause."""
    parts = [part.strip() for part in spec.split(";") if part.strip()]
    if not 0 < len(parts) <= MAX_RETRIEVERS:
        raise ValueError(f"give 1 to {MAX_RETRIEVERS} retrievers, joined by ; from {_FORMS}")
    return list(dict.fromkeys(map(_retriever, parts)))


def is_date_strict(spec: str) -> bool:
    """Whether every retriever in the spec keeps to a cutoff. Raises ValueError for a bad spec."""
    return all(retriever.strict for retriever in parse_spec(spec))


def _retriever(part: str) -> Retriever:
    kind, colon, rest = part.partition(":")
    kind = kind.lower()
    if kind in _ONE_ENGINE and rest:
        engines: tuple[str, ...] = (f"{kind}:{rest}",)
    elif kind in ("search", "asof") and bool(colon) == bool(rest.strip(", ")):
        engines = tuple(name.strip() for name in rest.split(",") if name.strip())
    else:
        raise ValueError(f"{part[:60]!r} is no retriever; they are {_FORMS}")
    for name in engines:
        if kind == "asof" and name.lower() not in DATE_STRICT:
            raise ValueError(f"{name} is not date-strict; asof takes {', '.join(DATE_STRICT)}")
        if name.lower() not in _CATEGORIES:
            check_engine(name)
    return Retriever(engines, strict=kind == "asof")
