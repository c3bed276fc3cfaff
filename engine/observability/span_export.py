"""Spans over OTLP: the SDK's queue and HTTP client, with a quicker encoder and a count of losses.

Imported only when export is on, since the exporter is slow to load.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap
from typing import Any, NamedTuple

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, SpanFlags, Status
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.trace import SpanContext, SpanKind, StatusCode

from engine.observability.batching import TurnBatch
from engine.observability.metrics import SpanCounts

MAX_QUEUED = 16_384
"""Unless OTEL_BSP_MAX_QUEUE_SIZE says otherwise. The SDK's 2,048 can fill in 0.2 s."""
MAX_BATCH = 2048
"""Unless OTEL_BSP_MAX_EXPORT_BATCH_SIZE says otherwise."""
KEPT_PARTS = 4096
_LOCAL_PARENT = SpanFlags.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK
_REMOTE_PARENT = _LOCAL_PARENT | SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_FIELDS = {bool: "bool_value", int: "int_value", float: "double_value"}


class Encoded(NamedTuple):
    """A span as it waits. The SDK's own would leave many objects for the collector to scan."""

    context: SpanContext
    message: bytes


class SpanExport(BatchSpanProcessor):
    """It turns a span away itself when the queue is full, which the SDK would do uncounted."""

    def __init__(self, counts: SpanCounts) -> None:
        self._counts, self._sender = counts, _Exporter(counts)
        self._ended = TurnBatch(self._queue)
        self._most = int(os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE") or MAX_QUEUED)
        batch = int(os.environ.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") or min(MAX_BATCH, self._most))
        super().__init__(self._sender, self._most, max_export_batch_size=batch)

    def on_end(self, span: ReadableSpan) -> None:
        self._ended.add(span)

    def shutdown(self) -> None:
        self._ended.flush()
        super().shutdown()  # type: ignore[no-untyped-call]

    def _queue(self, span: ReadableSpan) -> None:
        counts = self._counts
        if counts.queued - counts.taken < self._most:
            counts.queued += 1
            self._sender.latest = span
            super().on_end(encode(span))  # type: ignore[arg-type]
        else:
            counts.overflowed += 1


class _Exporter(OTLPSpanExporter):
    """The SDK has no public way to send spans already encoded, so its version is pinned."""

    latest: ReadableSpan

    def __init__(self, counts: SpanCounts) -> None:
        super().__init__()
        self._counts = counts

    def export(self, spans: Sequence[Encoded]) -> SpanExportResult:  # type: ignore[override]
        self._counts.taken += len(spans)
        sent = False
        try:
            sent = self._client.export(request(spans, like=self.latest)).success
        finally:
            if sent:
                self._counts.exported += len(spans)
            else:
                self._counts.undelivered += len(spans)
        return SpanExportResult.SUCCESS if sent else SpanExportResult.FAILURE


def request(spans: Sequence[Encoded], like: ReadableSpan) -> bytes:
    """The body that sends one tracer's spans. Its resource and scope are those of `like`."""
    body = encode_spans([like])
    listed = body.resource_spans[0].scope_spans[0].spans
    del listed[0]
    for span in spans:
        listed.add().MergeFromString(span.message)
    return bytes(body.SerializeToString())


def encode(span: ReadableSpan) -> Encoded:
    """What the SDK's encoder gives for a span with no events or links, as ours are.

    In protobuf, messages that are joined are merged. So what many spans share is encoded once.
    """
    context, parent, status = span.context, span.parent, span.status
    own = Span(
        trace_id=context.trace_id.to_bytes(16),
        span_id=context.span_id.to_bytes(8),
        start_time_unix_nano=span.start_time or 0,
        end_time_unix_nano=span.end_time or 0,
    )
    if parent:
        own.parent_span_id = parent.span_id.to_bytes(8)
        own.trace_state = context.trace_state.to_header()
    flags = _REMOTE_PARENT if parent and parent.is_remote else _LOCAL_PARENT
    common = _common(
        span.name, span.kind, status.status_code, status.description, flags, span.dropped_attributes
    )
    attributes: Any = span.attributes
    parts = own.SerializeToString(), common, *starmap(_attribute, attributes.copy().items())
    return Encoded(context, b"".join(parts))


@lru_cache(KEPT_PARTS)
def _common(
    name: str, kind: SpanKind, code: StatusCode, cause: str | None, flags: int, dropped: int
) -> bytes:
    span = Span(
        name=_text(name),
        kind=Span.SpanKind.Value(f"SPAN_KIND_{kind.name}"),
        status=Status(
            code=Status.StatusCode.Value(f"STATUS_CODE_{code.name}"), message=cause or ""
        ),
        flags=flags,
        dropped_attributes_count=dropped,
    )
    return bytes(span.SerializeToString())


@lru_cache(KEPT_PARTS, typed=True)
def _attribute(key: str, value: object) -> bytes:
    return bytes(Span(attributes=[KeyValue(key=key, value=_value(value))]).SerializeToString())


def _value(value: Any) -> AnyValue:
    if isinstance(value, tuple):
        return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    if type(value) in _FIELDS and abs(value) < 2**63:
        return AnyValue(**{_FIELDS[type(value)]: value})
    return AnyValue(string_value=_text(value))


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()
