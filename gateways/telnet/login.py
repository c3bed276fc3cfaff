"""The dialogue from `Name: ` to an account."""

from opentelemetry.trace import SpanKind

from toolrooms.engine.failures import Failure, TooLarge, Usage
from toolrooms.gateways.telnet.connection import TelnetConnection
from toolrooms.gateways.telnet.editor import TOO_LONG
from toolrooms.gateways.telnet.paint import Style, paint
from toolrooms.world.accounts.accounts import check_password
from toolrooms.world.state.entity import Entity
from toolrooms.world.view import Line
from toolrooms.world.world import World

MAX_ATTEMPTS = 10
_GIVING_UP = "Too many attempts. Goodbye."
_HOW = {
    "open": "Type your name, or a new one. In one line:\n"
    "create NAME PASSWORD, or connect NAME PASSWORD.",
    "invite": "Type your name, or a new one if you have an invitation. In one line:\n"
    "INVITATION create NAME PASSWORD, or connect NAME PASSWORD.",
    "closed": "Type your name. In one line: connect NAME PASSWORD.",
}


async def ask(connection: TelnetConnection, prompt: str, *, secret: bool = False) -> str:
    line = await connection.read_line(prompt, secret=secret)
    if line is None:
        raise TooLarge(TOO_LONG)
    return line


def tell(connection: TelnetConnection, text: str) -> None:
    connection.send(paint([Line(text)], Style(connection.columns and max(connection.columns, 20))))


async def log_in(connection: TelnetConnection, world: World) -> tuple[Entity, bool]:
    """The account, and whether it is new.

    Raises EOFError if the person leaves or runs out of attempts.
    """
    tell(connection, f"{world.layout.spec.name}, a Toolrooms world.\n{_HOW[world.accounts.signup]}")
    known = ""  # Its password is asked for again, since a retry at `Name: ` would be echoed.
    for _ in range(MAX_ATTEMPTS):
        try:
            line = known or (await ask(connection, "Name: ")).strip()
            known = line if line.lower() in world.entities else ""
            if entered := await _attempt(connection, world, line):
                return entered
            known = ""
        except Failure as failure:
            advice = " Try again, or press Enter for another name." if known else ""
            tell(connection, failure.message + advice)
    tell(connection, _GIVING_UP)
    raise EOFError


async def _attempt(
    connection: TelnetConnection, world: World, line: str
) -> tuple[Entity, bool] | None:
    accounts, code = world.accounts, ""
    if line.startswith("tr_") and len(words := line.split(None, 1)) == 2:
        code, line = words
    match line.split(None, 2):
        case []:
            return None
        case [word] if word.lower() == "quit":
            raise EOFError
        case [how, name, password] if how.lower() in ("create", "connect"):
            new = how.lower() == "create"
        case [name] if name.lower() in world.entities:
            new, password = False, await ask(connection, "Password: ", secret=True)
            if not password.strip():
                return None
        case [word] if word.startswith("tr_") and len(word) > 24:
            raise Usage("Type the name that you want first. You are then asked for the invitation.")
        case [name] if name.lower() not in ("create", "connect", "help"):
            if (needed := accounts.why_invitation_needed(name)) and not code:
                tell(connection, f"{needed} Paste yours, or press Enter.")
                code = await ask(connection, "Invitation: ", secret=True)
            accounts.invitation_for(name, code)
            tell(connection, f"{name} is new here. Choose a password of 8 characters or more.")
            new, password = True, await _new_password(connection)
        case _:
            raise Usage(_HOW[accounts.signup])
    attributes = {"toolrooms.door": "telnet"}
    with world.tools.telemetry.span("create" if new else "connect", attributes, SpanKind.SERVER):
        if new:
            return await accounts.sign_up(name, password, connection.address, code), True
        return await accounts.log_in(name, password, connection.address), False


async def _new_password(connection: TelnetConnection) -> str:
    """A refused one is asked for again, hidden: at `Name: `, the next try would be echoed."""
    for _ in range(MAX_ATTEMPTS):
        password = (await ask(connection, "Password: ", secret=True)).strip()
        if not password:
            raise Usage("No account was made.")
        try:
            check_password(password)
            if password == (await ask(connection, "Password again: ", secret=True)).strip():
                return password
            raise Usage("The two did not match.")
        except Failure as failure:
            tell(connection, f"{failure.message} Try again, or press Enter for another name.")
    tell(connection, _GIVING_UP)
    raise EOFError
