"""The `build` family."""

from toolrooms.world.building import code, rooms, saving, versions

BUILD = (*rooms.VERBS, *code.VERBS, *versions.VERBS, *saving.VERBS)
