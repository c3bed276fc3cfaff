"""Spans over OTLP: the SDK's queue and HTTP client, with a quicker encoder and a count of losses.

Imported only when export is on, since the exporter is slow to load.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap
from typing import Any

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, SpanFlags
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult

from engine.observability.metrics import SpanCounts

MAX_QUEUED = 16_384
"""Unless OTEL_BSP_MAX_QUEUE_SIZE says otherwise. The SDK's 2,048 can fill in 0.2 s."""
MAX_BATCH = 2048
"""Unless OTEL_BSP_MAX_EXPORT_BATCH_SIZE says otherwise."""
KEPT_ATTRIBUTES = 4096
_LOCAL_PARENT = SpanFlags.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK
_REMOTE_PARENT = _LOCAL_PARENT | SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_FIELDS = {bool: "bool_value", int: "int_value", float: "double_value"}


class SpanExport(BatchSpanProcessor):
    """It turns a span away itself when the queue is full, which the SDK would do uncounted."""

    def __init__(self, counts: SpanCounts) -> None:
        self._counts = counts
        self._most = int(os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") or MAX_QUEUED)
        batch = int(os.environ.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") or min(MAX_BATCH, self._most))
        super().__init__(_Exporter(counts), self._most, max_export_batch_size=batch)

    def on_end(self, span: ReadableSpan) -> None:
        counts = self._counts
        if counts.queued - counts.taken < self._most:
            counts.queued += 1
            super().on_end(span)
        else:
            counts.overflowed += 1


class _Exporter(OTLPSpanExporter):
    """The SDK has no public way to send spans already encoded, so its version is pinned."""

    def __init__(self, counts: SpanCounts) -> None:
        super().__init__()
        self._counts = counts

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._counts.taken += len(spans)
        sent = False
        try:
            sent = self._client.export(encode(spans)).success
        finally:
            if sent:
                self._counts.exported += len(spans)
            else:
                self._counts.undelivered += len(spans)
        return SpanExportResult.SUCCESS if sent else SpanExportResult.FAILURE


def encode(spans: Sequence[ReadableSpan]) -> bytes:
    """What the SDK's encoder gives for one tracer's spans with no events or links, as ours are.

    The SDK's writes the resource as JSON for every span, and builds every attribute anew.
    """
    request = encode_spans(spans[:1])  # For the resource and the scope.
    encoded = request.resource_spans[0].scope_spans[0].spans
    del encoded[0]
    for span in spans:
        context, parent, status = span.context, span.parent, span.status
        message = encoded.add(
            trace_id=context.trace_id.to_bytes(16),
            span_id=context.span_id.to_bytes(8),
            name=span.name,
            kind=span.kind.value + 1,
            start_time_unix_nano=span.start_time,
            end_time_unix_nano=span.end_time,
            dropped_attributes_count=span.dropped_attributes,
            flags=_REMOTE_PARENT if parent and parent.is_remote else _LOCAL_PARENT,
        )
        attributes: Any = span.attributes
        message.MergeFromString(b"".join(starmap(_attribute, attributes.copy().items())))
        message.status.code = status.status_code.value
        if status.description:
            message.status.message = status.description
        if parent:
            message.parent_span_id = parent.span_id.to_bytes(8)
            message.trace_state = context.trace_state.to_header()
    return bytes(request.SerializeToString())


@lru_cache(KEPT_ATTRIBUTES, typed=True)
def _attribute(key: str, value: object) -> bytes:
    """A span with this attribute alone. In protobuf, messages that are joined are merged."""
    return bytes(Span(attributes=[KeyValue(key=key, value=_value(value))]).SerializeToString())


def _value(value: Any) -> AnyValue:
    if isinstance(value, tuple):
        return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    if type(value) in _FIELDS and abs(value) < 2**63:
        return AnyValue(**{_FIELDS[type(value)]: value})
    return AnyValue(string_value=str(value).encode(errors="replace").decode())
