"""Verbs that work everywhere, a file per family."""

from world.commands import (
    account,
    admin,
    carrying,
    helping,
    looking,
    moving,
    reading,
    status,
    talking,
    tracing,
)
from world.verb import Verb

BUILT_IN: tuple[Verb, ...] = (
    *looking.VERBS,
    *moving.VERBS,
    *talking.VERBS,
    *carrying.VERBS,
    *reading.VERBS,
    *helping.VERBS,
    *account.VERBS,
    *tracing.VERBS,
    *status.VERBS,
    *admin.VERBS,
)
