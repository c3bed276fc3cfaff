"""Spans over OTLP, with a count of those that are lost.

Imported only when export is on, since the exporter is slow to load.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult

from toolrooms.engine.observability.metrics import SpanCounts

MAX_QUEUED = 16_384
"""Unless OTEL_BSP_MAX_QUEUE_SIZE says otherwise. The SDK's 2,048 can fill in 0.2 s."""
MAX_BATCH = 2048
"""Unless OTEL_BSP_MAX_EXPORT_BATCH_SIZE says otherwise."""
ENCODED_AT_ONCE = 64
PAUSE_SECONDS = 0.001


class SpanExport(BatchSpanProcessor):
    """It turns a span away itself when the queue is full, which the SDK would do uncounted."""

    def __init__(self, counts: SpanCounts) -> None:
        self._counts = counts
        self._most = int(os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") or MAX_QUEUED)
        batch = int(os.environ.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") or min(MAX_BATCH, self._most))
        exporter = _CountingExporter(counts, self._most)
        super().__init__(exporter, self._most, max_export_batch_size=batch)

    def on_end(self, span: ReadableSpan) -> None:
        counts = self._counts
        if counts.queued - counts.taken < self._most:
            counts.queued += 1
            super().on_end(span)
        else:
            counts.overflowed += 1


class _Paced(list[ReadableSpan]):
    """A batch that pauses while it is encoded, so that commands are answered in between.

    The event loop has to win the interpreter lock back after every system call, so it barely
    moves while the exporter's thread is busy.
    """

    def __init__(self, spans: Sequence[ReadableSpan], is_behind: Callable[[], bool]) -> None:
        super().__init__(spans)
        self._is_behind = is_behind

    def __iter__(self) -> Iterator[ReadableSpan]:
        for count, span in enumerate(super().__iter__(), 1):
            yield span
            if count % ENCODED_AT_ONCE == 0 and not self._is_behind():
                time.sleep(PAUSE_SECONDS)


class _CountingExporter(OTLPSpanExporter):
    def __init__(self, counts: SpanCounts, queue_size: int) -> None:
        super().__init__()
        self._counts, self._queue_size = counts, queue_size

    def _is_behind(self) -> bool:
        return self._counts.queued - self._counts.taken > self._queue_size / 4

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._counts.taken += len(spans)
        result = SpanExportResult.FAILURE
        try:
            result = super().export(_Paced(spans, self._is_behind))
        finally:
            if result is SpanExportResult.SUCCESS:
                self._counts.exported += len(spans)
            else:
                self._counts.undelivered += len(spans)
        return result
