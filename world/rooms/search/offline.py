"""Pointing to the offline sample corpus when no network source answers."""

from collections.abc import Iterator
from contextlib import contextmanager

from toolrooms.engine.corpus.builtin import GAZETTE
from toolrooms.engine.failures import SourceFailure
from toolrooms.engine.scope import current
from toolrooms.world.call import Call
from toolrooms.world.layout import Room


@contextmanager
def offline_advice(call: Call) -> Iterator[None]:
    """If no source answers, add directions to the sample newspaper's room, if there is one."""
    try:
        yield
    except SourceFailure as failure:
        local = any(trouble.source.startswith("corpus:") for trouble in current().trouble)
        answered = failure.data.get("status", "unreachable") != "unreachable"
        if not (local or answered) and (room := _newspaper_room(call)):
            advice = f"A sample newspaper needs no network: goto {room.id}"
            if call.verb.name not in room.verbs and room.verbs:  # Or it would send them back here.
                advice += f", and use {next(iter(room.verbs))} there"
            failure.message = f"{failure.message.rstrip('.')}. {advice}"
        raise


def _newspaper_room(call: Call) -> Room | None:
    layout = call.world.layout
    for room in layout.rooms.values():
        mounts_it = f"corpus:{GAZETTE}" in room.engines
        if mounts_it and room.id != call.room.id and call.may_enter(room):
            return room
    return None
