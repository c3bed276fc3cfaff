"""A forecaster with no model: it reads the latest story, and counts words, names or figures in it.

toolrooms backtest gazette.csv --room newsroom --agent 'python3 reader.py' --out reader
"""

import json
import os
import re
import sys
from collections import Counter
from statistics import median
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

GOOD = r"\b(?:agree|lead|pass|clean|level|hope|win|won|found|expect|recover)"
BAD = r"\b(?:collaps|broke|fail|warn|delay|miss|rot\b|refus|crack|not\b)"
NAME = r"(?<=[a-z,] )[A-Z][a-z]+ [A-Z][a-z]+"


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


def belief(item: Any, story: str) -> dict[str, object]:
    """The argument of `forecast` that this type of question takes."""
    if item["type"] == "binary":
        good, bad = (len(re.findall(words, story.lower())) for words in (GOOD, BAD))
        reason = f"{good} good words and {bad} bad"
        return {"probability": round((good + 2) / (good + bad + 4), 2), "reason": reason}
    if item["type"] == "number":
        middle = median(map(float, re.findall(r"(\d+(?:\.\d+)?) per cent", story) or ["50"]))
        quantiles = {"0.1": 0.75 * middle, "0.5": middle, "0.9": 1.25 * middle}
        return {"quantiles": quantiles, "reason": "The percentages"}
    names = Counter(item["options"] or re.findall(NAME, story) or ["Nobody"])
    names.update({option: story.count(option) for option in item["options"]})
    shares = {name: times / names.total() for name, times in names.items()}
    return {"probabilities": shares, "reason": "The names"}


def main() -> None:
    item = json.load(sys.stdin)
    hits = command("find", query=item["question"])["data"]["results"][:3]
    if not hits:
        sys.exit("I found nothing to read.")
    # For a question with no date, the best match matters more than the latest news.
    hit = max(hits, key=lambda hit: hit["published"] or "") if item["asof"] else hits[0]
    page = command("archive", url=hit["url"])
    forecast = belief(item, page["text"])
    command("forecast", **forecast | {"reason": f'{forecast["reason"]} in "{hit["title"]}".'})


if __name__ == "__main__":
    main()
