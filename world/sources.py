"""The state of sources as a reply."""

from collections.abc import Sequence

from pydantic import BaseModel

from engine.text import duration
from engine.tools import Tools
from world.view import Line, Result


class Source(BaseModel):
    name: str
    category: str
    health: str
    date_strict: bool
    bound_rule: str


class Sources(Result):
    sources: list[Source]

    def lines(self) -> Sequence[Line]:
        lines = []
        for s in self.sources:
            strict = "date-strict" if s.date_strict else "no date bound"
            spoken = f"Source: {s.name}; category: {s.category}; {strict}; health: {s.health}"
            lines.append(Line(f"{s.name:16}{s.category:10}{strict:15}{s.health}", spoken=spoken))
            if s.date_strict:
                lines.append(Line(f"    {s.bound_rule}", "dim", f"Bound: {s.bound_rule}"))
        return lines


def describe_source(
    tools: Tools, name: str, category: str, bound_rule: str | None, missing: str | None = None
) -> Source:
    """`missing` names the setting without which the source is not asked."""
    health = tools.asker.health.describe(name)
    if missing:
        health = f"off (set {missing})"
    elif wait := tools.http.pacer.held(name):
        health = f"throttled or blocked; asked again in {duration(wait)}"
    return Source(
        name=name,
        category=category,
        health=health,
        date_strict=bound_rule is not None,
        bound_rule=bound_rule or "none; never asked under a date bound",
    )


def search_sources(tools: Tools) -> list[Source]:
    providers = tools.search.providers.values()
    return [describe_source(tools, p.name, p.category, p.bound_rule) for p in providers]


def data_sources(tools: Tools) -> list[Source]:
    odds_key = None if tools.settings.odds_api_key else "ODDS_API_KEY"
    series = (tools.statistics.fred, tools.statistics.bls)
    return [
        *(describe_source(tools, v.name, "markets", v.bound_rule) for v in tools.markets.venues),
        describe_source(tools, tools.odds.name, "odds", tools.odds.bound_rule, odds_key),
        *(describe_source(tools, s.name, "series", s.bound_rule) for s in series),
    ]
