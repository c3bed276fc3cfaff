"""A YAML file as people save it, read within limits into plain data with line numbers."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import saved_text
from toolrooms.engine.yaml_text import read_yaml
from toolrooms.world.problems import Place, Problem

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 500_000
MAX_CHARS = 32 * 2**20
# Where `null` is a word: a room may be called that.
_NAMES = ("start", "to", "title", "name")
_JSON_WORD = re.compile(
    r"true|false|null|-?(?:0|[1-9]\d{0,99})(?:\.\d+)?(?:[eE][-+]?\d{1,2})?", re.A
)
_TOO_DEEP = f"It nests deeper than {MAX_DEPTH} levels. Flatten it."
_CONTROL = "The line has a control character. Remove it, or save the file as UTF-8."

Events = Iterator[tuple[str, Any]]
"""Each of a parser's events, after the name of its class."""


ReadBytes = Callable[[Path], bytes]


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def read_text(path: Path, read: ReadBytes) -> str:
    """Raises OSError, or ValueError with the cause and the fix."""
    if len(data := read(path)) > MAX_BYTES:
        raise ValueError(f"The file is over {MAX_BYTES >> 20} MiB. Make it smaller.")
    return saved_text(data)


class YamlFile:
    """YAML as plain data with line numbers. A scalar stays text until the spec types it.

    It is built from parser events, since a loader would make a title of 1.10 into 1.1.
    """

    def __init__(self, path: Path, read: ReadBytes) -> None:
        """Raises OSError, or SetupError if it is not YAML. `data` is None if it is empty."""
        self.path = path
        try:
            text = read_text(path, read)
        except ValueError as error:
            raise self._stop(1, str(error)) from None
        self._parse(text)

    def line(self, place: Place, inner: int = 0) -> int:
        """The line number of a place, or of its nearest parent.

        `inner` counts into a block scalar.
        """
        key = tuple(str(part).lower() for part in place)
        while key and key[-1] not in self.lines.get(key[:-1], ()):
            key = key[:-1]
        line = self.lines[key[:-1]][key[-1]] if key else 1
        return line + inner if key in self._blocks else line

    def _stop(self, line: int, message: str) -> SetupError:
        return SetupError(f"{self.path}:{line}: {message}")

    def _parse(self, text: str) -> None:
        try:
            read_yaml(text, lambda yaml: self._build(yaml.parse(text)))
        except MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            typed = "\n".join(text.split("\n")[max(line - 1, 0) : line + 1])
            fix = "Check the indentation, and quote text that holds `: ` or ` #`."
            if "\t" in typed or "\xa0" in typed:
                fix = "This line or the one above has a tab or a no-break space: use plain spaces."
            elif typed.startswith("```") or "\n```" in typed:
                fix = "Remove the ``` lines around it."
            raise self._stop(line + 1, f"This is not valid YAML ({error.problem}). {fix}") from None
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise self._stop(line, _CONTROL) from None
        except (ValueError, AssertionError, OverflowError):
            raise self._stop(1, "A %YAML line or a \\ escape is invalid. Remove it.") from None

    def _build(self, parsed: Iterable[Any]) -> None:
        self.lines: dict[Place, dict[str, int]] = {}
        """For each list and mapping, the line of each entry."""
        self._blocks: set[Place] = set()
        self.values = self.chars = 0
        self.problems: list[Problem] = []
        self.data: Any = None
        self._events = events = self._without_aliases(parsed)
        documents = (event for kind, event in events if kind == "DocumentStartEvent")
        if next(documents, None):
            self.data = self._plain(*next(events), (), 0, False)
        if second := next(documents, None):
            raise self._stop(_line(second), "A second document begins here. Remove the --- line.")

    def _without_aliases(self, parsed: Iterable[Any]) -> Events:
        """An alias becomes the events of its anchor."""
        kept: list[tuple[str, Any]] = []
        # Each anchor's start index in `kept`, followed by its end index once that is known.
        anchors: dict[str, list[int]] = {}
        unfinished: list[tuple[list[int], int]] = []
        depth = 0
        for event in parsed:
            kind, anchor = type(event).__name__, getattr(event, "anchor", None)
            if kind == "AliasEvent":
                if (span := anchors.get(event.anchor)) is None:
                    cause = f"This is not valid YAML (no &{anchor} comes before *{anchor})."
                    raise self._stop(_line(event), f"{cause} Quote text that begins with *.")
                if len(span) == 1:
                    raise self._stop(_line(event), _TOO_DEEP)
                yield from (events := kept[span[0] : span[1]])
                kept += events if unfinished else ()
                continue
            if anchor:
                anchors[anchor] = span = [len(kept)]
                unfinished.append((span, depth))
            if unfinished:
                kept.append((kind, event))
                depth += kind.endswith("StartEvent") - kind.endswith("EndEvent")
                if unfinished[-1][1] == depth:
                    unfinished.pop()[0].append(len(kept))
            yield kind, event

    def _plain(self, kind: str, event: Any, place: Place, depth: int, is_json: bool) -> Any:
        self.values += 1
        if depth > MAX_DEPTH:
            raise self._stop(_line(event), _TOO_DEEP)
        if self.values > MAX_VALUES:
            cause = f"It expands to over {MAX_VALUES:,} values. Use fewer aliases."
            raise self._stop(_line(event), cause)
        if kind == "MappingStartEvent":
            return self._mapping(place, depth + 1, is_json)
        if kind == "SequenceStartEvent":
            return self._list(place, depth + 1, is_json)
        text: str = event.value
        self.chars += len(text)
        if self.chars > MAX_CHARS:
            cause = f"It expands to over {MAX_CHARS >> 20} MiB. Use fewer aliases."
            raise self._stop(_line(event), cause)
        if event.style:
            if event.style == "|":
                self._blocks.add(place)
            return text
        if is_json and _JSON_WORD.fullmatch(text):
            return json.loads(text)
        if text in ("null", "~"):
            named = place[-2:-1] == ("exits",) or (place and place[-1] in _NAMES)
            return text if named and not is_json else None
        return text or None

    def _list(self, place: Place, depth: int, is_json: bool) -> list[Any]:
        items: list[Any] = []
        lines = self.lines.setdefault(place, {})
        for kind, event in self._events:
            if kind == "SequenceEndEvent":
                break
            lines[index := str(len(items))] = _line(event)
            items.append(self._plain(kind, event, (*place, index), depth, is_json))
        return items

    def _mapping(self, place: Place, depth: int, is_json: bool) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        mapping: dict[str, Any] = {}
        seen: dict[str, int] = {}
        lines, events = self.lines.setdefault(place, {}), self._events
        for kind, event in events:
            if kind == "MappingEndEvent":
                break
            line = _line(event)
            if kind != "ScalarEvent":
                raise self._stop(line, "A key must be a word. Quote text that begins with { or [.")
            key = event.value
            kind, event = next(events)
            if key == "<<":
                value = self._plain(kind, event, place, depth, is_json)
                for base in value if isinstance(value, list) else [value]:
                    merged = (base if isinstance(base, dict) else {"<<": base}) | merged
                continue
            here = (*place, lowered := key.lower())
            inside = is_json or (key == "json" and _holds_json(place))
            value = self._plain(kind, event, here, depth, inside)
            if (name := key if is_json else lowered) in seen:
                cause = f"{key} appears twice; the first is on line {seen[name]}."
                self.problems.append(Problem(here, cause, "Rename or remove one.", file=self.path))
            else:
                seen[name] = line
            lines[lowered] = line
            # A key with nothing after it is as good as absent, but a room still needs its title.
            if value is not None or is_json:
                mapping[key] = value
            elif place == ("rooms",):
                mapping[key] = {}
        return merged | mapping if merged else mapping


def _line(event: Any) -> int:
    line: int = event.start_mark.line
    return line + 1


def _holds_json(place: Place) -> bool:
    """Whether `json:` here is free-form JSON, whose scalars are typed by JSON's rules."""
    return place[-3::2] == ("commands", "request") or place[-4::2] == ("tests", "replies")
