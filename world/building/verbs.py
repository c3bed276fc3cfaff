"""The `build` family."""

from world.building import code, rooms, versions

BUILD = (*rooms.VERBS, *code.VERBS, *versions.VERBS)
