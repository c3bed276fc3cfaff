"""One held call, as it is stored."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel

from toolrooms.engine.effects import Action
from toolrooms.world.standing import Standing
from toolrooms.world.state.entity import Entity, Role
from toolrooms.world.state.records import AS_JSON_TEXT
from toolrooms.world.state.shown import LastShown
from toolrooms.world.world import World

ApprovalState = Literal[
    "waiting", "approved", "running", "done", "failed", "denied", "withdrawn", "expired", "lost"
]
"""`lost` is a call that was cut off while under way, so its effect is unknown."""
OPEN: tuple[ApprovalState, ...] = ("waiting", "approved", "running")


class Approval(BaseModel, frozen=True, defer_build=True):
    number: int
    needs: Role
    title: str
    verb: str
    """Empty for a connector's tool or request that was reached by no verb of its own."""
    connector: str
    tool: str
    arguments: Annotated[dict[str, Any], *AS_JSON_TEXT]
    room: str
    generation: int
    standing: Standing
    shown: LastShown
    asked: datetime
    cause: str = ""
    """The call of a resident's task that this holds up. Empty for an outside agent's."""
    asker: str = ""
    """Who asked the resident."""
    closed_rooms: tuple[str, ...] = ()
    """The rooms from which the arguments may hold something. Its approver must be let into all."""
    state: ApprovalState = "waiting"
    judge: str = ""
    judge_role: Role | None = None
    judged: datetime | None = None
    outcome: str = ""
    """The call's reply, or why it was not run."""

    @property
    def agent(self) -> str:
        return self.standing.parties[0].name

    @property
    def action(self) -> Action:
        return Action(self.title, self.arguments, self.verb, self.connector, self.tool)

    def is_for(self, person: Entity, world: World) -> bool:
        """Whether they may read the arguments, and decide."""
        if person.kind != "person" or person.banned or not person.may(self.needs):
            return False
        rooms = [world.layout.rooms.get(name) for name in (self.room, *self.closed_rooms)]
        if rooms[0] and rooms[0].spec.generation != self.generation:
            rooms[0] = None
        let_in = all(world.may_use(person, one) if one else person.may("admin") for one in rooms)
        return let_in and not world.hides(person, self.standing.bound)


def exactly(value: Any) -> str:
    """As JSON in which every character that would not show is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
