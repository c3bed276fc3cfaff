"""What the page and the server say to each other. It is not public: the two ship together."""

import json
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from toolrooms.engine.failures import Usage

Frame = TypeVar("Frame", bound=BaseModel)


class Hello(BaseModel):
    how: Literal["connect", "create", "resume"]
    name: str
    secret: str
    """A password, or to resume, a ticket."""
    invitation: str = ""


class Sent(BaseModel):
    """Each message after the `Hello`."""

    line: str | None = None
    id: int | None = None
    """Of the line. Its reply has the same."""
    tick: float | None = None
    """The last that the page had heard when it sent the line."""
    offer: str | None = None
    """Of the reply whose button sent the line."""
    link: int | None = None
    answer: str | None = None
    stop: bool = False
    received: bool = False
    """It has shown the oldest letter that it had not yet confirmed."""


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
