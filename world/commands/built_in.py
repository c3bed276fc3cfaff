"""Every verb of this package, for the server to mount everywhere."""

from toolrooms.world.commands import (
    account,
    admin,
    carrying,
    helping,
    invitations,
    inviting,
    looking,
    moderating,
    moving,
    operating,
    reading,
    shouting,
    spending,
    status,
    talking,
    tokens,
    tracing,
)
from toolrooms.world.verb import Verb

BUILT_IN: tuple[Verb, ...] = (
    *looking.VERBS,
    *moving.VERBS,
    *inviting.VERBS,
    *talking.VERBS,
    *shouting.VERBS,
    *carrying.VERBS,
    *reading.VERBS,
    *helping.VERBS,
    *account.VERBS,
    *tokens.VERBS,
    *tracing.VERBS,
    *spending.VERBS,
    *status.VERBS,
    *admin.VERBS,
    *invitations.VERBS,
    *moderating.VERBS,
    *operating.VERBS,
)
