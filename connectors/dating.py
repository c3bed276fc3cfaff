"""How a connector keeps to a time bound, by the operator's word in the world file."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from toolrooms.engine.bounds import iso, show
from toolrooms.engine.failures import adjusted
from toolrooms.engine.scope import current
from toolrooms.world.spec.connectors import ConnectorSpec, DatedSpec, Dating

_BLANK = re.compile(r"\$?\{[^{}]*\}")


def of_tool(spec: ConnectorSpec, names: tuple[str, ...]) -> Dating:
    return next((spec.tools[name] for name in names if name in spec.tools), spec)


def of_request(spec: ConnectorSpec, method: str, path: str) -> Dating:
    """By the first key that fits, such as `GET /samples/{name}` or `/units`."""
    path = unquote(f"/{path.partition('?')[0].lstrip('/')}")
    for key, dating in spec.tools.items():
        only, _, shape = key.rpartition(" ")
        pattern = "[^/]+".join(map(re.escape, _BLANK.split(shape)))
        if only.upper() in ("", method) and re.fullmatch(pattern, path):
            return dating
    return spec


def params(spec: ConnectorSpec) -> set[str]:
    """Every argument in which the connector may be sent a bound."""
    return {one.dated.param for one in (spec, *spec.tools.values()) if one.dated}


def bound_value(dated: DatedSpec, bound: datetime, given: Any = None) -> str | int:
    """The bound as it is sent. If the caller gave another value, the reply says so."""
    value: str | int = iso(bound)
    if dated.format == "date":
        value = bound.date().isoformat()
    elif dated.format == "seconds":
        value = int(bound.timestamp())
    if given not in (None, "", value):
        message = f"The time bound of {show(bound)} was sent as {dated.param}, in place of yours."
        current().note(adjusted(dated.param, message))
    return value
