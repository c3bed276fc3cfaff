"""`readiness`: which parts of the world work, and how to fix the others."""

import asyncio
from collections.abc import Iterator, Sequence

from toolrooms.engine.failures import Unconfigured
from toolrooms.engine.models.prices import price_of
from toolrooms.engine.models.routes import route_to
from toolrooms.engine.observability.readiness import Check, run_checks
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.sources import unused_backends
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Aligned, Line, Result, column_widths


class Readiness(Result):
    checks: list[Check]
    """Faults first, then the world's own parts, then the backends that come with Toolrooms."""
    unused: list[str]
    """The names of the checks of backends that no room asks."""

    def lines(self) -> Sequence[Line]:
        used = [check for check in self.checks if check.name not in self.unused]
        # A check that belongs to a room, such as a resident's, is never optional.
        optional = [check for check in used if check.state == "off" and not check.room]
        lines = [*_rows([check for check in used if check not in optional])]
        if optional:
            lines += [Line(""), Line("Not set up", "title"), *_rows(optional)]
        if self.unused:
            lines += [Line(""), Line(f"No room asks: {', '.join(self.unused)}.", "dim")]
        return lines


def _rows(checks: Sequence[Check]) -> Iterator[Line]:
    rows = [
        (check.name, check.state, ". ".join(filter(None, (check.detail.rstrip("."), check.fix))))
        for check in checks
    ]
    widths = column_widths(rows)
    for row in rows:
        name, state, about = row
        text = f"{name:{widths[0]}}  {state:8}  {about}".rstrip()
        spoken = f"{name}: {state}. {about}".rstrip()
        yield Aligned.of(
            Line(text, "warn" if state == "degraded" else "plain", spoken), row, widths
        )


def _models(call: Call) -> list[str]:
    """The models named in the settings or the world file that have an address and a key."""
    settings, layout = call.world.settings, call.world.layout
    rooms = filter(call.may_see, layout.rooms.values())
    residents = [*layout.spec.agents, *(agent for room in rooms for agent in room.spec.agents)]
    names = [
        settings.llm_model,
        settings.vision_model,
        settings.research_reviewer_model,
        settings.research_reader_model,
        *(resident.model for resident in residents),
    ]
    return [name for name in dict.fromkeys(names) if name and not call.tools.chat.missing(name)]


async def _model_check(call: Call, model: str) -> Check:
    settings, name = call.world.settings, f"model {model}"
    try:
        route = route_to(settings, model)
        price = await asyncio.to_thread(price_of, settings, route, call.world.clock.now())
    except Unconfigured as failure:
        return Check(name=name, state="degraded", detail=failure.message)
    detail = f"${price.input:g} in and ${price.output:g} out, for a million tokens"
    return Check(name=name, state="ok", detail=detail)


@verb("readiness")
async def readiness(call: Call, args: Args) -> Readiness:
    """Show each part as ok, degraded or off, with its fix.

    It asks no service: a backend's health is learnt from real calls."""
    tools, rooms = call.tools, call.world.layout.rooms
    checks = [
        check
        for check in run_checks(tools.checkers)
        if check.room not in rooms or call.may_see(rooms[check.room])
    ]
    checks += [await _model_check(call, model) for model in _models(call)]
    backends = {one.backend for one in (*tools.providers.listed.values(), *tools.data.listed)}
    checks.sort(key=lambda check: (check.state != "degraded", check.name in backends))
    # Show a backend that no room lists if it was asked anyway, as `archive` asks Wayback.
    idle = unused_backends(call) - tools.source_calls.health.records.keys()
    unused = [c.name for c in checks if c.name in idle and c.state != "degraded"]
    return Readiness(checks=checks, unused=unused)


VERBS = (readiness,)
