"""The `build` family."""

from toolrooms.world.building import code, rooms, versions

BUILD = (*rooms.VERBS, *code.VERBS, *versions.VERBS)
