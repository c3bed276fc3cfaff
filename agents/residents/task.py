"""A resident's task, as it is stored: its cause, its rights, and what was done about it."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from toolrooms.agents.residents.turn import TurnState
from toolrooms.engine.text import clean, shorten
from toolrooms.world.approvals.approval import Approval
from toolrooms.world.standing import Standing
from toolrooms.world.state.records import AS_JSON_TEXT
from toolrooms.world.state.shown import LastShown

MAX_LOGGED_CHARS = 4000

TaskKind = Literal["say", "tell", "script", "timer", "board", "delegate"]
EntryKind = Literal["asked", "called", "handed", "held", "decided", "lost", "answered"]
TaskState = Literal["waiting", "working", "done", "limit", "failed", "stopped"]


class TaskId(NamedTuple):
    agent: str
    number: int


class Chain(BaseModel, defer_build=True):
    """What a first task, and all that come of it, have used between them."""

    first: TaskId
    cap: float
    dollars: float = 0.0
    tasks: int = 0
    reserved: float = Field(0.0, exclude=True)
    """The estimates of model calls that are under way."""


class LogEntry(BaseModel, defer_build=True):
    at: datetime
    who: str
    kind: EntryKind
    what: str
    arguments: str = ""
    """As JSON."""
    result: str = ""
    error: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    """The cost since the previous entry, as are the token counts."""
    task: TaskId | None = None
    """The task that was handed on."""


class AgentTask(BaseModel, defer_build=True):
    agent: str
    number: int = 0
    kind: TaskKind
    cause: str
    """Who asked and how, in a few words."""
    text: str
    """What the model is asked."""
    standing: Standing
    """The original asker's rights. A delegated task has the same rights or fewer."""
    chain: TaskId | None = None
    hops: int = 0
    parent: TaskId | None = None
    """The task that waits for this one's answer."""
    asked_in: str
    room: str
    closed_rooms: list[str] = []
    """The restricted rooms in which it has read something."""
    traceparent: str | None = None
    created: datetime
    state: TaskState = "waiting"
    answer: str = ""
    error: str = ""
    warnings: list[str] = []
    """The warnings in its answer, which a delegating task must repeat."""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0

    log: list[LogEntry] = []
    shown: LastShown = Field(default_factory=LastShown)
    turn: Annotated[TurnState | None, *AS_JSON_TEXT] = None
    requesting: float = 0.0
    """The estimate, in dollars, of the model request that is under way."""
    calling: bool = False
    """True once the first pending tool call has started, so that it is never run twice."""
    child: TaskId | None = None
    """The task that this call waits for."""
    approvals: list[int] = []
    """The approvals that this call waits for."""

    @property
    def id(self) -> TaskId:
        return TaskId(self.agent.lower(), self.number)

    @property
    def asker(self) -> str:
        return self.standing.parties[0].name

    @property
    def cause_prefix(self) -> str:
        """How the `cause` of each of its approvals begins."""
        return f"{self.id.agent}/{self.number}/"

    @property
    def call_id(self) -> str:
        """The `cause` of an approval of its latest call."""
        return f"{self.cause_prefix}{self.calls}"

    def warnings_so_far(self) -> list[str]:
        return self.turn.warnings if self.turn else []

    def waits_for(self, approval: Approval) -> None:
        if approval.number not in self.approvals:
            self.approvals.append(approval.number)
            what = f"{approval.title} (approval {approval.number})"
            # What a macro or script sends a connector is for its approver, and not the asker.
            shown = approval.arguments if approval.verb else {}
            self.record(approval.asked, self.agent, "held", what, arguments=shown)

    def record(self, at: datetime, who: str, kind: EntryKind, what: str, **more: Any) -> None:
        """Add to the log, with the tokens and dollars that no earlier entry has."""
        for name in ("input_tokens", "output_tokens", "dollars"):
            more[name] = round(getattr(self, name) - sum(getattr(e, name) for e in self.log), 6)
        if "arguments" in more:
            more["arguments"] = json.dumps(more["arguments"], ensure_ascii=False)
        for name in more.keys() & {"arguments", "result"}:
            more[name] = shorten(clean(more[name]), MAX_LOGGED_CHARS)
        self.log.append(LogEntry(at=at, who=who, kind=kind, what=shorten(clean(what), 200), **more))
