"""A command as it came in: the verb that it means, its arguments, and how it is recorded."""

import json
from collections.abc import Mapping
from functools import partial

from toolrooms.engine.failures import TooLarge
from toolrooms.engine.text import clean, shorten, up_to_a_secret, without_secrets
from toolrooms.world.call import Arguments
from toolrooms.world.dispatch.placeholders import Placeholders
from toolrooms.world.dispatch.resolver import lookup, resolve, unresolved
from toolrooms.world.layout import Layout
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb

MAX_LINE_CHARS = 8192
MAX_TYPED_CHARS = 65536
MAX_SHOWN_CHARS = 200


class Command:
    __slots__ = ("_layout", "_line", "named", "placeholders", "rest", "room", "shown", "verb")

    def __init__(
        self,
        layout: Layout,
        entity: Entity,
        given: str | Verb,
        typed: Arguments,
        placeholders: Placeholders,
    ) -> None:
        self._layout, self.placeholders = layout, placeholders
        self.room = room = layout.rooms[entity.room]
        self._line: str | None = ""
        """None if it is too long to read."""
        if typed is None or isinstance(typed, str):
            self.named, rest = None, typed or ""
        else:
            self.named, rest = typed, json.dumps(typed, default=str)
        verb: Verb | None = None
        if not isinstance(given, str):
            verb = given
        elif len(given) > MAX_LINE_CHARS:
            self._line = None
        else:
            self._line, own = clean(given).strip(), partial(layout.own_verbs, entity)
            if typed is None:
                verb, rest = resolve(layout, room, self._line, own) or (None, "")
            else:
                verb = lookup(layout, room, self._line.lower(), own)
        self.verb, self.rest = verb, rest
        # A line that is no command may be a mistyped password or private message.
        self.shown = verb.name if verb else "(unknown)"
        if verb and rest and not (verb.private or verb.takes_secret):
            whole = f"{verb.name} {placeholders.fill(rest)}"
            self.shown = shorten(without_secrets(whole), MAX_SHOWN_CHARS)
            if verb.tool:
                self.shown = up_to_a_secret(self.shown)

    def check_size(self) -> None:
        if self._line is None:
            raise TooLarge(f"A command may have at most {MAX_LINE_CHARS:,} characters.")
        if len(self.rest) > MAX_TYPED_CHARS and _size(self.named or self.rest) > MAX_TYPED_CHARS:
            raise TooLarge(f"A command may have at most {MAX_TYPED_CHARS:,} characters.")

    def known_verb(self) -> Verb:
        if self.verb is None:
            raise unresolved(self._layout, self.room, self._line or "")
        return self.verb


def _size(typed: object) -> int:
    """The characters of typed arguments as they were given, before any escaping."""
    size, parts = 0, [typed]
    while parts and size <= MAX_TYPED_CHARS:
        part = parts.pop()
        if isinstance(part, Mapping | list | tuple):
            parts += [*part, *part.values()] if isinstance(part, Mapping) else part
            size += 1
        else:
            size += max(1, len(str(part)))
    return size
