"""The idea kits: `ground`, `audit`, and the `idea` family."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, Field

from toolrooms.engine.failures import Denied, Failure, NotFound, RateLimited
from toolrooms.engine.research import lanes
from toolrooms.engine.scope import current, within
from toolrooms.engine.text import shorten
from toolrooms.world.call import Call
from toolrooms.world.reply import Event
from toolrooms.world.rooms.research.replies import AuditReport, GroundingReport, Report
from toolrooms.world.rooms.research.verbs import Question, number_sources
from toolrooms.world.state import ideas
from toolrooms.world.verb import Args, Number, Verb, verb
from toolrooms.world.view import Line, Result, table

ADVICE_WAIT_SECONDS = 5.0
LISTED = 30

IdeaNumber = Annotated[int | None, Field(description="Keep the result with this idea of yours.")]


def _visible(call: Call, number: int) -> dict[str, Any] | None:
    record = ideas.get(call.world.store, number)
    return None if record is None or call.world.hides(call.entity, record.get("lock")) else record


def _record(call: Call, number: int) -> dict[str, Any]:
    if record := _visible(call, number):
        return record
    raise NotFound(f"There is no idea {number}.")


def _check_owner(call: Call, number: int | None) -> None:
    if number is not None:
        author = _record(call, number)["author"]
        if author != call.entity.name and not call.may("admin"):
            raise Denied(f"Idea {number} is {author}'s.")


async def _keep(call: Call, number: int | None, lane: ideas.Lane, report: Report) -> None:
    if number is not None:
        as_of = call.bound or call.world.clock.now()
        await ideas.attach(call.world.store, number, lane, report.model_dump(mode="json"), as_of)


class GroundArgs(Args):
    query: Question
    intent: lanes.Intent = Field("explore", description="related_work, survey, lookup or explore.")
    idea: IdeaNumber = None


@verb("ground", tool=True, safe=True)
async def ground(call: Call, args: GroundArgs) -> GroundingReport:
    """Read up on a topic and get a short digest with numbered sources. Needs a model."""
    _check_owner(call, args.idea)
    digest = await lanes.ground(call.tools, args.query, args.intent)
    report = GroundingReport(**dict(digest)).or_failure()
    number_sources(call, report.sources)
    await _keep(call, args.idea, "grounding", report)
    return report


class AuditArgs(Args):
    hypothesis: Question
    idea: IdeaNumber = None


@verb("audit", tool=True, safe=True)
async def audit(call: Call, args: AuditArgs) -> AuditReport:
    """Search afresh for prior art, and judge whether a hypothesis is new. Needs a model."""
    _check_owner(call, args.idea)
    report = AuditReport(**dict(await lanes.audit(call.tools, args.hypothesis))).or_failure()
    number_sources(call, report.sources)
    await _keep(call, args.idea, "related_work", report)
    return report


class Idea(Result):
    id: int
    author: str
    text: str
    added: datetime
    grounding: GroundingReport | None
    related_work: AuditReport | None
    note: str = ""

    def lines(self) -> Sequence[Line]:
        lines = [Line(f"Idea {self.id}, by {self.author}", "title"), Line(self.text)]
        for label, report in (("Grounding", self.grounding), ("Related work", self.related_work)):
            lines += (
                [Line(f"{label}:"), *report.lines()] if report else [Line(f"{label}: none.", "dim")]
            )
        return [*lines, Line(self.note, "warn")] if self.note else lines


def _idea(call: Call, number: int, note: str = "") -> Idea:
    record = _record(call, number)

    def report(lane: ideas.Lane) -> Any:
        kept = record.get(lane)
        return kept["report"] if kept and not (call.bound and kept["as_of"] > call.bound) else None

    reports = {"grounding": report("grounding"), "related_work": report("related_work")}
    return Idea.model_validate(record | reports | {"note": note})


class IdeaArgs(Args):
    text: Question


@verb("idea add", tool=True, changes=True)
async def add(call: Call, args: IdeaArgs) -> Idea:
    """Keep an idea in the world."""
    world, author = call.world, call.entity
    number = await ideas.add(
        world.store, author.name, args.text, world.clock.now(), author.timelock
    )
    return _idea(call, number)


async def _add_and_audit(call: Call, args: IdeaArgs) -> Result:
    """The idea is stored first, so nothing that happens to the audit can stop it."""
    idea = await add.handler(call, args)
    assert isinstance(idea, Idea)
    advice = call.tools.in_background(_advise(call, idea))
    await asyncio.wait([advice], timeout=ADVICE_WAIT_SECONDS)
    if advice.done():
        return _idea(call, idea.id, advice.result())

    def announce(done: "asyncio.Task[str]") -> None:
        if not done.cancelled():
            text = f"Idea {idea.id}: {done.result()}"
            call.world.notify(call.entity, Event("idea", text, {"id": idea.id}))

    advice.add_done_callback(announce)
    return _idea(call, idea.id, "It is being audited; you will be told the result.")


async def _advise(call: Call, idea: Idea) -> str:
    with within(trouble=[], on_progress=None, carry_on=None):
        try:
            await call.tools.chat.prepare()
            try:
                current().charge()
            except RateLimited as limit:
                await call.world.clock.sleep((limit.retry_after or 0) + 0.001)
            report = AuditReport(**dict(await lanes.audit(call.tools, idea.text)))
            await _keep(call, idea.id, "related_work", report)
        except Failure as failure:
            return f"It was not audited. {failure.message}"
        return f"The audit's verdict is {report.verdict}. That is only advice."


class ShowArgs(Args):
    number: Number


@verb("idea show", tool=True)
async def show(call: Call, args: ShowArgs) -> Idea:
    """See an idea with its grounding and its related work. A time lock hides later ones."""
    return _idea(call, args.number)


class IdeaList(BaseModel):
    id: int
    author: str
    text: str
    verdict: str


class Ideas(Result):
    ideas: list[IdeaList]
    has_older: bool = Field(False, exclude=True)

    def lines(self) -> Sequence[Line]:
        rows = [(str(i.id), i.author, i.verdict, shorten(i.text, 70)) for i in self.ideas]
        return table(("Idea", "By", "Audit", "Text"), rows) if rows else [Line("No ideas yet.")]

    def next_steps(self) -> Sequence[str]:
        return ["more"] if self.has_older else []


async def _listing(call: Call, newest: int) -> Ideas:
    visible = (number for number in range(newest, 0, -1) if _visible(call, number))
    shown = [_idea(call, number) for number in islice(visible, LISTED)]
    if older := next(visible, 0):
        call.continue_with(partial(_listing, newest=older))
    listed = [IdeaList(**dict(i), verdict=getattr(i.related_work, "verdict", "")) for i in shown]
    return Ideas(ideas=listed, has_older=older > 0)


@verb("idea list", tool=True)
async def list_(call: Call, args: Args) -> Ideas:
    """List the world's ideas, newest first."""
    return await _listing(call, ideas.count(call.world.store))


def ground_commands() -> list[Verb]:
    return [ground]


def audit_commands() -> list[Verb]:
    return [audit]


def idea_commands(audit: bool = False) -> list[Verb]:
    """With `audit: true`, every new idea is audited, as advice."""
    return [replace(add, handler=_add_and_audit) if audit else add, list_, show]
