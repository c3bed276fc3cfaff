"""A world as YAML that loads to the same world, with its secrets left to the environment."""

from collections.abc import Callable
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from world.building.variables import SecretVariables
from world.spec import WorldSpec


def exported(spec: WorldSpec, only: str, redact: Callable[[str], str]) -> str:
    if only:
        spec = spec.model_copy(update={"rooms": {only: spec.rooms[only]}})
    data: dict[str, Any] = {"format": spec.format}
    data |= spec.model_dump(mode="json", exclude_defaults=True)
    secrets = SecretVariables()
    for name, connector in data.get("connectors", {}).items():
        secrets.hide_connector(name, connector)
    kits = list(data.get("everywhere", ()))
    for room in data["rooms"].values():
        kits += room.get("tools", ())
        for way, leads in room.get("exits", {}).items():
            room["exits"][way] = leads if "role" in leads else leads["to"]
    for kit in kits:
        if ":" in kit["use"]:
            options = {key: value for key, value in kit.items() if key not in ("use", "verbs")}
            kit.update(secrets.hidden_options("kit", options))
    stream = StringIO()
    if secrets.names and not only:
        stream.write("# Values that may be secret were left out. Set these variables:\n")
        stream.writelines(f"#   {name}\n" for name in secrets.names)
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**20
    yaml.dump(_styled({"rooms": data["rooms"]} if only else data, redact), stream)
    return stream.getvalue()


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
