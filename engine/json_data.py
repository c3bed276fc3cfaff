"""Copying JSON data with its text changed."""

import json
from collections.abc import Callable, Mapping
from typing import Any


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with `change` applied to every string, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    return [map_text(item, change) for item in value] if isinstance(value, list) else value


def well_formed(fields: dict[str, Any], *, finite: bool = False) -> dict[str, Any]:
    """A copy with `?` for each lone surrogate, which JSON can escape but UTF-8 cannot encode.

    A value that is not JSON data becomes its `str`, and with `finite` so do NaN and infinity.
    """
    text = json.dumps(fields, default=str, ensure_ascii=False).encode(errors="replace")
    copy: dict[str, Any] = json.loads(text, parse_constant=str if finite else None)
    return copy
