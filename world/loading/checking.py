"""The extra checks of `toolrooms check`: likely mistakes, and the rooms' tests."""

from collections.abc import Iterator

from toolrooms.engine.failures import Denied
from toolrooms.engine.observability.readiness import run_checks
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.resolver import lookup
from toolrooms.world.layout import Layout
from toolrooms.world.loading.canned import CANNED, canned
from toolrooms.world.problems import Problem
from toolrooms.world.reply import Event, Reply
from toolrooms.world.session import Session
from toolrooms.world.spec.room_tests import RoomTest
from toolrooms.world.state.entity import Entity
from toolrooms.world.world import World

TESTER = "Tester"
PATIENCE_SECONDS = 60.0


def slips(layout: Layout) -> Iterator[Problem]:
    if layout.spec.start in layout.rooms:
        reached = layout.reachable("admin")
        for name in layout.rooms.keys() - reached:
            cause = f"The room {name} is unreachable: no exits lead to it from the start."
            yield Problem(("rooms", name), cause, "Add one; until then only goto gets there.")
    firm = {name for name, verb in layout.everywhere.items() if not verb.overridable}
    firm -= {*layout.spec.commands, *layout.spec.macros}  # A room may have its own form of these.
    for name, room in layout.rooms.items():
        for way in room.spec.exits:
            if (verb := lookup(layout, room, way)) and not verb.overridable:
                cause = f"The exit {way} clashes with a verb, so only `go {way}` takes it."
                yield Problem(("rooms", name, "exits", way), cause, "Rename one.")
        for word in (room.spec.commands.keys() & firm) | layout.reserved_in(room):
            place = ("commands", word) if word in room.spec.commands else ("tools",)
            cause = f"The verb {word} clashes with one that works everywhere, and hides it."
            yield Problem(("rooms", name, *place), cause, "Rename it.")


class _Tester(Session):
    door = "check"
    json = True

    def __init__(self, entity: Entity) -> None:
        super().__init__(entity)
        self.heard: list[str] = []

    def deliver(self, event: Event) -> None:
        self.heard.append(event.text)


async def failed_tests(dispatcher: Dispatcher, *, live: bool = False) -> list[Problem]:
    """Play every room's tests in the file's order, each from that room. Use a scratch world.

    Unless `live`, nothing in that world sends a write, and a test that needs one fails.
    """
    world, problems, held = dispatcher.world, [], list[str]()

    def hold(what: str) -> None:
        if CANNED.get() is None:
            held.append(what)
            raise Denied(f"check sends no write without --live, and {what} may write.")

    world.tools.before_write = None if live else hold
    tester = _Tester(await world.accounts.create(TESTER))
    world.attach(tester)
    for name, room in world.layout.spec.rooms.items():
        for n, test in enumerate(room.tests):
            await world.change(tester.entity, room=name, role=test.role or room.role)
            tester.entity.home = name if world.layout.is_private(world.layout.rooms[name]) else ""
            tester.heard.clear()
            held.clear()
            async with canned(world, test.replies) as unanswered:
                reply = await dispatcher.run_patiently(tester, test.type, PATIENCE_SECONDS)
            if held:
                cause = f"The test `{test.type}` was stopped, since {held[0]} may write."
                fix = (
                    "Give it `replies`, or pass --live to send it. "
                    "If an MCP tool only reads, list it in its connector's `read_only`."
                )
                problems.append(Problem(("rooms", name, "tests", n), cause, fix))
            elif fault := _fault(test, reply, tester.heard):
                if unanswered:
                    fault += f", and no reply fits {world.settings.redact(unanswered[0])}"
                got = shorten(one_line(" ".join([reply.text, *tester.heard])), 300)
                cause = f"The test `{test.type}` {fault}. It got: {got}"
                unknown = reply.failure and reply.failure.code == "unknown_command"
                hint = _connector_faults(world) if unknown else ""
                problems.append(Problem(("rooms", name, "tests", n), cause, hint))
    world.detach(tester)
    return problems


def _connector_faults(world: World) -> str:
    """Name the connectors that are not ready, which may explain an unknown command."""
    return " ".join(
        f"The {check.name} is not ready: {check.detail}."
        for check in run_checks(world.tools.checkers)
        if check.name.startswith("connector ") and check.state != "ok"
    )


def _fault(test: RoomTest, reply: Reply, heard: list[str]) -> str:
    code = reply.failure.code if reply.failure else None
    if code != test.error:
        return f"expected {test.error or 'success'}, and not {code or 'success'}"
    text = one_line(" ".join([reply.text, *heard]))
    missing = [repr(wanted) for wanted in test.expect if one_line(wanted) not in text]
    missing += [f"no {banned!r}" for banned in test.not_expect if one_line(banned) in text]
    return f"expected {', '.join(missing)}" if missing else ""
