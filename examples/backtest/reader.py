"""A forecaster with no model: it reads the latest story, and counts good and bad words in it.

toolrooms backtest gazette.csv --room newsroom --agent 'python3 reader.py' --out reader
"""

import json
import os
import re
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

GOOD = r"\b(?:agree|lead|pass|clean|level|hope|win|won|found|expect|recover)"
BAD = r"\b(?:collaps|broke|fail|warn|delay|miss|rot\b|refus|crack|not\b)"


def command(verb: str, **arguments: object) -> Any:
    request = Request(
        f"{os.environ['TOOLROOMS_URL']}/v1/command",
        json.dumps({"line": verb, "arguments": arguments}).encode(),
        {"Authorization": f"Bearer {os.environ['TOOLROOMS_TOKEN']}"},
    )
    try:
        with urlopen(request) as response:
            return json.load(response)
    except HTTPError as refusal:
        sys.exit(json.load(refusal)["text"])


def main() -> None:
    item = json.load(sys.stdin)
    hits = command("find", query=item["question"])["data"]["results"][:3]
    if not hits:
        sys.exit("I found nothing to read.")
    latest = max(hits, key=lambda hit: hit["published"] or "")
    story = command("archive", url=latest["url"])["text"].lower()
    good, bad = len(re.findall(GOOD, story)), len(re.findall(BAD, story))
    reason = f'{good} good words and {bad} bad in "{latest["title"]}".'
    command("forecast", probability=round((good + 2) / (good + bad + 4), 2), reason=reason)


if __name__ == "__main__":
    main()
