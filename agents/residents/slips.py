"""Names in a resident's entry that mean nothing now. They may later, so they only warn."""

from collections.abc import Collection, Iterator

from toolrooms.agents.residents.post import Post
from toolrooms.agents.residents.toolbox import usable_verbs
from toolrooms.engine.text import suggestion
from toolrooms.world.layout import Layout
from toolrooms.world.rooms.board.verbs import board_in


def slips(post: Post, layout: Layout, residents: Collection[str]) -> Iterator[str]:
    spec = post.spec
    for name in spec.delegates:
        if name.lower() not in residents:
            yield f"Its delegate {name} is no resident.{suggestion(name, residents)}"
    if spec.tools:
        rooms = filter(None, map(layout.rooms.get, post.rooms))
        verbs = [verb for room in rooms for verb in usable_verbs(layout, room, spec.tools)]
        offered = {"tell", "go", *(v.name for v in verbs), *(v.word for v in verbs)}
        if unknown := [name for name in spec.tools if name not in offered]:
            yield f"None of its rooms offers it {', '.join(unknown)}."
    named = {one.name for one in layout.mounted if one.kind == "board"}
    for board in [wake.board for wake in spec.wakes if wake.board and wake.board not in named]:
        own = board_in(layout, layout.rooms[board]) if board in layout.rooms else None
        if own is None or own.kind != "room":
            yield f"There is no board {board} to wake it.{suggestion(board, named)}"
