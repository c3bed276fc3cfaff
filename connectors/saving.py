"""For `build save`: the connectors that were added from inside, as the world file may have them."""

import os
from functools import partial

from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.secrets import VARIABLE
from toolrooms.world.building.variables import SecretVariables
from toolrooms.world.plugin import Additions
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.connectors import ConnectorSpec


def with_added(connectors: Connectors, world: WorldSpec) -> Additions:
    # A variable that is in use would send another service's key to whoever added the connector.
    filed = " ".join(spec.model_dump_json() for spec in world.connectors.values())
    taken = {*os.environ, *VARIABLE.findall(filed)}
    specs, notes, obstacles = dict(world.connectors), [], []
    handovers = []
    for name, target in connectors.targets.items():
        if target.owner is None or name in specs:
            continue
        if "${" in target.spec.model_dump_json():
            obstacles.append(
                f"The connector {name} holds ${{...}}, which in the file would read the server's "
                "environment. Remove it, or write it into the file yourself."
            )
            continue
        data = target.spec.model_dump(mode="json", exclude_defaults=True)
        secrets = SecretVariables("connector", taken)
        secrets.hide_connector(name, data)
        taken |= secrets.values.keys()
        folder = os.path.relpath(target.cwd, connectors.world.layout.folder)
        if target.spec.command and folder != os.path.normpath(target.spec.cwd or os.curdir):
            data["cwd"] = folder
        specs[name] = ConnectorSpec(**data)
        handovers.append(partial(connectors.hand_to_file, name, specs[name], secrets.values))
        notes.append(f"{name}, added by {target.owner}, is now trusted as the file's connector.")
        if secrets.values:
            variables = ", ".join(secrets.values)
            notes.append(f"Its secrets stay in this data folder. Anywhere else, set: {variables}")
    known = [connectors.secrets(name) for name in connectors.targets]

    def redact(text: str) -> str:
        for secrets in known:
            text = secrets.redact(text)
        return text

    async def forget() -> None:
        for hand_over in handovers:
            await hand_over()

    whole = world.model_copy(update={"connectors": specs})
    return Additions(whole, notes, obstacles, forget, redact)
