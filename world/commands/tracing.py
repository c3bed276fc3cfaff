"""Reading one's own traces, with no collector."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from toolrooms.engine.failures import NotFound
from toolrooms.engine.text import shorten
from toolrooms.world.call import Call
from toolrooms.world.state.journal import Trace
from toolrooms.world.verb import Args, Word, verb
from toolrooms.world.view import Line, Result, View, Waterfall, table

COLUMNS = 50
MAX_NAME_WIDTH, MAX_BAR_WIDTH, TIME_WIDTH = 28, 24, 10


class SpanView(BaseModel, defer_build=True):
    name: str
    depth: int
    start_ms: float
    duration_ms: float
    outcome: str


class TraceView(BaseModel, defer_build=True):
    id: str
    entity: str
    room: str
    command: str
    outcome: str
    at: datetime
    duration_ms: float
    spans: list[SpanView]


class Traces(Result):
    traces: list[TraceView]
    waterfall: bool

    def lines(self) -> Sequence[Line]:
        if self.waterfall:
            return _waterfall(self.traces[0])
        rows = [
            (t.id[:8], f"{t.at:%H:%M:%S}", _took(t.duration_ms), _command_and_fault(t))
            for t in self.traces
        ]
        headers = ("Trace", "UTC", "Took", "Command")
        return table(headers, rows) if rows else [Line("No commands yet.")]

    def as_views(self) -> Sequence[View]:
        return [*self.lines()[:2], Waterfall(self.traces[0])] if self.waterfall else self.lines()

    def next_steps(self) -> Sequence[str]:
        return ["trace last", "trace ID"] if self.traces and not self.waterfall else []


def _took(ms: float) -> str:
    return f"{ms:5.1f} ms" if ms < 999.95 else f"{ms / 1000:5.1f} s"


def _command_and_fault(trace: TraceView) -> str:
    command = shorten(trace.command, 60)
    return command if trace.outcome == "ok" else f"{command} ({trace.outcome})"


def _waterfall(trace: TraceView) -> list[Line]:
    names = [shorten(" " * span.depth + span.name, MAX_NAME_WIDTH) for span in trace.spans]
    name_width = max(map(len, names))
    bar_width = min(MAX_BAR_WIDTH, COLUMNS - name_width - TIME_WIDTH - 2)
    scale = bar_width / (trace.duration_ms or 1)
    lines = [
        Line(trace.command, "title"),
        Line(
            f"Trace {trace.id}, {trace.entity} in {trace.room}, {trace.at:%Y-%m-%d %H:%M:%S} UTC",
            "dim",
        ),
    ]
    for name, span in zip(names, trace.spans, strict=True):
        offset = min(int(span.start_ms * scale), bar_width - 1)
        bar = ("·" * offset + "█" * max(1, round(span.duration_ms * scale)))[:bar_width]
        took, fault = f"{span.duration_ms:.1f} ms", "" if span.outcome == "ok" else span.outcome
        lines.append(
            Line(
                f"{name:{name_width}} {bar:·<{bar_width}} {took:>{TIME_WIDTH}} {fault}".rstrip(),
                "warn" if fault else "plain",
                f"{span.name}: began at {span.start_ms:.1f} ms, took {took}, {span.outcome}",
            )
        )
    return lines


def trace_view(trace: Trace) -> TraceView:
    # A step names its parent by the parent's start.
    children: dict[int, list[int]] = {}
    for n, step in sorted(enumerate(trace.steps), key=lambda pair: pair[1].start_ns):
        children.setdefault(step.parent, []).append(n)
    spans: list[SpanView] = []
    last_ns = max(max(step.start_ns, step.end_ns) for step in trace.steps)

    def walk(parent: int, depth: int) -> None:
        for step in (trace.steps[n] for n in children.pop(parent, [])):
            spans.append(
                SpanView(
                    name=step.name,
                    depth=depth,
                    start_ms=(step.start_ns - trace.start_ns) / 1e6,
                    duration_ms=((step.end_ns or last_ns) - step.start_ns) / 1e6,
                    outcome=step.outcome,
                )
            )
            walk(step.start_ns, depth + 1)

    walk(0, 0)
    while children:  # A trace that an earlier release stored may lack their parents.
        walk(min(children), 1)
    began = datetime.fromtimestamp(trace.start_ns / 1e9, UTC)
    return TraceView(**trace._asdict(), at=began, duration_ms=spans[0].duration_ms, spans=spans)


class TraceArgs(Args):
    id: Word = ""


@verb("trace")
async def trace(call: Call, args: TraceArgs) -> Traces:
    """List your recent commands, or draw one: `trace last`, or `trace` and the start of its id.

    An admin may also give anyone's trace id, or a name."""
    journal, wanted, admin = call.world.journal, args.id.lower(), call.may("admin")

    def recent(entity: str) -> list[Trace]:
        return [t for t in journal.recent(entity) if not call.world.hides(call.entity, t.lock)]

    if wanted == "last":
        own = [t for t in recent(call.entity.id) if t.command.split()[0] != call.verb.name]
        found = own[-1] if own else None
    elif not wanted or (admin and wanted in call.world.entities):
        return Traces(traces=[*map(trace_view, recent(wanted or call.entity.id))], waterfall=False)
    else:
        found = await journal.find(wanted, None if admin else call.entity.id)
    if found is None or call.world.hides(call.entity, found.lock):
        raise NotFound("You have no such trace. Type trace for your recent ones.")
    return Traces(traces=[trace_view(found)], waterfall=True)


VERBS = (trace,)
