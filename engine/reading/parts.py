"""Cutting a page's text into parts that end at a boundary and can each be read alone."""

import re

_FENCE = re.compile(r"^```.*", re.MULTILINE)
_SENTENCE = re.compile(r"""(?:(?<=\w{4})|(?<=[\d%)]))[.!?]["'”’)]* (?=[^\sa-z\d])|[。！？]""")
# Between words: the best has no figure on either side, and the next best none before it.
_GAPS = (
    re.compile(r"(?<![\d$£€¥₹+−-])\s(?![\d$£€¥₹%+−-])"),
    re.compile(r"(?<![\d$£€¥₹])\s"),
    re.compile(r"\s"),
)
_NO_FIGURE = re.compile(r"[^\d.,$£€¥₹](?![\d.,])")
_PHRASE_CHARS = 200
_RULE = re.compile(r"\|(?: ?:?-{3,}:? ?\|)+")
_HEADER_ROWS = 4


def part_end(text: str, start: int, limit: int) -> int:
    """Where the part from `start` ends: at the best boundary that is not past `limit`."""
    if limit >= len(text) or limit <= start:
        return min(limit, len(text))
    late = limit - (limit - start) // 4
    fence = _open_fence(text, limit)
    if fence and fence.start() > start and _fits(text, fence, limit - start):
        return _before_heading(text, start, fence.start())
    line = text.rfind("\n", start, limit) + 1
    if not fence and text.startswith("```\n", line) and limit == line + 3:
        return limit
    if line and (line >= late or fence or text.startswith(("|", "#", "```"), line)):
        return _before_heading(text, start, _before_bare_header(text, start, line))
    near = max(start, limit - _PHRASE_CHARS)
    if end := _last(_SENTENCE, text, late, limit):
        return end
    for gap in _GAPS:
        if end := _last(gap, text, near, limit):
            return end
    return limit if text[limit].isspace() else _last(_NO_FIGURE, text, near, limit) or limit


def _last(pattern: re.Pattern[str], text: str, earliest: int, limit: int) -> int:
    ends = (found.end() for found in pattern.finditer(text, earliest, limit + 1))
    return max((end for end in ends if end <= limit), default=0)


def lead_in(text: str, start: int) -> str:
    """The table header or code fence to repeat before a part that begins at `start`."""
    if fence := _open_fence(text, start):
        return f"{fence[0]}\n"
    if not (start and text[start - 1] == "\n" and text.startswith("|", start)):
        return ""
    rows = _rows_before(text, start)
    rules = [n for n, row in enumerate(rows) if _RULE.fullmatch(row)]
    return "\n".join([*rows[: rules[-1] + 1][-_HEADER_ROWS - 1 :], ""]) if rules else ""


def lead_out(text: str, end: int) -> str:
    """The fence that closes a part which ends inside code."""
    if end >= len(text) or not _open_fence(text, end):
        return ""
    return "```" if text[end - 1] == "\n" else "\n```"


def _open_fence(text: str, place: int) -> re.Match[str] | None:
    if text.find("```", 0, place) < 0:
        return None
    fences = list(_FENCE.finditer(text, 0, place))
    return fences[-1] if len(fences) % 2 else None


def _fits(text: str, fence: re.Match[str], size: int) -> bool:
    """Whether one part could hold the whole block."""
    return text.find("\n```", fence.end(), fence.start() + size) >= 0


def _rows_before(text: str, line: int) -> list[str]:
    """The rows of a table that stand above the line which begins there."""
    rows = []
    while line and text.startswith("|", above := text.rfind("\n", 0, line - 1) + 1):
        rows.append(text[above : line - 1])
        line = above
    return rows[::-1]


def _before_bare_header(text: str, start: int, end: int) -> int:
    """Move a cut back so that a table's header stays with its first row."""
    rows = _rows_before(text, end)
    top = end - sum(len(row) + 1 for row in rows)
    bare = rows and (_RULE.fullmatch(rows[-1]) or _RULE.match(text, end))
    return top if bare and top > start else end


def _before_heading(text: str, start: int, end: int) -> int:
    """Move a cut back so that a heading stays with the text under it."""
    last = text.rfind("\n", start, start + len(text[start:end].rstrip())) + 1
    return last if last and text.startswith("#", last) and not _open_fence(text, last) else end
