"""Replies of the web search backends, made up here in the shapes that the services document."""

import json

from tests.support.upstream import Answer

TAVILY, EXA, EXA_MCP = "api.tavily.com/search", "api.exa.ai/search", "mcp.exa.ai/mcp"
SERPER, JINA, DEEPSEEK = "google.serper.dev/search", "s.jina.ai", "api.deepseek.com/v1/tools/search"
OPENROUTER = "openrouter.ai/api/v1/chat/completions"
PERPLEXITY, SONAR = "api.perplexity.ai/search", "api.perplexity.ai/v1/agent"
ALPHAXIV, SCHOLAR = "api.alphaxiv.org/v1/search/paper", "api.semanticscholar.org"
COMMONS, SEARXNG, ENDPOINT = "commons.wikimedia.org/w/api.php", "searx/search", "own/search"
KEY = "secret-key-123"


def configured(upstream, *names):
    """The settings that turn these backends on, or all of them."""
    keyed = ("tavily", "exa", "serper", "jina", "deepseek", "openrouter", "perplexity")
    every = {name: (f"{name}_api_key", KEY) for name in keyed}
    every["searxng"] = ("searxng_url", f"{upstream.base}/searx")
    every["endpoint"] = ("search_endpoint_url", f"{upstream.base}/{ENDPOINT}")
    return dict(every[name] for name in names or every)


def rows(site, count=3, title="tides"):
    """Rows of (title, url)."""
    return [(f"{title} {n}", f"https://{site}.example/{n}") for n in range(count)]


def listed(found, **more):
    """The `results` shape of Tavily, Exa, DeepSeek and Perplexity."""
    return {"results": [{"title": title, "url": url} for title, url in found], **more}


def searxng(*silent, **by_engine):
    merged = {}
    for engine, found in by_engine.items():
        for title, url in found:
            merged.setdefault(url, {"title": title, "url": url, "engines": []})
            merged[url]["engines"].append(engine)
    down = [[name, "CAPTCHA"] for name in silent]
    return {"results": list(merged.values()), "unresponsive_engines": down}


def serper(found, **more):
    organic = [{"title": title, "link": url} for title, url in found]
    return {"searchParameters": {}, "organic": organic, **more}


def mcp_text(text, **more):
    """A hosted MCP server whose tool gives this text, as an event stream."""

    def answer(request):
        asked = request.json()
        if "id" not in asked:
            return Answer("", 202)
        result = {"content": [{"type": "text", "text": text}], **more}
        if asked["method"] == "initialize":
            server = {"name": "exa", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": server}
        reply = json.dumps(
            {"jsonrpc": "2.0", "id": asked["id"], "result": result}, ensure_ascii=False
        )
        headers = {"Content-Type": "text/event-stream"}
        return Answer(f"event: message\r\ndata: {reply}\r\n\r\n", 200, headers)

    return answer


def exa_mcp(found, text="More."):
    head = "Title: {}\nURL: {}\nPublished: N/A\nAuthor: N/A\nHighlights:\n"
    return mcp_text("\n\n---\n\n".join(head.format(*row) + text for row in found))


def openrouter(found, searches=1, **usage):
    cited = [{"url_citation": {"title": title, "url": url}} for title, url in found]
    message = {"content": "See https://prose.example/tides", "annotations": cited}
    usage |= {"server_tool_use_details": {"web_search_requests": searches}} if searches else {}
    return {"choices": [{"message": message}], "usage": usage}


def sonar(found, status="completed", cost=0.0016):
    output = [listed(found, type="search_results"), {"type": "message", "content": []}]
    return {"status": status, "output": output, "usage": {"cost": {"total_cost": cost}}}


def commons(*names):
    """Keyed by page id, in the reverse of their rank."""
    pages = {}
    for rank, name in reversed(list(enumerate(names, 1))):
        about = {"LicenseShortName": {"value": "CC0"}, "Artist": {"value": "<a>Ann</a>"}}
        info = {
            "url": f"https://upload.example/{name}",
            "descriptionurl": f"https://commons.example/File:{name}",
            "extmetadata": about,
        }
        pages[str(100 - rank)] = {"title": f"File:{name}", "index": rank, "imageinfo": [info]}
    return {"batchcomplete": ""} | ({"query": {"pages": pages}} if pages else {})


def urls(reply):
    return [hit["url"] for hit in reply.data["results"]]
