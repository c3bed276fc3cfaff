"""What the page and the server say to each other. It is not public: the two ship together."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from engine.failures import Usage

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
