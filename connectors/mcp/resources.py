"""`connect resources|read|prompts`, and the links that `read N` opens."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from toolrooms.connectors.arguments import read_arguments
from toolrooms.connectors.connectors import Connectors, admit
from toolrooms.connectors.editing import ConnectorArgs
from toolrooms.connectors.mcp.answers import ResourceLink, ToolAnswer
from toolrooms.connectors.mcp.calls import answer_from, send
from toolrooms.connectors.mcp.listings import (
    MAX_ENTRIES,
    PROMPTS,
    RESOURCES,
    TEMPLATES,
    Listing,
    Resource,
)
from toolrooms.connectors.results import Image, absent
from toolrooms.connectors.tool_list import ToolList, words_and_rest, words_schema
from toolrooms.engine.failures import NotFound, Rejected, Usage
from toolrooms.engine.hosts import is_http
from toolrooms.engine.reading.page import Page
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.rooms.search.pages import PageArgs, PageView, show_asked
from toolrooms.world.spec.connectors import Dating
from toolrooms.world.state.entity import LastSearch, ShownHit
from toolrooms.world.verb import Text, Verb, Word, verb
from toolrooms.world.view import Line, Result

MAX_RESOURCE_CHARS = 1_000_000

T = TypeVar("T", bound=BaseModel)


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
            lines.append(Line(f"It has more than these {MAX_ENTRIES:,}.", "warn"))
        return lines or [Line(f"{self.connector} offers no resources.")]

    def next_steps(self) -> Sequence[str]:
        steps = ["read 1"] if self.resources else []
        return [*steps, f"connect read {self.connector} URI"] if self.templates else steps

    def is_bulky(self) -> bool:
        return True


class ResourceView(PageView):
    image: str | None = Field(None, exclude_if=absent)
    mime_type: str | None = Field(None, exclude_if=absent)
    images: list[Image] = Field([], exclude_if=absent)

    def is_bulky(self) -> bool:
        return True


def _admit(connectors: Connectors, name: str) -> None:
    """A resource or a prompt has no argument for a bound."""
    admit(name, Dating(timeless=connectors.server(name).spec.timeless))


async def _listed(connectors: Connectors, name: str, listing: Listing[T]) -> list[T]:
    async def ask(client: Any, progress: object) -> list[T]:
        offers = client.server_capabilities
        if not (offers.prompts if listing is PROMPTS else offers.resources):
            return []
        return await listing.of(client, connectors.secrets(name), connectors.world.tools.workers)

    return await send(connectors, name, ask)


@verb("connect resources", needs="builder", tool=True)
async def resources(call: Call, args: ConnectorArgs, connectors: Connectors) -> ResourceList:
    """List the documents that a server offers. read N opens one."""
    _admit(connectors, name := args.name.lower())
    with connectors.asking(name, "resources/list"):
        found = await _listed(connectors, name, RESOURCES)
        try:
            templates = await _listed(connectors, name, TEMPLATES)
        except Rejected:  # Many servers do not know the method.
            templates = []

    shown = found[:MAX_ENTRIES]
    offer_links(call, connectors, name, [ResourceLink(uri=one.uri, name=one.name) for one in shown])
    return ResourceList(
        connector=name,
        resources=shown,
        templates=templates[:MAX_ENTRIES],
        capped=max(len(found), len(templates)) > MAX_ENTRIES,
    )


class ResourceArgs(PageArgs):
    name: Word
    uri: Text


@verb("connect read", needs="builder", tool=True)
async def read(call: Call, args: ResourceArgs, connectors: Connectors) -> ResourceView:
    """Read one of a server's resources by its address."""
    link = ResourceLink(uri=args.uri, name="")
    return await _read(call, connectors, args.name.lower(), link, args)


async def _read(
    call: Call, connectors: Connectors, name: str, link: ResourceLink, args: PageArgs
) -> ResourceView:
    _admit(connectors, name)

    async def ask() -> ToolAnswer:
        try:
            result = await send(
                connectors, name, lambda client, _: client.read_resource(link.uri), call.session
            )
        except Rejected as refusal:  # The server is well; servers differ on the code for this.
            raise NotFound(f"{name} did not give that resource: {refusal.message}") from None
        return await answer_from(connectors, name, "", result, MAX_RESOURCE_CHARS)

    with connectors.asking(name, "resources/read"):
        answer = await connectors.recorded(name, ["resources/read", link.uri], ToolAnswer, ask)
    capped = answer.total_chars > len(answer.text)
    page = Page(
        status="read", url=link.uri, title=link.name, text=answer.text, source=name, capped=capped
    )
    if not page.text:
        page = page.model_copy(update={"status": "empty", "note": "it has no text"})
    view = await show_asked(call, page, args)
    pictures = {"image": answer.image, "mime_type": answer.mime_type, "images": answer.images}
    return ResourceView(**dict(view) | pictures)


def offer_links(call: Call, connectors: Connectors, name: str, links: list[ResourceLink]) -> None:
    """Let `read N` open them, for whoever was shown them."""

    async def open_link(call: Call, index: int, args: PageArgs) -> PageView:
        link = links[index]
        try:
            return await _read(call, connectors, name, link, args)
        except NotFound:
            if not is_http(link.uri):
                raise
        return await show_asked(call, await call.tools.reader.read(link.uri), args)

    if links:
        found = tuple(ShownHit(link.uri, link.name, needs=call.used) for link in links)
        call.entity.last_search = LastSearch(call.bound, found, open=call.while_allowed(open_link))


class PromptList(ToolList):
    def lines(self) -> Sequence[Line]:
        return super().lines() if self.tools else [Line(f"{self.connector} offers no prompts.")]

    def next_steps(self) -> Sequence[str]:
        return [f"connect prompts {self.connector} PROMPT name:value"] if self.tools else ()


async def _prompts(call: Call, given: Given, connectors: Connectors) -> PromptList | ToolAnswer:
    name, chosen, rest = words_and_rest(call, given, "prompt")
    if not name:
        raise Usage(f"Usage: {call.verb.usage}")
    _admit(connectors, name)
    with connectors.asking(name, "prompts/get" if chosen else "prompts/list"):
        known = {one.name: one for one in await _listed(connectors, name, PROMPTS)}
        if not chosen:
            return await PromptList.of(call, name, list(known.values()))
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


prompts = Verb(
    "connect prompts",
    _prompts,
    "List a server's prompts, or fill one in with name:value words.",
    needs="builder",
    tool=True,
    private=True,
    parts={"connectors": Connectors},
    schema=words_schema("prompt", "Leave it out to list them."),
    syntax="<server> [<prompt>] [<arguments>]",
)

VERBS = (resources, read, prompts)
