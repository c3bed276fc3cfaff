"""What the world has spent, by source, by who made the call, and by who asked for it."""

import asyncio
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from toolrooms.engine.bounds import Instant, in_utc
from toolrooms.engine.failures import Usage
from toolrooms.engine.upstream.spend import KEPT_DAYS, Spent
from toolrooms.world.call import Call
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Line, Result, table


class Charge(BaseModel, defer_build=True):
    name: str
    calls: int
    dollars: float


class Spending(Result):
    since: str
    day: str
    """The last day."""
    total: float
    cap: float
    yours: float
    """With what residents spent on your tasks."""
    entity_cap: float
    by_source: list[Charge]
    by_entity: list[Charge]
    """Everyone for an admin; otherwise the caller, and the residents that worked for them."""
    by_asker: list[Charge]
    """A resident's calls count for whoever began the task, and any other for its caller."""

    def lines(self) -> Sequence[Line]:
        if self.since == self.day:
            total = f"Spent on {self.day} (UTC): ${self.total:.4f} of ${self.cap:g}."
            yours = f"Yours: ${self.yours:.4f} of ${self.entity_cap:g}."
        else:
            total = f"Spent from {self.since} to {self.day} (UTC): ${self.total:.4f}."
            yours = f"Yours: ${self.yours:.4f}."
        lines = [Line(total), Line(yours)]
        tables = {"Source": self.by_source, "Asker": self.by_asker}
        if self.by_entity != self.by_asker:
            tables["Entity"] = self.by_entity
        for heading, charges in tables.items():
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


class SpendArgs(Args):
    since: Instant | None = Field(None, description="The first day.")
    until: Instant | None = Field(None, description="The last day, which counts; today by default.")


@verb("spend")
async def spend(call: Call, args: SpendArgs) -> Spending:
    """Show what paid calls have cost, today or over a range of days, and who asked for them.

    At a daily cap, paid backends are skipped until midnight UTC, and free ones still answer."""
    tools, today = call.tools, call.tools.clock.now().date()
    last = min(in_utc(args.until).date(), today) if args.until else today
    first = in_utc(args.since).date() if args.since else last
    if first > last:
        raise Usage(f"since is later than {last}. Usage: {call.verb.usage}")
    if (today - first).days >= KEPT_DAYS:
        raise Usage(f"Spending is kept for {KEPT_DAYS} days, so since cannot be that early.")
    if first == today:
        entries = tools.spend.today()
    else:
        entries = await asyncio.to_thread(tools.spend.between, first, last)
    own = [entry for entry in entries if call.entity.id in (entry.entity, entry.asker)]
    visible = entries if call.may("admin") else own
    return Spending(
        since=first.isoformat(),
        day=last.isoformat(),
        total=round(sum(entry.dollars for entry in entries), 6),
        cap=tools.settings.spend_cap,
        yours=round(sum(entry.dollars for entry in own), 6),
        entity_cap=tools.settings.entity_spend_cap,
        by_source=_charges((entry.source, entry) for entry in entries),
        by_entity=_charges((entry.entity or "(server)", entry) for entry in visible),
        by_asker=_charges((entry.asker or entry.entity or "(server)", entry) for entry in visible),
    )


VERBS = (spend,)
