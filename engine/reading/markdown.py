"""The one form of a page's text, whatever its format was: Markdown's headings, lists and tables.

Struck text is marked too, but nothing else, and only a cell's `|` is escaped, so a quotation is
found as written.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from toolrooms.engine.failures import Unreadable

STRUCK = "~~"
"""On each side of text that is struck out."""
MAX_COLUMNS = 100
MAX_SPANNED_CHARS = 10_000_000
_REPEATED_CHARS = 200
_RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_LOWERED = str.maketrans("0123456789+-−–", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋")
_DIGITS = r"[-−–+\d]+(?:, ?\d+)*"
_SUM = r"[$£€¥₹] ?[\d.,]*\d$"
_HEADING_OR_FENCE = r"(?m)^(?:(#{1,6}) +(\S.*)|```.*)$"
_LINK = (
    r"(?<![\w\]])!?\[([^\[\]\n]{1,200})\]"
    r"\((?:(https?://[^\s()]{1,2000})|[^\s()]{0,200}[#./][^\s()]{0,200})\)"
)
_BOLD = r"(?<![\w*])\*\*(?=\w)([^*\n]{1,200})\*\*(?![\w*])"
_HEADING_MARK = r"(?<!\S)(?:#{2,6} |```\w* ?)"
# Lines of prose that their author broke only for their length. In any text, those are long, and
# in no heading or columns. In Markdown, they are all that are no code and end in no hard break.
_LONG_LINE = r"(?=.{72,120}\n)(?![#|]|.*\S {2,}\S)(.*\S)"
_MARKDOWN_LINE = r"(?![#|\t]|[-=]{3}| {4,}+(?![-*+] |\d+[.)] |.{40}))(.*[^\s\\]) ?"
_GOES_ON = r"\n *+(?![#|>\s]|[-=]{3}|[-*+•] |\d+[.)] )(?=.)"
_CELL_BORDERS = r"(?: ?(?<![^ …|-])\|(?:-{3}(?=\|))?)+ ?"


class Cell(NamedTuple):
    text: str
    header: bool = False
    rows: int = 1
    columns: int = 1


class Section(NamedTuple):
    name: str
    start: int
    end: int
    """Where the next heading of its level, or a higher one, starts."""


def heading(level: int, text: str) -> str:
    return f"{'#' * level} {' '.join(text.split())}" if text.strip() else ""


def sections(text: str) -> list[Section]:
    found: list[Section] = []
    unended: list[tuple[int, int]] = []
    fenced = False
    for line in re.finditer(_HEADING_OR_FENCE, text):
        if not line[1]:
            fenced = not fenced
        elif not fenced:
            while unended and unended[-1][0] >= len(line[1]):
                index = unended.pop()[1]
                found[index] = found[index]._replace(end=line.start())
            unended.append((len(line[1]), len(found)))
            found.append(Section(line[2].strip(), line.start(), len(text)))
    return found


def unwrapped(prose: str, is_markdown: bool = False) -> str:
    """Join each paragraph and list item into one line. The text must hold no fenced code."""
    broken = _MARKDOWN_LINE if is_markdown else _LONG_LINE
    # The next line's indent is only looked at, since that line may be broken too.
    marked = re.sub(f"(?m)^{broken}(?={_GOES_ON})\n", "\\1\0", prose)
    return re.sub("\0 *", " ", marked)


def for_reading(text: str, is_markdown: bool = False) -> str:
    """`unwrapped` and `without_inline_marks`, with fenced code left as it is."""
    parts = re.split(r"(?m)(^```.*\n(?s:.*?)(?:^```.*$|\Z))", text)
    parts[::2] = [without_inline_marks(unwrapped(part, is_markdown)) for part in parts[::2]]
    return "".join(parts)


def without_inline_marks(text: str) -> str:
    """Remove Markdown's link and bold marks, for display."""
    if "](" in text:  # Each pattern is far slower than the test before it.
        text = re.sub(_LINK, lambda link: f"{link[1]} ({link[2]})" if link[2] else link[1], text)
    return re.sub(_BOLD, r"\1", text) if "**" in text else text


def as_prose(snippet: str) -> str:
    """Remove table, heading and inline marks from a one-line snippet, for display."""
    if "| |" in snippet or snippet.count(" | ") > 2:
        snippet = re.sub(_CELL_BORDERS, " · ", snippet).strip(" ·")
    if "##" in snippet or "```" in snippet:
        snippet = re.sub(_HEADING_MARK, "", snippet)
    return without_inline_marks(snippet)


def table(rows: Sequence[Sequence[Cell]]) -> str:
    """A Markdown table, without its empty rows and with merged cells spread out."""
    grid = [row for row in _spread(rows) if any(cell.text for cell in row)]
    width = min(max(map(len, grid), default=0), MAX_COLUMNS)
    lines = [_row([cell.text for cell in row] + [""] * (width - len(row))) for row in grid]
    headed = [all(cell.header or not cell.text for cell in row) for row in grid]
    if lines[1:] and headed[0]:
        lines.insert(headed.index(False) if False in headed else 1, "|" + "---|" * width)
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def _spread(rows: Sequence[Sequence[Cell]]) -> Iterator[list[Cell]]:
    """A cell is repeated in each row that it spans, and a header in each column too."""
    above: dict[int, Cell] = {}
    spanned = 0
    for row in rows:
        placed, column = above, 0
        for cell in row:
            while column in placed:
                column += 1
            placed[column] = cell
            repeated = cell.header and len(row) > 1 and len(cell.text) <= _REPEATED_CHARS
            for other in range(column + 1, min(column + cell.columns, MAX_COLUMNS)):
                placed.setdefault(other, cell if repeated else cell._replace(text=""))
        yield [placed.get(n, Cell("")) for n in range(max(placed, default=-1) + 1)]
        above = {
            n: cell._replace(rows=cell.rows - 1) for n, cell in placed.items() if cell.rows > 1
        }
        spanned += sum(len(cell.text) + 3 for cell in above.values())
        if spanned > MAX_SPANNED_CHARS:
            raise Unreadable(
                f"a table's merged cells come to over {MAX_SPANNED_CHARS:,} characters"
            )


def superscript(text: str, before: str = "") -> str:
    """Raised text, written so that it cannot become part of the figure `before` it."""
    mark = text.strip()
    if re.fullmatch(_DIGITS, mark):
        # After an amount of money it is a footnote's number, not a power.
        apart = " " if re.search(_SUM, before[-40:]) else ""
        return apart + text.translate(_RAISED)
    ending = mark.isalpha() and len(mark) > 1  # As in 4th and Mme.
    if ending or not mark or not (mark[0].isalnum() or mark[0] in "-−+"):
        return text
    return text.replace(mark, f"^{mark}" if len(mark) == 1 else f"^({mark})")


def subscript(text: str, before: str = "") -> str:
    mark = text.strip()
    if re.fullmatch(_DIGITS, mark):
        return text.translate(_LOWERED)
    return f"_{text}" if mark[:1].isalnum() and before[-1:].isalnum() else text
