"""A real Mosquitto with the shipped configuration, and an agent's client for it."""

import asyncio
import getpass
import json
import shutil
import socket
import subprocess
from contextlib import AsyncExitStack

import aiomqtt
import msgpack
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.support.clients import Message
from tests.support.process import ROOT, need

BROKER_PASSWORD = "s3cret@broker"
WORLD = "toolrooms/workbench"


class Broker:
    def __init__(self, folder):
        self.folder, self._process, self._clients = folder, None, AsyncExitStack()
        self._program = need("mosquitto")
        shutil.copytree(ROOT / "deploy/mosquitto", folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        users = "".join(f"{name}:{BROKER_PASSWORD}\n" for name in ("toolrooms", "scout", "rival"))
        (folder / "passwords").write_text(users)
        subprocess.run([need("mosquitto_passwd"), "-U", folder / "passwords"], check=True)

    def url(self, user="toolrooms", scheme="mqtt"):
        return f"{scheme}://{user}:{BROKER_PASSWORD.replace('@', '%40')}@127.0.0.1:{self.port}"

    async def start(self, extra=""):
        shipped = (self.folder / "mosquitto.conf").read_text()
        ours = shipped.replace("listener 1883 ", f"listener {self.port} ")
        (self.folder / "test.conf").write_text(f"user {getpass.getuser()}\n{ours}\n{extra}\n")
        self._process = subprocess.Popen([self._program, "-c", "test.conf"], cwd=self.folder)
        async with asyncio.timeout(20):
            while True:
                assert self._process.poll() is None, "mosquitto did not start"
                try:
                    return socket.create_connection(("127.0.0.1", self.port)).close()
                except ConnectionError:
                    await asyncio.sleep(0.02)

    async def stop(self):
        await self._clients.aclose()
        if self._process:
            self._process.kill()
            self._process.wait()

    async def client(self, name, token="", topic=None, version=5):
        client = aiomqtt.Client(
            "127.0.0.1",
            self.port,
            username=name,
            password=BROKER_PASSWORD,
            protocol=aiomqtt.ProtocolVersion(version),
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        await self._clients.enter_async_context(client)
        await client.subscribe(topic or f"{WORLD}/entity/{name}/#", qos=1)
        return Remote(client, name, token)


class Remote:
    """`await remote("look")` gives the reply. Other messages gather in `remote.others`."""

    def __init__(self, client, name, token):
        self.client, self.token, self.others = client, token, []
        self.prefix = f"{WORLD}/entity/{name}"

    async def __call__(self, line, **fields):
        await self.send({"token": self.token, "line": line, **fields})
        return await self.next("reply")

    async def send(self, payload, retain=False, **v5):
        properties = Properties(PacketTypes.PUBLISH) if v5 else None
        for name, value in v5.items():
            setattr(properties, name, value)
        payload = payload if isinstance(payload, bytes) else json.dumps(payload)
        await self.client.publish(f"{self.prefix}/command", payload, 1, retain, properties)

    async def next(self, leaf):
        """The next message on a topic that ends so. The packet itself is left in `last`."""
        async with asyncio.timeout(30):
            while not (found := [m for m in self.others if m.topic.value.endswith(f"/{leaf}")]):
                self.others.append(await anext(self.client.messages))
        self.others = [message for message in self.others if message is not found[0]]
        self.last = found[0]
        payload = self.last.payload
        return Message(json.loads(payload) if payload[:1] == b"{" else msgpack.unpackb(payload))
