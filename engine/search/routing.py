"""Choosing the providers to ask, from the caller's engines, the room's and the query."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import Denied, TimeLocked, Usage
from toolrooms.engine.scope import current
from toolrooms.engine.search.intent import intents
from toolrooms.engine.search.registry import (
    CATEGORIES,
    Registry,
    UnknownEngine,
    corpus_names,
    is_corpus,
)
from toolrooms.engine.search_providers.provider import Category, Provider, Query
from toolrooms.engine.text import shorten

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
        if current().engines:
            names = self._kept_to_room(names) or self._suited_in_room(query, dated)
        if not names and dated:
            plan.together = _suited(self._date_strict(), query)
        elif not names:
            names = plan.intent = tuple(intents(query.text))
            plan.together = [p for p in self._date_strict() if wide and not p.unsuited(query)]
        for name in names:
            if name.lower() == "web" and not dated:
                plan.chain = self.registry.chain()
                continue
            named = self._named(name, query, dated)
            if not named:
                until = f" of {show(query.bound)}" if query.bound else ""
                strict = self._date_strict()
                others = f" These can: {', '.join(p.name for p in strict)}." if strict else ""
                raise (TimeLocked if current().locked else Usage)(
                    f"{name.lower()} cannot keep to a date bound{until}.{others}"
                )
            plan.together += named
        together = {provider.name: provider for provider in plan.together}
        plan.together = list(together.values())
        return plan

    def _date_strict(self) -> list[Provider]:
        return [provider for provider in self.registry.date_strict() if self.offers(provider.name)]

    def offers(self, name: str) -> bool:
        """Whether the room allows an engine. A room that lists no engines allows all."""
        listed = current().engines
        if not listed:
            return True
        if is_corpus(name):
            return name.partition(":")[2] in corpus_names(listed)
        try:
            own = self.registry.named(name).name
        except ValueError:
            return False
        offered = {provider.name for provider in self.of_room()}
        return own in offered or own.partition(":")[0] in offered  # A name alone has every mode.

    def check_offered(self, names: Sequence[str]) -> None:
        """Raises Denied for an engine or category that the room does not ask."""
        if current().engines:
            self._kept_to_room(names)

    def of_room(self) -> list[Provider]:
        """The engines that the room lists, singly or by category, without its corpora."""
        found: list[Provider] = []
        for name in current().engines:
            if name.lower() == "web":
                found += self.registry.chain()
            if name.lower() in CATEGORIES:
                found += self._free_members(name.lower())
            elif not is_corpus(name):
                found.append(self.provider(name))
        return list({provider.name: provider for provider in found}.values())

    def _kept_to_room(self, names: Sequence[str]) -> list[str]:
        """Limit names to the room's engines. A category becomes the room's engines of that kind."""
        listed, kept = current().engines, []
        for name in names:
            if name.lower() not in CATEGORIES:
                meant = [name] if self.offers(name) else []
            elif name.lower() in map(str.lower, listed):
                meant = [name]
            else:
                meant = [p.name for p in self.of_room() if p.category == name.lower()]
            if not meant:
                raise not_asked_here(name)
            kept += meant
        return kept

    def _suited_in_room(self, query: Query, dated: bool) -> Sequence[str]:
        """The room's engines that suit the query. If none does, all, so that each reports why."""
        listed, plain = current().engines, Query(query.text, query.bound)
        suited = [
            name
            for name in listed
            if any(not p.unsuited(plain) for p in self._named(name, plain, dated))
        ]
        return suited or listed

    def _named(self, name: str, query: Query, dated: bool) -> list[Provider]:
        if name.lower() not in CATEGORIES:
            return [p for p in [self.provider(name)] if p.bound_rule or not dated]
        free = self._free_members(name.lower())
        return _suited([p for p in free if p.bound_rule or not dated], query)

    def _free_members(self, category: str) -> list[Provider]:
        """A category never spends money: a paid engine is asked by name or from the chain."""
        members = (p for p in self.registry.listed.values() if p.category == category)
        return [p for p in members if not (p.missing or p.price)]

    def provider(self, name: str) -> Provider:
        try:
            return self.registry.named(name)
        except UnknownEngine as error:
            cause, names = str(error), ", ".join([*self.registry.listed, *CATEGORIES])
            raise Usage(f"{cause[0].upper()}{cause[1:]} Engines and categories: {names}.") from None
        except ValueError as error:
            raise Usage(f"In {name[:200]}: {error}") from None


def not_asked_here(name: str) -> Denied:
    listed = ", ".join(current().engines)
    return Denied(f"This room does not ask {shorten(name, 60)}. It asks only: {listed}.")


def _suited(providers: list[Provider], query: Query) -> list[Provider]:
    """The providers that suit the query. If none does, all, so that each reports why."""
    return [provider for provider in providers if not provider.unsuited(query)] or providers
