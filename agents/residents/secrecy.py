"""Keeping a task from leaking what it read in restricted rooms, or from after a time lock."""

from datetime import datetime

from toolrooms.agents.residents.task import AgentTask
from toolrooms.world.layout import Room
from toolrooms.world.state.entity import Entity
from toolrooms.world.world import World


def note_room(task: AgentTask, world: World, room: Room) -> None:
    """Record that the task has read something in this room, if the room is restricted."""
    if room.id not in task.closed_rooms and not world.is_public(room):
        task.closed_rooms.append(room.id)


def is_let_in(task: AgentTask, world: World, reader: Entity) -> bool:
    """Whether the reader may use every closed room in which the task has read."""
    rooms = (world.layout.rooms.get(name) for name in task.closed_rooms)
    return all(world.may_use(reader, room) if room else reader.may("admin") for room in rooms)


def may_write_in(task: AgentTask, world: World, room: Room) -> bool:
    """Whether everyone who may use this room may also know what the task has read."""
    if set(task.closed_rooms) <= {room.id}:
        return True
    if world.is_public(room):
        return False
    # Skip residents: each reads only for an asker, whose own rights are checked.
    people = (one for one in world.entities.values() if not one.home)
    return all(is_let_in(task, world, one) for one in people if world.may_use(one, room))


def is_later_than(task: AgentTask, lock: datetime | None) -> bool:
    """Whether the task may know something that this time lock hides."""
    bound = task.standing.bound
    return lock is not None and (bound is None or lock < bound)


def lock_of(entity: Entity, world: World) -> datetime | None:
    room = world.layout.rooms.get(entity.room)
    return world.time_lock(entity, room) if room else entity.timelock
