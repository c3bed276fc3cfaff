"""`agent log`: who did what for a task, and what it cost."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from toolrooms.agents.residents.inbox import Inbox
from toolrooms.agents.residents.roster import Roster
from toolrooms.agents.residents.secrecy import is_later_than, is_let_in
from toolrooms.agents.residents.task import AgentTask, LogEntry, TaskId, TaskKind, TaskState
from toolrooms.engine.failures import NotFound
from toolrooms.engine.tasks import with_pauses
from toolrooms.engine.text import counted, one_line, shorten
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.verb import Args, Positional, Word, verb
from toolrooms.world.view import Card, Folded, Line, Moment, Moments, Result, View

LISTED = 5
BRIEF_CHARS = 200
_DOINGS = {
    "asked": "got a task: {}",
    "called": "called {}",
    "handed": "handed work to {}",
    "held": "asked to run {}",
    "decided": "{}",
    "lost": "lost {} in a restart",
    "answered": "answered ({})",
}


def _cost(input_tokens: int, output_tokens: int, dollars: float) -> str:
    if not (input_tokens or output_tokens or dollars):
        return ""
    amount = f"{dollars:.6f}".removesuffix("0").removesuffix("0")
    return f"{input_tokens:,} tokens in, {output_tokens:,} out, ${amount}"


def _doing(entry: LogEntry) -> str:
    failed = f", which failed ({entry.error})" if entry.error else ""
    return _DOINGS[entry.kind].format(entry.what) + failed


def _details(entry: LogEntry) -> list[Line]:
    arguments = [Line(entry.arguments, "verbatim")] if entry.arguments not in ("", "{}") else []
    return [*arguments, *(Line(text, "dim") for text in entry.result.splitlines() if text)]


class LoggedTask(BaseModel, defer_build=True):
    agent: str
    number: int
    kind: TaskKind
    cause: str
    asker: str
    state: TaskState
    waits_for: str
    bound: datetime | None
    hops: int
    answer: str
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float
    """Like the tokens and calls, with those of the tasks that it handed on."""
    entries: list[LogEntry]

    def heading(self) -> list[Line]:
        state = f"waiting for {self.waits_for}" if self.waits_for else self.state
        cost = _cost(self.input_tokens, self.output_tokens, self.dollars) or "no cost"
        calls = counted(self.calls, "call")
        return [
            Line(f"{self.agent}'s task {self.number}, for {self.asker}: {state}", "title"),
            Line(f"In all: {calls}, {cost}", "dim"),
        ]

    def lines(self) -> Iterator[Line]:
        yield from self.heading()
        for one in self.entries:
            cost = _cost(one.input_tokens, one.output_tokens, one.dollars)
            yield Line(f"{one.at:%Y-%m-%d %H:%M:%S} {one.who} {_doing(one)}{cost and f' [{cost}]'}")
            yield from (line._replace(text=f"    {line.text}") for line in _details(one))

    def card(self) -> Card:
        return Card([*self.heading(), Moments([_moment(entry) for entry in self.entries])])


def _moment(entry: LogEntry) -> Moment:
    body: Sequence[View] = _details(entry)
    if entry.kind == "called" and len(entry.result) > BRIEF_CHARS:
        body = [*body[:1], Folded("Result", body[1:])]
    cost = _cost(entry.input_tokens, entry.output_tokens, entry.dollars)
    return Moment(entry.at, entry.who, _doing(entry), cost, body)


class TaskLog(Result):
    agent: str
    tasks: list[LoggedTask]
    """Newest first."""
    next: list[str]

    def lines(self) -> Sequence[Line]:
        lines = [line for task in self.tasks for line in task.lines()]
        return lines or [Line(f"{self.agent} has no task that you may see.")]

    def as_views(self) -> Sequence[View]:
        return [task.card() for task in self.tasks] or self.lines()

    def next_steps(self) -> Sequence[str]:
        return self.next

    def is_bulky(self) -> bool:
        return sum(len(task.entries) for task in self.tasks) > 50


def _may_read(call: Call, task: AgentTask) -> bool:
    reader = call.entity
    if not (reader.may("admin") or reader.name == task.asker):
        return False
    return is_let_in(task, call.world, reader) and not is_later_than(task, call.bound)


def _logged(call: Call, inbox: Inbox, task: AgentTask, brief: bool) -> LoggedTask:
    tasks: list[AgentTask] = []

    def entries(one: AgentTask) -> Iterator[LogEntry]:
        """The task's log, with each delegated task's log inserted where it was delegated."""
        tasks.append(one)
        for entry in one.log:
            yield _briefly(entry) if brief else entry
            child = inbox.get(entry.task) if entry.task else None
            if child and child.chain == one.chain and _may_read(call, child):
                yield from entries(child)

    found = list(entries(task))
    waits = [f"approval {one.approvals[-1]}" for one in tasks if one.approvals]
    waits += [task.child.agent.title()] if task.child else []
    totals = ("calls", "input_tokens", "output_tokens", "dollars")
    return LoggedTask(
        **dict(task) | {name: round(sum(getattr(t, name) for t in tasks), 6) for name in totals},
        asker=task.asker,
        waits_for=waits[0] if waits and inbox.is_open(task.id) else "",
        bound=task.standing.bound,
        entries=found,
    )


def _briefly(entry: LogEntry) -> LogEntry:
    parts = {"arguments": entry.arguments, "result": entry.result}
    return entry.model_copy(update={k: shorten(one_line(v), BRIEF_CHARS) for k, v in parts.items()})


class LogArgs(Args):
    name: Word
    task: Annotated[int | None, Positional(rest=False)] = Field(
        None, ge=1, description="One task, with its arguments and results at length."
    )
    page: int = Field(1, ge=1)


@verb("agent log", anytime=True)
async def log(call: Call, args: LogArgs, roster: Roster) -> TaskLog:
    """Show a resident's tasks: each one's cause, calls, results, tokens and cost.

    You see those that you asked for, and an admin sees all."""
    typed_directly(call)
    inbox, key = roster.inbox, args.name.lower()
    if args.task:
        task = inbox.get(TaskId(key, args.task))
        if task is None or not _may_read(call, task):
            raise NotFound(f"{shorten(args.name, 40)} has no task {args.task} that you may see.")
        return TaskLog(agent=task.agent, tasks=[_logged(call, inbox, task, brief=False)], next=[])
    heads = [task for task in inbox.history(key) if _may_read(call, task)]
    name = heads[0].agent if heads else roster.named(args.name, call).spec.name
    end = args.page * LISTED
    logged = [
        _logged(call, inbox, task, brief=True)
        async for head in with_pauses(heads[end - LISTED : end])
        if (task := inbox.get(head.id))
    ]
    steps = [f"agent log {name} {task.number}" for task in logged[:1]]
    steps += [f"agent log {name} page:{args.page + 1}"] if end < len(heads) else []
    return TaskLog(agent=name, tasks=logged, next=steps)
