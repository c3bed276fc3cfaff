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
_HOW = "Type your name, or a new one. In one line:\ncreate NAME PASSWORD, or connect NAME PASSWORD."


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
    tell(connection, f"{world.layout.spec.name}, a Toolrooms world.\n{_HOW}")
    for _ in range(MAX_ATTEMPTS):
        try:
            if entered := await _attempt(connection, world):
                return entered
        except Failure as failure:
            tell(connection, failure.message)
    tell(connection, _GIVING_UP)
    raise EOFError


async def _attempt(connection: TelnetConnection, world: World) -> tuple[Entity, bool] | None:
    match (await ask(connection, "Name: ")).strip().split(None, 2):
        case []:
            return None
        case [word] if word.lower() == "quit":
            raise EOFError
        case [how, name, password] if how.lower() in ("create", "connect"):
            new = how.lower() == "create"
        case [name] if name.lower() not in ("create", "connect", "help"):
            new = name.lower() not in world.entities
            if new:
                world.accounts.check_name(name)
                tell(connection, f"{name} is new here. Choose a password of 8 characters or more.")
                password = await _new_password(connection)
            else:
                password = await ask(connection, "Password: ", secret=True)
        case _:
            raise Usage(_HOW)
    enter = world.accounts.sign_up if new else world.accounts.log_in
    attributes = {"toolrooms.door": "telnet"}
    with world.tools.telemetry.span("create" if new else "connect", attributes, SpanKind.SERVER):
        return await enter(name, password, connection.address), new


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
