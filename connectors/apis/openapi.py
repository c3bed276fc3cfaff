"""An OpenAPI 3 or Swagger 2 document as operations."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from typing import Any
from urllib.parse import unquote

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from toolrooms.connectors.apis.client import READS
from toolrooms.connectors.apis.operation import Operation
from toolrooms.connectors.apis.styles import Placement
from toolrooms.connectors.target import OUR_HEADERS
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.text import saved_text
from toolrooms.engine.yaml_text import read_yaml
from toolrooms.world.dispatch.schema_arguments import Schema, properties, required, resolved, types

MAX_BYTES = 16 * 2**20
MAX_OPERATIONS = 2000
_METHODS = ("get", "head", "post", "put", "patch", "delete")
_JSON = "application/json"
_FORM = "application/x-www-form-urlencoded"
_SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|"}
_SEPARATORS |= {"form": ",", "spaceDelimited": " ", "pipeDelimited": "|"}
_NOT_SCHEMA = ("name", "in", "required", "collectionFormat", "allowEmptyValue")
_NAMED_SCHEMAS = ("properties", "patternProperties")


def read_operations(data: bytes, supplied: frozenset[str]) -> dict[str, Operation]:
    """`supplied`: lower-case names of the headers and query that the connector sends itself."""
    document, found = _Document(_loaded(data), supplied), dict[str, Operation]()
    for operation in document.operations():
        if len(found) == MAX_OPERATIONS:
            raise Unreadable(f"it has more than {MAX_OPERATIONS:,} operations")
        if operation.name in found:
            operation.name = _plain_name(operation.method, operation.path)
        found[operation.name] = operation
    return found


def _loaded(data: bytes) -> dict[str, Any]:
    try:
        text = saved_text(data)
        document = json.loads(text) if text.lstrip().startswith("{") else _from_yaml(text)
    except (ValueError, TypeError, YAMLError, RecursionError):
        raise Unreadable("it is neither JSON nor YAML") from None
    if not isinstance(document, dict) or not document.keys() & {"openapi", "swagger"}:
        raise Unreadable("it is no OpenAPI document")
    return document


class _JsonScalars(SafeConstructor):
    """OpenAPI allows only JSON's scalars, so a date is text."""


for _kind in ("timestamp", "value"):
    _JsonScalars.add_constructor(f"tag:yaml.org,2002:{_kind}", SafeConstructor.construct_yaml_str)


def _from_yaml(text: str) -> Any:
    def load(yaml: YAML) -> Any:
        yaml.Constructor, yaml.allow_duplicate_keys = _JsonScalars, True
        return yaml.load(text)

    pieces, size = [], 0
    for piece in json.JSONEncoder().iterencode(read_yaml(text, load)):
        pieces.append(piece)
        if (size := size + len(piece)) > 4 * MAX_BYTES:
            raise Unreadable("its aliases expand too far")
    return json.loads("".join(pieces))


def _plain_name(method: str, path: str) -> str:
    return "_".join([method.lower(), *re.findall(r"[A-Za-z0-9]+", path)])


def _json_type(kinds: Iterable[str]) -> str | None:
    """Of a body's media types, plain JSON if that is one, or else the first kind of JSON."""
    found = [kind for kind in kinds if "json" in kind or kind == "*/*"]
    return _JSON if _JSON in found else next(iter(found), None)


def _sent_as(kind: str | None) -> str:
    return "" if kind is None or kind == _JSON or "*" in kind else kind


def _placement(part: str, declared: dict[str, Any]) -> Placement:
    """From the `style` and `explode` of an OpenAPI 3 parameter, or of a form field's `encoding`."""
    named = part in ("query", "form")
    style = declared.get("style", "form" if named else "simple")
    explode = bool(declared.get("explode", style == "form"))
    if named:
        return Placement(part, "" if explode else _SEPARATORS.get(style, ""), style == "deepObject")
    return Placement(
        part, ",", style=style if style in ("label", "matrix") else "", explode=explode
    )


def _in_form(encoding: dict[str, Any], kinds: list[str]) -> Placement:
    """With no style, a field is written by its content type, which for an object is JSON."""
    styled = encoding.keys() & {"style", "explode", "allowReserved"}
    if not styled and "json" in encoding.get("contentType", _JSON if "object" in kinds else ""):
        return Placement("form", style="json")
    return _placement("form", encoding)


