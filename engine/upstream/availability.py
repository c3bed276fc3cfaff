"""Each source's health, learnt from real calls, and the holds (cooldowns) on failing sources."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import (
    BadKey,
    Blocked,
    OutOfCredit,
    Rejected,
    Skipped,
    SourceFailure,
    Throttled,
    UnreadableContent,
)
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.text import duration

REST_SECONDS = 600.0
FAILURES_TO_REST = 3
THROTTLED = "throttled or blocked"
_FIXES = {
    "bad_key": "Correct its key and restart.",
    "out_of_credit": "Add credit to its account, or wait for its allowance.",
    "blocked": "Wait: asking again prolongs a block. Set TOOLROOMS_CONTACT, or the service's key.",
    "misconfigured": "Add json to search.formats in the instance's settings.yml.",
    "off_subject": "If it goes on, leave it out of TOOLROOMS_SEARCH_BACKENDS.",
}


class OffSubject(SourceFailure):
    """The source answered, but its hits have nothing to do with the query."""

    kind = "off_subject"
    gap = False


class Hold(NamedTuple):
    until: float
    cause: str


@dataclass(slots=True)
class Record:
    calls: int = 0
    failures: int = 0
    in_a_row: int = 0
    strikes: int = 0
    """How many of the consecutive failures count towards `FAILURES_TO_REST`."""
    strikers: set[str] = field(default_factory=set)
    """The entities whose calls caused those strikes."""
    last_kind: str = ""


class Health:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.records: defaultdict[str, Record] = defaultdict(Record)
        self._holds: dict[tuple[str, str | None], Hold] = {}
        """Keyed by source and entity. An entity of None means that the hold applies to everyone."""

    def hold(self, source: str, seconds: float, cause: str, entity: str | None = None) -> None:
        """Stop asking the source for `seconds`. An existing longer hold is kept."""
        now = self._clock.monotonic()
        self._holds = {key: hold for key, hold in self._holds.items() if hold.until > now}
        hold = Hold(now + seconds, cause)
        self._holds[source, entity] = max(hold, self._holds.get((source, entity), hold))

    def held(self, source: str, entity: str | None = None) -> tuple[float, str]:
        """The seconds left of the hold on the source, and its cause; (0, "") if there is none."""
        holds = (self._holds.get((source, whom)) for whom in (None, entity))
        until, cause = max(filter(None, holds), default=Hold(0.0, ""))
        wait = until - self._clock.monotonic()
        return (wait, cause) if cause and wait > 1e-6 else (0.0, "")

    def answered(self, source: str) -> None:
        record = self.records[source]
        record.calls += 1
        record.in_a_row = record.strikes = 0
        record.strikers.clear()

    def failed(self, source: str, failure: SourceFailure, entity: str, strike: bool) -> None:
        """Record a failure. Only with `strike` does it count towards putting the source on hold."""
        about_the_request = isinstance(failure, Skipped | Rejected | UnreadableContent)
        if about_the_request and not isinstance(failure, Blocked):
            return
        record = self.records[source]
        record.calls += 1
        record.failures += 1
        record.in_a_row += 1
        record.last_kind = failure.kind
        already_held = isinstance(failure, Throttled) and self.held(source)[0]
        if not strike or already_held or isinstance(failure, OffSubject):
            return
        record.strikes += 1
        record.strikers.add(entity)
        cause = f"resting after {_words(failure.kind)}"
        if isinstance(failure, BadKey | OutOfCredit):
            self.hold(source, REST_SECONDS, cause)
        elif record.strikes >= FAILURES_TO_REST:
            # If only one entity's calls failed, its queries may be the cause, so hold only that
            # entity.
            self.hold(source, REST_SECONDS, cause, entity if len(record.strikers) == 1 else None)

    def describe(self, source: str) -> str:
        record = self.records.get(source)
        wait, cause = self.held(source, min(record.strikers, default=None) if record else None)
        if cause == THROTTLED:
            return f"{cause}; asked again in {duration(wait)}"
        if record is None:
            return "not asked yet"
        if wait:
            return f"resting {duration(wait)} ({_words(record.last_kind)})"
        return f"failing ({_words(record.last_kind)})" if record.in_a_row else "ok"

    def check_of(self, source: str, missing: str | None = None) -> Check:
        """The source's line in `readiness`. `missing` is the unset variable that it needs."""
        if missing:
            return Check(name=source, state="off", fix=f"Set {missing}.")
        record, detail = self.records.get(source), self.describe(source)
        if detail == "ok" or detail == "not asked yet":
            return Check(name=source, state="ok", detail="" if record else detail)
        fix = fix_for(record.last_kind if record else "")
        return Check(name=source, state="degraded", detail=detail, fix=fix)


def fix_for(kind: str) -> str:
    return _FIXES.get(kind, "Wait, or check the service and network.")


def _words(kind: str) -> str:
    return kind.replace("_", " ")
