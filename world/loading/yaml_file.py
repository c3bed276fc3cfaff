"""A YAML file as people save it, read within limits into plain data with line numbers."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from engine.failures import SetupError
from engine.text import saved_encoding
from world.problems import Place, Problem

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 500_000
MAX_CHARS = 32 * 2**20
# Where `null` is a word: a room may be called that.
_NAMES = ("start", "to", "title", "name")


class YamlFile:
    """YAML as plain data with line numbers. Every scalar stays text until the spec types it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Place, int] = {}
        self._blocks: set[Place] = set()
        self._values = self._chars = 0
        self.problems: list[Problem] = []
        root = self._compose(self._read())
        self.data = self._plain(root, ())

    def report(self, problems: list[Problem]) -> str:
        placed = sorted((self._line(p), p.cause, p.fix) for p in problems)
        return "\n".join(
            f"{self._path}:{line}: {cause} {fix}".rstrip() for line, cause, fix in placed
        )

    def _line(self, problem: Problem) -> int:
        key = tuple(str(part).lower() for part in problem.place)
        while key and key not in self._lines:
            key = key[:-1]
        return self._lines.get(key, 1) + (problem.line if key in self._blocks else 0)

    def _stop(self, line: int, message: str) -> SetupError:
        return SetupError(f"{self._path}:{line}: {message}")

    def _read(self) -> str:
        try:
            with self._path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise SetupError(
                f"Cannot read the world file {self._path}: {error.strerror}. "
                "Give a YAML file, or one of: default, showcase."
            ) from None
        if len(data) > MAX_BYTES:
            raise self._stop(1, f"The file is over {MAX_BYTES >> 20} MiB. Make it smaller.")
        try:
            return data.decode(saved_encoding(data))
        except UnicodeError:
            raise self._stop(1, "The file's encoding is not known. Save it as UTF-8.") from None

    def _compose(self, text: str) -> Node:
        yaml = YAML(typ="safe", pure=True)
        yaml.composer.warn_double_anchors = False
        try:
            root: Node | None = yaml.compose(text)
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
            raise self._stop(line, "The line has a control character. Remove it.") from None
        except RecursionError:
            raise self._stop(1, f"It nests deeper than {MAX_DEPTH} levels. Flatten it.") from None
        except (ValueError, AssertionError, OverflowError):
            raise self._stop(1, "A %YAML line or a \\ escape is invalid. Remove it.") from None
        if root is None:
            raise self._stop(1, "The file is empty. It needs `start:` and `rooms:`.")
        return root

    def _plain(self, node: Node, place: Place, depth: int = 0) -> Any:
        self._values += 1
        line = node.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise self._stop(line, f"It nests deeper than {MAX_DEPTH} levels. Flatten it.")
        if self._values > MAX_VALUES:
            raise self._stop(line, f"It expands to over {MAX_VALUES:,} values. Use fewer aliases.")
        if isinstance(node, MappingNode):
            return self._mapping(node, place, depth)
        if isinstance(node, SequenceNode):
            for n, item in enumerate(node.value):
                self._lines[*place, str(n)] = item.start_mark.line + 1
            return [self._plain(v, (*place, str(n)), depth + 1) for n, v in enumerate(node.value)]
        self._chars += len(node.value)
        if self._chars > MAX_CHARS:
            raise self._stop(line, f"It expands to over {MAX_CHARS >> 20} MiB. Use fewer aliases.")
        if style := getattr(node, "style", None):
            if style == "|":
                self._blocks.add(place)
            return node.value
        named = place[-2:-1] == ("exits",) or (place and place[-1] in _NAMES)
        return None if not node.value or (node.value in ("null", "~") and not named) else node.value

    def _mapping(self, node: MappingNode, place: Place, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        mapping: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise self._stop(line, "A key must be a word. Quote text that begins with { or [.")
            here = (*place, key.lower())
            value = self._plain(value_node, place if key == "<<" else here, depth + 1)
            if key == "<<":
                for base in value if isinstance(value, list) else [value]:
                    merged = (base if isinstance(base, dict) else {"<<": base}) | merged
                continue
            if key.lower() in seen:
                cause = f"{key} appears twice; the first is on line {seen[key.lower()]}."
                self.problems.append(Problem(here, cause, "Rename or remove one."))
            seen.setdefault(key.lower(), line)
            self._lines[here] = line
            # A key with nothing after it is as good as absent, but a room still needs its title.
            if value is not None or place == ("rooms",):
                mapping[key] = {} if value is None else value
        return merged | mapping
