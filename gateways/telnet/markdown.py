"""A page's headings, tables and code, as `engine.reading.markdown` marks them, for a terminal."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from textwrap import indent

from toolrooms.engine.reading.markdown import MAX_COLUMNS, unwrapped, without_inline_marks
from toolrooms.world.view import Line, table

MAX_TABLE_CHARS = 1_000_000
"""A table that would be larger once its cells are padded is left as it is."""
_HEADING = r"(#{1,6}) +(\S.*)"
_RULE = r"\|(?: ?:?-{3,}:? ?\|)+"
_BETWEEN_CELLS = r"(?<!\\)\|"
_MAX_UNDERLINE = 20  # The narrowest screen.


def rendered(text: str, *, underline: bool) -> Iterator[Line]:
    """`underline` marks headings where there is no colour to do so."""
    for n, block in enumerate(re.split(r"(?m)^```.*\n?", text)):
        if not block:
            continue
        if n % 2:
            yield Line(indent(block.removesuffix("\n"), "    "))
            continue
        lines = without_inline_marks(unwrapped(block)).removesuffix("\n").split("\n")
        for is_table, group in groupby(lines, _is_row):
            if is_table:
                yield from _table(list(group))
            else:
                for line in group:
                    yield from _prose(line, underline)


def _prose(line: str, underline: bool) -> Iterator[Line]:
    heading = re.fullmatch(_HEADING, line)
    yield Line(heading[2], "title") if heading else Line(line)
    if heading and underline:
        yield Line(("=" if len(heading[1]) <= 2 else "-") * min(len(heading[2]), _MAX_UNDERLINE))


def _is_row(line: str) -> bool:
    return line.startswith("|") and line.endswith("|") and 2 <= line.count("|") <= 2 * MAX_COLUMNS


def _table(lines: Sequence[str]) -> list[Line]:
    rule = next((n for n, line in enumerate(lines) if n and re.fullmatch(_RULE, line)), None)
    rows = [
        [cell.strip().replace("\\|", "|") for cell in re.split(_BETWEEN_CELLS, line[1:-1])]
        for line in lines
        if not re.fullmatch(_RULE, line)
    ]
    count = max(map(len, rows), default=0)
    widest = sum(max(map(len, column)) + 2 for column in zip_longest(*rows, fillvalue=""))
    if widest * len(rows) > MAX_TABLE_CHARS:
        return [Line(line) for line in lines]
    rows = [row + [""] * (count - len(row)) for row in rows]
    if not (rule and rows[rule:]):
        return table([""] * count, rows)[1:] if rows else []
    headers = [
        " ".join(filter(None, dict.fromkeys(over))) for over in zip(*rows[:rule], strict=True)
    ]
    return table(headers, rows[rule:])
