"""How long a player's `look` takes while many residents each get a task a second.

    python -m bench.residents [--residents 200] [--calls 0] [--seconds 20]

The server is a real process, asked over telnet. This one plays the model, which answers after
`--latency` seconds. Each of ten askers writes a note a second on a board that wakes a tenth of the
residents. A task makes `--calls` tool calls, and its answer comes back as a tell.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from bench.look_while_reading import Player, looks

ASKERS = 10
WARM_UP_SECONDS = 5


def world(residents: int) -> str:
    rooms = {f"desk{n}": {"title": "Desk", "tools": ["search", "board"]} for n in range(ASKERS)}
    agents = [
        {"name": f"Clerk{n}", "rooms": [desk], "wakes": [{"board": desk, "do": "Check this."}]}
        for n in range(residents)
        for desk in [f"desk{n % ASKERS}"]
    ]
    hall = {"title": "Hall"}
    return json.dumps({"start": "hall", "agents": agents, "rooms": {"hall": hall, **rooms}})


async def model(
    given: argparse.Namespace, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            made = body.count(b'"tool_call_id"')
            message: dict[str, object] = {"role": "assistant", "content": "It holds."}
            if made < given.calls:
                asked = {"name": "board", "arguments": json.dumps({"words": f"claim {made}"})}
                message |= {"content": None, "tool_calls": [{"id": "c", "function": asked}]}
            usage = {"prompt_tokens": 1000, "completion_tokens": 20}
            reply = json.dumps({"choices": [{"message": message}], "usage": usage}).encode()
            await asyncio.sleep(given.latency)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
            writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(reply), reply))
    writer.close()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def measure(port: int, pid: int, given: argparse.Namespace) -> None:
    looker, *askers = [await Player().join(port, f"Player{chr(97 + n)}") for n in range(ASKERS + 1)]
    answers = {"right": 0, "other": 0}

    async def ask(n: int, asker: Player) -> None:
        began = time.perf_counter() + n / ASKERS
        for second in range(10**6):
            await asyncio.sleep(began + second - time.perf_counter())
            asker.writer.write(b"note claim %d\r\n" % second)

    async def listen(asker: Player) -> None:
        while line := await asker.reader.readline():
            if b'"type": "tell"' in line:
                answers["right" if b"It holds." in line else "other"] += 1

    for n, asker in enumerate(askers):
        await asker.type(f"goto desk{n}")
    await looks(looker, "idle", asyncio.create_task(asyncio.sleep(2)))
    askers[0].writer.write(b"note load the model client\r\n")
    work = [asyncio.create_task(listen(asker)) for asker in askers]
    while not sum(answers.values()):
        await asyncio.sleep(0.1)
    work += [asyncio.create_task(ask(n, asker)) for n, asker in enumerate(askers)]
    await asyncio.sleep(WARM_UP_SECONDS)
    before, cpu = answers["right"], cpu_seconds(pid)
    await looks(looker, "busy", asyncio.create_task(asyncio.sleep(given.seconds)))
    done, cpu = answers["right"] - before, cpu_seconds(pid) - cpu
    print(
        f"{done / given.seconds:.0f} tasks a second, {answers['other']} failed; "
        f"{cpu / max(done, 1) * 1000:.1f} ms of CPU each, {cpu / given.seconds:.0%} of a core"
    )
    for task in work:
        task.cancel()


async def main(given: argparse.Namespace) -> None:
    site = await asyncio.start_server(partial(model, given), "127.0.0.1", 0, backlog=1024)
    base = f"http://127.0.0.1:{site.sockets[0].getsockname()[1]}"
    settings = {
        "TOOLROOMS_UPSTREAM_BASE": base,
        "TOOLROOMS_LLM_BASE_URL": f"{base}/v1",
        "TOOLROOMS_LLM_MODEL": "scripted",
        "TOOLROOMS_AGENT_TOOLS": "native",
        "TOOLROOMS_UPSTREAM_PACING": "off",
        "TOOLROOMS_RATE_LIMITS": "off",
        "TOOLROOMS_LOG_LEVEL": "error",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "world.yaml").write_text(world(given.residents))
        server = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("toolrooms"),
            *["serve", "--world", "world.yaml", "--telnet-port", "0", "--http-port", "0"],
            *["--data", "data"],
            cwd=folder,
            env=os.environ | settings,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            assert server.stdout
            port = re.findall(rb"telnet=\S+:(\d+)", await server.stdout.readline())[0]
            await measure(int(port), server.pid, given)
        finally:
            server.terminate()
            await server.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--residents", type=int, default=200)
    parser.add_argument("--calls", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--latency", type=float, default=0.0)
    asyncio.run(main(parser.parse_args()))
