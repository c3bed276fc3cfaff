"""Searches the Library over the telnet port in JSON mode, with only the standard library.

TOOLROOMS_PASSWORD=... python telnet_agent.py 127.0.0.1 4000 NAME tidal power
"""

import json
import os
import socket
import sys
import time
from io import BufferedRWPair
from typing import Any


def command(wire: BufferedRWPair, line: str) -> Any:
    """A successful reply. It waits out rate limits, and prints events as they pass."""
    wire.write(f"{line}\r\n".encode())
    wire.flush()
    for received in wire:
        message = json.loads(received)
        if message["kind"] == "event":
            print(message["text"], file=sys.stderr)
        elif message["ok"]:
            return message
        elif message["error"]["code"] == "rate_limited":
            time.sleep(message["error"].get("retry_after", 1))
            return command(wire, line)
        else:
            sys.exit(message["text"])
    sys.exit("The server closed the connection.")


def log_in(wire: BufferedRWPair, name: str, password: str) -> None:
    wire.write(f"connect {name} {password}\r\nset output json\r\n".encode())
    wire.flush()
    prose = b""  # And telnet negotiation, up to the first line of JSON.
    for received in wire:
        if b'{"kind"' in received:
            return
        prose += received
        if prose.count(b"Name: ") > 1 and b"Welcome, " not in prose:
            break
    sys.exit(f"Could not log in as {name}.")


def main(host: str, port: str, name: str, *words: str) -> None:
    with socket.create_connection((host, int(port)), 120) as line, line.makefile("rwb") as wire:
        log_in(wire, name, os.environ["TOOLROOMS_PASSWORD"])
        command(wire, "goto library")
        query = " ".join(" ".join(words).split())  # One line; and `--` ends the options.
        reply = command(wire, f"find -- {query}")
        for hit in reply["data"]["results"]:
            print(hit["title"], hit["url"])
        for trouble in reply["trouble"]:
            print(f"{trouble['source']}: {trouble['message']}", file=sys.stderr)
        command(wire, f"say I found {len(reply['data']['results'])}.")


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
