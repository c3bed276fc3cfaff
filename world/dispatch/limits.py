"""Enforcing a credential's limits (one room, read-only, expiry) on every command and step.

Two checks live elsewhere: `Session.permit` refuses changes by a read-only credential, and
`Call.may_enter` keeps a one-room credential out of other rooms.
"""

from toolrooms.engine.effects import ADDS
from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout, Room
from toolrooms.world.state.credential import NO_LIMITS, Credential
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb

_SPEAKING_ALOUD = {"say", "emote", "shout"}
"""These count as changes: they store nothing, but people, scripts and residents act on them."""
_STAYING_IN_THE_ROOM = {
    *("look", "exits", "goto", "say", "emote", "read", "more", "help", "commands", "quit"),
    *("token new", "token list", "token revoke"),
}
_OUTLASTING = {
    *("password", "grant", "unban", "invite", "invitation new", "build lock", "build code"),
    *("agent spawn", "connect add", "connect import", "macro create", "macro publish", "alias"),
    "approve",
}
"""Verbs that grant access, or set up work that runs later, beyond the credential's limits."""


def check_limits(call: Call) -> None:
    credential, entity, verb = call.session.credential, call.entity, call.verb
    room = call.session.limits.room
    if room and room != entity.confined_to:
        # `read`, `more` and `pin` must not go on from what the account did elsewhere.
        entity.last_search = entity.last_page = entity.more = None
    entity.confined_to = room
    if credential:
        credential.check()
    elif call.session.errand is None:  # A resident's task may be kept from speaking too.
        return
    built_in = _built_in_name(call.world.layout, verb)
    if room and call.room.id != room:
        raise Denied(only_in(room))
    # A room's own macro or script may be made of tools that work everywhere.
    is_tool_step = call.parent is not None and verb.tool
    if room and not (_stays_in(call.room, verb, built_in) or is_tool_step):
        raise Denied(f"This token is for the room {room}, and {verb.name} is not its verb.")
    if built_in in _SPEAKING_ALOUD:
        call.permit(verb.name, ADDS)
    if credential and _outlasts(credential, built_in):
        check_may_outlast(call)


def check_may_outlast(call: Call) -> None:
    """Raise Denied for a limited credential, if the verb's effects would escape its limits."""
    credential = call.session.credential
    if credential and _is_limited(credential):
        fix = "Log in, or use a token that has none."
        raise Denied(f"{call.verb.name} would outlast this token's limits. {fix}")


def is_offered(
    layout: Layout, room: Room, verb: Verb, entity: Entity, credential: Credential | None
) -> bool:
    """Whether to list the verb: the entity's role and the credential's limits both allow it."""
    if not entity.may(verb.needs):
        return False
    if credential is None or not _is_limited(credential):
        return True
    limits, built_in = credential.limits, _built_in_name(layout, verb)
    if limits.room and not _stays_in(room, verb, built_in):
        return False
    if limits.readonly and (verb.needs_permit or built_in in _SPEAKING_ALOUD):
        return False
    return not _outlasts(credential, built_in)


def only_in(room: str) -> str:
    return f"This token works only in the room {room}."


def _built_in_name(layout: Layout, verb: Verb) -> str | None:
    """The verb's name if it is the built-in one, and not a room's or user's of the same name."""
    return verb.name if verb.built_in and layout.everywhere.get(verb.name) is verb else None


def _is_limited(credential: Credential) -> bool:
    return credential.app is not None or credential.limits != NO_LIMITS


def _stays_in(room: Room, verb: Verb, built_in: str | None) -> bool:
    return verb.name in room.verbs or built_in in _STAYING_IN_THE_ROOM


def _outlasts(credential: Credential, built_in: str | None) -> bool:
    return built_in in _OUTLASTING or (credential.app is not None and built_in == "token new")
