"""What the world has spent, and what in it works."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from toolrooms.engine.observability.readiness import Check, run_checks
from toolrooms.engine.upstream.spend import Spent
from toolrooms.world.call import Call
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Aligned, Line, Result, column_widths, table


class Charge(BaseModel, defer_build=True):
    name: str
    calls: int
    dollars: float


class Spending(Result):
    day: str
    total: float
    cap: float
    yours: float
    entity_cap: float
    by_source: list[Charge]
    by_entity: list[Charge]
    """Everyone for an admin; otherwise the caller alone."""

    def lines(self) -> Sequence[Line]:
        lines = [
            Line(f"Spent on {self.day} (UTC): ${self.total:.4f} of ${self.cap:g}."),
            Line(f"Yours: ${self.yours:.4f} of ${self.entity_cap:g}."),
        ]
        for heading, charges in (("Source", self.by_source), ("Entity", self.by_entity)):
            if rows := [(c.name, str(c.calls), f"${c.dollars:.4f}") for c in charges]:
                lines += table((heading, "Calls", "Cost"), rows)
        return lines


def _charges(entries: Iterable[tuple[str, Spent]]) -> list[Charge]:
    totals: dict[str, Charge] = {}
    for name, entry in entries:
        charge = totals.setdefault(name, Charge(name=name, calls=0, dollars=0))
        charge.calls += entry.calls
        charge.dollars = round(charge.dollars + entry.dollars, 6)
    return sorted(totals.values(), key=lambda charge: -charge.dollars)


@verb("spend")
async def spend(call: Call, args: Args) -> Spending:
    """Show what paid calls have cost today, against the daily caps.

    At a cap, paid backends are skipped until midnight UTC, and free ones still answer."""
    tools, entries = call.tools, call.tools.spend.today()
    own = [entry for entry in entries if entry.entity == call.entity.id]
    visible = entries if call.may("admin") else own
    return Spending(
        day=tools.clock.now().date().isoformat(),
        total=round(sum(entry.dollars for entry in entries), 6),
        cap=tools.settings.spend_cap,
        yours=round(sum(entry.dollars for entry in own), 6),
        entity_cap=tools.settings.entity_spend_cap,
        by_source=_charges((entry.source, entry) for entry in entries),
        by_entity=_charges((entry.entity or "(server)", entry) for entry in visible),
    )


class Readiness(Result):
    checks: list[Check]

    def lines(self) -> Sequence[Line]:
        rows = [
            (
                check.name,
                check.state,
                ". ".join(filter(None, (check.detail.rstrip("."), check.fix))),
            )
            for check in self.checks
        ]
        lines, widths = [], column_widths(rows)
        for row in rows:
            name, state, about = row
            text = f"{name:{widths[0]}}  {state:8}  {about}".rstrip()
            spoken = f"{name}: {state}. {about}".rstrip()
            line = Line(text, "warn" if state == "degraded" else "plain", spoken)
            lines.append(Aligned.of(line, row, widths))
        return lines


@verb("readiness")
async def readiness(call: Call, args: Args) -> Readiness:
    """Show each part as ok, degraded or off, with its fix.

    It asks no service: a backend's health is learnt from real calls."""
    rooms, checks = call.world.layout.rooms, run_checks(call.tools.checkers)
    return Readiness(
        checks=[c for c in checks if c.room not in rooms or call.may_see(rooms[c.room])]
    )


VERBS = (spend, readiness)
