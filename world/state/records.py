"""Records that carry their own format version, for tables that are newer than the store's."""

import json
from typing import Any

from pydantic import BeforeValidator, WrapSerializer

from toolrooms.engine.storage.store import Key, StoreError

FORMAT = 1
AS_JSON_TEXT = (
    BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
    WrapSerializer(lambda value, plain: json.dumps(plain(value)), when_used="json"),
)
"""Stores a field as JSON text, since user or model data may hold integers too big for msgpack."""


def versioned(fields: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, **fields}


def fields_of(key: Key, record: dict[str, Any]) -> dict[str, Any]:
    """Raises StoreError for a record from a later release."""
    if record["format"] > FORMAT:
        raise StoreError(
            f"The record {'/'.join(key)} has format {record['format']}, which is newer than this "
            f"release reads ({FORMAT}). Upgrade Toolrooms. Nothing was changed."
        )
    return {name: value for name, value in record.items() if name != "format"}
