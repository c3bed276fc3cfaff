"""The page in real headless Firefox, over WebDriver BiDi. It can reach only loopback."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import asynccontextmanager
from itertools import count

from websockets.asyncio.client import connect

from tests.support.clients import PASSWORD
from tests.support.process import need
from tests.support.waiting import until

SEALED = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 1,
    "network.proxy.socks5_remote_dns": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.dns.forceResolve": "127.0.0.1",
    "network.dns.native_https_query": False,
    "network.trr.mode": 5,
}
KEYS = {"\n": "\ue007", "\t": "\ue004", "\x1b": "\ue00c"}
UP = "\ue013"


@asynccontextmanager
async def firefox(profile):
    profile.mkdir()
    prefs = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in SEALED.items())
    (profile / "user.js").write_text("".join(prefs))
    command = [need("firefox"), "--headless", "--profile", profile, "--remote-debugging-port=0"]
    env = os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    said = profile / "stderr"

    def listening():
        return re.search(r"listening on (ws://\S+)\n", said.read_text())

    with (
        said.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=env, process_group=0) as process,
    ):
        try:
            await until(listening)
            async with connect(f"{listening()[1]}/session", proxy=None, max_size=None) as link:
                yield await Window(link).begin()
        finally:
            os.killpg(process.pid, signal.SIGTERM)  # The command may be a script that started it.


class Window:
    """`await window("look")` gives the reply's text. Script errors gather in `faults`."""

    def __init__(self, link):
        self._link, self._ids, self.faults = link, count(1), []

    async def begin(self):
        await self.ask("session.new", capabilities={})
        await self.ask("session.subscribe", events=["log.entryAdded"])
        self._context = (await self.ask("browsingContext.create", type="tab"))["context"]
        return self

    async def ask(self, method, **params):
        await self._link.send(
            json.dumps({"id": next(self._ids), "method": method, "params": params})
        )
        async with asyncio.timeout(60):
            while "id" not in (message := json.loads(await self._link.recv())):
                if message["params"]["level"] == "error":
                    self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def browse(self, method, **params):
        return self.ask(f"browsingContext.{method}", context=self._context, **params)

    async def value(self, expression):
        target = {"context": self._context}
        got = await self.ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert got["type"] == "success", got
        return got["result"].get("value")

    async def until(self, expression):
        async with asyncio.timeout(40):
            while not (value := await self.value(expression)):
                await asyncio.sleep(0.05)
        return value

    async def shows(self, text, selector="#transcript"):
        await self.until(f"{last(selector)}?.innerText.includes({json.dumps(text)})")

    async def type(self, text):
        keys = [KEYS.get(key, key) for key in text]
        await self._act(
            "key", [{"type": way, "value": k} for k in keys for way in ("keyDown", "keyUp")]
        )

    async def click(self, selector):
        await self.until(f"Boolean({last(selector)})")
        await self.value(f"{last(selector)}.scrollIntoView({{block: 'center'}})")
        box = json.loads(
            await self.value(f"JSON.stringify({last(selector)}.getBoundingClientRect())")
        )
        x, y = int(box["x"] + box["width"] / 2), int(box["y"] + box["height"] / 2)
        press = [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")]
        await self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press])

    async def create(self, port, name):
        await self.browse("navigate", url=f"http://127.0.0.1:{port}/", wait="complete")
        await self.click("[value=create]")
        await self.click("#name")
        await self.type(f"{name}\t{PASSWORD}\t{PASSWORD}\n")
        await self.shows("Exits:")

    async def __call__(self, line):
        return await self.reply_to(self.type(f"{line}\n"))

    async def reply_to(self, action):
        replies = "document.querySelectorAll('.reply').length"
        before = await self.value(replies)
        await action
        await self.until(f"{replies} > {before}")
        return await self.value(f"{last('.reply')}.innerText")

    async def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        await self.ask("input.performActions", context=self._context, actions=[source])


def last(selector):
    """A script's expression for the last element that matches."""
    return f"[...document.querySelectorAll({json.dumps(selector)})].at(-1)"
