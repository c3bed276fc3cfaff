"""Rewriting a page's inline markup as text, where trafilatura would drop it or lose its meaning."""

import re
from itertools import groupby, islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from toolrooms.engine.reading import markdown

_INLINE = frozenset({
    "a", "abbr", "b", "bdi", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins",
    "kbd", "label", "mark", "nobr", "q", "s", "small", "span", "strike", "strong", "sub", "sup",
    "time", "u", "var",
})  # fmt: skip
_STRUCK = 'del, s, strike, [style*="line-through"]'
# trafilatura drops these by their tag, and a span for a class such as "share-price" or "author".
_DROPPED = "span[class], span[id], label, button, output, blink, marquee, noindex"
_HIDDEN = re.compile(r"hidden|hide|sr-only|screen-reader|display: ?none|tooltip|rollover|popover")
_SENTENCE_END = re.compile(r"""(?<!\.)[.。।]["'”’»)]*$""")
_WORD = re.compile(r"\w")
_PROSE_CHARS = 80
_PHRASE_CHARS = 40
_CELL_CHARS = 1000
"""A cell with more than this is taken to lay out the page."""


def keep_inline_text(tree: LexborHTMLParser) -> None:
    _write_out_scripts(tree)
    _mark_struck(tree)
    _flatten_cells(tree)
    _unwrap_in_sentences(tree)
    _unlink_sentences(tree)


def _write_out_scripts(tree: LexborHTMLParser) -> None:
    """Write out superscripts and subscripts, which would merge with the figure before them."""
    for node in reversed(tree.css("sup, sub")):
        before = node.prev.text() if node.prev else ""
        script = markdown.superscript if node.tag == "sup" else markdown.subscript
        if (written := script(text := node.text(), before)) != text:
            for child in list(node.iter(include_text=True)):
                child.decompose(recursive=False)
            node.insert_child(written)


def _mark_struck(tree: LexborHTMLParser) -> None:
    done: set[int] = set()
    for node in tree.css(_STRUCK):
        if node.mem_id in done:
            continue
        inside = list(node.traverse(include_text=True))
        done.update(each.mem_id for each in inside)
        texts = [each for each in inside if each.is_text_node and each.text().strip()]
        for _, in_one_block in groupby(texts, lambda text: _block_of(text).mem_id):
            first, *rest = in_one_block
            first.insert_before(markdown.STRUCK)
            (rest[-1] if rest else first).insert_after(markdown.STRUCK)
    tree.unwrap_tags(["del", "s", "strike"])


def _flatten_cells(tree: LexborHTMLParser) -> None:
    """Flatten lists inside table cells, which trafilatura would drop."""
    for cell in tree.css(":is(td, th):has(li, dd):not(:has(table))"):
        if len(" ".join(cell.text().split())) > _CELL_CHARS:
            continue
        for node in reversed(cell.css("ul, ol, dl, li, dt, dd")):
            if (before := node.prev) and before.is_text_node and not before.text().strip():
                before.decompose(recursive=False)
            follows = node.tag in ("li", "dt") and node.prev is not None
            node.insert_before("; " if follows else " ")
            if node.tag in ("ul", "ol", "dl"):
                node.insert_after(" ")
            node.unwrap()


def _unwrap_in_sentences(tree: LexborHTMLParser) -> None:
    has_words: dict[int, bool] = {}
    found = [node for node in tree.css("time") if not _is_hidden(node)]
    for node in tree.css(_DROPPED):
        block = _block_of(node)
        if block.mem_id not in has_words:
            has_words[block.mem_id] = bool(_WORD.search(block.text(deep=False)))
        in_text = block.tag in ("p", "td", "th") and node.tag != "button"
        if has_words[block.mem_id] or (in_text and len(node.text()) <= _PHRASE_CHARS):
            found += [] if _is_hidden(node) else [node]
    for node in {node.mem_id: node for node in found}.values():
        node.unwrap()


def _unlink_sentences(tree: LexborHTMLParser) -> None:
    """Unwrap links in sentences beside prose, which trafilatura would take for a menu."""
    # It would also drop linked code, and the text after an unclosed anchor.
    for anchor in tree.css("a:is(pre *, [name]:not([href]), [id]:not([href]))"):
        anchor.unwrap()
    with_prose: set[int] = set()
    sentences = []
    for node in tree.css("p"):
        text, links = node.text().strip(), node.css("a")
        holder = _holder(node).mem_id
        if len(text) - sum(len(link.text()) for link in links) >= _PROSE_CHARS:
            with_prose.add(holder)
        elif links and _SENTENCE_END.search(text[-8:]):
            sentences.append((holder, links))
    for holder, links in sentences:
        for link in links if holder in with_prose else ():
            link.unwrap()


def _is_hidden(node: LexborNode) -> bool:
    said = node.attributes
    if "hidden" in said or said.get("aria-hidden") == "true":
        return True
    return bool(_HIDDEN.search(f"{said.get('class')} {said.get('style')}"))


def _block_of(node: LexborNode) -> LexborNode:
    while parent := node.parent:
        node = parent
        if node.tag not in _INLINE:
            break
    return node


def _holder(paragraph: LexborNode) -> LexborNode:
    """The element that holds a paragraph and its neighbours, ignoring a box of its own."""
    parent = paragraph.parent or paragraph
    alone = len(list(islice(parent.iter(), 2))) == 1
    return (parent.parent or parent) if alone else parent
