"""What waits to be published, in order and within bounds, whether or not the broker is up."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from toolrooms.engine.observability.logs import log

MAX_MESSAGES = 10_000
MAX_BYTES = 32 * 2**20
MAX_TRIES = 2
FRAMING = 16  # The most that a packet adds: its header, id and lengths.


@dataclass(slots=True)
class Outgoing:
    topic: str
    payload: bytes
    correlation: bytes | None = None
    too_large: Callable[[int], bytes] | None = None
    """Given the broker's packet limit, what to send in place of a payload that is over it."""
    confirmed: Callable[[], None] | None = None
    """Called once the broker has it."""
    tries: int = 0

    @property
    def packet_bytes(self) -> int:
        return len(self.topic.encode()) + len(self.payload) + len(self.correlation or b"") + FRAMING


class Outbox:
    def __init__(self) -> None:
        self._waiting: deque[Outgoing] = deque()
        self._bytes = 0
        self._filled = asyncio.Event()
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, message: Outgoing, *, urgent: bool) -> None:
        """What is not urgent may fill only half, so chatter cannot crowd out replies."""
        share = 1 if urgent else 2
        size = self._bytes + len(message.payload)
        if len(self._waiting) >= MAX_MESSAGES // share or size > MAX_BYTES // share:
            self.drop(message)
            return
        self._waiting.append(message)
        self._bytes = size
        self._filled.set()

    async def take(self) -> Outgoing:
        while not self._waiting:
            self._filled.clear()
            await self._filled.wait()
        message = self._waiting.popleft()
        self._bytes -= len(message.payload)
        message.tries += 1
        return message

    def put_back(self, unconfirmed: list[Outgoing]) -> None:
        """Not for ever: a message may itself be why the broker hung up."""
        for message in reversed(unconfirmed):
            if message.tries >= MAX_TRIES:
                self.drop(message)
            else:
                self._waiting.appendleft(message)
                self._bytes += len(message.payload)

    def drop(self, message: Outgoing) -> None:
        if self.dropped % 1000 == 0:
            log.warning("mqtt message dropped", topic=message.topic, so_far=self.dropped + 1)
        self.dropped += 1
