"""`approvals`, `approve` and `deny`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.text import OneLine
from toolrooms.world.approvals.approval import Approval, ApprovalState, exactly
from toolrooms.world.approvals.approvals import Approvals
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.state.entity import Role
from toolrooms.world.verb import Args, Number, Positional, verb
from toolrooms.world.view import Buttons, Card, Line, Result, View

LISTED = 20


class HeldCall(BaseModel, defer_build=True):
    number: int
    state: ApprovalState
    agent: str
    asker: str
    room: str
    call: str
    arguments: dict[str, Any] | None
    """None where the reader did not give them, and may not decide."""
    needs: Role
    asked: datetime
    judge: str
    outcome: str
    yours_to_decide: bool

    def lines(self) -> list[Line]:
        asker = f", for {self.asker}," if self.asker else ""
        state = f"waiting for the {self.needs} role" if self.state == "waiting" else self.state
        if self.judge and self.state not in ("approved", "denied"):
            state += f", approved by {self.judge}"
        lines = [
            Line(f"Approval {self.number}: {self.agent}{asker} asks to run {self.call}"),
            Line(f"In {self.room}, {show(self.asked)}; {state}.", "dim"),
        ]
        for name, value in (self.arguments or {}).items():
            lines.append(Line(f"  {exactly(name)}: {exactly(value)}", "verbatim"))
        return [*lines, *map(Line, self.outcome.splitlines())]

    def choices(self) -> list[tuple[str, str]]:
        both = [("Approve", f"approve {self.number}"), ("Deny", f"deny {self.number}")]
        return both if self.yours_to_decide else []


class HeldCalls(Result):
    approvals: list[HeldCall]
    next: str = ""

    def lines(self) -> Sequence[Line]:
        lines = []
        for one in self.approvals:
            lines += one.lines()
            if typed := " | ".join(line for _, line in one.choices()):
                lines.append(Line(typed, "dim"))
        return lines or [Line("No call waits for approval.")]

    def as_views(self) -> Sequence[View]:
        cards = [Card([*one.lines(), Buttons(one.choices())]) for one in self.approvals]
        return cards or self.lines()

    def next_steps(self) -> Sequence[str]:
        return [self.next] if self.next else []

    def is_bulky(self) -> bool:
        return len(self.approvals) > 1  # Each may have 65,536 characters of arguments.


def _is_own(call: Call, approval: Approval) -> bool:
    room = call.world.layout.rooms.get(approval.room)
    mine = not approval.cause and approval.agent == call.entity.name
    return mine and room is not None and call.may_enter(room)


def _may_read(call: Call, approval: Approval) -> bool:
    made_under = approval.standing.bound
    if call.bound and (made_under is None or made_under > call.bound):
        return False
    return approval.is_for(call.entity, call.world) or _is_own(call, approval)


def _view(call: Call, approval: Approval) -> HeldCall:
    judges = approval.is_for(call.entity, call.world)
    return HeldCall(
        **dict(approval) | {"arguments": approval.arguments if judges or approval.verb else None},
        agent=approval.agent,
        call=approval.title,
        yours_to_decide=judges and approval.state == "waiting",
    )


def _numbered(call: Call, approvals: Approvals, number: int) -> Approval:
    typed_directly(call)
    approval = approvals.get(number)
    if approval is None or not _may_read(call, approval):
        raise NotFound(f"There is no approval {number} for you. Type approvals for a list.")
    return approval


class ApprovalsArgs(Args):
    number: Annotated[int | None, Positional(rest=False)] = Field(
        None, description="One approval, even if it has been decided."
    )
    page: int = Field(1, ge=1)


@verb("approvals", anytime=True)
async def list_(call: Call, args: ApprovalsArgs, approvals: Approvals) -> HeldCalls:
    """Show the agents' calls that wait for you, with their exact arguments, or your own."""
    if args.number is not None:
        return HeldCalls(approvals=[_view(call, _numbered(call, approvals, args.number))])
    typed_directly(call)
    found = [one for one in approvals.open.values() if _may_read(call, one)]
    end = args.page * LISTED
    return HeldCalls(
        approvals=[_view(call, one) for one in found[end - LISTED : end]],
        next=f"approvals page:{args.page + 1}" if end < len(found) else "",
    )


class ApproveArgs(Args):
    number: Number


def _to_decide(call: Call, approvals: Approvals, number: int) -> Approval:
    if call.entity.kind != "person":
        raise Denied("Only a person can approve or deny a call.")
    approval = _numbered(call, approvals, number)
    if approval.state != "waiting":
        raise Denied(f"Approval {number} is already {approval.state}.")
    return approval


def _may_approve(call: Call, approval: Approval) -> bool:
    """A program must not agree to what it asked for, itself or through a resident.

    Every token of the account counts, since one token can make another.
    """
    if call.session.credential is None:
        return not call.session.by_program
    tokens = call.world.accounts.credentials.tokens(call.entity)
    asked_by_token = approval.standing.token in {one.digest for one in tokens}
    return not asked_by_token


@verb("approve", needs="builder", changes=True)
async def approve(call: Call, args: ApproveArgs, approvals: Approvals) -> HeldCalls:
    """Let a held call run once, with the arguments that approvals shows."""
    approval = _to_decide(call, approvals, args.number)
    if not _may_approve(call, approval):
        raise Denied("A program cannot approve its own call. Log in with your password to do that.")
    approval = await approvals.approve(approval, call.entity)
    return HeldCalls(approvals=[_view(call, approval)])


class DenyArgs(ApproveArgs):
    reason: Annotated[OneLine, Positional(rest=True), Field(max_length=2000)] = ""


@verb("deny", needs="builder", changes=True)
async def deny(call: Call, args: DenyArgs, approvals: Approvals) -> HeldCalls:
    """Refuse a held call. The agent is told your reason."""
    approval = _to_decide(call, approvals, args.number)
    return HeldCalls(
        approvals=[_view(call, await approvals.deny(approval, call.entity, args.reason))]
    )


VERBS = (list_, approve, deny)
