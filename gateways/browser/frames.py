"""What the page and the server say to each other. It is not public: the two ship together."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from engine.failures import Usage
from engine.text import clean
from world.commands.tracing import trace_view
from world.reply import Reply
from world.state.journal import Trace

Frame = TypeVar("Frame", bound=BaseModel)


async def receive(socket: WebSocket, shape: type[Frame]) -> Frame:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    try:
        return shape.model_validate_json(message.get("text") or "")
    except ValidationError:
        raise Usage("That is not a message that this door reads. Reload the page.") from None


def frame(kind: str, **fields: Any) -> str:
    return json.dumps({"kind": kind, **fields})


def reply_frame(reply: Reply, trace: Trace | None) -> str:
    """The public reply, and what the page needs to lay it out.

    The trace comes along because the server soon forgets that of a command such as `look`.
    """
    result = reply.result
    lines = [
        (clean(line.text), line.tone, line.spoken and clean(line.spoken))
        for line in (result.lines() if result else ())
    ]
    extras = {
        "lines": lines,
        "next": [clean(step) for step in result.next_steps()] if result else [],
        "trace": trace and trace_view(trace).model_dump(mode="json"),
    }
    return json.dumps(reply.wire() | extras)
