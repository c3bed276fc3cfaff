"""A page's headings, tables and code, as `engine.reading.markdown` marks them, for a terminal."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from engine.reading.markdown import MAX_COLUMNS
from world.view import Line, table

_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_RULE = re.compile(r"\|(?: ?:?-{3,}:? ?\|)+")
_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_MAX_UNDERLINE = 20  # The narrowest screen.


def rendered(text: str, *, underline: bool) -> Iterator[Line]:
    """`underline` marks headings where there is no colour to do so."""
    for n, block in enumerate(re.split(r"(?m)^```.*\n?", text)):
        lines = block.removesuffix("\n").split("\n") if block else []
        if n % 2:
            yield from (Line(f"    {line}".rstrip()) for line in lines)
            continue
        for is_table, group in groupby(lines, _is_row):
            if is_table:
                yield from _table(list(group))
            else:
                for line in group:
                    yield from _prose(line, underline)


def _prose(line: str, underline: bool) -> Iterator[Line]:
    heading = _HEADING.fullmatch(line)
    yield Line(heading[2], "title") if heading else Line(line)
    if heading and underline:
        yield Line(("=" if len(heading[1]) <= 2 else "-") * min(len(heading[2]), _MAX_UNDERLINE))


def _is_row(line: str) -> bool:
    return line.startswith("|") and line.endswith("|") and 2 <= line.count("|") <= 2 * MAX_COLUMNS


def _table(lines: Sequence[str]) -> list[Line]:
    rule = next((n for n, line in enumerate(lines) if n and _RULE.fullmatch(line)), None)
    rows = [
        [cell.strip().replace("\\|", "|") for cell in _BETWEEN_CELLS.split(line[1:-1])]
        for line in lines
        if not _RULE.fullmatch(line)
    ]
    count = max(map(len, rows), default=0)
    rows = [row + [""] * (count - len(row)) for row in rows]
    if not (rule and rows[rule:]):
        return table([""] * count, rows)[1:] if rows else []
    headers = [
        " ".join(filter(None, dict.fromkeys(over))) for over in zip(*rows[:rule], strict=True)
    ]
    return table(headers, rows[rule:])
