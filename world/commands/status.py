"""What in the world works."""

from collections.abc import Sequence

from toolrooms.engine.observability.readiness import Check, run_checks
from toolrooms.world.call import Call
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Aligned, Line, Result, column_widths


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


VERBS = (readiness,)
