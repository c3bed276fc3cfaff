"""From the engines that a caller named, or from none, to the providers that are asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import TimeLocked, Usage
from toolrooms.engine.scope import current
from toolrooms.engine.search.intent import intents
from toolrooms.engine.search.registry import CATEGORIES, Registry, UnknownEngine
from toolrooms.engine.search_providers.provider import Category, Provider, Query

MAX_ENGINES = 24


@dataclass(slots=True)
class SearchPlan:
    together: list[Provider] = field(default_factory=list)
    """All of these are asked."""
    chain: list[Provider] = field(default_factory=list)
    """These are asked in order, until there is enough."""
    intent: tuple[Category, ...] = ()


class Router:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry

    def plan(self, names: Sequence[str], query: Query, dated: bool, wide: bool) -> SearchPlan:
        if len(names) > MAX_ENGINES:
            raise Usage(f"Name at most {MAX_ENGINES} engines.")
        plan = SearchPlan()
        strict = self.registry.date_strict()
        if not names and dated:
            plan.together = _suited(strict, query)
        elif not names:
            names = plan.intent = tuple(intents(query.text))
            plan.together = [p for p in strict if wide and not p.unsuited(query)]
        for name in names:
            if name.lower() == "web" and not dated:
                plan.chain = self.registry.chain()
                continue
            named = self._named(name, query, dated)
            if not named:
                until = f" of {show(query.bound)}" if query.bound else ""
                raise (TimeLocked if current().locked else Usage)(
                    f"{name.lower()} cannot keep to a date bound{until}. "
                    f"These can: {', '.join(p.name for p in strict)}."
                )
            plan.together += named
        together = {provider.name: provider for provider in plan.together}
        plan.together = list(together.values())
        return plan

    def of_room(self, text: str, dated: bool) -> tuple[str, ...]:
        """The room's own engines that suit a search. If none does, all: each then says why not."""
        scope = current()
        if not scope.engines:
            return ()
        query, dated = Query(text, scope.bound), dated or scope.bound is not None
        suited = (
            name
            for name in scope.engines
            if any(not p.unsuited(query) for p in self._named(name, query, dated))
        )
        return tuple(suited) or scope.engines

    def _named(self, name: str, query: Query, dated: bool) -> list[Provider]:
        if name.lower() not in CATEGORIES:
            return [p for p in [self.provider(name)] if p.bound_rule or not dated]
        members = [p for p in self.registry.listed.values() if p.category == name.lower()]
        # A category never spends money: a paid engine is asked by name or from the chain.
        free = [p for p in members if not (p.missing or p.price)]
        return _suited([p for p in free if p.bound_rule or not dated], query)

    def provider(self, name: str) -> Provider:
        try:
            return self.registry.named(name)
        except UnknownEngine as error:
            cause, names = str(error), ", ".join([*self.registry.listed, *CATEGORIES])
            raise Usage(f"{cause[0].upper()}{cause[1:]} Engines and categories: {names}.") from None
        except ValueError as error:
            raise Usage(f"In {name[:200]}: {error}") from None


def _suited(providers: list[Provider], query: Query) -> list[Provider]:
    """If none suits, all: each then says why not."""
    return [provider for provider in providers if not provider.unsuited(query)] or providers
