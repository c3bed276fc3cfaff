"""An agent's turn for a stored task, which can walk, delegate, wait and survive a restart."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from toolrooms.agents.residents.dialogue import Schema, Tool
from toolrooms.agents.residents.secrecy import note_room
from toolrooms.agents.residents.task import AgentTask
from toolrooms.agents.residents.tool_results import ToolResult
from toolrooms.agents.residents.toolbox import Toolbox, own_tool
from toolrooms.agents.residents.turn import PATIENCE_SECONDS, AgentTurn, TurnState
from toolrooms.engine.failures import Failure, SpendCap, TooLarge
from toolrooms.engine.models.messages import Message, ModelAnswer, ToolCall
from toolrooms.engine.storage.store import StoreError
from toolrooms.engine.text import clean
from toolrooms.world.approvals.approvals import LOST
from toolrooms.world.call import Call
from toolrooms.world.reply import Event
from toolrooms.world.state.shown import LastShown

if TYPE_CHECKING:
    from toolrooms.agents.residents.resident import Resident

MAX_HANDED_CHARS = 8000


class Paused(Exception):
    """The task waits for a person or another resident. It is stored, and woken by their answer."""


class TaskTurn(AgentTurn):
    def __init__(self, resident: "Resident", task: AgentTask, call: Call, state: TurnState) -> None:
        self._resident, self._task, self._coordinator = resident, task, resident.coordinator
        self._world, self._chain = call.world, self._coordinator.inbox.chain_of(task)
        self._estimate = 0.0
        super().__init__(call, resident.post.spec, state)
        if task.requesting:
            self._log_lost_request()

    def _log_lost_request(self) -> None:
        """Charge the task the estimate of a request cut off by a restart, as the ledger did."""
        task, state, chain = self._task, self.state, self._chain
        task.dollars = state.dollars = round(state.dollars + task.requesting, 6)
        chain.dollars, task.requesting = round(chain.dollars + task.requesting, 6), 0.0
        task.record(self._world.clock.now(), task.agent, "lost", "a request to the model")

    def _tools_here(self, own: Sequence[Tool] = ()) -> Toolbox:
        post, rooms, tools = self._resident.post, self._world.layout.rooms, list(own)
        ways = [name for name in post.rooms if name in rooms and name != self._task.room]
        if ways := [name for name in ways if self._askers_may_enter(name)]:
            about = "; ".join(
                f"{name} has {', '.join(list(rooms[name].verbs)[:20])}" for name in ways
            )
            about = f"Walk to another room, to use its tools in place of these. {about}"[:1000]
            tools.append(own_tool("go", about, room={"enum": ways}))
        if delegates := post.spec.delegates:
            about = "Hand work to a colleague, and get their answer. They know only what you say."
            tools.append(own_tool("tell", about, name={"enum": delegates}, message={}))
        return super()._tools_here(tools)

    def _askers_may_enter(self, name: str) -> bool:
        world, only = self._world, self._resident.limits.room
        room = world.layout.rooms[name]
        return only in (None, name) and all(world.may_use(one, room) for one in self._call.authors)

    async def _before_move(self) -> None:
        await self._take_place()
        if self.state.steps:
            await self._save()

    async def _take_place(self) -> None:
        """Recheck rights and rebuild the tools before each step, since either may have changed."""
        self._call = await self._resident.take_place(self._task)
        self._toolbox = self._tools_here()

    async def _save(self) -> None:
        self._count_spending()
        self._task.shown = LastShown.to(self._resident.entity)
        await self._coordinator.inbox.save(self._task)

    async def _use(self, asked: ToolCall) -> ToolResult:
        await self._take_place()
        task = self._task
        if not task.calling:
            task.calls += 1
            self._resident.update_errand()
        result = await (self._resume(asked) if task.calling else super()._use(asked))
        self._count_spending()
        more: dict[str, Any] = {"arguments": asked.arguments, "result": result.text}
        error = result.error or ("usage" if result.mistake else "")
        task.record(self._world.clock.now(), task.agent, "called", asked.name, error=error, **more)
        task.calling, task.child, task.approvals = False, None, []
        return result

    async def _run(self, asked: ToolCall) -> ToolResult:
        task, given = self._task, asked.arguments or {}
        if asked.name in self._toolbox.own:
            schema = self._toolbox.own[asked.name]["parameters"]["properties"]
            if wrong := _misfit(given, schema):
                return ToolResult(wrong, mistake=True)
            return await (self._walk(given["room"]) if asked.name == "go" else self._tell(asked))
        note_room(task, self._world, self._call.room)
        self._resident.update_errand()
        task.calling = True
        await self._save()
        result = await super()._run(asked)
        if not task.approvals:
            return result
        await self._say_that_it_waits()
        return await self._once_decided(asked)

    async def _walk(self, name: str) -> ToolResult:
        resident, call = self._resident, self._call
        resident.entity.home = name  # Let it enter any of its `rooms`, as it may its home.
        goto = self._world.layout.everywhere["goto"]
        reply = await call.dispatcher.run_patiently(
            resident, goto, PATIENCE_SECONDS, typed={"room": name}, parent=call
        )
        room = self._world.layout.rooms.get(name)
        if not (reply.ok and room):
            return ToolResult.of(reply)
        self._task.room = name
        note_room(self._task, self._world, room)
        return ToolResult(f"You are in {room.spec.title}, and now have its tools.")

    async def _tell(self, asked: ToolCall) -> ToolResult:
        given = asked.arguments or {}
        self._count_spending()
        self._task.shown = LastShown.to(self._resident.entity)
        try:
            await self._coordinator.intake.delegated(
                self._resident, given["name"], given["message"]
            )
        except StoreError:
            raise
        except Failure as refusal:
            if isinstance(refusal, TooLarge):
                self._warn(f"({given['name']} was not asked. {refusal.message})")
            return ToolResult(refusal.message, refusal.code)
        raise Paused

    async def _resume(self, asked: ToolCall) -> ToolResult:
        """The result of a call that was begun earlier, perhaps before a restart."""
        task = self._task
        if task.child:
            return self._delegates_answer()
        for approval in self._coordinator.approvals.open.values():
            if approval.cause == task.call_id:  # A crash may have come before the task was saved.
                task.waits_for(approval)
        return await self._once_decided(asked) if task.approvals else self._lost(asked.name)

    def _lost(self, what: str) -> ToolResult:
        self._warn(f"({what} was cut off, and may have taken effect.)")
        return ToolResult(LOST, "lost")

    def _warn(self, *warnings: str) -> None:
        self.state.warnings = list(dict.fromkeys([*self.state.warnings, *warnings]))

    def _delegates_answer(self) -> ToolResult:
        task, inbox = self._task, self._coordinator.inbox
        assert task.child
        if inbox.is_open(task.child):
            raise Paused
        if (child := inbox.get(task.child)) is None:
            return ToolResult("Its answer is no longer in the log.", "not_found")
        task.closed_rooms = list(dict.fromkeys([*task.closed_rooms, *child.closed_rooms]))
        self._warn(*child.warnings)
        if child.state == "limit":
            self._warn(f"({child.agent} reached a limit, so this may be unfinished.)")
        return ToolResult(child.answer, child.error)

    async def _once_decided(self, asked: ToolCall) -> ToolResult:
        """The result of a held call.

        Runs those approved, and raises Paused while any still waits.
        """
        task, approvals = self._task, self._coordinator.approvals
        while True:
            held = [one for one in map(approvals.get, task.approvals) if one]
            ready = next((one for one in held if one.state == "approved"), None)
            if ready is None:
                break
            await approvals.run(ready, self._resident)
            await self._save()
            await self._take_place()
        if any(one.state == "waiting" for one in held):
            raise Paused
        for one in held:
            if one.judged:
                what = f"{'denied' if one.state == 'denied' else 'approved'} {one.title}"
                task.record(one.judged, one.judge, "decided", f"{what} (approval {one.number})")
        if not held or any(one.state in ("running", "lost") for one in held):
            return self._lost(asked.name)
        text = "\n".join(one.outcome for one in held)
        if (verb := self._toolbox.verbs.get(asked.name)) and held[-1].verb != verb.name:
            text += f"\n{verb.name} stopped at {held[-1].title}: any later step of it has not run."
        error = next((one.state for one in held if one.state != "done"), "")
        return ToolResult(text, error, changed=not error)

    async def _say_that_it_waits(self) -> None:
        task, world = self._task, self._world
        await self._save()
        asker = world.entities.get(task.asker.lower())
        approval = self._coordinator.approvals.open.get(task.approvals[-1])
        if asker and approval and not approval.is_for(asker, world):
            text = f"{task.agent} waits for approval {approval.number}, on your task {task.number}."
            world.notify(asker, Event("held", text, {"name": task.agent, "task": task.number}))

    async def _complete(
        self, messages: list[Message], tools: Sequence[Tool], schema: Schema | None
    ) -> ModelAnswer:
        try:
            async with self._in_model_queue():
                await self._coordinator.give_way()
                answer = await super()._complete(messages, tools, schema)
        finally:
            self._chain.reserved -= self._estimate
            self._estimate = self._task.requesting = 0.0
            self._count_spending()
        self._task.input_tokens += answer.input_tokens
        self._task.output_tokens += answer.output_tokens
        return answer

    @asynccontextmanager
    async def _in_model_queue(self) -> AsyncIterator[None]:
        """The wait behind other residents does not count against the task's time."""
        now, deadline = asyncio.get_running_loop().time, self._deadline
        if deadline.expired():
            raise TimeoutError
        left = (deadline.when() or 0) - now()
        deadline.reschedule(None)
        async with self._coordinator.model_queue(self._model):
            deadline.reschedule(now() + left)
            yield

    async def _before_request(self, estimate: float) -> None:
        await super()._before_request(estimate)
        if estimate:
            self._task.requesting = estimate
            await self._save()

    def _count_spending(self) -> float:
        dollars = super()._count_spending()
        self._task.dollars = self.state.dollars
        self._chain.dollars = round(self._chain.dollars + dollars, 6)
        return dollars

    def _afford(self, dollars: float) -> None:
        super()._afford(dollars)
        chain = self._chain
        if round(chain.dollars + chain.reserved + dollars, 6) > chain.cap:
            raise SpendCap(f"Going on would pass the first task's budget of ${chain.cap:g}")
        chain.reserved += dollars
        self._estimate += dollars


def _misfit(given: dict[str, Any], wanted: dict[str, Schema]) -> str:
    """Check and normalise, in place, the arguments of `go` or `tell`. Returns the error or ""."""
    for name, schema in wanted.items():
        value = given.get(name)
        if not (isinstance(value, str) and 0 < len(clean(value).strip()) <= MAX_HANDED_CHARS):
            return f"{name} must be a text of 1 to {MAX_HANDED_CHARS:,} characters."
        choices = {choice.lower(): choice for choice in schema.get("enum", ())}
        if choices and value.strip().lower() not in choices:
            return f"{name} must be one of: {', '.join(choices.values())}."
        given[name] = choices.get(value.strip().lower(), clean(value))
    return ""
