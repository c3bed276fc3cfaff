"""The OpenAPI description of the HTTP door."""

from importlib.metadata import version
from typing import Any

from toolrooms.gateways.http.responses import STATUS
from toolrooms.gateways.http.runs import NewRun, OpenedRun
from toolrooms.gateways.schemas import Schema, wire_schema
from toolrooms.world.reply import WireEvent, WireReply
from toolrooms.world.runs.run import RunRecord


def _body(name: str, media: str = "application/json") -> dict[str, Any]:
    return {"content": {media: {"schema": {"$ref": f"#/components/schemas/{name}"}}}}


def _replies(*statuses: int) -> dict[str, Any]:
    def meaning(status: int) -> str:
        codes = ", ".join(code for code in STATUS if STATUS[code] == status)
        return {200: "It succeeded.", 401: "No valid token."}.get(status, f"error.code: {codes}")

    replies = {str(n): {"description": meaning(n), **_body("Reply")} for n in sorted({*statuses})}
    wait = {"description": "Seconds to wait.", "schema": {"type": "integer"}}
    replies["429"]["headers"] = {"Retry-After": wait}
    return replies


def _runs() -> dict[str, Any]:
    def operation(name: str, summary: str, answer: str, *statuses: int) -> dict[str, Any]:
        answered = {"200": {"description": "It succeeded.", **_body(answer)}}
        responses = answered | _replies(401, 403, 404, 429, *statuses)
        return {"operationId": name, "summary": summary, "responses": responses}

    about = "As an admin, open a run: a visitor that is sealed at a date."
    opening = operation("open_run", about, "OpenedRun", 400, 413)
    return {
        "/v1/runs": {"post": opening | {"requestBody": {"required": True, **_body("NewRun")}}},
        "/v1/runs/{id}": {
            "parameters": [
                {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
            ],
            "get": operation("read_run", "A run's calls and forecast so far.", "Run"),
            "delete": operation("end_run", "End a run, and take its last record.", "Run"),
        },
    }


def describe(command: Schema) -> dict[str, Any]:
    traceparent = {
        "name": "traceparent",
        "in": "header",
        "description": "A W3C trace to continue.",
        "schema": {"type": "string"},
    }
    run = {
        "operationId": "command",
        "summary": "Run one command as the token's entity.",
        "parameters": [traceparent],
        "requestBody": {"required": True, **_body("Command")},
        "responses": _replies(200, 401, *STATUS.values()),
    }
    stream = {
        "description": "Server-sent events. Each `data:` line is one Event.",
        **_body("Event", "text/event-stream"),
    }
    events = {
        "operationId": "events",
        "summary": "Stream what the entity hears, beginning with what is unread.",
        "responses": {"200": stream, **_replies(401, 403, 429)},
    }
    health = {
        "operationId": "health",
        "summary": "See that the server is up.",
        "security": [],
        "responses": {
            "200": {"description": "It is up.", **_body("Health")},
            "503": {"description": "It cannot write to its store.", **_body("Health")},
        },
    }
    healthy = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}, "world": {"type": "string"}},
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Toolrooms",
            "version": version("toolrooms"),
            "description": "The same token opens the MCP servers at /mcp and /mcp/rooms/ROOM.",
        },
        "security": [{"token": []}],
        "paths": {
            "/v1/command": {"post": run},
            "/v1/events": {"get": events},
            **_runs(),
            "/healthz": {"get": health},
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {
                "Command": command,
                "Reply": wire_schema(WireReply),
                "Event": wire_schema(WireEvent),
                "Health": healthy,
                "NewRun": NewRun.model_json_schema(),
                "OpenedRun": wire_schema(OpenedRun),
                "Run": wire_schema(RunRecord),
            },
        },
    }
