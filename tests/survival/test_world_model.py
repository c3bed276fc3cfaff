"""The world against a simple model, through moves, gifts, edits, reloads and restarts.

`MODEL_RUNS` lengthens it.
"""

import asyncio
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.game import Game
from tests.support.upstream import Upstream

NAMES, ITEMS = ["Ada", "Bob"], ["lamp", "rope"]
names, items = st.sampled_from(NAMES), st.sampled_from(ITEMS)
rooms, built = st.sampled_from(["hall", "yard", "attic", "shed"]), st.just("shed")


def world_file(attic):
    return (
        "start: hall\nrooms:\n"
        "  hall: {title: Hall, exits: {north: yard}, items: {lamp: x, rope: x}}\n"
        "  yard: {title: Yard, exits: {south: hall}}\n" + "  attic: {title: Attic}\n" * attic
    )


class World(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.runner = TemporaryDirectory(), asyncio.Runner()
        self.upstream = self.runner.run(Upstream().__aenter__())
        self.game = Game(Path(self.folder.name), self.upstream, None)
        self.runner.run(self.game.start(yaml=world_file(attic=True)))
        self.join()
        self.rooms = {"hall": "", "yard": "", "attic": ""}
        """Each with its description."""
        self.where = dict.fromkeys(NAMES, "hall")
        self.left = dict.fromkeys(ITEMS, "hall")
        """Where each item was put. It waits in the hall while that room does not exist."""

    def teardown(self):
        self.runner.run(self.game.stop())
        self.runner.run(self.upstream.__aexit__())
        self.runner.close()
        self.folder.cleanup()

    def join(self):
        self.players = {name: self.runner.run(self.game.join(name)) for name in NAMES}

    def type(self, name, line, works=True):
        reply = self.runner.run(self.players[name](line))
        assert reply.ok == works, (line, reply.text)
        return reply.data

    def place(self, item):
        return self.left[item] if self.left[item] in (*self.rooms, *NAMES) else "hall"

    def remove(self, room):
        self.rooms.pop(room, None)
        self.where = {name: at if at in self.rooms else "hall" for name, at in self.where.items()}

    @rule(name=names, room=rooms)
    def move(self, name, room):
        self.type(name, f"goto {room}", room in self.rooms)
        if room in self.rooms:
            self.where[name] = room

    @rule(name=names, item=items)
    def get(self, name, item):
        self.type(name, f"get {item}", here := self.place(item) == self.where[name])
        if here:
            self.left[item] = name

    @rule(name=names, item=items)
    def drop(self, name, item):
        self.type(name, f"drop {item}", held := self.left[item] == name)
        if held:
            self.left[item] = self.where[name]

    @rule(name=names, other=names, item=items)
    def give(self, name, other, item):
        together = name != other and self.where[name] == self.where[other]
        self.type(name, f"give {item} to {other}", able := together and self.left[item] == name)
        if able:
            self.left[item] = other

    @rule(room=built)
    def build_or_destroy(self, room):
        if room in self.rooms:
            self.type("Ada", f"build destroy {room}")
            self.remove(room)
        else:
            self.type("Ada", f"build room {room}")
            self.rooms[room] = ""

    @rule(room=st.sampled_from(["hall", "yard", "shed"]))
    def describe(self, room):
        text = f"{self.rooms.get(room, '')}x"
        self.type("Ada", f"build describe room:{room} {text}", room in self.rooms)
        if room in self.rooms:
            self.rooms[room] = text

    @rule(attic=st.booleans())
    def reload(self, attic):
        (self.game.folder / "world.yaml").write_text(world_file(attic))
        self.type("Ada", "build reload")
        if attic:
            self.rooms["attic"] = ""
        else:
            self.remove("attic")

    @rule()
    def restart(self):
        self.runner.run(self.game.restart())
        self.join()

    @invariant()
    def everyone_sees_what_the_model_says(self):
        for name, room in self.where.items():
            view = self.type(name, "look")
            assert (view["room"], view["description"]) == (room, self.rooms[room])
            assert view["present"] == [n for n in NAMES if n != name and self.where[n] == room]
            assert sorted(view["items"]) == [item for item in ITEMS if self.place(item) == room]
            carried = sorted(self.type(name, "inventory")["items"])
            assert carried == [item for item in ITEMS if self.left[item] == name]


@pytest.mark.timeout(3600)
def test_the_world_agrees_with_its_model():
    runs = int(os.environ.get("MODEL_RUNS", 8))
    run_state_machine_as_test(World, settings=settings(max_examples=runs, stateful_step_count=40))
