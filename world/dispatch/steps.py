"""Commands that a macro or a script runs for its caller, and what one command may do in all."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from toolrooms.engine.access import Mountable
from toolrooms.engine.failures import Denied, Failure, TooLarge, Trouble, Usage
from toolrooms.engine.scope import current, within
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import NO_PLACEHOLDERS, Placeholders
from toolrooms.world.dispatch.resolver import inside_macro, resolve, unresolved
from toolrooms.world.reply import Reply
from toolrooms.world.state.entity import RANK, Entity, Role
from toolrooms.world.verb import Verb
from toolrooms.world.world import World

MAX_DEPTH = 5
MAX_STEPS_RUN = 100
MAX_SAID_CHARS = 20_000
MAX_HELD_CHARS = 8 * 2**20
PATIENCE_SECONDS = 10.0
NOBODY = ""
"""The id of an author whose account was removed."""

_NEVER_CAUGHT = {"interrupted", "held", "rate_limited", "spend_cap", "too_large"}
"""Errors that `try` cannot catch: interruptions, held calls, and limits that protect others."""
_SPEAKING = {"say", "emote", "tell", "page", "whisper", "reply", "shout", "announce"}
_PERSONAL = {"mail", "reply", "trace", "macro", "alias", "ignore", "unignore", "more", "token"}
"""Verbs whose replies are private to the caller."""


class Stopped(Failure):
    """A later step failed. It has that step's code but not its class, so nothing that waits out
    a rate limit runs the earlier steps twice."""

    def __init__(self, cause: Failure, message: str) -> None:
        super().__init__(message, retry_after=cause.retry_after, data=cause.data)
        self.__dict__["code"] = cause.code


@dataclass(slots=True)
class Totals:
    """What one command has used so far, through all of its macros and scripts."""

    steps: int = 0
    said: int = 0
    held: int = 0

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS_RUN:
            raise TooLarge(f"One command may run at most {MAX_STEPS_RUN} macro steps in all.")

    def say(self, chars: int) -> None:
        self.said += chars
        if self.said > MAX_SAID_CHARS:
            raise TooLarge(f"One command may say at most {MAX_SAID_CHARS:,} characters in all.")

    def hold(self, chars: int) -> None:
        """Count a step's result size. The first result is exempt from the limit."""
        first, self.held = not self.held, self.held + chars
        if self.held > MAX_HELD_CHARS and not first:
            raise TooLarge(f"One command's steps may give {MAX_HELD_CHARS >> 20} MiB of data.")


class Nesting(NamedTuple):
    """The macros and scripts that are running, outermost first."""

    names: tuple[str, ...]
    totals: Totals
    captured: bool = False
    """Whether step results are visible to an author's code, and not only to the caller."""

    def within(self, name: str) -> "Nesting":
        path = " > ".join([*self.names, name])
        if name in self.names:
            raise Usage(f"A macro or script may not call itself, and this is a cycle: {path}.")
        if len(self.names) >= MAX_DEPTH:
            raise TooLarge(f"Macros and scripts may be nested at most {MAX_DEPTH} deep: {path}.")
        return self._replace(names=(*self.names, name))


_NESTING: ContextVar[Nesting | None] = ContextVar("nesting", default=None)


@contextmanager
def _nested(nesting: Nesting) -> Iterator[None]:
    token = _NESTING.set(nesting)
    try:
        yield
    finally:
        _NESTING.reset(token)


def _stand_in(role: Role, room: str) -> Entity:
    """A synthetic author with this role. Unless an admin, it has a resident's access."""
    author = Entity("(author)", room, role=role)
    if role != "admin":
        author.home = room
    return author


def exported_rights(world: World, authors: Iterable[str], rights: Role | None) -> Role | None:
    """The `rights` to export in place of the authors: the lowest of their roles."""
    found = (world.entities.get(author) for author in authors)
    roles: list[Role] = [one.role if one and not one.banned else "player" for one in found]
    return min([*roles, rights] if rights else roles, key=RANK.__getitem__, default=None)


def would_gain_rights(world: World, authors: Iterable[str], room: str, needs: str) -> bool:
    """Whether exporting would widen access, since no `rights` value is as narrow as an author's."""
    place = world.layout.rooms.get(room)
    return not all(
        one and not one.banned and one.may(needs) and (not place or world.may_use(one, place))
        for one in map(world.entities.get, authors)
    )


