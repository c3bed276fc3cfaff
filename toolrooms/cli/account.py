"""`toolrooms account`: through the server if it is running, else straight in its store."""

import sys
from getpass import getpass
from pathlib import Path
from typing import Annotated, Any

import typer

from toolrooms.cli.flags import DataFlag, new_app
from toolrooms.engine.failures import Usage
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.text import clean, saved_text
from toolrooms.gateways.operator import orders
from toolrooms.gateways.operator.delivery import deliver
from toolrooms.world.accounts.invitations import LIFETIME

PasswordFlag = Annotated[
    str | None,
    typer.Option(help="Other users can see this. Without it: a prompt, or standard input."),
]

app = new_app()


@app.callback()
def account() -> None:
    """Manage the accounts in a data folder, whether or not its server is running."""


@app.command()
def add(
    name: str,
    agent: Annotated[bool, typer.Option("--agent", help="An agent, with no password.")] = False,
    role: Annotated[str, typer.Option(help="player, builder or admin.")] = "player",
    password: PasswordFlag = None,
    data: DataFlag = None,
) -> None:
    """Make an account."""
    if password is None and not agent:
        password = _ask_password()
    _give(data, orders.add, name=name, role=role.lower(), agent=agent, password=password)


@app.command()
def invite(
    name: Annotated[str, typer.Argument(help="The name it is for; else its holder chooses.")] = "",
    role: Annotated[str, typer.Option(help="player, builder or admin.")] = "player",
    expires: Annotated[str, typer.Option(help="When it stops working: 30m, 12h, 7d.")] = LIFETIME,
    listed: Annotated[bool, typer.Option("--list", help="List the open invitations.")] = False,
    revoke: Annotated[str | None, typer.Option(help="Revoke an id, code or name.")] = None,
    data: DataFlag = None,
) -> None:
    """Print a code with which one person makes an account, and nothing else."""
    if bool(name) + listed + (revoke is not None) > 1:
        raise Usage("Give only one of a name, --list and --revoke.")
    if revoke is not None:
        _give(data, orders.revoke_invitation, which=revoke)
    elif listed:
        _give(data, orders.list_invitations)
    else:
        _give(data, orders.invite, name=name, role=role.lower(), expires=expires)


@app.command()
def remove(name: str, data: DataFlag = None) -> None:
    """Delete an account for good, with its tokens, mail and macros. The name becomes free."""
    _give(data, orders.remove, name=name)


@app.command("list")
def list_(data: DataFlag = None) -> None:
    """List the accounts."""
    _give(data, orders.list_)


@app.command()
def grant(name: str, right: str, data: DataFlag = None) -> None:
    """Give a role, or the gate world.code or shell.exec."""
    _give(data, orders.grant, name=name, right=right)


@app.command()
def revoke(name: str, gate: str, data: DataFlag = None) -> None:
    """Take a gate away."""
    _give(data, orders.revoke, name=name, gate=gate)


@app.command()
def token(
    name: str,
    label: Annotated[str, typer.Option(help="A reminder of what it is for.")] = "",
    room: Annotated[str, typer.Option(help="It works only in the room with this id.")] = "",
    readonly: Annotated[bool, typer.Option("--readonly", help="It can change nothing.")] = False,
    expires: Annotated[str, typer.Option(help="When it stops working: 30m, 12h, 7d.")] = "",
    listed: Annotated[bool, typer.Option("--list", help="List the account's tokens.")] = False,
    revoke: Annotated[str | None, typer.Option(help="Revoke an id, label, secret or all.")] = None,
    data: DataFlag = None,
) -> None:
    """Print a new token, and nothing else. It is shown only once."""
    if bool(label or room or readonly or expires) + listed + (revoke is not None) > 1:
        raise Usage("Give only one of --list, --revoke and a new token's --label and limits.")
    if revoke is not None:
        _give(data, orders.revoke_token, name=name, which=revoke)
    elif listed:
        _give(data, orders.list_tokens, name=name)
    else:
        limits = {"room": room, "readonly": readonly, "expires": expires}
        _give(data, orders.new_token, name=name, label=label, **limits)


@app.command()
def password(name: str, password: PasswordFlag = None, data: DataFlag = None) -> None:
    """Set an account's password, and end its logins. Its tokens stay valid."""
    new = _ask_password() if password is None else password
    _give(data, orders.set_password, name=name, password=new)


@app.command()
def timelock(name: str, date: str, data: DataFlag = None) -> None:
    """Bound an account's tools to a date, or lift that with `off`."""
    _give(data, orders.timelock, name=name, date=date)


def _ask_password() -> str:
    if not sys.stdin.isatty():
        if lines := saved_text(sys.stdin.buffer.read(4096)).strip().splitlines():
            return lines[0].strip()
        raise Usage("Give a password: on standard input, or with --password.")
    try:
        first = getpass("Password: ")
        if first == getpass("Password again: "):
            return first.strip()  # As the login prompt does.
    except EOFError:
        raise Usage("No password was given. Nothing was changed.") from None
    raise Usage("The two did not match. Nothing was changed.")


def _give(data: Path | None, order: orders.Order, **arguments: Any) -> None:
    settings = load_settings(data=data, log_level="warning")
    configure_logging(settings)
    print(clean(deliver(settings, order, arguments)))
