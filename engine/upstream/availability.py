"""Each source's health, learnt from real calls alone."""

from collections import defaultdict
from dataclasses import dataclass

from engine.clock import Clock
from engine.failures import BadKey, OutOfCredit, Rejected, Skipped, SourceFailure
from engine.text import duration

REST_SECONDS = 600.0
FAILURES_TO_REST = 3


class OffSubject(SourceFailure):
    """The source answered, but another question."""

    kind = "off_subject"


@dataclass(slots=True)
class Record:
    calls: int = 0
    failures: int = 0
    in_a_row: int = 0
    strikes: int = 0
    """Those of the failures in a row that count towards a rest."""
    last_kind: str = ""
    rests_until: float = 0.0


class Health:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.records: defaultdict[str, Record] = defaultdict(Record)

    def check(self, source: str) -> None:
        """Raise Skipped if the source is resting."""
        record = self.records.get(source)
        if record and (wait := record.rests_until - self._clock.time()) > 0:
            message = f"resting after {_words(record.last_kind)}; asked again in {duration(wait)}"
            raise Skipped(message, retry_after=wait)

    def answered(self, source: str) -> None:
        record = self.records[source]
        record.calls += 1
        record.in_a_row = record.strikes = 0

    def failed(self, source: str, failure: SourceFailure) -> None:
        if isinstance(failure, Skipped | Rejected):  # Neither says that the source is unwell.
            return
        record = self.records[source]
        record.calls += 1
        record.failures += 1
        record.in_a_row += 1
        record.last_kind = failure.kind
        if isinstance(failure, OffSubject):  # Or one player's gibberish would rest it for all.
            return
        record.strikes += 1
        if isinstance(failure, BadKey | OutOfCredit) or record.strikes >= FAILURES_TO_REST:
            record.rests_until = self._clock.time() + REST_SECONDS

    def describe(self, source: str) -> str:
        record = self.records.get(source)
        if record is None:
            return "not asked yet"
        if (wait := record.rests_until - self._clock.time()) > 0:
            return f"resting {duration(wait)} ({_words(record.last_kind)})"
        return f"failing ({_words(record.last_kind)})" if record.in_a_row else "ok"


def _words(kind: str) -> str:
    return kind.replace("_", " ")
