"""A world or a room as YAML that loads to the same, with its secrets left to the environment."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from toolrooms.world.building.variables import SecretVariables
from toolrooms.world.building.yaml_output import YamlWriter, as_data, shortened
from toolrooms.world.spec import WorldSpec

_ROOMS = "rooms:\n"


def exported(
    spec: WorldSpec, redact: Callable[[str], str], notes: Sequence[str] = (), *, whole: bool = True
) -> str:
    """Unless `whole`, it has only the keys of an included file. `notes` become comments.

    Rooms are written one at a time, since making or freeing a large value holds the GIL.
    """
    # A variable that is in use would send another service's key to this connector.
    secrets, yaml = SecretVariables(taken=set(os.environ)), YamlWriter()

    def room_written(name: str) -> str:
        room = as_data(spec.rooms[name])
        _hide_options(room.get("tools", ()), secrets)
        return yaml.text(shortened((), {"rooms": {name: room}}), redact).removeprefix(_ROOMS)

    data: dict[str, Any] = {"format": spec.format}
    data |= as_data(spec.model_copy(update={"rooms": {}}))
    if not whole:
        data = {key: value for key, value in data.items() if key in ("connectors", "rooms")}
    for name, connector in data.get("connectors", {}).items():
        secrets.hide_connector(name, connector)
    _hide_options(data.get("everywhere", ()), secrets)
    rooms = _ROOMS + "".join(map(room_written, spec.rooms))
    if secrets.values:
        heading = "Values that may be secret were left out. Set these variables:"
        notes = [*notes, heading, *(f"  {name}" for name in secrets.values)]
    parts = [rooms if key == "rooms" else yaml.text({key: data[key]}, redact) for key in data]
    return "".join([*(f"# {redact(note)}\n" for note in notes), *parts])


def _hide_options(kits: Iterable[dict[str, Any]], secrets: SecretVariables) -> None:
    for kit in kits:
        if ":" in kit["use"]:
            options = {key: value for key, value in kit.items() if key not in ("use", "verbs")}
            kit.update(secrets.hidden_options("kit", options))
