"""The categories that a query's words call for. The cues are English; any query gets the web."""

import re

from engine.search_providers.provider import Category

_PICTURES = re.compile(r"\b(?:images?|pictures?|photos?|photographs?|pics) of\b", re.IGNORECASE)
_CUES: dict[Category, str] = {
    "news": r"news|headlines?|breaking|latest|today|yesterday|this (?:week|morning)|announce[sd]",
    "academic": r"papers|paper (?:on|about)|(?:research|survey) paper|preprints?|arxiv|doi"
    r"|stud(?:y|ies) (?:of|on)|studies|research on|peer[- ]reviewed|meta-analysis"
    r"|(?:literature|systematic) review|clinical trials?|\d{4}\.\d{4,5}",
    "social": r"hacker ?news|hn|reddit|forums?|discussions?|opinions?"
    r"|(?:people|developers|users) (?:say|saying|think)",
}
_PATTERNS = {name: re.compile(rf"\b(?:{cues})\b", re.IGNORECASE) for name, cues in _CUES.items()}


def intents(text: str) -> list[Category]:
    """A wrong guess costs one more free engine and no answer, since the web is always asked."""
    text = re.sub("hacker news", "hackernews", text, flags=re.IGNORECASE)
    found = [name for name, pattern in _PATTERNS.items() if pattern.search(text)]
    if _PICTURES.search(text):
        found.append("images")
    return [*found, "web"]
