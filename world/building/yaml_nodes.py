"""Where each value of a YAML document stands in its text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from toolrooms.engine.yaml_text import read_yaml


@dataclass(slots=True)
class YamlNode:
    kind: Literal["scalar", "alias", "mapping", "list"]
    start: int
    end: int
    """Just after its last character: the comments and blank lines below are not part of it."""
    anchor: str = ""
    text: str = ""
    style: str = ""
    """A scalar's quote, `|` or `>`."""
    flow: bool = False
    """Whether a mapping or list is written in brackets."""
    entries: list["YamlEntry"] = field(default_factory=list)


class YamlEntry(NamedTuple):
    key: YamlNode | None
    """None in a list."""
    value: YamlNode

    @property
    def start(self) -> int:
        return (self.key or self.value).start


def parsed(text: str) -> YamlNode:
    """The text must be valid YAML, and not empty."""

    def read(events: Iterator[Any]) -> YamlNode:
        next(events), next(events)  # The starts of the stream and of the document.
        return _node(next(events), events, text)

    return read_yaml(text, lambda yaml: read(iter(yaml.parse(text))))


def _node(event: Any, events: Iterator[Any], text: str) -> YamlNode:
    kind, start, end = type(event).__name__, event.start_mark.index, event.end_mark.index
    if kind == "AliasEvent":
        return YamlNode("alias", start, end)
    anchor = event.anchor or ""
    if kind == "ScalarEvent":
        end = start + len(text[start:end].rstrip(" \t\r\n"))
        return YamlNode("scalar", start, end, anchor, event.value, event.style or "")
    is_mapping = kind == "MappingStartEvent"
    node = YamlNode("mapping" if is_mapping else "list", start, end, anchor, flow=event.flow_style)
    while not type(event := next(events)).__name__.endswith("EndEvent"):
        first = _node(event, events, text)
        if not is_mapping:
            node.entries.append(YamlEntry(None, first))
            continue
        value = _node(next(events), events, text)
        if value.start == value.end and not node.flow:  # The parsers differ on where nothing is.
            value.start = value.end = text.index(":", first.end) + 1
        node.entries.append(YamlEntry(first, value))
    node.end = event.end_mark.index if node.flow else node.entries[-1].value.end
    return node
