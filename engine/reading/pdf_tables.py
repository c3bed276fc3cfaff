"""Finding a PDF page's tables by where their cells stand, with or without ruled lines."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

from toolrooms.engine.reading import markdown
from toolrooms.engine.reading.markdown import Cell
from toolrooms.engine.reading.pdf_runs import Rule, TextRun

_ROW_GAP = 3.2
"""In font sizes: rows further apart than this are not of one table."""
_HEADER_ROWS = 3
_FIGURE = re.compile(r"[^\w\s]*\d[\W\d]*")

Row = list[TextRun]


@dataclass
class _Column:
    left: float
    right: float
    rows: set[int]

    def overlap(self, run: TextRun) -> float:
        return min(self.right, run.right) - max(self.left, run.left)


def find_tables(runs: list[TextRun]) -> list[list[Row]]:
    """Stretches of two or more rows that each have several cells."""
    rows: list[Row] = []
    for run in sorted(runs, key=lambda run: run.y):
        if rows and rows[-1][0].level_with(run):
            rows[-1].append(run)
        else:
            rows.append([run])
    stretches: list[list[Row]] = [[]]
    for row in rows:
        row.sort(key=lambda run: run.left)
        if stretches[-1] and _ends(stretches[-1], row):
            stretches.append([])
        if stretches[-1] or row[1:]:
            stretches[-1].append(row)
    for stretch in stretches:
        # A last line alone belongs only if it is a cell's text, wrapped.
        while stretch[1:] and len(stretch[-1]) == 1 and not _wraps(stretch[-2], stretch[-1][0]):
            stretch.pop()
    return [stretch for stretch in stretches if sum(len(row) > 1 for row in stretch) > 1]


def _ends(rows: list[Row], row: Row) -> bool:
    first, last = row[0], rows[-1][0]
    if first.y - last.y > _ROW_GAP * min(first.size, last.size):
        return True
    cells = next(above for above in reversed(rows) if above[1:])
    if len(row) == 1:
        return _straddled(row, cells) > max(1, len(cells) // 2) or first.size > 1.12 * last.size
    apart = rows[2:] and first.y - last.y > 1.4 * (last.y - rows[-2][0].y)
    return bool(apart) and max(_straddled(row, cells), _straddled(cells, row)) > 1


def _straddled(row: Row, other: Row) -> int:
    """The most cells of the other row that one cell lies across."""
    return max(sum(run.gap_to(cell) < 0 for cell in other) for run in row)


def _wraps(above: Row, run: TextRun) -> bool:
    close = run.y - above[0].y < 1.35 * run.size
    return close and any(abs(cell.left - run.left) < 1 for cell in above[1:])


def table_text(rows: list[Row], rules: list[Rule]) -> str:
    walls = [sorted(r.x for r in rules if r.top < _middle(row) < r.bottom) for row in rows]
    rows = [_parted(row, wall) for row, wall in zip(rows, walls, strict=True)]
    columns = _columns(rows, rules)
    grid: list[list[str]] = []
    for n, row in enumerate(rows):
        cells = [""] * len(columns)
        # A heading over a group of columns stands above a fuller row.
        grouping = n < _HEADER_ROWS and len(row) < len(rows[min(n + 1, len(rows) - 1)])
        for run in row if grouping else _parted(row, sorted(_gutters(columns, row))):
            near = _under(columns, run) or range(len(columns))
            own = max(near, key=lambda c: columns[c].overlap(run))
            spanned = _spanned(run, columns, walls[n]) if grouping and _is_heading(row) else []
            for c in spanned or [own]:
                cells[c] = f"{cells[c]} {run.text}".strip()
        if grid and _goes_on(grid[-1], cells) and row[0].y - rows[n - 1][0].y < 1.35 * row[0].size:
            grid[-1] = [f"{a} {b}".strip() for a, b in zip(grid[-1], cells, strict=True)]
        else:
            grid.append(cells)
    figures = next((n for n, cells in enumerate(grid) if any(map(_FIGURE.fullmatch, cells))), 0)
    headers = figures if figures <= _HEADER_ROWS else 0
    return markdown.table([[Cell(text, n < headers) for text in row] for n, row in enumerate(grid)])


def _middle(row: Row) -> float:
    return row[0].y - 0.3 * row[0].size


def _is_heading(row: Row) -> bool:
    return all(not _FIGURE.fullmatch(run.text) or re.fullmatch(r"\d{4}", run.text) for run in row)


def _parted(row: Row, cuts: list[float]) -> Row:
    """Split a row's runs wherever a cut falls between two words."""
    parted: Row = []
    for run in row:
        parted.append(replace(run, words=run.words[:1]) if run.words[1:] else run)
        for before, word in pairwise(run.words):
            if bisect_left(cuts, before.right - 0.5) < bisect_left(cuts, word.left + 0.5):
                parted[-1].right = before.right
                parted.append(replace(run, left=word.left, words=[]))
            parted[-1].words.append(word)
    return parted


