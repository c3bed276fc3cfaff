"""`connect resources|read|prompts`, and the links that `read N` opens."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from engine.failures import NotFound, Rejected, TooLarge, Usage
from engine.reading.page import Page
from engine.text import one_line, shorten, suggestion
from macros.connectors.arguments import read_arguments
from macros.connectors.calls import answer_from, send
from macros.connectors.connectors import Connectors, admit
from macros.connectors.results import MAX_LINKS, Answer, Image, Link, Tool
from macros.connectors.tool_list import ToolList, words_and_rest
from world.call import Call
from world.dispatch.placeholders import Given
from world.results.pages import PageArgs, PageView, show_asked
from world.spec import Dating
from world.state.entity import Finding, LastSearch
from world.verb import Args, Text, Verb, Word, verb
from world.view import Line, Result

MAX_PAGES = 200
MAX_RESOURCE_CHARS = 1_000_000


class Resource(BaseModel, defer_build=True):
    uri: str
    name: str
    description: str
    mime_type: str


class ResourceList(Result):
    connector: str
    resources: list[Resource]
    templates: list[Resource]
    """Addresses with `{blanks}` to fill in."""
    capped: bool

    def lines(self) -> Sequence[Line]:
        lines = []
        numbered = [(f"{n:2}.", one) for n, one in enumerate(self.resources, 1)]
        for mark, one in numbered + [("   ", one) for one in self.templates]:
            lines.append(Line(f"{mark} {one.name}  {one.uri}"))
            if one.description:
                lines.append(Line(f"    {one.description}", "dim"))
        if self.capped:
            lines.append(Line(f"It has more than these {MAX_LINKS:,}.", "warn"))
        return lines or [Line(f"{self.connector} offers no resources.")]

    def next_steps(self) -> Sequence[str]:
        steps = ["read 1"] if self.resources else []
        return [*steps, f"connect read {self.connector} URI"] if self.templates else steps


class ResourceView(PageView):
    image: str | None = Field(None, exclude_if=lambda value: not value)
    mime_type: str | None = Field(None, exclude_if=lambda value: not value)
    images: list[Image] = Field([], exclude_if=lambda value: not value)


def _admit(connectors: Connectors, name: str) -> None:
    """A resource or a prompt has no argument for a bound."""
    admit(name, Dating(timeless=connectors.server(name).spec.timeless))


async def _listing(connectors: Connectors, name: str, kind: str) -> list[dict[str, Any]]:
    """`kind` is resources, resource_templates or prompts. It stops once past the limit."""

    async def pages(client: Any, progress: object) -> list[dict[str, Any]]:
        found: list[Any] = []
        offers, cursor = client.server_capabilities, None
        if not (offers.prompts if kind == "prompts" else offers.resources):
            return found
        for _ in range(MAX_PAGES):
            page = await getattr(client, f"list_{kind}")(cursor=cursor)
            found += getattr(page, kind)
            if not (cursor := page.next_cursor) or len(found) > MAX_LINKS:
                return [one.model_dump(mode="json") for one in found[: MAX_LINKS + 1]]
        raise TooLarge(f"its list goes on for more than {MAX_PAGES} pages")

    listed: list[dict[str, Any]] = connectors.secrets(name).redact(
        await send(connectors, name, pages)
    )
    return listed


class ServerArgs(Args):
    name: Word


@verb("connect resources", needs="builder", tool=True)
async def resources(call: Call, args: ServerArgs, connectors: Connectors) -> ResourceList:
    """List the documents that a server offers. read N opens one."""
    _admit(connectors, name := args.name.lower())
    with connectors.asking(name, "resources/list"):
        found = await _listing(connectors, name, "resources")
        try:
            templates = await _listing(connectors, name, "resource_templates")
        except Rejected:  # Many servers do not know the method.
            templates = []

    def entry(one: dict[str, Any]) -> Resource:
        return Resource(
            uri=one.get("uri") or one["uri_template"],
            name=shorten(one_line(one["title"] or one["name"]), 200),
            description=shorten(one_line(one["description"] or ""), 200),
            mime_type=one["mime_type"] or "",
        )

    shown = [entry(one) for one in found[:MAX_LINKS]]
    offer_links(call, connectors, name, [Link(uri=one.uri, name=one.name) for one in shown])
    return ResourceList(
        connector=name,
        resources=shown,
        templates=[entry(one) for one in templates[:MAX_LINKS]],
        capped=max(len(found), len(templates)) > MAX_LINKS,
    )


class ReadArgs(PageArgs):
    name: Word
    uri: Text


@verb("connect read", needs="builder", tool=True)
async def read(call: Call, args: ReadArgs, connectors: Connectors) -> ResourceView:
    """Read one of a server's resources by its address."""
    link = Link(uri=args.uri, name="")
    return await _read(call, connectors, args.name.lower(), link, args)


