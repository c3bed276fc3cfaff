"""Spans over OTLP, with a count of those that are lost.

Imported only when export is on, since the exporter is slow to load.
"""

import os
from collections.abc import Sequence

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult

from toolrooms.engine.observability.metrics import SpanCounts

MAX_QUEUED = 16_384
"""Unless OTEL_BSP_MAX_QUEUE_SIZE says otherwise. The SDK's 2,048 can fill in 0.2 s."""
MAX_BATCH = 2048
"""Unless OTEL_BSP_MAX_EXPORT_BATCH_SIZE says otherwise."""


class SpanExport(BatchSpanProcessor):
    """It turns a span away itself when the queue is full, which the SDK would do uncounted."""

    def __init__(self, counts: SpanCounts) -> None:
        self._counts = counts
        self._most = int(os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") or MAX_QUEUED)
        batch = int(os.environ.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") or min(MAX_BATCH, self._most))
        super().__init__(_CountingExporter(counts), self._most, max_export_batch_size=batch)

    def on_end(self, span: ReadableSpan) -> None:
        counts = self._counts
        if counts.queued - counts.taken < self._most:
            counts.queued += 1
            super().on_end(span)
        else:
            counts.overflowed += 1


class _CountingExporter(OTLPSpanExporter):
    def __init__(self, counts: SpanCounts) -> None:
        super().__init__()
        self._counts = counts

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._counts.taken += len(spans)
        result = SpanExportResult.FAILURE
        try:
            result = super().export(spans)
        finally:
            if result is SpanExportResult.SUCCESS:
                self._counts.exported += len(spans)
            else:
                self._counts.undelivered += len(spans)
        return result
