"""The categories that a query's words call for. The cues are English; any query gets the web."""

import re

from toolrooms.engine.search_providers.provider import Category

_CUES: dict[Category, str] = {
    "news": r"news|headlines?|breaking|latest|today|yesterday|this (?:week|morning)|announce[sd]",
    "academic": r"papers|paper (?:on|about)|(?:research|survey) paper|preprints?|arxiv|doi"
    r"|stud(?:y|ies) (?:of|on)|studies|research on|peer[- ]reviewed|meta-analysis"
    r"|(?:literature|systematic) review|clinical trials?|\d{4}\.\d{4,5}",
    "social": r"hackernews|hn|reddit|forums?|discussions?|opinions?"
    r"|(?:people|developers|users) (?:say|saying|think)",
    "images": r"(?:images?|pictures?|photos?|photographs?|pics) of",
}


def intents(text: str) -> list[Category]:
    """The categories to search. The web is always one, so a wrong guess loses no answer."""
    text = text.lower().replace("hacker news", "hackernews")
    return [*(name for name, cues in _CUES.items() if re.search(rf"\b(?:{cues})\b", text)), "web"]
