"""One operation of an API's specification: a tool whose arguments become a request."""

import re
from typing import Any

from pydantic import Field

from toolrooms.connectors.apis.client import ApiRequest
from toolrooms.connectors.apis.styles import Placement, as_fields, as_one_text, segment
from toolrooms.connectors.results import Tool
from toolrooms.engine.effects import Effect, of_method
from toolrooms.engine.failures import Usage
from toolrooms.engine.text import shorten


class Operation(Tool):
    id: str
    method: str
    path: str
    places: dict[str, Placement] = Field(repr=False)
    form_fields: dict[str, Placement] = Field({}, repr=False)
    """How the fields of a form are written, if the form is the one argument `body`."""
    has_json: bool = False
    media_type: str = ""
    """Of its JSON body, unless that is application/json."""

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
            if place.part in ("json", "body"):
                parts[place.part][name] = value
            elif place.part == "form-body" and isinstance(value, dict):
                form = parts.setdefault("form", {})
                for key, item in value.items():
                    form |= as_fields(key, item, self.form_fields.get(key, Placement("form")))
            elif place.part == "form-body":
                raise Usage(f"{name}: it must be a JSON object.")
            elif value is not None and place.part in ("path", "header"):
                parts[place.part][name] = as_one_text(name, value, place)
            elif value is not None:
                fields = as_fields(name, value, place)
                # An object's key must not stand in for an argument that is fixed or dated.
                others = self.places.keys() - {name}
                parts[place.part] |= {key: fields[key] for key in fields if key not in others}
        headers = parts.get("header", {})
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise Usage("An argument that travels in a header must be printable ASCII.")
        in_path = parts.get("path", {})
        path = re.sub(r"\{(.*?)\}", lambda blank: in_path.get(blank[1]) or segment(""), self.path)
        body = parts.get("json") or next(iter(parts.get("body", {}).values()), None)
        body = {} if body is None and self.has_json else body
        if body is not None and self.media_type:
            headers["Content-Type"] = self.media_type
        return ApiRequest(
            self.method, path, parts.get("query", {}), body, parts.get("form"), headers
        )
