"""An HTML page's main text. trafilatura chooses it; this keeps its figures and its shape."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from toolrooms.engine.reading import markdown
from toolrooms.engine.reading.outline import plain_text

_STREAMED = re.compile(r"""\bid=["']?[\w-]*S:[\da-f]+""")
_CELL_CHARS = 1000
"""A cell with more than this is taken to lay out the page."""


def with_streamed_parts(html: str) -> str:
    """React sends late parts hidden, for a script to swap in for their placeholders."""
    if not _STREAMED.search(html):
        return html
    tree = LexborHTMLParser(html)
    places = {node.id: node for node in tree.css("template[id]")}
    for part in reversed(tree.css('[hidden][id*="S:"], [hidden] [id*="S:"]')):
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
    return tree.html or html


def main_text(html: str, url: str) -> str:
    import trafilatura

    if (tree := trafilatura.load_html(html)) is not None:
        _write_out_scripts(tree)
        _flatten_cells(tree)
        found: Any = trafilatura.bare_extraction(tree, url=url, fast=True, include_comments=False)
        if found and (text := "\n\n".join(filter(None, _blocks(found.body)))):
            return unicodedata.normalize("NFC", text)
    return plain_text(html).strip()


def _write_out_scripts(tree: Any) -> None:
    """Raised and lowered text would otherwise join the figure before it."""
    for node in reversed(list(tree.iter("sup", "sub"))):
        previous = node.getprevious()
        if previous is None:
            before = node.getparent().text or ""
        else:
            before = previous.tail or previous.text_content()
        script = markdown.superscript if node.tag == "sup" else markdown.subscript
        if (written := script(text := node.text_content(), before)) != text:
            node.text, node[:] = written, []


def _flatten_cells(tree: Any) -> None:
    """trafilatura drops a list that is inside a cell."""
    for cell in tree.xpath("//*[self::td or self::th][.//li or .//dd][not(.//table)]"):
        if len(" ".join(cell.text_content().split())) > _CELL_CHARS:
            continue
        for node in list(cell.iter("ul", "ol", "dl", "li", "dt", "dd")):
            follows = node.tag in ("li", "dt") and node.getprevious() is not None
            node.text = ("; " if follows else " ") + (node.text or "")
            node.tail = (
                f" {node.tail or ''}" if node.tag.endswith("l") else (node.tail or "").strip()
            )
            node.tag = "span"


def _blocks(parent: Any) -> Iterator[str]:
    from trafilatura.xml import xmltotxt

    yield (parent.text or "").strip()
    for node in parent:
        tail, node.tail = node.tail or "", None
        if node.tag == "div":
            yield from _blocks(node)
        elif text := xmltotxt(node, include_formatting=False).strip("\n "):
            if node.tag == "head":
                level = node.get("rend", "")[1:]
                yield markdown.heading(int(level) if level.isdecimal() else 3, text)
            elif "\n" in text and (node.tag == "code" or node.get("rend") == "pre"):
                yield f"```\n{text}\n```"
            else:
                yield "\n".join(line.rstrip() for line in text.split("\n"))
        yield tail.strip()
