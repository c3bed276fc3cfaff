"""A world as YAML that loads to the same world, with its secrets left to the environment."""

from collections.abc import Callable, Iterable
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from toolrooms.world.building.variables import SecretVariables
from toolrooms.world.spec import WorldSpec

_ROOMS = "rooms:\n"


def exported(spec: WorldSpec, only: str, redact: Callable[[str], str]) -> str:
    """A room at a time, since no other thread runs while a large value is made or freed."""
    secrets, yaml = SecretVariables(), YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**20

    def written(key: str, value: Any) -> str:
        yaml.dump({key: _styled(value, redact)}, stream := StringIO())
        return stream.getvalue()

    def room_written(name: str) -> str:
        room = spec.rooms[name].model_dump(mode="json", exclude_defaults=True)
        _hide_options(room.get("tools", ()), secrets)
        for way, leads in room.get("exits", {}).items():
            room["exits"][way] = leads if "role" in leads else leads["to"]
        return written("rooms", {name: room}).removeprefix(_ROOMS)

    data: dict[str, Any] = {"format": spec.format}
    data |= spec.model_copy(update={"rooms": {}}).model_dump(mode="json", exclude_defaults=True)
    for name, connector in data.get("connectors", {}).items():
        secrets.hide_connector(name, connector)
    _hide_options(data.get("everywhere", ()), secrets)
    rooms = _ROOMS + "".join(map(room_written, [only] if only else spec.rooms))
    if only:
        return rooms
    notes = ["# Values that may be secret were left out. Set these variables:\n"]
    notes += [f"#   {name}\n" for name in secrets.names]
    parts = [rooms if key == "rooms" else written(key, value) for key, value in data.items()]
    return "".join(notes + parts if secrets.names else parts)


def _hide_options(kits: Iterable[dict[str, Any]], secrets: SecretVariables) -> None:
    for kit in kits:
        if ":" in kit["use"]:
            options = {key: value for key, value in kit.items() if key not in ("use", "verbs")}
            kit.update(secrets.hidden_options("kit", options))


def _styled(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _styled(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [_styled(item, redact) for item in value]
    if not isinstance(value, str):
        return value
    text = redact(value)
    if text.isprintable():
        return text
    # A reply loses control characters and blanks at a line's end, so those are escaped.
    plain = text.replace("\n", "").isprintable() and " \n" not in f"{text}\n"
    if plain and not text[0].isspace() and not text.endswith("\n\n"):
        return LiteralScalarString(text)
    return DoubleQuotedScalarString(text)
