"""Raw wikitext to readable text, with no template expanded. Runs in a worker process.

Wikipedia's own renderer fills an old revision's templates with today's content, so only the
literal arguments written in the revision itself are used.
"""

import re
from typing import Any, NamedTuple

from toolrooms.engine.reading import markdown
from toolrooms.engine.reading import wiki_templates as templates
from toolrooms.engine.reading.markdown import Cell
from toolrooms.engine.snippets import snippet_for
from toolrooms.engine.words import coverage

_DROPPED_TAGS = {"ref", "references", "gallery", "timeline", "imagemap", "score", "templatestyles"}
_DROPPED_TAGS |= {"includeonly", "mapframe", "graph"}
_BLOCK_TAGS = {"p", "div", "blockquote", "center", "hr", "ul", "ol", "dl", "dt", "dd", "poem"}
_ROW_FIELDS = 12
"""A template with more fields than this is a box, with a line for each."""
# List markers stand as control characters until the text is whole, and their depth is known.
_BULLET, _NUMBERED = "\x01", "\x02"
_ITEM = _BULLET + _NUMBERED
_NO_MARKERS = dict.fromkeys(map(ord, _ITEM))
_MARKERS = {"*": _BULLET, "#": _NUMBERED, ";": "", ":": ""}
# A wiki has other names for its files' namespace than the one that it states.
_PICTURE = re.compile(r"[^:]+:.+\.(?:jpe?g|png|svg|gif|tiff?|webp)\s*", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):\S")
_FRAMED = re.compile(r"(?:thumb|frame)(?:nail|d|less)?(?:=.*)?")
_PICTURE_OPTION = re.compile(r"|left|right|center|none|upright.*|[\dx]+ ?px|(?:alt|link)=.*")
_LOCAL_OPTION = re.compile(r"[^\s=]+(?:=.*)?")
_NOTE = re.compile(r"efn.*|refn|notetag|#tag")
_UNSEEN = re.compile(r"display: ?none|visibility: ?hidden")
_ATTRIBUTES = re.compile(
    r"""(?:\s*(?:(?:row|col)span|style|v?align|bgcolor|class|scope|data-sort-value)"""
    r"""\s*=\s*(?:"[^"]*"|\S+))+\s*\|?"""
)
_SPAN = re.compile(r"""(row|col)span\s*=[\s"']*(\d{1,4})""", re.IGNORECASE)
_TABLE_END = re.compile(
    r"\{\{\s*(?:(?!col|div|hidden)[\w -]*[ -])?end\s*\}\}|==[^=]", re.IGNORECASE
)
_HOLDS_BLOCKS = re.compile(r"\n(?:\| |#+ )")
_UNPAIRED_TAG = re.compile(
    r"</?(?:span|div|small|big|center|font|[bipsu]|br)\b(?: [^<>]*=[^<>]*)?/?>"
)
_QUOTES = re.compile(r"'{2,}")
_LEFT_EMPTY = re.compile(r"__[A-Z]+__| \([\s;,]*\)|(?<=\()[ ;,]+")


class Article(NamedTuple):
    name: str
    """The bold name in the lead: what the article called its subject at the time."""
    lead: str
    text: str


class Namespaces(NamedTuple):
    """A wiki's own names for two namespaces, in lower case. The English ones always work."""

    file: str = "file"
    category: str = "category"


ENGLISH = Namespaces()


class WikiMatch(NamedTuple):
    name: str
    snippet: str
    score: float


def readable(wikitext: str, namespaces: Namespaces = ENGLISH) -> Article:
    import mwparserfromhell

    # An unbalanced quote mark would otherwise swallow the markup that follows it.
    source = _balanced(_in_lines(wikitext).translate(_NO_MARKERS))
    code = mwparserfromhell.parse(source, skip_style_tags=True)
    opening = code.get_sections(include_lead=True, flat=True)[0]
    lead = _Renderer(namespaces, asides=False).render(opening)
    bold = re.search(r"'''+(.+?)'''", lead)
    text = _Renderer(namespaces, asides=True).render(code)
    return Article(_tidy(bold[1]) if bold else "", _tidy(lead), _tidy(text))


def match(wikitext: str, query: str, title: str) -> WikiMatch | None:
    """How an old revision answers a query, judged on its own text; None if it does not."""
    article = readable(wikitext)
    if coverage(query, article.text) < 1:
        return None
    known_then = title.casefold() in article.text.casefold()  # Today's title may tell the ending.
    name = article.name or (title if known_then else " ".join(article.lead.split()[:8]) + "…")
    score = 2 * coverage(query, name) + coverage(query, article.lead)
    return WikiMatch(name, snippet_for(query, article.lead or article.text), score)


