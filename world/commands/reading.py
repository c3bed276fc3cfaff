"""`read` and `more`: opening a hit of the last reply, or seeing the rest of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from toolrooms.engine.bounds import show
from toolrooms.engine.failures import NotFound, TimeLocked
from toolrooms.engine.scope import within
from toolrooms.engine.text import clean
from toolrooms.world.call import Call
from toolrooms.world.commands.looking import LookArgs, look
from toolrooms.world.rooms.search.pages import PageArgs, PageView, show_asked
from toolrooms.world.state.shown import hit_numbered
from toolrooms.world.verb import Args, Positional, verb
from toolrooms.world.view import Line, Result


def _or_a_name(given: object, as_number: ValidatorFunctionWrapHandler) -> object:
    return clean(given) if isinstance(given, str) and given[:1].isalpha() else as_number(given)


class ReadArgs(PageArgs):
    number: Annotated[int, WrapValidator(_or_a_name), Positional(rest=True)]
    """A person may also type a name here, which a program has `look` for."""


@verb("read", tool=True, safe=True)
async def read(call: Call, args: ReadArgs) -> Result:
    """Open a hit of the list that you last saw, under its date bound.

    With an item's name in place of the number, it shows the item."""
    if isinstance(args.number, str):
        call.more = call.entity.more
        return await look.handler(call, LookArgs(thing=args.number))
    if call.session.clicked:  # The numbers that are typed next mean that reply's list too.
        call.entity.last_search = call.session.clicked.last_search
    last = call.entity.last_search
    hit = hit_numbered(last, args.number)
    call.answer_as_of(hit.bound)
    with within(hit.bound):
        if last and last.open:
            view: PageView = await last.open(call, args.number - 1, args)
            return view
        page = await call.tools.reader.read(hit.url)
        return await show_asked(call, page, args)


class Rest(Result):
    """Lines that did not fit the screen."""

    held: Sequence[Line] = Field(exclude=True)

    def lines(self) -> Sequence[Line]:
        return self.held


@verb("more", tool=True, safe=True)
async def more(call: Call, args: Args) -> Result:
    """Show the next part of a long reply."""
    if held := call.session.held:
        call.more = call.entity.more
        return Rest(held=held)
    rest = (call.session.clicked or call.entity).more
    if rest is None:
        raise NotFound("There is no more to show.")
    bound, continuation = rest
    if call.bound and (bound is None or bound > call.bound):
        raise TimeLocked(
            f"That reply is later than the time lock of {show(call.bound)}. Ask again."
        )
    call.answer_as_of(bound)
    with within(bound):
        return await continuation(call)


VERBS = (replace(read, returns=PageView), more)
