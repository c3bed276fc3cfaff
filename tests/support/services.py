"""Replies of the search services, made up here in the shapes that the services document."""

from datetime import UTC, datetime
from email.utils import format_datetime

from tests.support.backends import EXA_MCP, mcp_text
from tests.support.upstream import Answer

FUTURE = "SPOILER"
"""Marks text from after the bound. It must appear nowhere in a bounded reply."""

GDELT, HN, ARXIV = "api.gdeltproject.org", "hn.algolia.com", "export.arxiv.org"
WIKIPEDIA, DUCKDUCKGO = "en.wikipedia.org", "html.duckduckgo.com"
CDX, REPLAY = "web.archive.org/cdx", "web.archive.org/web/"


def sealed(reply):
    return FUTURE.lower() not in str(reply).lower()


def unix(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def gdelt(*rows):
    """Rows of (title, seendate)."""
    articles = [
        {"title": title, "url": f"https://news.example/{title.replace(' ', '-')}", "seendate": seen}
        for title, seen in rows
    ]
    return {"articles": articles}


def hn(*rows, **extra):
    """Rows of (title, time)."""
    return {
        "hits": [
            {"objectID": str(n), "title": title, "created_at_i": unix(at), **extra}
            for n, (title, at) in enumerate(rows)
        ]
    }


def arxiv(*rows):
    """Rows of (id with version, title, time of that version)."""
    entries = "".join(
        f"<entry><id>http://arxiv.org/abs/{name}</id><title>{title}</title>"
        f"<summary>About {title}.</summary><updated>{at}</updated>"
        f"<published>2020-01-01T00:00:00Z</published><author><name>A. Author</name></author>"
        f'<comment xmlns="http://arxiv.org/schemas/atom">{FUTURE} prize</comment></entry>'
        for name, title, at in rows
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'


def duckduckgo(*rows):
    """Rows of (title, url)."""
    results = "".join(
        f'<div class="result web-result"><a class="result__a" href="{url}">{title}</a>'
        f'<a class="result__snippet">On {title}</a></div>'
        for title, url in rows
    )
    nothing = '<div class="result result--no-result"><div class="no-results">None</div></div>'
    return f'<div id="links">{results or nothing}</div>'


def wikipedia(histories, redirects=None):
    """A wiki from {today's title: [(time, wikitext or None if hidden), ...]}, oldest first."""
    titles = list(histories)

    def revisions(title):
        return [
            {
                "revid": 100 * (titles.index(title) + 1) + n,
                "timestamp": at,
                "slots": {"main": {"texthidden": True} if text is None else {"content": text}},
            }
            for n, (at, text) in enumerate(histories[title])
        ]

    def answer(request):
        asked = request.params
        if asked["action"] != "query" or "extracts" in asked.get("prop", ""):
            return {"parse": {"text": FUTURE}}
        if asked.get("srwhat") == "nearmatch":
            near = [t for t in titles if t.lower() == asked["srsearch"].lower()]
            return {"query": {"search": [{"title": title} for title in near or [FUTURE]]}}
        if "srsearch" in asked:
            found = [{"pageid": n, "title": t, "snippet": FUTURE} for n, t in enumerate(titles, 1)]
            return {"query": {"search": found, "searchinfo": {"suggestion": FUTURE}}}
        if "revids" in asked:
            match = [r for t in titles for r in revisions(t) if str(r["revid"]) == asked["revids"]]
            return {"query": {"pages": [{"title": FUTURE, "revisions": match}]}}
        title = asked.get("titles") or titles[int(asked["pageids"]) - 1]
        if "redirects" in asked:
            title = (redirects or {}).get(title, title)
        if title not in histories:
            return {"query": {"pages": [{"title": title, "missing": True}]}}
        older = [r for r in revisions(title) if r["timestamp"] <= asked.get("rvstart", "9")]
        page = {"title": title, "revisions": older[::-1][: int(asked["rvlimit"])]}
        return {"query": {"pages": [page if older else {"title": title}]}}

    return answer


def cdx(url, *stamps):
    header = ["timestamp", "original", "statuscode", "mimetype", "digest"]
    return [header, *([stamp, url, "200", "text/html", "X"] for stamp in stamps)] if stamps else []


def capture(stamp, body, status=200, **headers):
    at = datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    dated = {"Memento-Datetime": format_datetime(at, usegmt=True), "Content-Type": "text/html"}
    return Answer(body, status, dated | {"Link": f"<{FUTURE}>; rel=next"} | headers)


def article(text, title="A page"):
    return f"<html><head><title>{title}</title></head><body><article><p>{text}</p></article></html>"


def nothing_found(upstream):
    """Every keyless engine answers, with no hits."""
    upstream.on(GDELT, {})
    upstream.on(HN, hn())
    upstream.on(ARXIV, arxiv())
    upstream.on(WIKIPEDIA, wikipedia({}))
    upstream.on(DUCKDUCKGO, duckduckgo())
    upstream.on(EXA_MCP, mcp_text("No search results found."))
    upstream.on(CDX, [])