class _Renderer:
    def __init__(self, namespaces: Namespaces, asides: bool) -> None:
        self._namespaces = namespaces
        self._asides = asides
        """Whether to show boxes, tables, captions and notes beside the prose."""

    def render(self, code: Any, inline: bool = False) -> str:
        """`inline` is for what stands inside a cell, a link or an argument."""
        parts: list[str] = []
        line = " " if inline else ""  # The end of the line so far.
        for node in code.nodes if code is not None else ():
            parts.append(part := self._node(node, line))
            line = (line + part).rpartition("\n")[2][-40:] or (" " if inline else "")
            line = line if inline else line.lstrip()
        return "".join(parts)

    def _node(self, node: Any, line: str) -> str:
        match type(node).__name__:
            case "Text":
                return _UNPAIRED_TAG.sub("", node.value)
            case "HTMLEntity":
                return str(node.normalize())
            case "Heading":
                return _block(markdown.heading(node.level, self._phrase(node.title)))
            case "Wikilink":
                return self._link(node)
            case "ExternalLink":
                return self.render(node.title, True) if node.brackets else str(node.url)
            case "Template":
                return self._template(node, line)
            case "Tag":
                return self._tag(node, line)
        return ""

    def _phrase(self, code: Any) -> str:
        return _one_line(self.render(code, True))

    def _link(self, node: Any) -> str:
        title = str(node.title)
        prefix = title.partition(":")[0].replace("_", " ").strip().lower() if ":" in title else ""
        if prefix in ("file", "image", self._namespaces.file) or _PICTURE.fullmatch(title):
            caption = self._caption(node, english=prefix in ("file", "image"))
            return _block(f"[Picture: {_one_line(caption)}]") if self._asides and caption else ""
        if prefix in ("category", self._namespaces.category):
            return ""
        if _OTHER_LANGUAGE.match(title) and not node.text:
            return ""
        return self.render(node.text or node.title, True).removeprefix(":")

    def _caption(self, node: Any, english: bool) -> str:
        """What is shown under a framed picture."""
        parts = [part.strip() for part in self.render(node.text, True).split("|")]
        rest = [part for part in parts if not _PICTURE_OPTION.fullmatch(part)]
        frames = list(filter(_FRAMED.fullmatch, rest))
        if not (english and self._namespaces == ENGLISH):
            # No dump lists its words for "thumb" or "left", but they are single and lower case.
            frames += [p for p in rest if _LOCAL_OPTION.fullmatch(p) and p[0].islower()]
            frames = frames or rest[:-1]
        captions = [part for part in rest if part not in frames]
        return captions[-1] if frames and captions else ""

    def _template(self, node: Any, line: str) -> str:
        title = " ".join(self.render(node.name, True).replace("_", " ").split())
        title = re.sub(r"(?i)^(?:template|subst|safesubst):", "", title)
        title, colon, first = title.partition(":")
        if templates.is_noise(title.lower()):
            return ""
        template = templates.WikiTemplate(title, [first.strip()] if colon else [], {})
        for param in node.params:
            key, value = str(param.name).strip(), self.render(param.value, True)
            value = value.strip() if _QUOTES.sub("", value).strip() else ""
            if key.isdecimal() and len(key) < 4:
                place = max(int(key), 1) + len(colon)
                template.values.extend([""] * (place - len(template.values)))
                template.values[place - 1] = value
            elif value:
                template.named[key] = value
        if _NOTE.fullmatch(template.name):
            return self._note(template.values[-1] if template.values else "")
        if (text := templates.known(template)) is not None:
            return text
        return self._unknown(template, line)

    def _unknown(self, template: templates.WikiTemplate, line: str) -> str:
        values, pairs = templates.facts(template)
        if not (template.values or template.named):  # Between sentences, a navigation box.
            if templates.is_country(template):
                return template.title
            return f"[{template.title}]" if line and not line.rstrip().endswith(".") else ""
        if list(template.named) == ["date"] and not values:  # How maintenance tags are dated.
            return ""
        if any("\n| " in value for value in values):  # It only wraps tables.
            return _block("\n\n".join([*pairs, *values]))
        box = "infobox" in template.name or len(pairs) > _ROW_FIELDS
        pairs = [pair if "\n| " in pair else _one_line(pair) for pair in pairs]
        if box or (len(pairs) > 1 and not line):
            if not self._asides:
                return ""
            said = [*map(_one_line, values), *pairs]
            return _block("\n".join(said)) if box else f"\n{_BULLET}{'; '.join(said)}\n"
        listed = re.sub(r"(?<=\d)\0(?=\d)", ", ", "\0".join(values)).replace("\0", " ")
        said = [listed, f"({'; '.join(pairs)})" if pairs and (line or values) else ""]
        return " ".join(filter(None, said)) or "".join(pairs)

    def _note(self, text: str) -> str:
        return f" [Note: {_one_line(text)}]" if self._asides and text.strip() else ""

    def _tag(self, node: Any, line: str) -> str:
        name = str(node.tag).lower()
        if name == "ref" and node.has("group"):
            return self._note(self.render(node.contents, True))
        if name in _DROPPED_TAGS or (node.has("style") and _UNSEEN.search(str(node.get("style")))):
            return ""
        if name == "table":
            return self._table(node) if self._asides else ""
        if node.wiki_markup in _MARKERS:
            return _MARKERS[node.wiki_markup] if not line.strip(_ITEM + " ") else ": "
        inner = self.render(node.contents, bool(line))
        if name in ("sup", "sub"):
            script = markdown.superscript if name == "sup" else markdown.subscript
            return script(_QUOTES.sub("", inner), line)
        if name in ("s", "del", "strike"):
            return re.sub(
                r"[^\s\x01\x02](?:.*\S)?", rf"{markdown.STRUCK}\g<0>{markdown.STRUCK}", inner
            )
        if name == "li":
            return f"\n{_BULLET}{inner}\n"
        return "\n" if name == "br" else _block(inner) if name in _BLOCK_TAGS else inner

    def _table(self, node: Any) -> str:
        captions: list[str] = []
        rows: list[list[Cell]] = [[]]
        self._gather(node, rows, captions)
        cells = [cell.text for row in rows for cell in row]
        if any(_HOLDS_BLOCKS.search(text) for text in cells):  # It only lays out the page.
            return _block("\n\n".join([*captions, *cells]))
        flat = [[c._replace(text=_one_line(c.text, c.header)) for c in row] for row in rows if row]
        return _block("\n\n".join([*captions, markdown.table(flat)]))

    def _gather(self, parent: Any, rows: list[list[Cell]], captions: list[str]) -> None:
        for node in parent.contents.nodes if parent.contents else ():
            name = str(getattr(node, "tag", "")).lower()
            if name in ("tr", "tbody", "thead", "tfoot"):
                rows.append([])
                self._gather(node, rows, captions)
            elif name == "caption" or (
                name == "td" and rows == [[]] and str(node).startswith("|+")
            ):
                captions.append(self._phrase(node.contents).removeprefix("+").strip())
            elif name in ("td", "th"):
                rows[-1].append(self._cell(node))
            elif text := self._node(node, " ").strip():  # A template that makes a whole row.
                rows += [[Cell(text)], []]

    def _cell(self, node: Any) -> Cell:
        text = self.render(node.contents, True)
        # A template such as {{yes}} brings the bar that ends the attributes before it.
        unended = _ATTRIBUTES.match(text)
        attributes = " ".join(map(str, node.attributes)) + (unended[0] if unended else "")
        spans = {kind.lower(): int(count) for kind, count in _SPAN.findall(attributes)}
        text = text[unended.end() if unended else 0 :]
        return Cell(text, str(node.tag) == "th", spans.get("row", 1), spans.get("col", 1))


