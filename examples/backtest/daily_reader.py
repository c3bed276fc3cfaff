"""A forecaster with no model that lives through an episode, and reads each day's latest stories.

toolrooms backtest episode.csv --corpus gazette --episode 2025-04-01..2025-08-12 --step 7d \
    --agent 'python3 daily_reader.py' --out weeks
"""

import re
from collections import Counter
from typing import Any

from reader import BAD, GOOD, command


def belief(question: Any, story: str) -> dict[str, Any]:
    if question["type"] == "binary":
        good, bad = (len(re.findall(words, story.lower())) for words in (GOOD, BAD))
        return {"probability": round((good + 2) / (good + bad + 4), 2)}
    if question["type"] == "number":
        figure = float([*re.findall(r"(\d+) per cent", story), 50][0])
        return {"quantiles": {"0.1": figure - 8, "0.5": figure, "0.9": figure + 8}}
    # Each name gets a share by how often the story has it.
    names = question["options"] or re.findall(r"\b[A-Z][a-z]+ [A-Z][a-z]+\b", story) or ["nobody"]
    counts = Counter({name: 1 + story.count(name.split()[-1]) for name in names})
    return {"probabilities": {name: count / counts.total() for name, count in counts.items()}}


def main() -> None:
    while True:
        for question in command("questions")["data"]["questions"]:
            if hits := command("find", query=question["question"])["data"]["results"][:3]:
                latest = max(hits, key=lambda hit: hit["published"] or "")
                story = command("archive", url=latest["url"])["data"]["text"]
                said = belief(question, story)
                command("forecast", item=question["item"], reason=latest["title"], **said)
        if command("next_day")["data"]["ended"]:
            return


if __name__ == "__main__":
    main()
