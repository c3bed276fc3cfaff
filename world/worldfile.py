"""Reading a world file, and reporting each problem with its file, line, cause and fix."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from engine.failures import SetupError
from engine.text import saved_encoding, suggestion
from world.extension import Extension
from world.layout import Layout
from world.problems import BadWorld, Place, Problem
from world.spec import FORMAT, Spec, WorldSpec

SHIPPED = ("default", "showcase")
MAX_BYTES = 8 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 500_000


def load_world(name: str, extensions: Sequence[Extension] = ()) -> Layout:
    """A shipped world or a file, checked and laid out. Raises SetupError."""
    path = Path(str(files("worlds") / f"{name}.yaml")) if name in SHIPPED else Path(name)
    document = _Document(path)
    problems = document.problems
    try:
        layout = Layout(_validate(document.data), extensions, path)
    except BadWorld as error:
        problems = problems + error.problems
    if problems:
        raise SetupError(document.report(problems))
    return layout


def _validate(data: Any) -> WorldSpec:
    version = str(data.get("format", "")) if isinstance(data, dict) else ""
    if version.isdecimal() and len(version) < 9 and int(version) > FORMAT:
        cause = f"Format {version} is newer than this release reads ({FORMAT})."
        raise BadWorld([Problem(("format",), cause, "Upgrade Toolrooms.")])
    try:
        return WorldSpec.model_validate(data)
    except ValidationError as error:
        raise BadWorld([_problem(found) for found in error.errors()]) from None


def _problem(error: Any) -> Problem:
    place = tuple(part for part in error["loc"] if part != "[key]")
    key = place[-1] if place else "the file"
    match error["type"]:
        case "extra_forbidden":
            known = _keys_at(place[:-1])
            fix = suggestion(str(key), known).strip() or f"Use one of: {', '.join(known)}."
            return Problem(place, f"There is no key {key} here.", fix)
        case "missing":
            return Problem(place, f"The key {key} is missing.", f"Add a line `{key}: ...`.")
        case "string_pattern_mismatch":
            fix = "Use up to 40 letters, digits, - and _, with no spaces."
            return Problem(place, f"{error['input']!r} cannot be a name.", fix)
        case "model_type" | "dict_type":
            return Problem(place, f"{key} must be a mapping.", "Write indented `key: value` lines.")
        case "list_type":
            return Problem(
                place, f"{key} must be a list.", "Write [a, b], or lines that begin `- `."
            )
    cause = error["msg"].removeprefix("Value error, ")
    return Problem(place, f"{key}: {cause}.", "Correct the value.")


def _keys_at(place: Place) -> list[str]:
    def spec_in(annotation: Any) -> type[Spec] | None:
        if isinstance(annotation, type) and issubclass(annotation, Spec):
            return annotation
        return next(filter(None, map(spec_in, get_args(annotation))), None)

    model: type[Spec] = WorldSpec
    parts = iter(place)
    for part in parts:
        if field := model.model_fields.get(str(part)):
            model = spec_in(field.annotation) or model
            if field.annotation is not model:
                next(parts, None)  # A name or an index, which could be spelt like a key.
    return list(model.model_fields)


class _Document:
    """YAML as plain data with line numbers. Every scalar stays text until the spec types it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Place, int] = {}
        self._values = 0
        self.problems: list[Problem] = []
        root = self._compose(self._read())
        self.data = self._plain(root, ())

    def report(self, problems: list[Problem]) -> str:
        placed = sorted((self._line(p.place), p.cause, p.fix) for p in problems)
        return "\n".join(f"{self._path}:{line}: {cause} {fix}" for line, cause, fix in placed)

    def _line(self, place: Place) -> int:
        key = tuple(str(part).lower() for part in place)
        return next(
            (self._lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self._lines), 1
        )

    def _stop(self, line: int, message: str) -> SetupError:
        return SetupError(f"{self._path}:{line}: {message}")

    def _read(self) -> str:
        try:
            with self._path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise SetupError(
                f"Cannot read the world file {self._path}: {error.strerror}. "
                f"Give a YAML file, or one of: {', '.join(SHIPPED)}."
            ) from None
        if len(data) > MAX_BYTES:
            raise self._stop(1, f"The file is over {MAX_BYTES >> 20} MiB. Make it smaller.")
        try:
            return data.decode(saved_encoding(data))
        except UnicodeError:
            raise self._stop(1, "The file's encoding is not known. Save it as UTF-8.") from None

    def _compose(self, text: str) -> Node:
        try:
            root: Node | None = YAML(typ="safe", pure=True).compose(text)
        except MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            typed = "".join(text.splitlines()[line : line + 1])
            fix = "Check the indentation, and quote text that holds `: ` or ` #`."
            if "\t" in typed or "\xa0" in typed:
                fix = "The line has a tab or a no-break space: use plain spaces."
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
        return node.value if node.value or getattr(node, "style", None) else None

    def _mapping(self, node: MappingNode, place: Place, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        mapping: dict[str, Any] = {}
        seen = set()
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
                self.problems.append(
                    Problem(here, f"{key} appears twice.", "Rename or remove one.")
                )
            seen.add(key.lower())
            self._lines[here] = line
            # A key with nothing after it is as good as absent, but a room still needs its title.
            if value is not None or place == ("rooms",):
                mapping[key] = {} if value is None else value
        return merged | mapping
