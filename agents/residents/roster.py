"""Starting and stopping residents: those in the world file, and those spawned by builders."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Literal

from toolrooms.agents.residents.coordinator import Coordinator
from toolrooms.agents.residents.inbox import Inbox
from toolrooms.agents.residents.intake import Intake
from toolrooms.agents.residents.memory import forget_account
from toolrooms.agents.residents.post import Post, declared
from toolrooms.agents.residents.resident import Resident
from toolrooms.agents.residents.slips import slips
from toolrooms.agents.residents.task import TaskId
from toolrooms.agents.residents.timers import arrange_timers
from toolrooms.engine.failures import Denied, Failure, Interrupted, NotFound, TooLarge
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.storage.store import StoreError
from toolrooms.engine.tasks import Tasks
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.approvals.approval import Approval
from toolrooms.world.approvals.approvals import Approvals
from toolrooms.world.call import Call, CommandPath
from toolrooms.world.rooms.board.entries import Boards
from toolrooms.world.scheduler import Scheduler
from toolrooms.world.spec.agents import AgentSpec
from toolrooms.world.world import World

MAX_SPAWNED = 32
_TABLE = "resident"

State = Literal["listening", "thinking", "no model", "stopped", "blocked"]


class Roster:
    def __init__(self, world: World, dispatcher: CommandPath) -> None:
        self._dispatcher, self._world = dispatcher, world
        self._stored = {key[1]: Post(**post) for key, post in self._world.store.items((_TABLE,))}
        self._residents: dict[str, Resident] = {}
        self._changing = asyncio.Lock()
        self._tasks = Tasks()
        self.posts: dict[str, Post] = {}
        self.blocked: dict[str, str] = {}
        """Why an agent could not be started."""
        self.inbox = Inbox(world.store)
        self._intake = Intake(world, self.inbox, self._residents, self.posts)
        approvals = dispatcher.part(Approvals)
        self._coordinator = Coordinator(world, dispatcher, self.inbox, self._intake, approvals)
        self._put_out: set[str] = set()
        """Residents that were kicked. They stay stopped until spawned again or the next restart."""
        world.residents, dispatcher.part(Boards).commit = self._intake, self._intake.pinned
        self.inbox.on_ready, approvals.on_decided = self._wake, self._decided

    def _wake(self, name: str) -> None:
        if resident := self._residents.get(name):
            resident.wake()

    def _decided(self, approval: Approval) -> None:
        name, number, _ = approval.cause.split("/")
        self.inbox.wake(TaskId(name, int(number)))

    def _kicked(self, resident: Resident) -> None:
        if self._residents.get(key := resident.entity.id) is resident:
            self._put_out.add(key)
            self.arrange_soon()

    def state(self, name: str) -> State:
        resident = self._residents.get(name)
        if name in self.blocked:
            return "blocked"
        if resident is None or name in self._put_out:
            return "stopped"
        if self._missing(resident):
            return "no model"
        return "thinking" if resident.busy else "listening"

    def checks(self) -> Iterable[Check]:
        for key, post in self.posts.items():
            check = partial(Check, name=f"agent {post.spec.name}", room=post.room)
            state = self.state(key)
            if state == "blocked":
                fix = "Correct its entry in the world file."
                if post.owner:
                    fix = f"agent spawn {post.spec.name} in another room, or agent stop."
                yield check(state="degraded", detail=self.blocked[key], fix=fix)
            elif state == "stopped":
                fix = f"agent spawn {post.spec.name}"
                yield check(state="off", detail=state, fix=fix)
            elif missing := self._missing(self._residents[key]):
                yield check(state="off", detail=state, fix=f"Set {missing}.")
            elif found := list(slips(post, self._world.layout, self.posts)):
                wrong = " ".join(f"{slip.cause} {slip.fix}" for slip in found)
                yield check(state="degraded", detail=wrong, fix="Correct it in the world file.")
            elif fault := self._residents[key].fault:
                detail, fix = f"its last task failed ({fault})", f"agent log {post.spec.name}"
                yield check(state="degraded", detail=detail, fix=fix)
            else:
                yield check(state="ok", detail=f"in {post.room}")

    def _missing(self, resident: Resident) -> str | None:
        return self._world.tools.chat.missing(resident.post.spec.model or "")

    async def spawn(self, spec: AgentSpec, room: str, by: Call) -> Post:
        """Start a new agent, or a stopped one: as it was, if only its name is given."""
        key = spec.name.lower()
        async with self._changing:
            post, old = Post(spec=spec, room=room, owner=by.entity.id), self.posts.get(key)
            if key not in self._stored:
                self._world.accounts.check_name(spec.name)
            if old:
                _check_owner(old, by)
                if self.state(key) not in ("stopped", "blocked"):
                    raise Denied(f"{old.spec.name} is already running. Stop it first.")
                if spec == AgentSpec(name=spec.name) and old.room in self._world.layout.rooms:
                    post = old.model_copy(update={"stopped": False})
                elif not old.owner:
                    raise Denied(f"{old.spec.name} is set in the world file. Give only its name.")
            running = sum(bool(other.owner) and not other.stopped for other in self.posts.values())
            if post.owner and running >= MAX_SPAWNED:
                raise TooLarge(f"At most {MAX_SPAWNED} spawned agents can run. Stop one first.")
            await self._arrange()  # One that was just kicked must be gone first.
            await self._start(post)
            self._put_out.discard(key)
            await self._arrange()
            return post

    def named(self, name: str, by: Call) -> Post:
        """Raises NotFound, also for one whose room the caller may not see."""
        # One from the world file may be blocked because the name is somebody else's.
        known = {
            key: post
            for key, post in self.posts.items()
            if post.owner == by.entity.id or by.whereabouts(post.room) == post.room
            if post.owner or key not in self.blocked
        }
        if (post := known.get(name.lower())) is None:
            near = suggestion(name, known)
            raise NotFound(f"No resident agent is called {shorten(name, 40)}.{near}")
        return post

    async def stop(self, name: str, by: Call) -> Post:
        async with self._changing:
            _check_owner(post := self.named(name, by), by)
            await self._save(post.model_copy(update={"stopped": True}))
            await self._arrange()
            return post

    async def arrange(self) -> None:
        """Make the running agents match the layout and the store."""
        async with self._changing:
            await self._arrange()

    async def forget(self, account: str) -> None:
        """Remove a removed account's agents and tasks. An agent in the world file starts afresh."""
        async with self._changing:
            for key, post in list(self._stored.items()):
                if account in (key, post.owner):
                    if resident := self._residents.pop(key, None):
                        await resident.stop()
                    await self._world.store.delete((_TABLE, key))
                    del self._stored[key]
            theirs = [task for task in self.inbox if task.standing.involves(account)]
            for key in {task.id.agent for task in theirs}:  # `_arrange` starts them again.
                if resident := self._residents.pop(key, None):
                    await resident.stop()
            for task in theirs:
                await self._coordinator.finish(
                    task, "stopped", "Its asker was removed.", tell=False
                )
            await self._arrange()
            await self.inbox.forget(account)
            await forget_account(self._world.store, account)

    def arrange_soon(self) -> None:
        self._tasks.start(self.arrange())

    async def close(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for resident in self._residents.values():
            resident.close()
        await asyncio.gather(*self._coordinator.workers, return_exceptions=True)

    async def _arrange(self) -> None:
        posts = {key: post for key, post in self._stored.items() if post.owner}
        for _, post in declared(self._world.layout.spec):
            known = self._stored.get(key := post.spec.name.lower())
            posts[key] = post.model_copy(update={"stopped": bool(known and known.stopped)})
        self.posts.clear()
        self.posts.update(posts)
        self.blocked = {}
        self._intake.arrange()
        arrange_timers(self._dispatcher.part(Scheduler), self._intake, posts)
        for key, resident in list(self._residents.items()):
            same = posts.get(key) == resident.post and key not in self._put_out
            if not same or resident.post.room not in self._world.layout.rooms:
                await self._residents.pop(key).stop()
        started = posts.keys() - self._residents.keys()
        for key, post in posts.items():
            if not (post.stopped or key in self._residents or key in self._put_out):
                try:
                    await self._start(post)
                except Failure as failure:
                    self.blocked[key] = failure.message
                    log.warning("agent not started", name=post.spec.name, cause=failure.message)
        await self._end_abandoned()
        for key in started:  # Wake them last, since a task may delegate to any of them.
            self.inbox.wake_all(key)

    async def _end_abandoned(self) -> None:
        for task in self.inbox:
            if task.id.agent not in self._residents:
                task.error, words = Interrupted.code, f"I was stopped during task {task.number}."
                if task.calling and not (task.child or task.approvals):
                    words += " A call was under way, and may have taken effect."
                with suppress(StoreError):  # It is tried again at the next change.
                    await self._coordinator.finish(task, "stopped", words, tell=True)

    async def _start(self, post: Post) -> None:
        world, key = self._world, post.spec.name.lower()
        entity = world.entities.get(key)
        if post.room not in world.layout.rooms:
            raise NotFound(f"Its room, {post.room}, is gone.")
        if key not in self._stored or (entity and entity.kind != "agent"):
            world.accounts.check_name(post.spec.name)  # It never takes over somebody's account.
        if entity and entity.banned:
            raise Denied(f"{entity.name} is banned.")
        # Save the post first. Otherwise a crash could leave an account that is not known as a
        # resident's.
        await self._save(post)
        entity = entity or await world.accounts.create(post.spec.name, kind="agent", room=post.room)
        about = f"A resident agent. To ask it something: say {entity.name}, QUESTION"
        if entity.description != about:
            await world.change(entity, description=about)
        resident = Resident(self._coordinator, entity, post, self._kicked)
        await resident.settle(post.room)
        self._residents[key] = resident
        world.attach(resident)

    async def _save(self, post: Post) -> None:
        key = post.spec.name.lower()
        if self._stored.get(key) != post:
            await self._world.store.put((_TABLE, key), post.model_dump())
            self._stored[key] = post


def _check_owner(post: Post, by: Call) -> None:
    if not by.is_admin_or_among({post.owner}):
        raise Denied(f"Only an admin, or whoever spawned {post.spec.name}, may do that.")
