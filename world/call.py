"""What every handler is given: who is calling, from where, and with which rights."""

from collections.abc import Awaitable, Callable, Container, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from toolrooms.engine.access import Mountable, require
from toolrooms.engine.bounds import earliest
from toolrooms.engine.effects import Action, Effect
from toolrooms.engine.failures import Denied
from toolrooms.engine.scope import current
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.limits import Buckets
from toolrooms.world.reply import Reply
from toolrooms.world.session import Session
from toolrooms.world.state.entity import RANK, Continuation, Entity, Role

if TYPE_CHECKING:
    from toolrooms.world.layout import Room
    from toolrooms.world.verb import Verb
    from toolrooms.world.world import World

Arguments = Mapping[str, Any] | str | None
T = TypeVar("T")


class CommandPath(Protocol):
    """The dispatcher, as verbs and plugins see it. `Dispatcher.run` describes the options."""

    commands: Buckets

    def part(self, kind: type[T]) -> T: ...

    async def run(
        self,
        session: Session,
        command: "str | Verb",
        typed: Arguments = None,
        *,
        parent: "Call | None" = None,
    ) -> Reply: ...

    async def run_patiently(
        self, session: Session, command: "str | Verb", patience: float, **options: Any
    ) -> Reply: ...


@dataclass(slots=True)
class Call:
    dispatcher: CommandPath
    world: "World"
    session: Session
    entity: Entity
    room: "Room"
    """Where the command was given, even if it then moves the entity."""
    verb: "Verb"
    parent: "Call | None" = None
    """The command of which this one is a step."""
    reply: Reply | None = None
    """The reply that is being built for this call."""
    authors: tuple[Entity, ...] = ()
    """The authors of the macros and scripts that led to this step. It needs their rights too."""
    more: tuple[datetime | None, Continuation] | None = None
    used: frozenset[Mountable] = frozenset()
    """The restricted resources that it used. Continuing from its reply needs them again."""

    @property
    def tools(self) -> Tools:
        return self.world.tools

    @property
    def bound(self) -> datetime | None:
        """The earliest of every time lock and the typed date."""
        return current().bound

    def now(self) -> datetime:
        """The caller's present: the time lock or an outer step's bound, or else the real time."""
        lock = self.world.time_lock(self.entity, self.room)
        return earliest(lock, current().bound) or self.world.clock.now()

    @property
    def makers(self) -> tuple[Entity, ...]:
        """The entity and every author. The call may do only what all of them may."""
        return (self.entity, *self.authors)

    def may(self, need: str) -> bool:
        """Whether the entity and every author hold a role, or a gate."""
        return self.entity.may(need) and all(author.may(need) for author in self.authors)

    def is_admin_or_among(self, ids: Container[str | None]) -> bool:
        """Whether the entity and every author is an admin, or one of these accounts."""
        return all(one.id in ids or one.may("admin") for one in self.makers)

    def permit(self, what: str, effect: Effect) -> None:
        """Raise Denied unless the caller may do this. `what` names a verb, tool or request."""
        if effect.changes:
            self.session.permit(what, effect)
            if effect.outside and self.tools.before_write:
                self.tools.before_write(what)

    async def hold_if_needed(self, action: Action, effect: Effect) -> None:
        """Raise HeldForApproval if a person must approve. Call it after `permit` and parsing."""
        needs, approved = self._approver(action, effect), self.session.approved
        if needs is None or (approved and RANK[approved] >= RANK[needs]):
            return
        if self.world.hold is None:
            raise Denied(f"{action.title} needs a person's approval, which cannot be had here.")
        await self.world.hold(self, action, needs)

    @property
    def by_agent(self) -> bool:
        """Whether an agent makes the call, so that `approve` applies. Approved calls count too."""
        session = self.session
        return self.entity.kind == "agent" or session.by_program or bool(session.approved)

    def _approver(self, action: Action, effect: Effect) -> Role | None:
        if not self.by_agent:
            return None
        written = self.verb.approve
        if action.connector and (self.verb.composed or not written):
            held = self.world.layout.held_tools
            roles = [held.get((action.connector.lower(), tool)) for tool in (action.tool, "")]
            written = "admin" if "admin" in roles else roles[0] or roles[1]
        if written:
            return None if written == "none" else written
        by_default = effect.may_destroy and self.session.errand and not self._has_approve()
        return "admin" if by_default else None

    def _has_approve(self) -> bool:
        """Whether this verb or an outer one sets `approve`, which replaces the default rule."""
        return bool(self.verb.approve or (self.parent and self.parent._has_approve()))

    @property
    def role(self) -> Role:
        """The lowest of the entity's role and every author's."""
        return min((one.role for one in self.makers), key=RANK.__getitem__)

    def may_enter(self, room: "Room") -> bool:
        """Whether the entity and every author may be in the room, or go there."""
        if self.session.limits.room not in (None, room.id):
            return False
        return all(self.world.may_use(one, room) for one in self.makers)

    def may_use(self, mountable: Mountable) -> bool:
        """Whether the entity and every author may use a corpus, a connector or a board."""
        if self.world.may_use_mounted(None, mountable):
            return True
        only = self.session.limits.room
        if only and only not in self.world.layout.mounted.get(mountable, ()):
            return False
        if not all(self.world.may_use_mounted(one, mountable) for one in self.makers):
            return False
        self.used |= {mountable}
        return True

    def answer_as_of(self, bound: datetime | None) -> None:
        """Mark this reply, and those of outer commands, as answered under a time bound."""
        if self.reply:
            self.reply.bound = earliest(self.reply.bound, bound)
        if self.parent:
            self.parent.answer_as_of(bound)

    def may_see(self, room: "Room") -> bool:
        """False if the room's member list, or the token's room, hides it from this call."""
        if self.session.limits.room not in (None, room.id):
            return False
        return all(self.world.may_see(one, room) for one in self.makers)

    def whereabouts(self, room: str) -> str:
        """A room's id for showing where someone is, or "(private)" if the caller may not see it."""
        found = self.world.layout.rooms.get(room)
        return "(private)" if found and not self.may_see(found) else room

    def continue_with(self, continuation: Continuation) -> None:
        """Say what `more` does next. It runs under the bound that holds now."""
        self.more = (self.bound, self.while_allowed(continuation))

    def while_allowed(self, go_on: Callable[..., Awaitable[T]]) -> Callable[..., Awaitable[T]]:
        """Wrap a continuation so that it checks again the rights that this call needed."""
        need, place = self.verb.needs, self.room.id if self.verb.name in self.room.verbs else ""
        if need == "player" and not (place or self.used):
            return go_on
        return partial(_if_allowed, _Needed(need, place, self.used), go_on)


class _Needed(NamedTuple):
    right: str
    room: str
    used: frozenset[Mountable]


async def _if_allowed(
    needed: _Needed, go_on: Callable[..., Awaitable[T]], call: Call, *args: Any
) -> T:
    room = call.world.layout.rooms.get(needed.room)
    if not call.may(needed.right) or (room and not call.may_enter(room)):
        raise Denied("That reply came from a verb that is now closed to you.")
    for mountable in needed.used:
        require(mountable)
    result = await go_on(call, *args)
    if call.more:
        call.more = (call.more[0], partial(_if_allowed, needed, call.more[1]))
    return result
