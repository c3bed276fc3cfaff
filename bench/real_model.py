"""Put a few questions to the Librarian with a real model behind it, and show what it did.

    uv run python -m bench.real_model BASE_URL MODEL [QUESTION...]

The search engines are a loopback server with one made-up hit.
"""

import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.ours import ours
from tests.support.clients import Player
from tests.support.services import DUCKDUCKGO, duckduckgo, nothing_found
from tests.support.upstream import Upstream

HIT = ("Tidal power: La Rance, the first tidal station, opened in 1966", "https://tides.example/a")
QUESTIONS = (
    "hello",
    "what is tidal power?",
    "use find to search for tidal power.",
    "search for the first tidal power station and give me the address.",
    "what is the unemployment rate?",
)


async def main(scratch: Path, base_url: str, model: str, *questions: str) -> None:
    env = {"TOOLROOMS_LLM_BASE_URL": base_url, "TOOLROOMS_LLM_MODEL": model}
    async with Upstream() as upstream, ours(scratch / "data", upstream.base, **env) as server:
        nothing_found(upstream)
        upstream.on(DUCKDUCKGO, duckduckgo(HIT))
        admin = await Player.join(server.port, "Admin")
        for n, question in enumerate(questions or QUESTIONS):
            asker = await Player.join(server.port, f"Asker{n}")  # So that it remembers nothing.
            began = time.monotonic()
            asked = await asker(f"tell Librarian {question}")
            while not any(event.type == "tell" for event in asker.events):
                await asyncio.sleep(1)
                await asker("inventory")
            answer = (await asker.hear("tell")).data["message"]
            trace = (await admin(f"trace {asked.trace_id}")).data["traces"][0]
            steps = [
                f"{span['name']} ({span['outcome']})"
                for span in trace["spans"]
                if span["depth"] and span["name"].startswith(("chat", "execute_tool"))
            ]
            print(f"> {question}\n{answer}\n  {time.monotonic() - began:.0f} s: {', '.join(steps)}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), *sys.argv[1:]))
