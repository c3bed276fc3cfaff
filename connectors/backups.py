"""A store's records without connectors' secrets, for a backup that leaves the machine."""

from typing import Any

from toolrooms.connectors.connectors import ADDED, LISTED, SAVED_SECRETS
from toolrooms.connectors.mcp import login_store
from toolrooms.engine.storage.store import Key
from toolrooms.world.building.variables import SecretVariables


class WithoutSecrets:
    def __init__(self) -> None:
        self.stripped: set[str] = set()
        """The connectors that will need a key, a login or their address again."""

    def __call__(self, key: Key, value: Any) -> Any:
        """The value to back up, or None to leave the record out."""
        if key[0] in (login_store.TABLE, SAVED_SECRETS):
            self.stripped.add(key[1])
            return None
        if key[0] == LISTED:  # Its fingerprint would let a weak secret be guessed.
            return ["", value[1]]
        if key[0] != ADDED:
            return value
        spec, hidden = {key: part for key, part in value["spec"].items() if part}, SecretVariables()
        hidden.hide_connector(key[1], spec)
        if hidden.values:
            self.stripped.add(key[1])
        return value | {"spec": spec | {"headers": {}, "env": {}}}
