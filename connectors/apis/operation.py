"""One operation of an API's specification: a tool whose arguments become a request."""

import re
from typing import Any, NamedTuple

from pydantic import Field

from toolrooms.connectors.apis.client import ApiRequest, segment
from toolrooms.connectors.results import Tool
from toolrooms.engine.effects import Effect, of_method
from toolrooms.engine.failures import Usage
from toolrooms.engine.text import shorten
from toolrooms.world.dispatch.templates import as_text


class Placement(NamedTuple):
    part: str
    """path, query, header, form, json for one key of the body, or body for all of it."""
    separator: str = ""
    """Between a list's items; "" repeats the name."""
    deep: bool = False


class Operation(Tool):
    id: str
    method: str
    path: str
    places: dict[str, Placement] = Field(repr=False)
    has_json: bool = False

    @property
    def effect(self) -> Effect:
        return of_method(self.method)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.id, self.name, f"{self.method} {self.path}", self.path)

    def request(self, values: dict[str, Any]) -> ApiRequest:
        """From checked arguments."""
        parts: dict[str, dict[str, Any]] = {place.part: {} for place in self.places.values()}
        for name, value in values.items():
            if (place := self.places.get(name)) is None:
                raise Usage(f"There is no argument {shorten(name, 40)}.")
            part = parts[place.part]
            if place.part in ("json", "body"):
                part[name] = value
            elif isinstance(value, dict) and place.part in ("query", "form"):
                for key, item in value.items():
                    if place.deep or key not in self.places:
                        part[f"{name}[{key}]" if place.deep else key] = item
            elif isinstance(value, list) and place.separator:
                part[name] = place.separator.join(map(as_text, value))
            elif value is not None:
                part[name] = value
        headers = {name: as_text(value) for name, value in parts.get("header", {}).items()}
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise Usage("An argument that travels in a header must be printable ASCII.")
        in_path = parts.get("path", {})
        path = re.sub(r"\{(.*?)\}", lambda m: segment(as_text(in_path.get(m[1], ""))), self.path)
        body = parts.get("json") or next(iter(parts.get("body", {}).values()), None)
        body = {} if body is None and self.has_json else body
        return ApiRequest(
            self.method, path, parts.get("query", {}), body, parts.get("form"), headers
        )
