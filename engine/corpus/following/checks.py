"""For `readiness`: the followed addresses that keep failing."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from toolrooms.engine.corpus.following.follow_file import Followed, FollowFile, followers
from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.readiness import Check

FAILED_UPDATES = 3
UNREAD_PAGES = 10
MAX_NAMED = 5
WAIT_SECONDS = 0.25
"""How long to wait for an update's commit. It is short, as checks run on the event loop."""


def follow_checks(folder: Path) -> Iterator[Check]:
    for name in followers(folder):
        yield from _check(FollowFile(folder, name, WAIT_SECONDS))


def _keeps_failing(source: Followed) -> str:
    """Describe how a source keeps failing, or return "" if it does not."""
    if source.failures >= FAILED_UPDATES:
        return f"has failed {source.failures} times in a row: {source.error}"
    if source.unread >= UNREAD_PAGES:
        return f"lists pages that have failed {source.unread} times in a row: {source.error}"
    return ""


def _check(file: FollowFile) -> Iterator[Check]:
    name, update = f"feeds of {file.name}", f"toolrooms corpus update {file.name}"
    try:
        sources, fault = file.sources(), file.indexing_fault()
    except SetupError as error:
        yield Check(name=name, state="degraded", detail=str(error), fix=update)
        return
    # A private feed's key travels in its query.
    failing = [
        f"{urlsplit(source.url)._replace(query='').geturl()} {how}"
        for source in sources
        if (how := _keeps_failing(source))
    ]
    if fault:
        yield Check(name=name, state="degraded", detail=f"captures wait: {fault}", fix=update)
    elif failing:
        more = [f"and {len(failing) - MAX_NAMED} more"] if len(failing) > MAX_NAMED else []
        detail = "; ".join(failing[:MAX_NAMED] + more)
        fix = f"Mend it, or: toolrooms corpus unfollow {file.name} URL"
        yield Check(name=name, state="degraded", detail=detail, fix=fix)
    elif sources:
        yield Check(name=name, state="ok", detail=f"{len(sources):,} followed")
