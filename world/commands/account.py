"""One's own account: description, display settings, password, and leaving."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from toolrooms.engine.failures import Interrupted, Usage
from toolrooms.world.call import Call
from toolrooms.world.commands.tokens import Token, TokenList, own_tokens
from toolrooms.world.verb import Args, Text, Word, verb
from toolrooms.world.view import Line, Result, Said

WIDTHS = range(20, 501)
_CHOICES: dict[str, dict[str, Any]] = {
    "output": {"text": False, "json": True},
    "colour": {"on": True, "off": False, "auto": None},
    "screenreader": {"on": True, "off": None},
}


class DescribeArgs(Args):
    text: Annotated[Text, Field(max_length=2000)]


@verb("describe", changes=True)
async def describe(call: Call, args: DescribeArgs) -> Said:
    """Set what others see when they look at you."""
    await call.world.change(call.entity, description=args.text)
    return Said(text="Your description is set.")


class SetArgs(Args):
    setting: Word = ""
    value: Word = ""


class Preferences(Result):
    output: str
    colour: str
    width: str
    screenreader: str

    def lines(self) -> Sequence[Line]:
        return [Line(", ".join(f"{name} {value}" for name, value in self))]


@verb("set", changes=True, reserved=True)
async def set_(call: Call, args: SetArgs) -> Preferences:
    """Show or change how replies are displayed.

    output text|json (for this connection), colour on|off|auto, width 20..500|auto,
    screenreader on|off."""
    name, typed = args.setting.lower().replace("color", "colour"), args.value.lower()
    if name == "output":
        call.session.json = _choice(name, typed)
        call.session.refresh()
    elif name:
        value = _width(typed) if name == "width" else _choice(name, typed)
        await call.world.change(call.entity, preferences=call.entity.preferences | {name: value})
    chosen = call.entity.preferences
    return Preferences(
        output="json" if call.session.json else "text",
        colour={True: "on", False: "off", None: "auto"}[chosen.get("colour")],
        width=str(chosen.get("width") or "auto"),
        screenreader="on" if chosen.get("screenreader") else "off",
    )


def _choice(name: str, typed: str) -> Any:
    if name not in _CHOICES:
        raise Usage(f"The settings are {', '.join(_CHOICES)} and width.")
    if typed not in _CHOICES[name]:
        raise Usage(f"Usage: set {name} {'|'.join(_CHOICES[name])}")
    return _CHOICES[name][typed]


def _width(typed: str) -> int | None:
    if typed == "auto":
        return None
    if typed.isdecimal() and len(typed) < 5 and int(typed) in WIDTHS:
        return int(typed)
    raise Usage(f"The width is auto, or a number from {WIDTHS[0]} to {WIDTHS[-1]}.")


class PasswordArgs(Args):
    old: Word = ""
    new: Text = ""


class PasswordChanged(TokenList):
    sessions_ended: int

    def lines(self) -> Sequence[Line]:
        ended = f" Other logins ended: {self.sessions_ended}." if self.sessions_ended else ""
        lines = [Line(f"Your password is changed.{ended}")]
        if self.tokens:
            lines += [Line("These tokens still work:", "warn"), *super().lines()]
        return lines

    def next_steps(self) -> Sequence[str]:
        return ["token revoke all"] if self.tokens else []


@verb("password", private=True, changes=True, reserved=True)
async def password(call: Call, args: PasswordArgs) -> PasswordChanged:
    """Change your password, and end your other logins.

    With no arguments it asks for both, hidden as you type."""
    old, new, ask = args.old, args.new, call.session.ask
    if old and not new:
        raise Usage("Give the old password and then the new one, or neither.")
    if not old:
        old = await ask("Old password: ", secret=True)
        new = await ask("New password: ", secret=True)
        if new != await ask("New password again: ", secret=True):
            raise Usage("The two did not match. Nothing was changed.")
    accounts = call.world.accounts
    await accounts.log_in(call.entity.name, old, f"@{call.entity.id}")
    ended = await accounts.set_password(call.entity, new, by=call.session)
    return PasswordChanged(sessions_ended=ended, tokens=[*map(Token.of, own_tokens(call))])


@verb("quit", reserved=True)
async def quit_(call: Call, args: Args) -> Said:
    """Leave. You come back to the same room, with the same things."""
    call.session.leaving = True
    return Said(text="Goodbye.")


@verb("stop", anytime=True)
async def stop(call: Call, args: Args) -> Said:
    """End the command that is running, and forget any typed after it. Ctrl-C does the same.

    If nothing is running on this connection, it ends what your account's others are running."""
    stopped = call.session.stop_commands(stopped_by_hand()) or sum(
        session.stop_commands(stopped_by_hand()) for session in call.entity.sessions
    )
    return Said(text="Stopping." if stopped else "Nothing is running.")


def stopped_by_hand() -> Interrupted:
    return Interrupted("Stopped. Whatever it had already done stands.")


VERBS = (describe, set_, password, quit_, stop)
