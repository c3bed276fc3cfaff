"""Warnings for unknown tools, delegates and boards in a resident's spec. They may exist later."""

from collections.abc import Collection, Iterator

from toolrooms.agents.residents.post import Post, declared
from toolrooms.agents.residents.toolbox import usable_verbs
from toolrooms.engine.text import suggestion
from toolrooms.world.layout import Layout
from toolrooms.world.problems import Problem
from toolrooms.world.rooms.board.verbs import board_in


def declared_slips(layout: Layout) -> Iterator[Problem]:
    """For `toolrooms check`: the warnings for every resident in the world file."""
    posts = list(declared(layout.spec))
    names = [post.spec.name.lower() for _, post in posts]
    for place, post in posts:
        for slip in slips(post, layout, names):
            yield slip._replace(place=(*place, *slip.place))


def slips(post: Post, layout: Layout, residents: Collection[str]) -> Iterator[Problem]:
    """The warnings for one resident, each with its place inside the resident's entry."""
    spec = post.spec

    def fix(name: str, known: Collection[str]) -> str:
        return suggestion(name, known).strip() or "Correct or remove it."

    for n, name in enumerate(spec.delegates):
        if name.lower() not in residents:
            cause = f"{spec.name}'s delegate {name} is no resident."
            yield Problem(("delegates", n), cause, fix(name, residents))
    if spec.tools:
        rooms = [layout.rooms[name] for name in post.rooms if name in layout.rooms]
        verbs = [verb for room in rooms for verb in usable_verbs(layout, room, spec.tools)]
        offered = {"tell", "go", *(v.name for v in verbs), *(v.word for v in verbs)}
        others = {name for room in rooms for name in room.verbs} - set(spec.tools)
        for n, name in enumerate(spec.tools):
            if name not in offered:
                cause = f"None of {spec.name}'s rooms offers it {name}."
                yield Problem(("tools", n), cause, fix(name, others))
    named = {one.name for one in layout.mounted if one.kind == "board"}
    for n, wake in enumerate(spec.wakes):
        if (board := wake.board) and board not in named:
            own = board_in(layout, layout.rooms[board]) if board in layout.rooms else None
            if own is None or own.kind != "room":
                cause = f"There is no board {board} to wake {spec.name}."
                yield Problem(("wakes", n, "board"), cause, fix(board, named))
