"""Invitations to make an account. For a room's members, see `inviting.py`."""

from collections.abc import Sequence

from pydantic import Field

from toolrooms.engine.bounds import show
from toolrooms.world.accounts.invitations import LIFETIME, SignUpInvitation
from toolrooms.world.accounts.rights import expiry
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.state.entity import Role
from toolrooms.world.verb import Args, Word, verb
from toolrooms.world.view import Line, Result, Said, table


class InvitationArgs(Args):
    name: Word = Field("", description="The name that it is for. Without one, its holder chooses.")
    role: Role = "player"
    expires: str = Field(LIFETIME, description="When it stops working, as in 30m, 12h or 7d.")


class NewInvitation(Result):
    invitation: SignUpInvitation
    code: str

    def lines(self) -> Sequence[Line]:
        one = self.invitation
        about = f"Invitation {one.id} makes one {one.role} account"
        named = f", {one.name}," if one.name else ""
        until = f"until {show(one.expires)}. Copy it now: it is shown only once."
        return [Line(f"{about}{named} {until}"), Line(self.code)]


@verb("invitation new", needs="admin", changes=True)
async def new(call: Call, args: InvitationArgs) -> NewInvitation:
    """Make a code with which one person makes an account, on telnet or the page."""
    typed_directly(call)
    expires = expiry(call.world.clock, args.expires)
    invitations = call.world.accounts.invitations
    code, made = await invitations.issue(args.name, args.role, expires, by=call.entity.id)
    return NewInvitation(invitation=made, code=code)


class InvitationList(Result):
    invitations: list[SignUpInvitation]

    def lines(self) -> Sequence[Line]:
        rows = [
            (one.id, one.name or "(any)", one.role, show(one.expires), one.by or "(operator)")
            for one in self.invitations
        ]
        headers = ("Id", "For", "Role", "Until", "By")
        return table(headers, rows) if rows else [Line("No open invitations.")]


@verb("invitation list", needs="admin")
async def list_(call: Call, args: Args) -> InvitationList:
    """List the invitations that can still be used, without their codes."""
    return InvitationList(invitations=call.world.accounts.invitations.open())


class OneInvitationArgs(Args):
    id: Word


@verb("invitation revoke", needs="admin", private=True, changes=True, destructive=True)
async def revoke(call: Call, args: OneInvitationArgs) -> Said:
    """Revoke an invitation by its id, its code or the name that it is for."""
    revoked = await call.world.accounts.invitations.revoke(args.id)
    return Said(text=f"Revoked: {', '.join(one.id for one in revoked)}.")


VERBS = (new, list_, revoke)