async def _read(
    call: Call, connectors: Connectors, name: str, link: Link, args: PageArgs
) -> ResourceView:
    _admit(connectors, name)

    async def ask() -> Answer:
        try:
            result = await send(
                connectors, name, lambda client, _: client.read_resource(link.uri), call.session
            )
        except Rejected as refusal:  # The server is well; servers differ on the code for this.
            raise NotFound(f"{name} did not give that resource: {refusal.message}") from None
        return await answer_from(connectors, name, "", result, MAX_RESOURCE_CHARS)

    with connectors.asking(name, "resources/read"):
        answer = await connectors.recorded(name, ["resources/read", link.uri], Answer, ask)
    capped = answer.total_chars > len(answer.text)
    page = Page(
        status="read", url=link.uri, title=link.name, text=answer.text, source=name, capped=capped
    )
    if not page.text:
        page = page.model_copy(update={"status": "empty", "note": "it has no text"})
    view = await show_asked(call, page, args)
    pictures = {"image": answer.image, "mime_type": answer.mime_type, "images": answer.images}
    return ResourceView(**dict(view) | pictures)


def offer_links(call: Call, connectors: Connectors, name: str, links: list[Link]) -> None:
    """Let `read N` open them, for whoever was shown them."""

    async def open_link(call: Call, index: int, args: PageArgs) -> PageView:
        link = links[index]
        try:
            return await _read(call, connectors, name, link, args)
        except NotFound:
            if not link.uri.startswith(("http://", "https://")):
                raise
        return await show_asked(call, await call.tools.reader.read(link.uri), args)

    if links:
        found = tuple(Finding(link.uri, link.name) for link in links)
        call.entity.last_search = LastSearch(call.bound, found, open=open_link)


class PromptList(ToolList):
    def lines(self) -> Sequence[Line]:
        return super().lines() if self.tools else [Line(f"{self.connector} offers no prompts.")]

    def next_steps(self) -> Sequence[str]:
        return [f"connect prompts {self.connector} PROMPT name:value"] if self.tools else ()


async def _prompts(call: Call, given: Given, connectors: Connectors) -> PromptList | Answer:
    name, chosen, rest = words_and_rest(call, given, "prompt")
    if not name:
        raise Usage(f"Usage: {call.verb.usage}")
    _admit(connectors, name)
    with connectors.asking(name, "prompts/get" if chosen else "prompts/list"):
        known = {one["name"]: _as_tool(one) for one in await _listing(connectors, name, "prompts")}
        if not chosen:
            return PromptList(connector=name, tools=list(known.values()))
        if chosen not in known:
            advice = suggestion(chosen, known) or f" Type connect prompts {name}."
            raise NotFound(f"{name} has no prompt {shorten(chosen, 64)}.{advice}")
        values, _ = await read_arguments(call.world, known[chosen], Dating(), rest, {})
        result = await send(
            connectors, name, lambda client, _: client.get_prompt(chosen, values), call.session
        )
        answer = await answer_from(connectors, name, chosen, result)
    offer_links(call, connectors, name, answer.links)
    return answer


def _as_tool(prompt: dict[str, Any]) -> Tool:
    arguments = prompt["arguments"] or []
    known = {
        one["name"]: {"type": "string", "description": one["description"] or ""}
        for one in arguments
    }
    needed = [one["name"] for one in arguments if one["required"]]
    return Tool(
        name=prompt["name"],
        description=prompt["description"] or "",
        input_schema={"type": "object", "properties": known, "required": needed},
        read_only=True,
    )


prompts = Verb(
    "connect prompts",
    _prompts,
    "List a server's prompts, or fill one in with name:value words.",
    needs="builder",
    tool=True,
    private=True,
    parts={"connectors": Connectors},
    schema={
        "type": "object",
        "properties": {
            "server": {"type": "string", "description": "A name from connect list."},
            "prompt": {"type": "string", "description": "Leave it out to list them."},
            "arguments": {"type": "object", "description": "One JSON object, or name:value words."},
        },
        "required": ["server"],
        "additionalProperties": False,
    },
    syntax="<server> [<prompt>] [<arguments>]",
)

VERBS = (resources, read, prompts)
