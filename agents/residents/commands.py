"""The `agent` verbs."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from toolrooms.agents.residents.log import log
from toolrooms.agents.residents.roster import Roster, State
from toolrooms.agents.residents.turn import DEFAULT_BUDGET, budget
from toolrooms.engine.failures import Denied
from toolrooms.engine.text import OneLine
from toolrooms.world.call import Call
from toolrooms.world.spec.agents import AgentSpec
from toolrooms.world.verb import Args, Text, Word, verb
from toolrooms.world.view import Line, Result, Said, table


class SpawnArgs(Args):
    name: Word
    persona: Annotated[Text, Field(max_length=2000)] = ""
    model: OneLine = Field("", max_length=200, description="In place of TOOLROOMS_LLM_MODEL.")
    budget: float | None = Field(
        None, ge=0, description=f"Dollars for one task; {DEFAULT_BUDGET:.2f} by default."
    )


class StopArgs(Args):
    name: Word


class AgentView(BaseModel, defer_build=True):
    name: str
    room: str
    state: State
    model: str
    budget: float
    persona: str
    tasks: int
    """How many are open."""


class AgentList(Result):
    agents: list[AgentView]

    def lines(self) -> Sequence[Line]:
        rows = [
            (a.name, a.room, a.state, str(a.tasks), a.model, f"${a.budget:g}") for a in self.agents
        ]
        headers = ("Name", "Room", "State", "Tasks", "Model", "Budget")
        return table(headers, rows) if rows else [Line("There are no resident agents.")]


@verb("agent spawn", needs="builder", changes=True, reserved=True)
async def spawn(call: Call, args: SpawnArgs, roster: Roster) -> Said:
    """Start a resident agent in this room. With only its name, start a stopped one again."""
    world, name = call.world, args.name
    if (
        name.lower() not in world.entities
        and world.accounts.is_kept(name)
        and not call.may("admin")
    ):
        raise Denied(f"The name {name} is kept for someone. Choose another.")
    spec = AgentSpec(
        name=args.name, persona=args.persona, model=args.model or None, budget=args.budget
    )
    post = await roster.spawn(spec, call.room.id, call)
    name, missing = post.spec.name, call.tools.chat.missing(post.spec.model or "")
    advice = f"It has no model: set {missing}." if missing else f"Try: say {name}, hello"
    return Said(text=f"{name} is in {post.room}. {advice}")


@verb("agent list")
async def list_(call: Call, args: Args, roster: Roster) -> AgentList:
    """List the resident agents, where they are and what they are doing."""
    views = [
        AgentView(
            name=post.spec.name,
            room=post.room,
            state=roster.state(key),
            model=post.spec.model or call.world.settings.llm_model,
            budget=budget(post.spec),
            persona=post.spec.persona,
            tasks=len(roster.inbox.open[key]),
        )
        for key, post in sorted(roster.posts.items())
        if call.whereabouts(post.room) == post.room
    ]
    return AgentList(agents=views)


@verb("agent stop", needs="builder", changes=True)
async def stop(call: Call, args: StopArgs, roster: Roster) -> Said:
    """Stop a resident agent and end its tasks, until it is spawned again."""
    post = await roster.stop(args.name, call)
    return Said(text=f"{post.spec.name} is stopped.")


VERBS = (spawn, list_, log, stop)
