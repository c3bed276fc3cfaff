"""Holding calls, deciding them, and running each approved one once."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, NoReturn

from toolrooms.engine.effects import Action
from toolrooms.engine.failures import Denied, Failure, HeldForApproval, NotFound, TooLarge
from toolrooms.engine.observability.logs import log
from toolrooms.engine.scope import within
from toolrooms.engine.storage.store import Key, StoreError, Transaction
from toolrooms.engine.tasks import Tasks, end_all, shielded
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.approvals.approval import OPEN, Approval, ApprovalState
from toolrooms.world.call import Call, CommandPath
from toolrooms.world.dispatch.command import MAX_TYPED_CHARS
from toolrooms.world.reply import Event, Reply
from toolrooms.world.scheduler import PATIENCE_SECONDS, Scheduler, TimedJob, Unattended
from toolrooms.world.session import Session
from toolrooms.world.standing import Standing
from toolrooms.world.state.entity import Entity, Role
from toolrooms.world.state.mail import MAX_WAITING
from toolrooms.world.state.records import fields_of, versioned
from toolrooms.world.state.shown import LastShown
from toolrooms.world.verb import Verb
from toolrooms.world.world import World

MAX_OPEN = 1000
MAX_OPEN_EACH = 50
MAX_KEPT = 1000
MAX_OUTCOME_CHARS = 20_000
LIFETIME = timedelta(days=7)
LOST = "It was cut off while under way, and may have taken effect. It was not run again."
_OPEN, _CLOSED, _LAST = "approval", "approval-closed", ("meta", "approval")
_EXPIRY = ("approvals", "expiry")


class Approvals:
    def __init__(
        self,
        world: World,
        dispatcher: CommandPath,
        scheduler: Scheduler,
        connector_verb: Callable[[Action], Verb],
    ) -> None:
        self._world, self._dispatcher, self._scheduler = world, dispatcher, scheduler
        self._connector_verb = connector_verb
        stored = (Approval(**fields_of(*pair)) for pair in world.store.items((_OPEN,)))
        self.open = {one.number: one for one in stored}
        self.on_decided: Callable[[Approval], None] = lambda approval: None
        """Told of each resident's call that stops waiting. The resident runs it, if approved."""
        self._changing = asyncio.Lock()
        self._runs = Tasks()

    async def recover(self) -> None:
        for approval in list(self.open.values()):
            if approval.state == "running":
                await self._close_and_tell(approval, "lost", LOST)
            elif approval.state == "approved" and not approval.cause:
                self._runs.start(self._run_for_outsider(approval))
        self._arrange_expiry()

    async def aclose(self) -> None:
        await end_all(self._runs)

    def get(self, number: int) -> Approval | None:
        if found := self.open.get(number):
            return found
        record = self._world.store.get(key := _key(_CLOSED, number))
        return Approval(**fields_of(key, record)) if record else None

    async def hold(self, call: Call, action: Action, needs: Role) -> NoReturn:
        """Store the call, and raise HeldForApproval. One that already waits keeps its number."""
        errand = call.session.errand
        if len(json.dumps(action.arguments, ensure_ascii=False)) > MAX_TYPED_CHARS:
            raise TooLarge(f"A call that needs approval may have {MAX_TYPED_CHARS:,} characters.")
        approval = await self._add(
            Approval(
                **action._asdict(),
                **(errand._asdict() if errand else {}),
                number=0,
                needs=needs,
                room=call.room.id,
                generation=call.room.spec.generation,
                standing=Standing.of(call),
                shown=LastShown.to(call.entity),
                asked=self._world.clock.now(),
            )
        )
        call.session.call_held(approval.number)
        number, who = approval.number, "an admin" if needs == "admin" else "a builder"
        raise HeldForApproval(
            f"Not run yet: {action.title} waits for {who} to agree, as approval {number}. "
            f"It then runs by itself, once, and approvals {number} shows the result.",
            data={"approval": number},
        )

    @shielded
    async def _add(self, new: Approval) -> Approval:
        async with self._changing:
            own = [one for one in self.open.values() if one.agent == new.agent]
            for one in own:
                if one.state == "waiting" and _asked_for(one) == _asked_for(new):
                    return one
            if len(own) >= MAX_OPEN_EACH or len(self.open) >= MAX_OPEN:
                limits = f"{MAX_OPEN_EACH} of one agent's, and {MAX_OPEN:,} in all"
                raise TooLarge(f"Too many calls wait for approval: at most {limits}.")
            new = new.model_copy(update={"number": self._world.store.get(_LAST, 0) + 1})
            await self._save(new)
        self._arrange_expiry()
        await self._announce(new)
        return new

    async def _announce(self, approval: Approval) -> None:
        """To those online who may decide; if there are none, by a letter to each who is away."""
        world, number = self._world, approval.number
        text = f"{approval.agent} asks to run {approval.title}. To decide, see: approvals {number}"
        event = Event("approval", text, {"number": number, "name": approval.agent})
        online = [one for one in world.online.values() if approval.is_for(one, world)]
        for person in online:
            world.notify(person, event)
        away = [] if online else [p for p in world.entities.values() if approval.is_for(p, world)]
        for person in away:
            if len(world.mail.waiting(person)) < MAX_WAITING // 2:  # Leave room for other mail.
                await self._tell(approval, person, text)

    async def _tell(self, approval: Approval, to: Entity, words: str) -> None:
        sender = Entity(f"Approval {approval.number}", approval.room)
        with suppress(TooLarge, StoreError):  # `approvals` still says it.
            await self._world.mail.send(sender, to, words)

    async def approve(self, approval: Approval, by: Entity) -> Approval:
        """An outside agent's call is run now, and a resident's as soon as it is free."""
        return await asyncio.shield(self._runs.start(self._approve(approval, by)))

    async def _approve(self, approval: Approval, by: Entity) -> Approval:
        approval = await self._move(approval, "waiting", state="approved", **self._judged(by))
        return approval if approval.cause else await self._run_for_outsider(approval)

    async def deny(self, approval: Approval, by: Entity, reason: str) -> Approval:
        outcome = f"{by.name} denied it{f': {reason}' if reason else '.'}"
        return await self._close_and_tell(approval, "denied", outcome, **self._judged(by))

    def _judged(self, by: Entity) -> dict[str, Any]:
        return {"judge": by.name, "judge_role": by.role, "judged": self._world.clock.now()}

    async def withdraw(self, which: Callable[[Approval], bool], why: str) -> None:
        """Cancel the approvals that match, unless they have begun to run."""
        for approval in [one for one in self.open.values() if which(one)]:
            if approval.state != "running":
                with suppress(Denied):  # It was decided meanwhile.
                    await self._move(approval, approval.state, state="withdrawn", outcome=why)

    async def forget(self, account: str) -> None:
        """So that a new account of the name inherits nothing."""
        await self.withdraw(lambda one: one.standing.involves(account), "An account was removed.")

        def write(txn: Transaction) -> None:
            for key, record in list(txn.items((_CLOSED,))):
                if Approval(**fields_of(key, record)).standing.involves(account):
                    txn.delete(key)

        await self._world.store.write(write)

    async def run(self, approval: Approval, session: Session) -> Reply:
        """Run an approved call, in a session that stands in its room. It is marked first."""
        approval = await self._move(approval, "approved", state="running")
        try:
            reply = await self._dispatch(approval, session)
        except Failure as failure:
            reply = Reply("", failure=failure)
        except asyncio.CancelledError:
            with suppress(StoreError):
                await self._close_and_tell(approval, "lost", LOST)
            raise
        outcome = shorten(reply.text, MAX_OUTCOME_CHARS)
        await self._close_and_tell(approval, "done" if reply.ok else "failed", outcome)
        return reply

    async def _dispatch(self, approval: Approval, session: Session) -> Reply:
        """With the rights that those behind it have now, and never the approver's."""
        world, standing = self._world, approval.standing
        room, authors = world.layout.rooms.get(approval.room), standing.entities(world)[1:]
        if room is None or room.spec.generation != approval.generation:
            raise NotFound(f"Its room, {approval.room}, is gone.")
        if not all(world.may_use(one, room) for one in (session.entity, *authors)):
            raise Denied(f"{room.spec.title} is now closed to whoever asked.")
        if not approval.verb:
            verb = self._connector_verb(approval.action)
        elif found := room.verbs.get(approval.verb) or world.layout.everywhere.get(approval.verb):
            verb = found
        else:
            raise NotFound(f"{room.spec.title} no longer has the verb {approval.verb}.")
        session.credential = standing.credential(world)
        session.entity.confined_to = session.limits.room
        approval.shown.restore(session.entity)
        parent = Call(self._dispatcher, world, session, session.entity, room, verb, authors=authors)
        session.approved = approval.judge_role
        try:
            with within(standing.bound, locked=standing.bound is not None):
                return await self._dispatcher.run_patiently(
                    session, verb, PATIENCE_SECONDS, typed=approval.arguments, parent=parent
                )
        finally:
            session.approved = None

    async def _run_for_outsider(self, approval: Approval) -> Approval:
        try:
            agent = approval.standing.parties[0].entity(self._world)
        except Denied as gone:
            return await self._close_and_tell(approval, "failed", gone.message)
        copy = replace(agent, room=approval.room)  # The agent itself is not moved or kept waiting.
        copy.home = agent.home
        await self.run(approval, Unattended(copy))
        return self.get(approval.number) or approval

    @shielded
    async def _close_and_tell(
        self, approval: Approval, state: ApprovalState, outcome: str, **more: Any
    ) -> Approval:
        approval = await self._move(approval, approval.state, state=state, outcome=outcome, **more)
        world, number = self._world, approval.number
        agent = None if approval.cause else world.entities.get(approval.agent.lower())
        if agent:  # Without the reply: a token that reads mail may have less right to that.
            words = f"{approval.title}: {state}. See: approvals {number}"
            await self._tell(approval, agent, words)
        return approval

    @shielded
    async def _move(self, approval: Approval, was: ApprovalState, **changes: Any) -> Approval:
        """Raises Denied unless its state is still `was`, so none is decided or run twice."""
        async with self._changing:
            now = self.get(approval.number) or approval
            if now.state != was or now.number not in self.open:
                raise Denied(f"Approval {now.number} is already {now.state}.")
            await self._save(now := now.model_copy(update=changes))
        log.info("approval", number=now.number, state=now.state, by=one_line(now.judge))
        if was == "waiting" and now.cause:
            self.on_decided(now)
        return now

    async def _save(self, approval: Approval) -> None:
        number, is_open = approval.number, approval.state in OPEN
        record = versioned(approval.model_dump(mode="json"))

        def write(txn: Transaction) -> None:
            if is_open:
                txn.put(_key(_OPEN, number), record)
                txn.put(_LAST, max(number, txn.get(_LAST, 0)))
            else:
                txn.delete(_key(_OPEN, number))
                txn.trim((_CLOSED,), MAX_KEPT - 1)
                txn.put(_key(_CLOSED, number), record)

        await self._world.store.write(write)
        if is_open:
            self.open[number] = approval
        else:
            del self.open[number]

    def _arrange_expiry(self) -> None:
        if self.open and _EXPIRY not in self._scheduler.jobs:
            self._scheduler.add(_EXPIRY, TimedJob("(approvals)", 3600, self._expire))

    async def _expire(self) -> None:
        oldest = self._world.clock.now() - LIFETIME
        for approval in list(self.open.values()):
            if approval.state == "waiting" and approval.asked <= oldest:
                with suppress(Denied):
                    why = f"Nobody decided within {LIFETIME.days} days."
                    await self._close_and_tell(approval, "expired", why)


def _asked_for(one: Approval) -> tuple[object, ...]:
    return one.action, one.room, one.cause, one.standing, one.shown


def _key(table: str, number: int) -> Key:
    return (table, f"{number:010d}")
