"""From a world file to a layout, reporting each problem with its file, line, cause and fix."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import ValidationError

from toolrooms.engine import validation
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import suggestion
from toolrooms.world.layout import Layout
from toolrooms.world.loading.includes import WorldFiles
from toolrooms.world.loading.mcp_servers import with_listed
from toolrooms.world.loading.yaml_file import ReadBytes, read_bytes
from toolrooms.world.plugin import Plugin
from toolrooms.world.problems import Place, Problem
from toolrooms.world.spec import FORMAT, WorldSpec
from toolrooms.world.spec.fields import Spec

SHIPPED = ("default", "showcase")
_ROUNDS = 8  # Dropping a bad value can spoil the one that holds it, and so on upwards.


class CheckedWorld(NamedTuple):
    written: WorldFiles
    layout: Layout | None
    """With problems, a partial layout for further checks. It must never be served."""
    problems: list[Problem]


def path_of(name: str | Path) -> Path:
    return Path(str(files("toolrooms.worlds") / f"{name}.yaml")) if name in SHIPPED else Path(name)


def load_world(name: str | Path, plugins: Sequence[Plugin]) -> Layout:
    """A shipped world or a file, checked and laid out. Raises SetupError."""
    written, layout, problems = read_world(name, plugins)
    if problems or layout is None:
        raise SetupError(written.report(problems))
    written.clear()
    return layout


def read_world(
    name: str | Path, plugins: Sequence[Plugin], read: ReadBytes = read_bytes
) -> CheckedWorld:
    """Raises SetupError only if the file cannot be read as YAML."""
    path = path_of(name)
    written = WorldFiles(path, read)
    spec, problems = _validate(written.data)
    if spec:
        spec, unlisted = with_listed(spec, path.parent)
        problems += unlisted
    layout = Layout(spec, plugins, path, strict=False) if spec else None
    return CheckedWorld(
        written, layout, written.problems + problems + (layout.problems if layout else [])
    )


def _validate(data: Any) -> tuple[WorldSpec | None, list[Problem]]:
    """Validate the data, dropping each bad value so that one run can report every problem."""
    version = str(data.get("format", "")) if isinstance(data, dict) else ""
    if version.isdecimal() and len(version) < 9 and int(version) > FORMAT:
        cause = f"Format {version} is newer than this release reads ({FORMAT})."
        return None, [Problem(("format",), cause, "Upgrade Toolrooms.")]
    problems: list[Problem] = []
    for _ in range(_ROUNDS):
        try:
            return WorldSpec.model_validate(data), problems
        except ValidationError as error:
            errors = error.errors()
        problems = problems or list(dict.fromkeys(map(_problem, errors)))
        if not (isinstance(data, dict) and isinstance(data.get("rooms"), dict) and data["rooms"]):
            break
        for place in reversed(dict.fromkeys(map(_place, errors))):
            _drop(data, place)
    return None, problems


def _drop(data: dict[str, Any], place: Place) -> None:
    """Remove a bad value. Rooms and connectors get stand-ins, or references would fail too."""
    match place:
        case ("start",):
            data["start"] = next(iter(data["rooms"]), "")
        case ("rooms", name, "title") if isinstance(data["rooms"].get(name), dict):
            data["rooms"][name]["title"] = "Untitled"
        case ("rooms", name) if not isinstance(data["rooms"].get(name, {}), dict):
            data["rooms"][name] = {"title": "Untitled"}
        case ("connectors", name, *_) if data["connectors"].get(name) != {"command": ["true"]}:
            data["connectors"][name] = {"command": ["true"]}
        case _:
            holder: Any = None
            inner: Any = data
            for part in place:
                keys = range(len(inner)) if isinstance(inner, list) else inner
                if not isinstance(inner, dict | list) or part not in keys:
                    break
                holder, key = inner, part
                inner = holder[key]
            if holder is not None:
                del holder[key]


def _place(error: Any) -> Place:
    return tuple(part for part in error["loc"] if part != "[key]")


def _problem(error: Any) -> Problem:
    place = _place(error)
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
            return Problem(place, f"{error['input'][:60]!r} cannot be a name.", fix)
        case "model_type" | "dict_type":
            return Problem(place, f"{key} must be a mapping.", "Write indented `key: value` lines.")
        case "string_type":
            fix = "Quote text that holds `: `, or that begins with { or [."
            return Problem(place, f"{key} must be text.", fix)
        case "list_type":
            return Problem(
                place, f"{key} must be a list.", "Write [a, b], or lines that begin `- `."
            )
    return Problem(place, f"{key}: {validation.cause(error)}.", "Correct the value.")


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
    return [info.alias or name for name, info in model.model_fields.items()]
