"""Commands from the broker into the dispatcher, and replies and events back."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from toolrooms.engine.failures import ADJUSTED, Denied, Failure, RateLimited, TooLarge, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.tasks import Tasks, end_all
from toolrooms.gateways.mqtt.link import BrokerLink, Incoming
from toolrooms.gateways.mqtt.outbox import Outgoing
from toolrooms.gateways.mqtt.payload import Encoding, MqttCommand, encode, read_command
from toolrooms.gateways.mqtt.receipts import Receipts, receipt
from toolrooms.gateways.mqtt.topics import Topics
from toolrooms.gateways.presence import Presence, Visit
from toolrooms.gateways.refusals import refused
from toolrooms.world.dispatch.command import MAX_LINE_CHARS
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.resolver import resolve
from toolrooms.world.reply import Event
from toolrooms.world.state.credential import NO_LIMITS, Credential
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import Letter

MAX_WAITING = 256
MAX_REPLY_BYTES = 7 * 2**20
FIRST_TRY_SECONDS = 2


@dataclass(slots=True)
class _Client:
    """What the door knows of one entity."""

    encoding: Encoding = "json"
    credential: Credential | None = None
    unwatch: Callable[[], None] = lambda: None
    waiting: int = 0
    in_order: asyncio.Lock = field(default_factory=asyncio.Lock)


class MqttDoor:
    def __init__(self, dispatcher: Dispatcher, url: str) -> None:
        self._url = url
        self._dispatcher, self._world = dispatcher, dispatcher.world
        self._credentials = self._world.accounts.credentials
        self._topics = Topics(self._world.layout.spec.name)
        self._presence = Presence(self._world, "mqtt", self._publish_event)
        self._receipts = Receipts(self._world.store, self._world.clock)
        self._clients: dict[str, _Client] = {}
        self._tasks = Tasks()

    async def open(self) -> None:
        """Returns once the broker has been tried. One that is down is tried again and again."""
        settings = self._world.settings
        self._link = await asyncio.to_thread(
            BrokerLink, settings, self._url, self._topics, self._receive
        )
        self._world.tools.checkers.append(self._link.checks)
        self._tasks.start(self._link.run())
        await asyncio.wait([self._tasks.start(self._link.tried.wait())], timeout=FIRST_TRY_SECONDS)

    async def close(self) -> None:
        while self._tasks:  # Commands still arrive while the link says goodbye.
            tasks, self._tasks = self._tasks, Tasks()
            await end_all(tasks)
        self._presence.close()

    def _receive(self, incoming: Incoming) -> None:
        if incoming.retained and not incoming.payload:
            return  # This is how a retained message is cleared.
        command = read_command(incoming.payload)
        command.traceparent = command.traceparent or incoming.traceparent
        try:
            entity = self._admit(incoming, command)
        except Failure as failure:
            self._answer(incoming, command, refused(failure, command.traceparent).wire(), False)
            return
        client = self._clients.setdefault(entity.id, _Client())
        client.waiting += 1
        self._tasks.start(self._serve(entity, incoming, command))

    def _admit(self, incoming: Incoming, command: MqttCommand) -> Entity:
        if incoming.retained:
            raise Usage("A retained command is never run. Publish it without the retain flag.")
        if command.fault:
            raise command.fault
        entity = self._credential(incoming, command).entity
        if entity.id in self._clients and self._clients[entity.id].waiting >= MAX_WAITING:
            raise RateLimited(f"{MAX_WAITING} of your commands are waiting.", retry_after=1)
        return entity

    def _credential(self, incoming: Incoming, command: MqttCommand) -> Credential:
        found = self._credentials.find(command.token, "token")
        if found is None or found.entity.id != self._topics.sender(incoming.topic):
            raise Denied("The token must be valid and belong to the topic's name, in lower case.")
        return found

    async def _serve(self, entity: Entity, incoming: Incoming, command: MqttCommand) -> None:
        client = self._clients[entity.id]
        try:
            async with client.in_order:
                credential = self._credential(incoming, command)  # It may have ended meanwhile.
                self._follow(credential, client, command)
                await self._run_once(credential, incoming, command)
        except Failure as failure:
            self._answer(incoming, command, refused(failure, command.traceparent).wire())
        except Exception:
            log.exception("mqtt command failed", entity=entity.name)
            broke = Failure("Something broke in the server. Its log has the cause.")
            self._answer(incoming, command, refused(broke).wire())
        finally:
            client.waiting -= 1

    def _follow(self, credential: Credential, client: _Client, command: MqttCommand) -> None:
        """Events go out as the last command came in, for as long as its token is good."""
        client.encoding = command.encoding
        last, entity, room = client.credential, credential.entity, credential.limits.room
        if credential is not last:
            client.unwatch()
            if last and last.limits.room != room:
                self._presence.leave(entity, last.limits.room)
            client.credential = credential
            client.unwatch = credential.watch(partial(self._presence.leave, entity, room))

    async def _run_once(
        self, credential: Credential, incoming: Incoming, command: MqttCommand
    ) -> None:
        entity, room = credential.entity, credential.limits.room
        label = (incoming.correlation or None) if command.id is None else command.id
        # A limited token must not be given the kept reply to a stronger one's command.
        sender = entity.id if credential.limits == NO_LIMITS else f"{entity.id} {credential.id}"
        key = "" if label is None else receipt(sender, label, command.line)
        with self._presence.visit(entity, room=room) as session:
            if key in self._receipts:
                if (earlier := self._receipts.reply(key)) is None:
                    raise Usage(
                        "This command was received before, so it was not run again, and its "
                        "reply is no longer kept. A new command needs a new id."
                    )
                self._answer(incoming, command, earlier | _notice(session))
                return
            if key:
                await self._receipts.note(key, durably=self._changes(entity, command.line))
            async with session.exclusively(credential):
                reply = await self._dispatcher.run(
                    session, command.line, traceparent=command.traceparent
                )
            wire = await reply.laid_out(reply.wire)
            size = self._answer(incoming, command, wire | _notice(session))
            if key and isinstance(reply.failure, RateLimited):
                self._receipts.forget(key)
            else:
                self._receipts.keep(key, wire, size)

    def _changes(self, entity: Entity, line: str) -> bool:
        layout = self._world.layout
        found = resolve(layout, layout.rooms[entity.room], line[:MAX_LINE_CHARS])
        return found is None or not found[0].read_only  # An unknown word may be its own macro.

    def _answer(
        self, incoming: Incoming, command: MqttCommand, reply: dict[str, Any], admitted: bool = True
    ) -> int:
        """Queue the reply, and return its size."""
        name = self._topics.sender(incoming.topic)
        topic, extra = self._topics.of(name, "reply"), dict[str, Any]()
        if (asked := incoming.response_topic) and self._topics.may_answer_on(name, asked):
            topic = asked
        elif asked:
            message = f"The response topic must be under {self._topics.of(name, '')}, not command."
            note = {"source": "response_topic", "kind": ADJUSTED, "message": message}
            extra["trouble"] = [*reply["trouble"], note]
        if command.id is not None:
            extra["id"] = command.id
        payload = encode(reply | extra, command.encoding)
        trace_id = reply["trace_id"]

        def too_large(limit: int) -> bytes:
            failure = TooLarge(f"It ran, but its reply is over the limit of {limit:,} bytes.")
            small = refused(failure).wire() | {"trace_id": trace_id}
            return encode(
                small | ({} if command.id is None else {"id": command.id}), command.encoding
            )

        sent = payload if len(payload) <= MAX_REPLY_BYTES else too_large(MAX_REPLY_BYTES)
        self._link.outbox.add(
            Outgoing(topic, sent, incoming.correlation, too_large), urgent=admitted
        )
        return len(payload)

    def _publish_event(self, entity: Entity, event: Event) -> None:
        encoding = self._clients[entity.id].encoding
        if (style := ("mqtt", encoding)) not in event.rendered:
            event.rendered[style] = encode(event.wire(), encoding)
        message = Outgoing(self._topics.of(entity.id, "event"), event.rendered[style])
        if isinstance(event, Letter):
            message.confirmed = event.sent
        self._link.outbox.add(message, urgent=event.type == "tell")


def _notice(visit: Visit) -> dict[str, Any]:
    """For every reply, since only the broker sees an agent drop and come back."""
    notice = visit.unconfirmed()
    return {"unconfirmed": notice.wire()} if notice else {}
