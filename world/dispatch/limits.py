"""What a credential's limits leave of its account's rights. Every command and step is checked."""

from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout, Room
from toolrooms.world.state.credential import NO_LIMITS, Credential
from toolrooms.world.verb import Verb

_MOVING = {"go", "goto", "home", "back"}
_SPEAKING_ALOUD = {"say", "emote", "shout"}
"""These store nothing, but people, scripts and residents act on them."""
_STAYING_IN_THE_ROOM = {
    *("look", "exits", "goto", "say", "emote", "read", "more", "help", "commands", "quit"),
    *("token new", "token list", "token revoke"),
}
_OUTLASTING = {
    *("password", "grant", "unban", "invite", "invitation new", "build lock", "build code"),
    *("agent spawn", "connect add", "connect import"),
}
"""These let someone in, or set up something that acts later with no credential."""


def check_limits(call: Call) -> None:
    credential, entity = call.session.credential, call.entity
    if credential is None:
        entity.confined_to = None
        return
    credential.check()
    if refusal := refusal_of(
        credential, call.world.layout, call.room, call.verb, bool(call.parent)
    ):
        raise Denied(refusal)
    room = credential.limits.room
    if room and room != entity.confined_to:
        # `read`, `more` and `pin` must not go on from what the account did elsewhere.
        entity.last_search = entity.last_page = entity.more = None
    entity.confined_to = room


def refusal_of(
    credential: Credential, layout: Layout, room: Room, verb: Verb, step: bool = False
) -> str | None:
    """Why the credential may not use the verb in that room; None if it may."""
    limits = credential.limits
    if limits == NO_LIMITS and not credential.app:
        return None
    built_in = verb.name if verb.built_in and layout.everywhere.get(verb.name) is verb else None
    if limits.room:
        if room.id != limits.room:
            return only_in(limits.room)
        # A room's own macro or script may be made of tools that work everywhere.
        if not (
            verb.name in room.verbs or built_in in _STAYING_IN_THE_ROOM or (step and verb.tool)
        ):
            return f"This token is for the room {limits.room}, and {verb.name} is not its verb."
    writes = verb.changes and not verb.stepwise and built_in not in _MOVING
    if limits.readonly and (writes or built_in in _SPEAKING_ALOUD):
        return f"This token is read-only, so it cannot use {verb.name}."
    if built_in in _OUTLASTING or (credential.app and built_in == "token new"):
        return _needs_full_rights(verb.name)
    return None


def check_may_outlast(call: Call) -> None:
    """For a kit's verb that sets up work which later runs with all of the account's rights."""
    if call.session.limits != NO_LIMITS:
        raise Denied(_needs_full_rights(call.verb.name))


def only_in(room: str) -> str:
    return f"This token works only in the room {room}."


def _needs_full_rights(verb: str) -> str:
    return f"{verb} would outlast this token's limits. Log in, or use a token that has none."