class Steps:
    """The steps of one macro or script. Each needs the rights of the caller and of every author."""

    def __init__(
        self, call: Call, name: str, authors: Iterable[str] = (), rights: Role | None = None
    ) -> None:
        """`authors` are account ids. Code that the operator or the caller wrote has none.

        `rights`, from the world file, counts as one more author who has that role.
        """
        self._stand_in = [_stand_in(rights, call.room.id)] if rights else []
        self._call, self._name, self._authors = call, name, tuple(authors)
        self._outer = (_NESTING.get() if call.parent else None) or Nesting((), Totals())
        self.totals = self._outer.totals
        self.outermost = not self._outer.names
        self._of_failures: list[Trouble] = []

    def authors(self) -> tuple[Entity, ...]:
        """The authors' current entities. Raises Denied if one is banned or gone."""
        found = [self._call.world.entities.get(author) for author in self._authors]
        standing = tuple(author for author in found if author and not author.banned)
        if len(standing) < len(found):
            raise Denied(f"Whoever wrote {self._name} is banned or gone, so it runs no command.")
        return (*standing, *self._stand_in)

    def authors_may_use(self, mountable: Mountable) -> bool:
        """Whether every author may use it. A banned or removed author gets only public access."""
        world = self._call.world
        found = (world.entities.get(author) for author in self._authors)
        standing = (None if not author or author.banned else author for author in found)
        return all(world.may_use_mounted(one, mountable) for one in (*standing, *self._stand_in))

    def may_catch(self, failure: Failure) -> bool:
        """Whether `try` may go on after it. Raises Denied if no further step could run."""
        session = self._call.session
        if failure.code in _NEVER_CAUGHT or session.ended or session.entity.banned:
            return False
        if session.credential:
            session.credential.check()
        self.authors()
        return True

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Wrap a step or outside call. If it fails, its trouble is kept back until `settle`."""
        outer = current()
        earlier = list(outer.trouble)
        with within(trouble=list(earlier)) as inner:
            try:
                yield
            except Failure:
                self._of_failures += [one for one in inner.trouble if one not in earlier]
                raise
        # A call may withdraw an earlier one's trouble, as by reading the page that it left unread.
        withdrawn = [one for one in earlier if one not in inner.trouble]
        outer.trouble[:] = [one for one in outer.trouble if one not in withdrawn]
        outer.note(*(one for one in inner.trouble if one not in earlier))

    def settle(self, *more: Trouble, handled: bool) -> None:
        """Put the trouble of failed attempts on the command's reply."""
        troubles, self._of_failures = [*self._of_failures, *more], []
        for trouble in troubles:
            hidden = handled and trouble.kind != "held"  # A held call may yet run.
            changes = {"handled": True, "gap": False} if hidden else {}
            current().note(trouble.model_copy(update=changes))

    def resolve(self, line: str, *, personal: bool = False) -> tuple[Verb, str]:
        """Resolve a line in the caller's current room, with their own macros only if `personal`."""
        layout, entity = self._call.world.layout, self._call.entity
        room = layout.rooms[entity.room]
        own = inside_macro(self._name, layout, room, layout.own_verbs(entity)) if personal else {}
        if found := resolve(layout, room, line, lambda: own):
            return found
        raise unresolved(layout, room, line)

    async def run(
        self,
        verb: Verb,
        typed: str | Mapping[str, Any],
        placeholders: Placeholders = NO_PLACEHOLDERS,
        *,
        captured: bool = False,
    ) -> Reply:
        """Run one step, and add its trouble to the command's.

        Raises a Failure if it may not start.
        """
        call = self._call
        nesting = self._outer.within(self._name)
        self.totals.step()
        await asyncio.sleep(0)  # Most verbs never wait, so no other task would run.
        while wait := call.dispatcher.commands.take(call.entity.id):
            await call.world.clock.sleep(wait + 0.001)
        authors = (*call.authors, *self.authors())
        room = call.world.layout.rooms[call.entity.room]
        if not all(call.world.may_use(author, room) for author in authors):
            raise Denied(f"{room.spec.title} is closed to whoever wrote {self._name}.")
        if captured and any(author is not call.entity for author in authors):
            nesting = nesting._replace(captured=True)
        built_in = call.world.layout.everywhere.get(verb.name) is verb
        if nesting.captured and built_in and verb.word in _PERSONAL:
            raise Denied(f"What {verb.word} shows is yours alone, so {self._name} cannot use it.")
        needs_account = verb.word in _PERSONAL or (verb.changes and verb.name not in _SPEAKING)
        if call.session.scheduled and built_in and needs_account:
            raise Denied(f"{verb.name} needs someone to type it, so a timed script cannot.")
        if built_in and verb.name in _SPEAKING:
            self.totals.say(len(placeholders.fill(str(typed))))
        with _nested(nesting):
            reply = await call.dispatcher.run_patiently(
                call.session,
                verb,
                PATIENCE_SECONDS,
                typed=typed,
                parent=replace(call, authors=authors),
                placeholders=placeholders,
            )
        scope = current()
        scope.note(*reply.trouble)
        scope.tally.hits += reply.cached
        scope.tally.misses += not reply.cached
        return reply


def typed_directly(call: Call) -> None:
    """Raise Denied in a macro or script, whose author could misuse the caller's rights."""
    if call.parent:
        raise Denied(f"{call.verb.name} cannot be a step of a macro or a script. Type it yourself.")


def bound_data(reply: Reply) -> dict[str, Any]:
    """What `let` and `ctx.run` give: the reply's data, with its text unless the data has one."""
    wire = reply.wire()
    return {"text": wire["text"], **wire["data"]}
