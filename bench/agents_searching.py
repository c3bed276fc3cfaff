"""The real job: agents make distinct dated searches of a large corpus over MCP, as a player looks.

    uv run python -m bench.agents_searching --corpus FILE.db
    uv run python -m bench.agents_searching --texts FOLDER [--documents 1000000]

A corpus file is only read. With --texts, one is first built as `bench.corpus_speed` builds it.
A query is two to six words that follow each other in a document, with a date of its own.
"""

import argparse
import asyncio
import random
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.corpus_engines import build_toolrooms
from bench.corpus_speed import generate
from bench.http_requests import open_session, tool_call
from bench.load import connect, cpu_seconds, drive, row
from bench.ours import NOWHERE, children, crowd, looking, ours, tokens
from tests.support.clients import Player
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.tokens import STOP_WORDS

SAMPLED_DOCUMENTS = 5000
WORLD = """
start: archive
rooms:
  archive:
    title: The Archive
    exits: {east: hall}
    tools: [{use: search, verbs: {search: find}, engines: ["corpus:c"]}]
  hall:
    title: The Hall
    exits: {west: archive}
"""


def searches(index: Index) -> Iterator[dict[str, str]]:
    draw, facts = random.Random(3), index.facts
    assert facts.first and facts.last, "The corpus must have dates."
    numbers = draw.choices(range(facts.versions), k=SAMPLED_DOCUMENTS)
    texts = [
        [word for word in re.findall(r"[^\W\d_]{2,}", one.text.lower()) if word not in STOP_WORDS]
        for one in index.documents(numbers).values()
    ]
    while True:
        words, size = draw.choice(texts), draw.randint(2, 6)
        if len(words) >= size:
            at = draw.randint(0, len(words) - size)
            bound = facts.first + (facts.last - facts.first) * draw.uniform(0.1, 1)
            yield {"query": " ".join(words[at : at + size]), "before": f"{bound:%Y-%m-%dT%XZ}"}


async def measure(scratch: Path, corpus: Path, agents: int, seconds: float, sessions: bool) -> None:
    (scratch / "corpora").mkdir()
    (scratch / "corpora/c.db").symlink_to(corpus.absolute())
    (world := scratch / "world.yaml").write_text(WORLD)
    index, env = Index.latest(corpus), {"TOOLROOMS_CORPUS_DIR": str(scratch / "corpora")}
    asked = searches(index)
    async with ours(scratch / "data", NOWHERE, "--world", world, **env) as server:
        admin, port = await Player.join(server.port, "Admin"), server.http_port
        keys = await tokens(server.port, agents)
        held = [await open_session(port, key) if sessions else "" for key in keys]
        clients, player = [await connect(port) for _ in keys], await crowd(server.port, 1, agents)

        def search(n: int, count: int) -> tuple[bytes, bytes]:
            return tool_call(
                port, "/mcp/rooms/archive", keys[n], "find", next(asked), held[n], count
            )

        await drive(clients, search, server.pids, seconds / 6)  # Starts the workers.
        workers = children(server.pids[0])
        before, began = cpu_seconds(workers), time.monotonic()
        found, looked = await asyncio.gather(
            drive(clients, search, server.pids, seconds),
            drive(player, looking, server.pids, seconds, every=0.1),
        )
        ranking = (cpu_seconds(workers) - before) / (time.monotonic() - began)
        failed = (await admin("stats")).data["commands_failed"]
        admin.wire.close()
    print(f"{agents} agents, {index.facts.versions:,} documents; median {found.p50_ms:.0f} ms")
    row("Searches", found)
    print(
        f"  cores: {found.cpu_ms * found.per_second / 1000:.2f} the server, {ranking:.2f} its "
        f"{len(workers)} workers ({ranking * 1000 / found.per_second:.2f} ms a search)"
    )
    print(
        f"A player's look: median {looked.p50_ms:.1f} ms, p99 {looked.p99_ms:.1f} ms, "
        f"worst {looked.worst_ms:.1f} ms"
    )
    if failed:
        sys.exit(f"{failed} commands failed, so these figures do not count.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--corpus", type=Path, help="a built corpus with dates")
    source.add_argument("--texts", type=Path, help="a folder of plain text to build one from")
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--sessions", action="store_true", help="MCP revision 2025-11-25")
    flags = parser.parse_args()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        if flags.texts:
            generate(flags.texts, scratch, flags.documents, shuffled=False)
            build_toolrooms(scratch)
        corpus = flags.corpus or scratch / "toolrooms/c.db"
        asyncio.run(measure(scratch, corpus, flags.agents, flags.seconds, flags.sessions))


if __name__ == "__main__":
    main()
