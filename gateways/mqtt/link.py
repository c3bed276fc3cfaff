"""The connection to the broker, made again for as long as the server runs."""

import asyncio
import json
import logging
import secrets
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import aiomqtt
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.settings import Settings
from toolrooms.gateways.mqtt.outbox import Outbox, Outgoing
from toolrooms.gateways.mqtt.topics import Topics

MAX_PACKET_BYTES = 8 * 2**20
PROTOCOL_PACKET_BYTES = 2**28
IN_FLIGHT = 8
KEEPALIVE_SECONDS = 30
ASKING_SECONDS = 2
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
ONLINE, OFFLINE = (json.dumps({"online": up}).encode() for up in (True, False))


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    response_topic: str | None
    correlation: bytes | None
    traceparent: str | None


class BrokerLink:
    def __init__(
        self, settings: Settings, url: str, topics: Topics, receive: Callable[[Incoming], None]
    ) -> None:
        """Reads certificates, so build it off the event loop. Raises SetupError."""
        self._topics, self._receive = topics, receive
        self._url = parts = urlsplit(url)
        self._tls = _tls_context(settings, parts.scheme)
        self._port = parts.port or (8883 if self._tls else 1883)
        self._user = unquote(parts.username) if parts.username else None
        self._password = unquote(parts.password) if parts.password else None
        if settings.mqtt_password and not self._password:
            self._password = settings.mqtt_password.get_secret_value()
        # Not guessable, since a broker drops a client when another connects with its id.
        self._id = f"toolrooms{secrets.token_hex(7)}"
        self.outbox = Outbox()
        self.tried = asyncio.Event()
        """Set once the first attempt has succeeded or failed."""
        self._fault: str | None = "not connected yet"
        self._connections, self._packet_limit = 0, PROTOCOL_PACKET_BYTES
        self._unconfirmed: dict[int, Outgoing] = {}
        self._marked_offline = asyncio.Event()

    def checks(self) -> list[Check]:
        broker = f"{self._url.hostname}:{self._port}"
        lost = f"; {self.outbox.dropped} messages dropped" if self.outbox.dropped else ""
        if self._fault:
            detail = f"{broker}: {self._fault}; reconnecting{lost}"
            fix = "Start the broker, or correct --mqtt, the password or the broker's ACL."
            return [Check(name="mqtt", state="degraded", detail=detail, fix=fix)]
        again = f"; reconnections: {self._connections - 1}" if self._connections > 1 else ""
        detail = f"connected to {broker} as {self._topics.root}{again}{lost}"
        return [Check(name="mqtt", state="ok", detail=detail)]

    async def run(self) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                async with self._client() as client:
                    self._packet_limit = await asyncio.to_thread(self._ask_packet_limit)
                    await self._serve(client)
            except Exception as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    return
                pause = FIRST_PAUSE if self._fault is None else min(2 * pause, LONGEST_PAUSE)
                if (fault := _cause(error)) != self._fault:
                    log.warning("mqtt broker unavailable", cause=fault)
                self._fault = fault
            self.outbox.put_back(list(self._unconfirmed.values()))
            self._unconfirmed.clear()
            self.tried.set()
            await asyncio.sleep(pause)

    def _client(self) -> aiomqtt.Client:
        arrived = self._arrived

        class Unqueued(asyncio.Queue[aiomqtt.Message]):
            """aiomqtt drains its queue more slowly than it fills it, and so loses bursts."""

            def put_nowait(self, item: aiomqtt.Message) -> None:
                arrived(item)

        return aiomqtt.Client(
            self._url.hostname or "",
            self._port,
            username=self._user,
            password=self._password,
            identifier=self._id,
            logger=logging.Logger("mqtt", logging.CRITICAL),  # Faults are logged here, once each.
            queue_type=Unqueued,
            protocol=aiomqtt.ProtocolVersion.V5,
            will=aiomqtt.Will(self._topics.status, OFFLINE, qos=1, retain=True),
            keepalive=KEEPALIVE_SECONDS,
            properties=_properties(PacketTypes.CONNECT, MaximumPacketSize=MAX_PACKET_BYTES),
            tls_context=self._tls,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )

    def _ask_packet_limit(self) -> int:
        """The largest packet that the broker takes. aiomqtt hides it, so paho connects to ask."""
        told: list[Properties | None] = []
        asker = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        asker.on_connect = lambda client, data, flags, reason, properties: told.append(properties)
        asker.username_pw_set(self._user, self._password)
        if self._tls:
            asker.tls_set_context(self._tls)
        asker.connect(self._url.hostname or "", self._port, keepalive=ASKING_SECONDS)
        while not told:
            if asker.loop():
                raise aiomqtt.MqttError("the connection was lost")
        asker.disconnect()
        return getattr(told[0], "MaximumPacketSize", PROTOCOL_PACKET_BYTES)

    async def _serve(self, client: aiomqtt.Client) -> None:
        # Without retainAsPublished, a retained command would look ordinary while we are listening.
        options = SubscribeOptions(qos=1, retainAsPublished=True, retainHandling=2)
        granted: Any = await client.subscribe(
            [(self._topics.commands, options), (self._topics.status, options)]
        )
        if refused := [code for code in granted if code.is_failure]:
            raise aiomqtt.MqttError(f"the subscription was refused ({refused[0]})")
        self._fault = f"the broker does not let this user publish under {self._topics.root}"
        jobs = [self._watch(client), self._stay_online(client)]
        jobs += [self._send(client) for _ in range(IN_FLIGHT)]
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        except asyncio.CancelledError:
            # A clean disconnect discards the will.
            with suppress(aiomqtt.MqttError):
                await client.publish(self._topics.status, OFFLINE, 1, retain=True, timeout=1)
            raise
        finally:
            for task in tasks:
                task.cancel()

    async def _watch(self, client: aiomqtt.Client) -> None:
        await anext(client.messages)  # Nothing is queued, so this only raises on a disconnect.

    async def _stay_online(self, client: aiomqtt.Client) -> None:
        """The will of an earlier connection can fire after this one is made."""
        while True:
            self._marked_offline.clear()
            await client.publish(self._topics.status, ONLINE, 1, retain=True)
            await self._marked_offline.wait()

    async def _send(self, client: aiomqtt.Client) -> None:
        while True:
            message = await self.outbox.take()
            if message.packet_bytes > self._packet_limit and message.too_large:
                message.payload = message.too_large(self._packet_limit)
            if message.packet_bytes > self._packet_limit:  # The broker would hang up on it.
                self.outbox.drop(message)
                continue
            self._unconfirmed[id(message)] = message
            properties = None
            if message.correlation is not None:
                properties = _properties(PacketTypes.PUBLISH, CorrelationData=message.correlation)
            await client.publish(message.topic, message.payload, 1, properties=properties)
            del self._unconfirmed[id(message)]
            if message.confirmed:
                message.confirmed()

    def _arrived(self, message: aiomqtt.Message) -> None:
        topic, properties = message.topic.value, message.properties
        if topic != self._topics.status:
            self._receive(
                Incoming(
                    topic,
                    message.payload,
                    bool(message.retain),
                    getattr(properties, "ResponseTopic", None),
                    getattr(properties, "CorrelationData", None),
                    dict(getattr(properties, "UserProperty", ())).get("traceparent"),
                )
            )
        elif message.payload != ONLINE:
            self._marked_offline.set()
        elif self._fault:  # Hearing our own status proves that the broker's ACL lets us work.
            self._fault, self._connections = None, self._connections + 1
            log.info("mqtt connected", topics=self._topics.root)
            self.tried.set()


def _properties(packet: int, **values: Any) -> Properties:
    properties = Properties(packet)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties


def _cause(error: Exception) -> str:
    text = str(error) or type(error).__name__
    return "the connection was lost" if text.startswith("Disconnected") else text


def _tls_context(settings: Settings, scheme: str) -> ssl.SSLContext | None:
    if scheme != "mqtts":
        if settings.mqtt_ca or settings.mqtt_cert:
            raise SetupError("TOOLROOMS_MQTT_CA and TOOLROOMS_MQTT_CERT need an mqtts:// URL.")
        return None
    reading = settings.mqtt_ca
    try:
        context = ssl.create_default_context(cafile=reading)
        if reading := settings.mqtt_cert:
            context.load_cert_chain(reading, password="")
    except OSError as error:
        raise SetupError(f"Cannot use {reading} for MQTT over TLS: {error.strerror}.") from None
    return context
