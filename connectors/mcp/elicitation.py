"""A server's question, put to a person one field at a time."""

import asyncio
from typing import Any

from toolrooms.engine.failures import Failure
from toolrooms.engine.text import clean, one_line, shorten
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.schema_arguments import Schema
from toolrooms.world.session import Session

MAX_FIELDS = 20
TRIES = 3
DECLINED: dict[str, Any] = {"action": "decline"}


async def ask_person(person: Session, connector: str, question: dict[str, Any]) -> dict[str, Any]:
    """The result of `elicitation/create`, from its parameters."""
    schema = question.get("requestedSchema", {})
    fields = schema_arguments.properties(schema)
    opening = f"The connector {connector} asks: {shorten(one_line(question['message']), 1000)}\r\n"
    try:
        if len(fields) > MAX_FIELDS:
            return DECLINED
        if not fields:
            page = one_line(question.get("url", ""))[:2000]
            prompt = f"Open {page} if you agree. Done?" if page else "Agree?"
            if (await person.ask(f"{opening}{prompt} (yes/no) ")).strip().lower() in ("y", "yes"):
                return {"action": "accept"} if page else {"action": "accept", "content": {}}
            return DECLINED
        content, opening = {}, f"{opening}Type .abort to decline.\r\n"
        for name, field in fields.items():
            needed = name in schema_arguments.required(schema)
            if (value := await _value(person, opening, name, field, needed)) is not None:
                content[name] = value
            opening = ""
        return {"action": "accept", "content": content}
    except Failure:
        return DECLINED


async def _value(person: Session, opening: str, name: str, field: Schema, needed: bool) -> Any:
    label = str(field.get("title") or name)
    prompt = shorten(one_line(f"{label} {schema_arguments.described(field, field)}"), 600)
    for _ in range(TRIES):
        typed = clean(await person.ask(f"{opening}{prompt}: ")).strip()
        if typed == ".abort":
            break
        if not typed and (not needed or "default" in field):
            return field.get("default")
        value = {name: schema_arguments.typed(typed, field, field)} if typed else {}
        wanted = {"properties": {name: _without_patterns(field)}, "required": [name]}
        try:
            return (await asyncio.to_thread(schema_arguments.checked, value, wanted))[name]
        except Failure as wrong:
            opening = f"{one_line(wrong.message)}\r\n"
    raise Failure("declined")


def _without_patterns(node: Any) -> Any:
    """A pattern could stall the event loop, and the server checks its own."""
    if isinstance(node, dict):
        return {k: _without_patterns(v) for k, v in node.items() if not k.startswith("pattern")}
    return [_without_patterns(item) for item in node] if isinstance(node, list) else node
