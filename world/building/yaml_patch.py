"""Changing values in the text of a world file, and no other character of it.

A YAML library that loads and dumps would indent, wrap and quote the whole file in its own way.
"""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ruamel.yaml.scalarstring import (
    DoubleQuotedScalarString,
    FoldedScalarString,
    LiteralScalarString,
    SingleQuotedScalarString,
)

from toolrooms.world.building.yaml_nodes import YamlEntry, YamlNode, parsed
from toolrooms.world.building.yaml_output import YamlWriter, shortened
from toolrooms.world.problems import Place

_NEWLINE = re.compile(r"\r\n|\r|\n")
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_STYLES = {'"': DoubleQuotedScalarString, "'": SingleQuotedScalarString}
_STYLES_OF_BLOCKS = {"|": LiteralScalarString, ">": FoldedScalarString}


def newline_of(text: str) -> str:
    found = _NEWLINE.search(text)
    return found[0] if found else "\n"


def patched(text: str, old: dict[str, Any], new: dict[str, Any], *, quote_unicode: bool) -> str:
    """The text with what differs from `old` to `new` changed. Keys in neither are left alone."""
    newline, is_ended = newline_of(text), text.endswith(("\r", "\n"))
    patch = _Patch(text if is_ended else text + newline, quote_unicode)
    patch.change_entries((), patch.root, old, new)
    result = patch.result()
    last_line = _NEWLINE.split(text)[-1]
    ends_alike = not is_ended and result.endswith(last_line + newline)
    return result.removesuffix(newline) if ends_alike else result


