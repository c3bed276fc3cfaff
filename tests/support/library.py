"""Pages on the loopback upstream, and a scripted model that answers by its role."""

import json

from tests.support.model import MODEL, completion
from tests.support.services import DUCKDUCKGO, duckduckgo
from tests.support.upstream import Answer

FILLER = "Gardening notes for the season follow, with nothing on the matter at hand. " * 4


def publish(upstream, name, *paragraphs, date=None):
    """Serve a page, and return its address."""
    meta = f'<meta property="article:published_time" content="{date}">' if date else ""
    body = "".join(f"<p>{text}</p>" for text in (FILLER, *paragraphs))
    html = f"<html><head><title>{name}</title>{meta}</head><body><article>{body}</article></html>"
    upstream.on(f"pages/{name}", html, headers={"Content-Type": "text/html; charset=utf-8"})
    return f"{upstream.base}/pages/{name}"


def index(upstream, urls):
    """DuckDuckGo finds these: a list for every query, or {word of the query: list}."""

    def answer(request):
        query = request.form()["q"]
        found = urls if isinstance(urls, list) else [u for w in urls if w in query for u in urls[w]]
        return duckduckgo(*((f"{query[:20]} {n}", url) for n, url in enumerate(found)))

    upstream.on(DUCKDUCKGO, answer)


def cast(upstream, **roles):
    """Each role's answer, or its answers in turn with the last repeated. Returns what each saw."""
    seen = {role: [] for role in roles}

    def answer(request):
        system, user = request.json()["messages"][:2]
        role = system["content"].removeprefix("You are the ").partition(".")[0]
        turns = roles[role] if isinstance(roles[role], list) else [roles[role]]
        turn = turns[min(len(seen[role]), len(turns) - 1)]
        seen[role].append(json.loads(user["content"]))
        return turn if isinstance(turn, Answer) else completion(turn)

    upstream.on(MODEL, answer)
    return seen