def _in_lines(wikitext: str) -> str:
    """Restore line breaks around headings and tables, which some exports turn into spaces."""
    text = re.sub(r"\r\n?", "\n", wikitext)
    if "\n" in text.strip():
        return text
    text = re.sub(r"(?<!\S)(={2,6})[^={}|]{1,200}\1(?!\S)", "\n\\g<0>\n", text)
    line_start = re.compile(r'(?<!")\s(?=[|!][^|!])|\s(?=\|[-+}]|!\s)')
    return re.sub(r"\{\|\s.*?\s\|\}", lambda t: _block(line_start.sub("\n", t[0])), text)


def _balanced(wikitext: str) -> str:
    """Add the starts and ends of tables that templates would have supplied."""
    lines, tables, braces = [], 0, 0
    for line in wikitext.split("\n"):
        start = line.lstrip(": ")
        if start.startswith("{|"):
            line, tables = start, tables + 1
        elif start.startswith("|}") and not start.startswith("|}}"):
            line, tables = (line, tables - 1) if tables else (start[2:], 0)
        elif tables and not braces and _TABLE_END.match(start):
            line, tables = f"|}}\n{line}", tables - 1
        elif not tables and not braces and start.startswith("|-"):
            line, tables = f"{{|\n{line}", 1
        braces = max(0, braces + line.count("{{") - line.count("}}"))
        lines.append(line)
    return "\n".join(lines) + "\n|}" * tables


def _block(text: str) -> str:
    return f"\n\n{text}\n\n"


def _one_line(text: str, header: bool = False) -> str:
    """Join lines into one: items with semicolons, and wrapped lines with a space."""
    joined = ""
    for line in _plain(text).split("\n"):
        if words := " ".join(line.strip(_ITEM + " ").split()):
            wraps = header or joined[-1:] in ",;:/–-(&." or words[0].islower() or words[0] in "(["
            joined += (" " if wraps and line.lstrip()[0] not in _ITEM else "; ") + words
    return joined.removeprefix(";").strip().replace(":; ", ": ")


def _plain(text: str) -> str:
    return _LEFT_EMPTY.sub("", _QUOTES.sub("", text))


def _tidy(text: str) -> str:
    lines: list[str] = []
    counts: dict[str, int] = {}
    for line in _plain(text).split("\n"):
        words = line.strip().lstrip(_ITEM)
        marks = line.strip().removesuffix(words)
        words = " ".join(words.translate(_NO_MARKERS).split())
        counts = {above: n for above, n in counts.items() if marks.startswith(above)}
        if marks and words:
            counts[marks] = counts.get(marks, 0) + 1
            mark = f"{counts[marks]}." if marks[-1] == _NUMBERED else "-"
            lines.append(f"{'  ' * (len(marks) - 1)}{mark} {words}")
        elif not marks:
            lines.append(line if line.startswith("| ") else words)
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return re.sub(r"(?m)^(- .*\n)\n(?=- )", r"\1", text)
