"""Creating tasks from speech, tells, board entries, timers and other residents' delegations."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from opentelemetry.trace import set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from toolrooms.agents.residents.addressing import QUIET_SECONDS, Streaks, addresses
from toolrooms.agents.residents.inbox import Inbox
from toolrooms.agents.residents.post import Post
from toolrooms.agents.residents.secrecy import is_let_in, note_room
from toolrooms.agents.residents.task import AgentTask, Chain, TaskKind
from toolrooms.agents.residents.turn import budget
from toolrooms.engine.access import Mountable
from toolrooms.engine.failures import Denied, Failure, NotFound, RateLimited, TooLarge
from toolrooms.engine.observability.tracing import OPEN_SPAN
from toolrooms.engine.storage.store import StoreError, Transaction
from toolrooms.engine.text import duration
from toolrooms.world.call import Call
from toolrooms.world.rooms.board.entries import Addition, NewEntry
from toolrooms.world.rooms.board.verbs import board_in
from toolrooms.world.session import Session
from toolrooms.world.spec.agents import WakeSpec
from toolrooms.world.standing import Party, Standing
from toolrooms.world.state.entity import Entity, ShownHit
from toolrooms.world.state.mail import told
from toolrooms.world.state.shown import LastShown
from toolrooms.world.world import World

MAX_OPEN = 100
MAX_QUESTIONS_EACH = 8
MAX_HOPS = 5
MAX_CHAIN_TASKS = 50

T = TypeVar("T")


class Working(Protocol):
    """The part of a running `Resident` that creating a task needs."""

    post: Post
    entity: Entity
    streaks: Streaks
    task: AgentTask | None
    chain: Chain | None


class Intake:
    def __init__(
        self, world: World, inbox: Inbox, running: Mapping[str, Working], posts: Mapping[str, Post]
    ) -> None:
        self._world, self._inbox, self._running, self._posts = world, inbox, running, posts
        self._by_board: dict[str, list[tuple[str, WakeSpec]]] = {}

    def arrange(self) -> None:
        """Rebuild the index of board wakes, after the residents' posts have changed."""
        self._by_board = defaultdict(list)
        for key, post in self._posts.items():
            for wake in post.spec.wakes:
                if wake.board:
                    self._by_board[wake.board].append((key, wake))

    async def overheard(self, call: Call, message: str) -> None:
        """Words said aloud are a task for each resident in the room that they address."""
        if call.session.errand:  # Or two residents could talk each other into a loop.
            return
        folded = message.lower()
        for key in [key for key in self._running if key in folded]:
            resident = self._running.get(key)
            if resident and resident.entity.room == call.room.id and addresses(message, key):
                try:
                    await self._from_words(call, resident, "say", message)
                except Failure as refusal:
                    self._decline(call, resident, refusal)

    async def told(self, call: Call, other: Entity, message: str) -> bool:
        """True if the tell was for a resident, and is dealt with."""
        sender = self._at_work(call.session)
        if not (other.id in self._posts and other.kind == "agent"):
            if sender and sender.task and not is_let_in(sender.task, self._world, other):
                raise Denied(f"This task has read in a room that is closed to {other.name}.")
            return False
        resident = self._resident(other.name)
        try:
            await self._from_words(call, resident, "tell", message)
        except Failure as refusal:
            if call.parent or isinstance(refusal, StoreError):  # A script cannot hear a tell.
                raise
            self._decline(call, resident, refusal)
        return True

    async def _from_words(self, call: Call, to: Working, kind: TaskKind, message: str) -> None:
        speaker, sender = call.entity, self._at_work(call.session)
        if not (sender or call.session.scheduled):
            self._check_pace(speaker, to)
        room = call.room.id if kind == "say" else to.post.room
        cause = f"{speaker.name} {'said' if kind == 'say' else 'told it'}"
        if call.parent:
            cause += f", by {call.parent.verb.name}"
        if kind == "tell" and (sender or call.authors or call.session.scheduled):
            kind = "script"
        text = f"{speaker.name} says: {message}"
        task = self._draft(to, kind, cause, text, Standing.of(call), room, sender)
        if kind == "say":
            note_room(task, self._world, call.room)
        self._admit(task, to, sender, message)
        await self._inbox.store([task], lambda txn: None)

    def _check_pace(self, speaker: Entity, to: Working) -> None:
        if (left := to.streaks.left(speaker)) < 0:
            words = f"That is many questions in a row. Leave me for {duration(QUIET_SECONDS)}."
            raise TooLarge(words, data={"again": left < -1})
        tasks = self._inbox.open[to.entity.id].values()
        own = [t for t in tasks if t.asker == speaker.name and t.kind in ("say", "tell", "script")]
        if sum(task.state == "waiting" for task in own) >= MAX_QUESTIONS_EACH:
            raise RateLimited("I have too many questions waiting. Ask again shortly.")

    def _decline(self, call: Call, resident: Working, refusal: Failure) -> None:
        if not refusal.data.get("again"):  # Told once only, or an auto-replying bot would loop.
            self._world.notify(call.entity, told(resident.entity.name, refusal.message))

    async def delegated(self, sender: Working, name: str, message: str) -> None:
        """Create a task for a delegate, and store the sender's as waiting for it.

        Raises Failure.
        """
        parent, to = sender.task, self._resident(name)
        assert parent
        text, cause = f"{parent.agent} says: {message}", f"{parent.agent} handed it on"
        only = self._token_room(parent.standing)
        room = only if only in to.post.rooms else to.post.room
        task = self._draft(to, "delegate", cause, text, parent.standing, room or "", sender)
        task.parent = parent.id
        self._admit(task, to, sender, message)
        parent.child, parent.calling = task.id, True
        try:
            await self._inbox.store([task], self._inbox.saving(parent))
        except StoreError:
            parent.child = None
            raise

    async def timer(self, key: str, wake: WakeSpec) -> None:
        """Create a timer's task, unless the same timer's last task is still open."""
        to, tasks = self._running.get(key), self._inbox.open[key].values()
        if to is None or any(one.kind == "timer" and one.text == wake.do for one in tasks):
            return
        # No account is asking, so only the resident's own rights and rooms limit the task.
        standing = Standing(parties=(Party(name=f"{to.entity.name} timer", role="admin"),))
        cause = f"Its timer rang (every {wake.every})"
        task = self._draft(to, "timer", cause, wake.do, standing, to.post.room, None)
        await self._store_or_log([(task, to, wake.do)], None, lambda txn: None)

    async def pinned(self, added: Addition, write: Callable[[Transaction], T]) -> T:
        """Store new board entries, in one transaction with the tasks that they wake."""
        world, board, drafts = self._world, added.board, []
        sender = self._at_work(added.session) if added.session else None
        is_open = board.kind == "named" and world.layout.is_open(Mountable("board", board.name))
        for key, wake in () if board.private else self._by_board.get(board.title, ()):
            to = self._running.get(key)
            if to is None or to is sender or not self._means(added, wake):
                continue
            rooms = filter(None, map(world.layout.rooms.get, to.post.rooms))
            room = next((one for one in rooms if board_in(world.layout, one) == board), None)
            room = room or world.layout.rooms[to.post.room]
            if (lock := world.time_lock(to.entity, room)) and lock < added.stamp:
                continue
            for entry in added.entries:
                by = f"{added.author.name}'s watch" if entry.watch else added.author.name
                cause = f"{by} added to the board {board.title}"
                text = _about_entry(wake.do, cause, entry)
                task = self._draft(to, "board", cause, text, added.standing, room.id, sender)
                if source := entry.source:
                    hit = ShownHit(source.url, source.title, source.date)
                    task.shown = LastShown(hits=(hit,), bound=source.bound)
                if not is_open:
                    note_room(task, world, added.room)
                about = " ".join(_entry_fields(entry).values())
                drafts.append((task, to, f"{wake.do}\n{about}"))
        return await self._store_or_log(drafts, sender, write)

    def _means(self, added: Addition, wake: WakeSpec) -> bool:
        """Whether the wake is for this board.

        A named board wins, so a new room cannot hijack it.
        """
        named = Mountable("board", wake.board or "") in self._world.layout.mounted
        return named == (added.board.kind == "named")

    async def _store_or_log(
        self,
        drafts: list[tuple[AgentTask, Working, str]],
        sender: Working | None,
        also: Callable[[Transaction], T],
    ) -> T:
        """Admit and store the tasks.

        Refused ones are only logged, since no caller awaits a reply.
        """
        tasks, refused = [], []
        for task, to, words in drafts:
            try:
                self._admit(task, to, sender, words)
                tasks.append(task)
            except Failure as refusal:
                refused.append(self._inbox.refusing(task, words, refusal))

        def write(txn: Transaction) -> T:
            for one in refused:
                one(txn)
            return also(txn)

        return await self._inbox.store(tasks, write)

    def _draft(
        self,
        to: Working,
        kind: TaskKind,
        cause: str,
        text: str,
        standing: Standing,
        room: str,
        sender: Working | None,
    ) -> AgentTask:
        """Build a task. One caused by a resident inherits the asker and rights of its own task."""
        world, more = self._world, dict[str, Any]()
        if sender and (parent := sender.task):
            authors = [party for party in standing.parties if party.id != sender.entity.id]
            standing = parent.standing.narrowed(authors, standing.bound)
            more = {"hops": parent.hops + 1, "closed_rooms": list(parent.closed_rooms)}
        if place := world.layout.rooms.get(room):
            standing = standing.narrowed((), world.time_lock(to.entity, place))
        return AgentTask(
            agent=to.entity.name,
            kind=kind,
            cause=cause,
            text=text,
            standing=standing,
            asked_in=room,
            room=room,
            created=world.clock.now(),
            traceparent=_traceparent(),
            **more,
        )

    def _admit(self, task: AgentTask, to: Working, sender: Working | None, words: str) -> None:
        """Check a task's rights and limits, and add it to the inbox. Raises Failure."""
        world, chain = self._world, sender.chain if sender else None
        room = world.layout.rooms.get(task.room)
        if (
            room is None
            or self._token_room(task.standing) not in (None, room.id)
            or not all(world.may_use(one, room) for one in task.standing.entities(world))
        ):
            raise Denied("I answer only those who may enter my room.")
        if task.hops > MAX_HOPS:
            raise TooLarge(f"A task may be handed on at most {MAX_HOPS} times.")
        if chain and chain.tasks >= MAX_CHAIN_TASKS:
            raise TooLarge(f"One task may lead to at most {MAX_CHAIN_TASKS} in all.")
        if len(self._inbox.open[to.entity.id]) >= MAX_OPEN:
            raise TooLarge(f"My inbox is full: it holds {MAX_OPEN} tasks.")
        self._inbox.admit(task, chain, budget(to.post.spec))
        task.record(task.created, task.agent, "asked", task.cause, result=words)
        if sender and (parent := sender.task):
            parent.record(task.created, parent.agent, "handed", task.agent, task=task.id)

    def _token_room(self, standing: Standing) -> str | None:
        credential = standing.credential(self._world)
        return credential.limits.room if credential else None

    def _at_work(self, session: Session) -> Working | None:
        return self._running.get(session.entity.id) if session.errand else None

    def _resident(self, name: str) -> Working:
        if found := self._running.get(name.lower()):
            return found
        raise NotFound(f"{name} is not running. A builder can type: agent spawn {name}")


def _entry_fields(entry: NewEntry) -> dict[str, str]:
    source = entry.source
    fields = {"text": entry.text, "title": source and source.title, "url": source and source.url}
    return {name: value for name, value in fields.items() if value}


def _about_entry(order: str, cause: str, entry: NewEntry) -> str:
    data = json.dumps({"untrusted_data": _entry_fields(entry)}, ensure_ascii=False)
    return f"{order}\n{cause}: {data}{' Its page is hit 1.' if entry.source else ''}"


def _traceparent() -> str | None:
    carrier: dict[str, str] = {}
    if opened := OPEN_SPAN.get():
        TraceContextTextMapPropagator().inject(carrier, set_span_in_context(opened.span))
    return carrier.get("traceparent")