class _Uncallable(Exception):
    pass


class _Document:
    def __init__(self, root: dict[str, Any], supplied: frozenset[str]) -> None:
        self._root, self._supplied = root, supplied
        self._defs: dict[str, Schema] = {}

    def operations(self) -> Iterator[Operation]:
        try:
            for path, item in self._root.get("paths", {}).items():
                item = self._follow(item) if path.startswith("/") else {}
                for method in _METHODS:
                    if method in item:
                        yield self._operation(method.upper(), path, item[method], item)
        except _Uncallable as error:
            raise Unreadable(str(error)) from None
        except (AttributeError, TypeError):
            raise Unreadable("its `paths` do not follow OpenAPI") from None

    def _operation(self, method: str, path: str, declared: Any, item: Any) -> Operation:
        given = str(declared.get("operationId") or _plain_name(method, path))
        # FastAPI ends each id with the path and the method.
        name = given.removesuffix(re.sub(r"\W", "_", f"{path}_{method.lower()}")) or given
        about = [str(declared.get(key) or "").strip() for key in ("summary", "description")]
        operation = Operation(
            name=name,
            id=given,
            method=method,
            path=path,
            description="\n".join(filter(None, about)) or f"{method} {path}",
            input_schema={"type": "object", "properties": {}, "required": []},
            read_only=method in READS,
            places={},
        )
        self._defs = {}
        try:
            listed = map(self._follow, item.get("parameters", []) + declared.get("parameters", []))
            for parameter in {(one["in"], one["name"]): one for one in listed}.values():
                self._parameter(operation, parameter)
            if "requestBody" in declared and method not in READS:
                self._request_body(operation, self._follow(declared["requestBody"]))
            if "swagger" in self._root:
                consumes = declared.get("consumes", self._root.get("consumes", []))
                operation.media_type = _sent_as(_json_type(consumes))
            for name in re.findall(r"\{(.*?)\}", path):
                if name not in operation.places:
                    self._add(operation, name, {"type": "string"}, Placement("path"), True)
        except _Uncallable as error:
            operation.unusable = str(error)
        except (AttributeError, LookupError, TypeError, RecursionError):
            operation.unusable = "its description does not follow OpenAPI"
        if self._defs:
            operation.input_schema["$defs"] = self._defs
        return operation

    def _parameter(self, operation: Operation, parameter: dict[str, Any]) -> None:
        name, part = parameter["name"], parameter["in"]
        needed = part == "path" or bool(parameter.get("required"))
        if part == "body":
            return self._body(operation, parameter["schema"], "json", needed)
        if part == "cookie" or parameter.get("type") == "file":
            if needed and not (part == "cookie" and "cookie" in self._supplied):
                raise _Uncallable("it needs a cookie" if part == "cookie" else "it needs a file")
            return None
        ours = part == "header" and OUR_HEADERS.fullmatch(name.lower())
        if ours or (part in ("header", "query") and name.lower() in self._supplied):
            return None
        part = "form" if part == "formData" else part
        if "swagger" in self._root:
            schema = {key: value for key, value in parameter.items() if key not in _NOT_SCHEMA}
            place = Placement(part, _SEPARATORS.get(parameter.get("collectionFormat", "csv"), ""))
        elif kind := _json_type(parameter.get("content", ())):
            schema = parameter["content"][kind].get("schema", {})
            place = Placement(part, style="json")
        else:
            schema, place = parameter.get("schema", {}), _placement(part, parameter)
        schema = self._schema(schema)
        typed = schema.keys() & {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "properties"}
        if not (typed or place.style == "json"):
            schema["type"] = "string"  # Or 1.50 would be sent as 1.5.
        if "description" in parameter:
            schema["description"] = parameter["description"]
        return self._add(operation, name, schema, place, needed)

    def _request_body(self, operation: Operation, body: dict[str, Any]) -> None:
        content, needed = body["content"], bool(body.get("required"))
        if kind := _json_type(content):
            operation.media_type = _sent_as(kind)
            self._body(operation, content[kind].get("schema", {}), "json", needed)
        elif kind := next((kind for kind in content if kind.startswith(_FORM)), None):
            form = content[kind]
            self._body(operation, form.get("schema", {}), "form", needed, form.get("encoding"))
        elif needed or content:
            raise _Uncallable(f"its body is {', '.join(content)}")

    def _body(
        self, operation: Operation, declared: Any, part: str, needed: bool, encoding: Any = None
    ) -> None:
        """An object's fields become arguments. Anything else is the one argument `body`."""
        schema = self._schema(self._follow(declared))
        fields = properties(schema)
        mixed = schema.keys() & {"allOf", "anyOf", "oneOf"}
        whole = mixed or not fields or fields.keys() & operation.places.keys()
        places = {}
        if part == "form":
            root = {"$defs": self._defs}
            for name, field in properties(resolved(schema, root)).items():
                places[name] = _in_form((encoding or {}).get(name, {}), types(field, root))
        if whole:
            operation.form_fields = places
            place = Placement("body" if part == "json" else "form-body")
            self._add(operation, "body", schema, place, needed)
            return
        operation.has_json = part == "json"
        for name, field in fields.items():
            place = places.get(name, Placement(part))
            self._add(operation, name, field, place, name in required(schema))

    def _add(
        self, operation: Operation, name: str, schema: Schema, place: Placement, needed: bool
    ) -> None:
        if name in operation.places:
            raise _Uncallable(f"it has two arguments called {name}")
        operation.places[name] = place
        operation.input_schema["properties"][name] = schema
        if needed:
            operation.input_schema["required"].append(name)

    def _follow(self, node: Any) -> Any:
        for _ in range(20):
            if not (isinstance(node, dict) and isinstance(reference := node.get("$ref"), str)):
                return node
            if not reference.startswith("#/"):
                raise _Uncallable("it refers to another file")
            node = self._root
            try:
                for key in unquote(reference).split("/")[1:]:
                    key = key.replace("~1", "/").replace("~0", "~")
                    node = node[int(key) if isinstance(node, list) else key]
            except (LookupError, TypeError, ValueError):
                raise _Uncallable(f"it refers to {reference[:100]}, which is missing") from None
        raise _Uncallable("its references go round in a circle")

    def _read_only(self, node: Any, depth: int = 0) -> set[str]:
        """The fields of an object that only the service sets, so that no request has them."""
        node = self._follow(node)
        if not isinstance(node, dict) or depth > 5:
            return set()
        found = set[str]()
        for name, field in properties(node).items():
            forms = [field, *map(self._follow, [field, *field.get("allOf", ())])]
            if any(isinstance(form, dict) and form.get("readOnly") is True for form in forms):
                found.add(name)
        return found.union(*(self._read_only(one, depth + 1) for one in node.get("allOf", ())))

    def _schema(self, node: Any, read_only: Set[str] = frozenset()) -> Any:
        """As JSON Schema 2020-12, with what it refers to gathered under `$defs`."""
        if isinstance(node, list):
            return [self._schema(item, read_only) for item in node]
        if not isinstance(node, dict):
            return node
        schema: Schema = {}
        read_only = read_only | self._read_only(node)
        for key, value in node.items():
            if key in _NAMED_SCHEMAS:
                sent = (name for name in value if name not in read_only)
                schema[key] = {name: self._schema(value[name]) for name in sent}
            elif key == "required" and isinstance(value, list):
                schema[key] = [name for name in value if name not in read_only]
            elif key == "allOf":
                schema[key] = self._schema(value, read_only)
            elif key == "$ref":
                name = re.sub(r"\W", "_", value.split("/", 2)[-1])
                if name not in self._defs:
                    self._defs[name] = {}  # It may refer to itself.
                    self._defs[name] = self._schema(self._follow(node))
                schema[key] = f"#/$defs/{name}"
            elif key in ("default", "enum", "const"):
                schema[key] = value
            elif not key.startswith(("x-", "example", "xml", "discriminator")):
                schema[key] = self._schema(value)
        if schema.pop("nullable", False) and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        for strict, plain in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(schema.get(strict), bool) and schema.pop(strict) and plain in schema:
                schema[strict] = schema.pop(plain)
        if not isinstance(schema.get("required", []), list):
            del schema["required"]
        return schema
