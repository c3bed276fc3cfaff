"""An HTML page's main text. trafilatura chooses it; this keeps its figures and its shape."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from toolrooms.engine.reading import markdown
from toolrooms.engine.reading.html_inline import keep_inline_text
from toolrooms.engine.reading.outline import drop, plain_text

_DISCARDED = (
    'script:not([type="application/ld+json"]), style, link, meta, svg, img, picture, iframe, '
    "input, select, video, nav, footer, aside, figure:not(:has(table))"
)
_MENU_LINKS = 5
_MENU_LABEL_CHARS = 40
_LONG_LISTS = f"ul:has(> :nth-child({_MENU_LINKS})):not(article *, main *, table *)"
_SHORT_CHARS = 250
"""With less than this, trafilatura looks in the rest of the page."""


def place_streamed_parts(tree: LexborHTMLParser) -> bool:
    """Move React's hidden, streamed parts into place. Returns whether there were any."""
    if not (parts := tree.css('[id*="S:"]:is([hidden], [hidden] *)')):
        return False
    places = {node.id: node for node in tree.css("template[id]")}
    for part in reversed(parts):
        prefix, _, number = (part.id or "").rpartition("S:")
        place = places.pop(f"{prefix}B:{number}", None)
        while place and place.next and not place.next.is_comment_node:
            place.next.decompose(recursive=False)  # What is shown in the meantime.
        if place := place or places.pop(f"{prefix}P:{number}", None):
            for child in part.iter(include_text=True):
                place.insert_before(child)
            part.decompose(recursive=False)
        elif "hidden" in part.attrs:
            del part.attrs["hidden"]
    return True


def main_text(html: str, tree: LexborHTMLParser, url: str) -> str:
    """A page's main text. It prunes `tree` in place, which halves trafilatura's time."""
    drop(tree, _DISCARDED)
    _drop_menus(tree)
    for _ in range(3):  # Boxes that held only what was cut, and the boxes around those.
        drop(tree, ":is(a, i, span):empty")
        for box in tree.css(":is(div, li, ul, section):blank"):
            box.replace_with("\n")
    keep_inline_text(tree)
    if len(text := _chosen(tree, url)) < _SHORT_CHARS:
        keep_inline_text(whole := LexborHTMLParser(html))
        text = _chosen(whole, url) or plain_text(whole)
    return unicodedata.normalize("NFC", text)


def _drop_menus(tree: LexborHTMLParser) -> None:
    """Many sites put no `nav` around theirs: lists of nothing but short links."""
    looked_at: set[int] = set()
    for menu in tree.css(_LONG_LISTS):
        if menu.mem_id in looked_at:  # Looking at nested lists again would take quadratic time.
            continue
        looked_at.update(inner.mem_id for inner in menu.css("ul"))
        links, shown = menu.css("a[href]"), "".join(menu.text().split())
        short = len(links) >= _MENU_LINKS and len(shown) < _MENU_LABEL_CHARS * len(links)
        if short and not menu.css_first("p, table"):
            labels = "".join(link.text() for link in links)
            if shown == "".join(labels.split()):
                menu.replace_with("\n")


def _chosen(tree: LexborHTMLParser, url: str) -> str:
    from trafilatura import bare_extraction

    found: Any = bare_extraction(tree.html or "", url=url, options=_options())
    return "\n\n".join(filter(None, _blocks(found.body))) if found else ""


@cache
def _options() -> Any:
    from trafilatura.settings import Extractor

    return Extractor(output_format="python", fast=True, comments=False)


def _blocks(parent: Any) -> Iterator[str]:
    yield (parent.text or "").strip()
    for node in parent:
        tail, node.tail = node.tail or "", None
        if node.tag == "div":
            yield from _blocks(node)
        elif text := _text_of(node):
            if node.tag == "head":
                level = node.get("rend", "")[1:]
                yield markdown.heading(int(level) if level.isdecimal() else 3, text)
            elif "\n" in text and (node.tag == "code" or node.get("rend") == "pre"):
                yield f"```\n{text}\n```"
            else:
                yield "\n".join(line.rstrip() for line in text.split("\n"))
        yield tail.strip()


def _text_of(node: Any) -> str:
    from trafilatura.xml import xmltotxt

    text: str = node.text or ""
    if node.tag != "p" or len(node) or "&" in text or not text.isprintable():
        # This is slow, so plain paragraphs skip it.
        text = xmltotxt(node, include_formatting=False)
    return text.strip("\n ")
