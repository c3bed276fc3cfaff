"""Searches the Library over HTTP, with only the standard library.

TOOLROOMS_TOKEN=tr_... python http_agent.py http://127.0.0.1:4080 tidal power
"""

import json
import os
import sys
import time
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def command(base: str, line: str, **arguments: object) -> Any:
    """A successful reply. It waits out rate limits."""
    body = json.dumps({"line": line, "arguments": arguments or None}).encode()
    headers = {"Authorization": f"Bearer {os.environ['TOOLROOMS_TOKEN']}"}
    while True:
        try:
            with urlopen(Request(f"{base}/v1/command", body, headers), timeout=120) as response:
                return json.load(response)
        except HTTPError as refusal:
            if refusal.code != 429:
                sys.exit(json.load(refusal)["text"])
            time.sleep(float(refusal.headers["Retry-After"]))


def main(base: str, *words: str) -> None:
    command(base, "goto library")
    reply = command(base, "find", query=" ".join(words))  # By name, so the words stay text.
    for hit in reply["data"]["results"]:
        print(hit["title"], hit["url"])
    for trouble in reply["trouble"]:
        print(f"{trouble['source']}: {trouble['message']}", file=sys.stderr)
    command(base, "say", message=f"I found {len(reply['data']['results'])}.")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