class _Patch:
    def __init__(self, text: str, quote_unicode: bool) -> None:
        self._text, self._quote_unicode, self.root = text, quote_unicode, parsed(text)
        self._splices: list[tuple[int, int, str]] = []
        nested = (e.value for e in self.root.entries if e.value.kind == "mapping")
        inner = next((one.entries[0] for one in nested if not one.flow), None)
        step = self._column(inner.start) - self._column(self.root.entries[0].start) if inner else 2
        self._block = YamlWriter(max(step, 2), quote_unicode=quote_unicode)
        self._flow = YamlWriter(flow=True, quote_unicode=quote_unicode)

    def result(self) -> str:
        pieces, done, newline = [], 0, newline_of(self._text)
        # The sort is stable, so of two additions at one place the inner one stays first.
        for start, end, text in sorted(self._splices, key=lambda splice: splice[:2]):
            pieces += [self._text[done:start], text.replace("\n", newline)]
            done = max(done, end)
        return "".join([*pieces, self._text[done:]])

    def change_entries(self, place: Place, node: YamlNode, old: Any, new: Any) -> bool:
        """Patch a mapping or list in place. False, with nothing done, if it must be rewritten."""
        if node.kind == "mapping" and isinstance(old, dict) and isinstance(new, dict):
            return self._change_mapping(place, node, old, new)
        if node.kind != "list" or not isinstance(new, list) or len(old or ()) != len(node.entries):
            return False
        waiting, removed = list(new), []
        for entry, item in zip(node.entries, old or (), strict=True):
            if waiting[:1] == [item]:
                del waiting[0]
            else:
                removed.append(entry)
        return self._remove_and_add(node, removed, shortened(place, waiting))

    def _change_mapping(
        self, place: Place, node: YamlNode, old: dict[str, Any], new: dict[str, Any]
    ) -> bool:
        entries = {entry.key.text.strip().lower(): entry for entry in node.entries if entry.key}
        gone = [key.lower() for key in old if key not in new]
        if not entries.keys() >= set(gone):  # A removed key comes from a `<<` merge.
            return False
        added = {}
        for key, value in new.items():
            if key in old and old[key] == value:
                continue
            if (entry := entries.get(key.lower())) is None:
                added[key] = shortened((*place, key), value)
            elif not self.change_entries((*place, key), entry.value, old.get(key, {}), value):
                self._replace(node, entry, shortened((*place, key), value))
        return self._remove_and_add(node, [entries[key] for key in gone], added)

    def _remove_and_add(self, node: YamlNode, removed: Sequence[YamlEntry], added: Any) -> bool:
        if not node.entries or (len(removed) == len(node.entries) and not added):
            return False
        if node.flow:
            self._remove_and_add_in_brackets(node, {entry.start for entry in removed}, added)
            return True
        for entry in removed:
            start = self._line_start(self._start(entry))
            self._splices.append((start, self._next_line(entry.value.end), ""))
        if added:
            self._add_lines(node, added)
        return True

    def _add_lines(self, node: YamlNode, added: Any) -> None:
        last = self._start(node.entries[-1])
        column, at = self._column(last), self._next_line(node.end)
        while self._text.startswith(" " * (column + 1), at) and _COMMENT.match(self._text, at):
            at = self._next_line(at)  # A comment that is indented further is the last entry's.
        above = self._text[node.entries[-2].value.end : last] if node.entries[1:] else ""
        gap = "\n" if "" in [line.strip() for line in _NEWLINE.split(above)[1:-1]] else ""
        if isinstance(added, dict):
            texts = [self._block.text({key: value}) for key, value in added.items()]
        else:
            texts = [self._block.text({"k": added}).partition("\n")[2]]
        for text in texts:
            own = len(text) - len(text.lstrip(" "))
            lines = [line[own:] for line in text.splitlines()]
            self._splices.append((at, at, gap + _indented(lines, column) + "\n"))

    def _remove_and_add_in_brackets(self, node: YamlNode, removed: set[int], added: Any) -> None:
        entries = node.entries
        kept = [entry for entry in entries if entry.start not in removed]
        for entry, following in pairwise(entries):
            if entry.start in removed and kept and entry.start < kept[-1].start:
                self._splices.append((entry.start, following.start, ""))
        last, text = entries[-1], self._in_brackets(added)[1:-1]
        if text and kept:
            before = self._text[self._line_start(last.start) : last.start]
            text = f", {text}" if before.strip() else f",\n{before}{text}"
        start = kept[-1].value.end if kept else entries[0].start
        self._splices.append((start, last.value.end, text))

    def _replace(self, holder: YamlNode, entry: YamlEntry, value: Any) -> None:
        assert entry.key
        node, text = entry.value, self._text
        anchor = f" &{node.anchor}" if node.anchor else ""
        if isinstance(value, str) and value.isprintable() and node.style in _STYLES:
            value = _STYLES[node.style](value)
        elif isinstance(value, str) and value == value.strip() and node.style in _STYLES_OF_BLOCKS:
            value = _STYLES_OF_BLOCKS["|" if "\n" in value else node.style](value)
        if holder.flow:
            written = f"{anchor} {self._in_brackets([value])[1:-1]}"
            self._splices.append((node.start, node.end, written.lstrip()))
            return
        first, *rest = self._block.text({"k": value}).removeprefix("k:").splitlines()
        colon = text.index(":", entry.key.end) + 1
        is_block = node.style in _STYLES_OF_BLOCKS or self._line_start(node.start) > colon
        if not (rest or is_block or node.start == node.end):
            self._splices.append((node.start, node.end, (anchor + first).lstrip()))
            return
        # The comment on the key's line stays on that line.
        end = self._line_end(node.end)
        header = _COMMENT.search(text, colon, self._line_end(colon)) if is_block else None
        comment = header or _COMMENT.match(text, node.end, end)
        lines = [anchor + first + (comment[0] if comment else "")]
        lines += [_indented(rest, self._column(entry.start))] if rest else []
        self._splices.append((colon, end, "\n".join(lines)))

    def _in_brackets(self, value: Any) -> str:
        """A file that is JSON stays JSON."""
        first = self.root.entries[0].key
        if self.root.flow and first and first.style == '"':
            return json.dumps(value, ensure_ascii=self._quote_unicode)
        return self._flow.text(value).strip()

    def _start(self, entry: YamlEntry) -> int:
        """The offset of a block entry: of its key, or of its dash."""
        return entry.start if entry.key else self._text.rindex("-", 0, entry.start)

    def _line_start(self, at: int) -> int:
        after_newline = self._text.rfind("\n", 0, at) + 1
        return max(after_newline, self._text.rfind("\r", after_newline, at) + 1)

    def _line_end(self, at: int) -> int:
        found = _NEWLINE.search(self._text, at)
        return found.start() if found else len(self._text)

    def _next_line(self, at: int) -> int:
        found = _NEWLINE.search(self._text, at)
        return found.end() if found else len(self._text)

    def _column(self, at: int) -> int:
        return at - self._line_start(at)


def _indented(lines: Sequence[str], column: int) -> str:
    return "\n".join(" " * column + line if line else "" for line in lines)
