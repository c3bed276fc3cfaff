"""What a credential's limits leave of its account's rights. Every command and step is checked.

`Session.permit` keeps a read-only one from every change, and `Call.may_enter` keeps one that is for
a room from what other rooms hold.
"""

from toolrooms.engine.effects import ADDS
from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout, Room
from toolrooms.world.state.credential import NO_LIMITS, Credential
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb

_SPEAKING_ALOUD = {"say", "emote", "shout"}
"""These store nothing, but people, scripts and residents act on them."""
_STAYING_IN_THE_ROOM = {
    *("look", "exits", "goto", "say", "emote", "read", "more", "help", "commands", "quit"),
    *("token new", "token list", "token revoke"),
}
_OUTLASTING = {
    *("password", "grant", "unban", "invite", "invitation new", "build lock", "build code"),
    *("agent spawn", "connect add", "connect import", "macro create", "macro publish", "alias"),
    "approve",
}
"""These let someone in, or set off something that does not run under the credential."""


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
    """For a verb whose work goes on after it, with none of a credential's limits."""
    credential = call.session.credential
    if credential and _is_limited(credential):
        fix = "Log in, or use a token that has none."
        raise Denied(f"{call.verb.name} would outlast this token's limits. {fix}")


def is_offered(
    layout: Layout, room: Room, verb: Verb, entity: Entity, credential: Credential | None
) -> bool:
    """Whether a list of verbs shows it: the role and the limits would let it be typed there."""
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
    """None for a room's or a user's verb, which may have a built-in one's name."""
    return verb.name if verb.built_in and layout.everywhere.get(verb.name) is verb else None


def _is_limited(credential: Credential) -> bool:
    return credential.app is not None or credential.limits != NO_LIMITS


def _stays_in(room: Room, verb: Verb, built_in: str | None) -> bool:
    return verb.name in room.verbs or built_in in _STAYING_IN_THE_ROOM


def _outlasts(credential: Credential, built_in: str | None) -> bool:
    return built_in in _OUTLASTING or (credential.app is not None and built_in == "token new")
