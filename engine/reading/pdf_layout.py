"""From the runs of a PDF page to headings, paragraphs and tables.

Prose stays in the order of its drawing, which is nearly always the order of reading, even in
columns. A table is drawn in any order, so it is found and read by position.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from toolrooms.engine.reading import markdown
from toolrooms.engine.reading.pdf_runs import SOFT_HYPHEN, Rule, TextRun
from toolrooms.engine.reading.pdf_tables import Row, find_tables, table_text

_LONG_CHARS = 30
_HEADING_CHARS = 120
_BULLET = re.compile(r"[•◦▪■●○·\uf000-\uf8ff]\s*")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")


class _Block(NamedTuple):
    text: str
    runs: list[TextRun]

    def top(self) -> float:
        return min(run.y for run in self.runs)

    def bottom(self) -> float:
        return max(run.y for run in self.runs)


def page_text(runs: list[TextRun], rules: Callable[[], list[Rule]]) -> str:
    prose = set(_prose(runs))
    tables = find_tables([run for run in runs if run not in prose])
    drawn = rules() if tables else []
    blocks = [_Block(table_text(rows, drawn), [r for row in rows for r in row]) for rows in tables]
    tabled = {run for block in blocks for run in block.runs}
    sizes: Counter[float] = Counter()
    for run in runs:
        sizes[round(run.size, 1)] += len(run.text)
    body = max(sizes, key=sizes.__getitem__, default=1.0)
    paragraphs = [
        _Block(_paragraph(lines, body), [run for line in lines for run in line])
        for lines in _paragraphs([run for run in runs if run not in tabled])
    ]
    order = {run: n for n, run in enumerate(runs)}
    blocks = sorted(blocks + paragraphs, key=lambda block: order[block.runs[0]])
    if tables and not _in_columns([block for block in blocks if prose.intersection(block.runs)]):
        blocks.sort(key=_Block.top)
    text = "\n\n".join(block.text for block in blocks)
    text = re.sub(f"{SOFT_HYPHEN}\\s*(?=[^\\W\\dA-Z])", "", text)
    text = re.sub(f"{SOFT_HYPHEN} ?", "-", text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _prose(runs: list[TextRun]) -> Iterator[TextRun]:
    """The lines of wrapped paragraphs, which are no table's cells even when side by side."""
    stacks: list[list[TextRun]] = []
    for run in runs:
        last = stacks[-1][-1] if stacks else None
        if last and 0 < run.y - last.y < 2.5 * last.size and last.gap_to(run) < 0:
            stacks[-1].append(run)
        else:
            stacks.append([run])
    for stack in stacks:
        wrapped = [pair for pair in pairwise(stack) if _is_long(pair[0])]
        running_on = sum(run.text[0].isalpha() and not run.text[0].isupper() for _, run in wrapped)
        if len(wrapped) > 1 and 4 * running_on >= len(wrapped):
            yield from filter(_is_long, stack)
            yield from (run for _, run in wrapped if run.text[0].islower() or run.text[-1] == ".")


def _is_long(run: TextRun) -> bool:
    return len(run.text) + len(_UNSPACED.findall(run.text)) >= _LONG_CHARS


def _in_columns(blocks: list[_Block]) -> bool:
    spans = [(block.top(), block.bottom()) for block in blocks]
    return any(a[0] < b[1] and b[0] < a[1] for a, b in combinations(spans, 2))


def _paragraphs(runs: list[TextRun]) -> Iterator[list[Row]]:
    lines: list[Row] = []
    for run in runs:
        if lines and lines[-1][0].level_with(run):
            lines[-1].append(run)
        else:
            lines.append([run])
    steps = [(b[0].y - a[0].y) / a[0].size for a, b in pairwise(lines)]
    usual = sorted(step for step in steps if 0 < step < 2.5) or [1.2]
    leading = max(usual[len(usual) // 4], 1.2) if len(usual) > 3 else 1.4
    start = 0
    for n, step in enumerate(steps, 1):
        above, below = lines[n - 1][0], lines[n][0]
        restyled = above.bold != below.bold or abs(above.size - below.size) > 0.08 * above.size
        indented = 0.8 < (below.left - above.left) / above.size < 4 and above.text[-1] in ".?!:"
        if not 0 < step < 1.25 * leading or restyled or indented:
            yield lines[start:n]
            start = n
    if lines:
        yield lines[start:]


def _paragraph(lines: list[Row], body_size: float) -> str:
    edge = max(line[-1].right for line in lines)
    text, above = "", None
    for line in lines:
        said = " ".join(" ".join(run.text.split()) for run in line)
        if bullet := _BULLET.match(said):
            said = "- " + said[bullet.end() :]
        if above:
            full = _is_long(above) and above.right > edge - 6 * above.size
            if bullet or not (said[0].islower() or (full and not said[0].isdigit())):
                text += "\n"
            elif not _UNSPACED.match(said) and not text.endswith("-"):
                text += " "
        text, above = text + said, line[-1]
    first = lines[0][0]
    scale = first.size / body_size
    titled = len(text) <= _HEADING_CHARS and lines[2:] == [] and text[-1] not in ".,;:"
    if (
        titled
        and re.search(r"[^\W\d]{2}", text)
        and (scale > 1.12 or (first.bold and scale > 0.95))
    ):
        return markdown.heading(1 if scale > 1.5 else 2 if scale > 1.12 else 3, text)
    return text
