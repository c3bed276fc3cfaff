"""A resident's place in the world: what it is, where it lives, and who put it there."""

from collections.abc import Iterator

from pydantic import BaseModel

from toolrooms.world.problems import Place
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.agents import AgentSpec


class Post(BaseModel, defer_build=True):
    """Stored for each name that is a resident's, which tells it from anyone else's account."""

    spec: AgentSpec
    room: str
    owner: str = ""
    """Who spawned it; nobody, if it is from the world file."""
    stopped: bool = False

    @property
    def rooms(self) -> list[str]:
        """Where it may walk, its home first."""
        return list(dict.fromkeys([self.room, *self.spec.rooms]))


def declared(world: WorldSpec) -> Iterator[tuple[Place, Post]]:
    """The world file's residents, each with its place there."""
    for name, room in world.rooms.items():
        for n, spec in enumerate(room.agents):
            yield ("rooms", name, "agents", n), Post(spec=spec, room=name)
    for n, spec in enumerate(world.agents):
        yield ("agents", n), Post(spec=spec, room=spec.rooms[0] if spec.rooms else world.start)