def _gutters(columns: list[_Column], row: Row) -> list[float]:
    """Where a phrase of this row is really two cells that nearly touch."""
    return [
        word.left
        for run in row
        for a, b in pairwise(columns[c] for c in _under(columns, run))
        for before, word in pairwise(run.words)
        if before.right < b.left and word.left > a.right
        if abs(word.left - b.left) < 1 or _FIGURE.fullmatch(word.text.strip())
    ]


def _under(columns: list[_Column], run: TextRun) -> range:
    first = bisect_right(columns, run.left, key=attrgetter("right"))
    return range(first, bisect_left(columns, run.right, key=attrgetter("left")))


def _columns(rows: list[Row], rules: list[Rule]) -> list[_Column]:
    """Find a table's columns from its fullest rows, ignoring runs that span several."""
    columns: list[_Column] = []
    for n, row in sorted(enumerate(rows), key=lambda pair: -len(pair[1])):
        for run in row:
            under = _under(columns, run)
            if not under:
                columns.insert(under.start, _Column(run.left, run.right, {n}))
            elif len(under) == 1:
                column = columns[under[0]]
                column.left, column.right = min(column.left, run.left), max(column.right, run.right)
                column.rows.add(n)
    # A centred heading may miss figures that keep to one side of its column.
    low = _middle(rows[len(rows) // 2])
    walls = [rule.x for rule in rules if rule.top < low < rule.bottom]
    while halves := [
        (b.left - a.right, n)
        for n, (a, b) in enumerate(pairwise(columns))
        if not a.rows & b.rows
        and min(max(a.rows), max(b.rows)) < min(_HEADER_ROWS, len(rows) - 1)
        and not any(a.right - 1 < x < b.left + 1 for x in walls)
    ]:
        n = min(halves)[1]
        a, b = columns[n : n + 2]
        columns[n : n + 2] = [_Column(a.left, b.right, a.rows | b.rows)]
    return columns


def _spanned(run: TextRun, columns: list[_Column], walls: list[float]) -> list[int]:
    """The columns between the ruled lines on either side of a run, or else those under it."""
    at = bisect_left(walls, (run.left + run.right) / 2)
    if 0 < at < len(walls):
        middles = [(column.left + column.right) / 2 for column in columns]
        return [c for c, middle in enumerate(middles) if walls[at - 1] < middle < walls[at]]
    return list(_under(columns, run))


def _goes_on(above: list[str], cells: list[str]) -> bool:
    """Whether a line only holds the wrapped ends of the cells above it."""
    ends = [(a, b) for a, b in zip(above, cells, strict=True) if b]
    words = all(a and not (_FIGURE.fullmatch(a) or _FIGURE.fullmatch(b)) for a, b in ends)
    return words and 2 * len(ends) <= sum(map(bool, above)) and (not cells[0] or cells[0].islower())
