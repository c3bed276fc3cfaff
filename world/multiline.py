"""Text of several lines from a person: in the page's editor, or typed line by line."""

from collections.abc import Awaitable, Callable
from textwrap import dedent
from typing import NamedTuple, TypeVar

from toolrooms.engine.failures import Failure, TooLarge, Usage
from toolrooms.engine.text import clean
from toolrooms.world.session import Session

T = TypeVar("T")


class Multiline(NamedTuple):
    noun: str
    """What is asked for, as in "Type the code"."""
    limit: int
    """In characters."""

    async def edited(
        self, session: Session, title: str, text: str, save: Callable[[str], Awaitable[T]]
    ) -> T:
        """Open the editor until `save` accepts the text or the person gives up."""
        problem = ""
        while True:
            text = clean(await session.edit(title, text, problem))
            if not text.strip():
                raise Usage("Nothing was saved.")
            try:
                if len(text) > self.limit:
                    raise TooLarge(f"The {self.noun} may have at most {self.limit:,} characters.")
                return await save(dedent(text))
            except Failure as failure:
                problem = failure.message

    async def typed(self, session: Session) -> str:
        """Read up to `.`, even after an error, or the rest of a paste would run as commands."""
        text, too_long = "", False
        prompt = f"Type the {self.noun}, then . alone to save it or .abort to give up.\r\n... "
        while True:
            try:
                line = clean(await session.ask(prompt))
            except TooLarge:
                line, too_long = "", True
            prompt = "... "
            if line.strip() in (".", ".abort"):
                break
            too_long = too_long or len(text) + len(line) >= self.limit
            text = "" if too_long else f"{text}{line}\n"
        if too_long:
            raise TooLarge(
                f"Nothing was saved: a line is too long, or all are over {self.limit:,} characters."
            )
        if line.strip() == ".abort" or not text.strip():
            raise Usage("Nothing was saved.")
        return dedent(text)
