"""An outside agent over MQTT: it walks to the Library, searches, and says what it found.

TOOLROOMS_TOKEN=... python examples/mqtt_agent.py mqtt://scout:PASSWORD@127.0.0.1:1883 tidal power
"""

import asyncio
import json
import os
import sys
import uuid
from typing import Any
from urllib.parse import unquote, urlsplit

import aiomqtt


async def main(url: str, query: str) -> None:
    broker = urlsplit(url)
    prefix = f"toolrooms/workbench/entity/{broker.username}"
    async with aiomqtt.Client(
        broker.hostname or "127.0.0.1",
        broker.port or 1883,
        username=broker.username,
        password=unquote(broker.password or ""),
    ) as client:
        await client.subscribe(f"{prefix}/reply", qos=1)

        async def run(line: str) -> Any:
            # The id pairs the reply with the command, and makes it safe to send again.
            sent = {"token": os.environ["TOOLROOMS_TOKEN"], "line": line, "id": uuid.uuid4().hex}
            await client.publish(f"{prefix}/command", json.dumps(sent), qos=1)
            async with asyncio.timeout(90):
                while True:
                    reply = json.loads((await anext(client.messages)).payload)
                    if reply.get("id") == sent["id"]:
                        return reply["data"] if reply["ok"] else sys.exit(reply["text"])

        await run("goto library")
        hits = (await run(f"find -- {query}"))["results"]
        for hit in hits:
            print(hit["title"], hit["url"])
        await run(f"say I found: {hits[0]['title'] if hits else 'nothing'}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1], " ".join(sys.argv[2:])))
