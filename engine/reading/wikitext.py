"""Raw wikitext to readable text, with no template expanded. Runs in a worker process.

Wikipedia's own renderer fills an old revision's templates with today's content, so only the
literal arguments written in the revision itself are used.
"""

import re
from typing import Any, NamedTuple

from engine.words import best_sentence, coverage

_DROPPED_TAGS = {"ref", "references", "gallery", "timeline", "imagemap", "score", "templatestyles"}
_DROPPED_LINKS = re.compile(r"\s*(file|image|category)\s*:", re.IGNORECASE)
_INLINE = re.compile(
    r"convert|cvt|nowrap|nobr|small|big|abbr|lang.*|nihongo|transl.*|circa|as of|.*date.*|frac|val"
    r"|quote|blockquote|.*list|ubl|marriage|flag.*|us\$|math|mvar|sic"
)


class Article(NamedTuple):
    name: str
    """The bold name in the lead: what the article called its subject at the time."""
    lead: str
    text: str


class Match(NamedTuple):
    name: str
    snippet: str
    score: float


def readable(wikitext: str) -> Article:
    import mwparserfromhell

    # An unbalanced quote mark would otherwise swallow the markup that follows it.
    code = mwparserfromhell.parse(wikitext, skip_style_tags=True)
    lead = _render(code.get_sections(include_lead=True, flat=True)[0], boxes=False)
    bold = re.search(r"'''+(.+?)'''", lead)
    return Article(_tidy(bold[1]) if bold else "", _tidy(lead), _tidy(_render(code)))


def match(wikitext: str, query: str, title: str) -> Match | None:
    """How an old revision answers a query, judged on its own text; None if it does not."""
    article = readable(wikitext)
    if coverage(query, article.text) < 1:
        return None
    known_then = title.casefold() in article.text.casefold()  # Today's title may tell the ending.
    name = article.name or (title if known_then else " ".join(article.lead.split()[:8]) + "…")
    score = 2 * coverage(query, name) + coverage(query, article.lead)
    return Match(name, best_sentence(query, article.lead or article.text), score)


def _render(code: Any, boxes: bool = True) -> str:
    return "".join(_node(node, boxes) for node in code.nodes) if code is not None else ""


def _node(node: Any, boxes: bool) -> str:
    match type(node).__name__:
        case "Text":
            return str(node.value)
        case "HTMLEntity":
            return str(node.normalize())
        case "Heading":
            return f"\n\n{_render(node.title).strip()}\n"
        case "Wikilink":
            hidden = _DROPPED_LINKS.match(str(node.title))
            return "" if hidden else _render(node.text or node.title)
        case "ExternalLink":
            return _render(node.title) if node.brackets else str(node.url)
        case "Template":
            return _template(node, boxes)
        case "Tag":
            return _tag(node)
    return ""


def _template(node: Any, boxes: bool) -> str:
    name = _render(node.name).strip().lower()
    if name.startswith("infobox") and boxes:
        rows = ((str(p.name).strip(), " ".join(_render(p.value).split())) for p in node.params)
        return "".join(f"{key.replace('_', ' ')}: {value}\n" for key, value in rows if value) + "\n"
    if not _INLINE.fullmatch(name):
        return ""
    values = [_render(param.value).strip() for param in node.params if not param.showkey]
    if name in ("convert", "cvt"):
        values = values[: 4 if values[1:2] in (["-"], ["–"], ["to"], ["and"]) else 2]
    return ("-" if "date" in name else " ").join(values[name == "lang" :])


def _tag(node: Any) -> str:
    name = str(node.tag).lower()
    if name in _DROPPED_TAGS:
        return ""
    inner = _render(node.contents)
    if name in ("td", "th"):
        return " ".join(inner.split()) + " | "
    if name in ("tr", "table"):
        return "\n" + inner.strip().removesuffix("|") + "\n" * (name == "table")
    return {"li": "- ", "br": " "}.get(name, "") + inner


def _tidy(text: str) -> str:
    text = re.sub(r"'{2,}|__[A-Z]+__|\(\s*[;,]?\s*\)", "", text)
    lines = (" ".join(line.split()) for line in text.splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line for line in lines if line != "-")).strip()
