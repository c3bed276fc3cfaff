"""What a credential's limits leave of its account's rights. Every command and step is checked.

`Session.permit` keeps a read-only one from every change, and `Call.may_enter` keeps one that is for
a room from what other rooms hold.
"""

from toolrooms.engine.effects import ADDS
from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.state.credential import NO_LIMITS

_SPEAKING_ALOUD = {"say", "emote", "shout"}
"""These store nothing, but people, scripts and residents act on them."""
_STAYING_IN_THE_ROOM = {
    *("look", "exits", "goto", "say", "emote", "read", "more", "help", "commands", "quit"),
    *("token new", "token list", "token revoke"),
}
_OUTLASTING = {
    *("password", "grant", "unban", "invite", "invitation new", "build lock", "build code"),
    *("agent spawn", "connect add", "connect import", "macro create", "macro publish", "alias"),
}
"""These let someone in, or set up something that acts later with no credential."""


def check_limits(call: Call) -> None:
    credential, entity, verb = call.session.credential, call.entity, call.verb
    room = call.session.limits.room
    if room and room != entity.confined_to:
        # `read`, `more` and `pin` must not go on from what the account did elsewhere.
        entity.last_search = entity.last_page = entity.more = None
    entity.confined_to = room
    if credential is None:
        return
    credential.check()
    everywhere = call.world.layout.everywhere
    built_in = verb.name if verb.built_in and everywhere.get(verb.name) is verb else None
    if room:
        _check_room(call, room, built_in)
    if built_in in _SPEAKING_ALOUD:
        call.permit(verb.name, ADDS)
    if built_in in _OUTLASTING or (credential.app and built_in == "token new"):
        check_may_outlast(call)


def check_may_outlast(call: Call) -> None:
    """For a verb whose work goes on after it, with none of a credential's limits."""
    credential = call.session.credential
    if credential and (credential.app or credential.limits != NO_LIMITS):
        fix = "Log in, or use a token that has none."
        raise Denied(f"{call.verb.name} would outlast this token's limits. {fix}")


def only_in(room: str) -> str:
    return f"This token works only in the room {room}."


def _check_room(call: Call, room: str, built_in: str | None) -> None:
    if call.room.id != room:
        raise Denied(only_in(room))
    # A room's own macro or script may be made of tools that work everywhere.
    is_tool_step = call.parent is not None and call.verb.tool
    if not (call.verb.name in call.room.verbs or built_in in _STAYING_IN_THE_ROOM or is_tool_step):
        raise Denied(f"This token is for the room {room}, and {call.verb.name} is not its verb.")
