"""From a question to queries: by a model where there is one, else from its own words."""

import re

from pydantic import BaseModel

from toolrooms.engine.research.citations import URL
from toolrooms.engine.research.inquiry import Inquiry
from toolrooms.engine.words import STOP_WORDS, words

MAX_QUERIES = 6
MAX_NAMED_PAGES = 2
FORECAST = (
    "Split the question into short keyword searches that cover its entities, recent news, the "
    "source that will resolve it, official data, base rates and what people expect. If the "
    "question names pages as its resolution source, list their addresses."
)
_OPENERS = "find tell name list give show explain describe compare can could should would please"
_KEY = re.compile(r"\d+(?:[.,]\d+)*(?!\w)|[^\W_][\w-]*")


class Plan(BaseModel):
    queries: list[str]
    resolution_urls: list[str] = []


def key_terms(question: str) -> list[str]:
    """The question's names and numbers."""
    plain = STOP_WORDS | set(_OPENERS.split())
    found = _KEY.findall(URL.sub(" ", question))
    keys = [w for w in found if w != w.lower() or any(map(str.isdigit, w))]
    return list(dict.fromkeys(w for w in keys if w.lower() not in plain and w != "I"))


def own_queries(question: str) -> list[str]:
    """Queries made without a model: the question and, if it is long, its names alone.

    Some engines need every word to match, so a long question can find nothing.
    """
    text, keys = " ".join(URL.sub(" ", question).split()), key_terms(question)
    return [text, " ".join(keys)] if len(words(text)) > 5 and len(keys) > 1 else [text]


async def plan(
    inquiry: Inquiry, task: str = FORECAST, limit: int = MAX_QUERIES, **known: object
) -> Plan:
    brief = inquiry.brief
    named = [*brief.read_first, *URL.findall(brief.question)]
    planned = None
    if not brief.queries and not inquiry.tools.chat.missing():
        task = f"{task} Give at most {limit} queries."
        planned = await inquiry.ask("planner", task, {"question": brief.question, **known}, Plan)
    queries = [query for query in planned.queries if query.strip()][:limit] if planned else []
    if planned:
        named += [url for url in planned.resolution_urls if URL.fullmatch(url)][:MAX_NAMED_PAGES]
    return Plan(
        queries=brief.queries or queries or own_queries(brief.question),
        resolution_urls=list(dict.fromkeys(named)),
    )
