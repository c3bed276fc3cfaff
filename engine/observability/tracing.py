"""Tracing: one OpenTelemetry span per command, with children for I/O.

Each span is also kept as a `Step`, so that `trace` can draw it with no collector.
"""

import os
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic, time_ns
from typing import Any, NamedTuple

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.observability.metrics import CommandCounts, LoopLag, SpanCounts

MAX_STEPS = 200
FLUSH_SECONDS = 3.0
_SERVER, _NO_TRACE = SpanKind.SERVER, Context()


class TraceStep(NamedTuple):
    name: str
    parent: int
    """The start of the span that it belongs to; 0 for a command."""
    start_ns: int
    end_ns: int
    """0 while it is still waiting."""
    outcome: str


class OpenSpan:
    """A span under way. `finish` must be called once, in the context that began it."""

    __slots__ = (
        "_place",
        "_token",
        "name",
        "outcome",
        "parent",
        "span",
        "start_ns",
        "steps",
        "trace_id",
    )

    def __init__(self, span: Span, name: str, start_ns: int, parent: "OpenSpan | None") -> None:
        self.span, self.name, self.start_ns = span, name, start_ns
        self.parent: int = parent.start_ns if parent else 0
        self.steps: list[TraceStep] = parent.steps if parent else []
        self.trace_id: str = (
            parent.trace_id
            if parent
            else f"{span.get_span_context().trace_id or random.getrandbits(128):032x}"
        )
        self.outcome = "ok"
        self._place: int | None = None
        if parent and len(self.steps) < MAX_STEPS:  # Listed at once: it may outlast its command.
            self._place = len(self.steps)
            self.steps.append(TraceStep(name, self.parent, start_ns, 0, "still waiting"))
        self._token = OPEN_SPAN.set(self)

    def finish(self, outcome: str = "ok") -> int:
        """Returns how many nanoseconds it took."""
        OPEN_SPAN.reset(self._token)
        if outcome != "ok":
            self.span.set_attribute("error.type", outcome)
            self.span.set_status(StatusCode.ERROR, outcome)
        end_ns = time_ns()
        self.span.end(end_ns)
        step = TraceStep(self.name, self.parent, self.start_ns, end_ns, outcome)
        if self._place is not None:
            self.steps[self._place] = step
        elif not self.parent:
            self.steps.append(step)
        return end_ns - self.start_ns


OPEN_SPAN: ContextVar[OpenSpan | None] = ContextVar("open_span", default=None)


class _Provider(TracerProvider):
    exporting = False

    def add_span_processor(self, span_processor: SpanProcessor) -> None:
        self.exporting = True
        super().add_span_processor(span_processor)


class Telemetry:
    def __init__(self) -> None:
        service = os.environ.get("OTEL_SERVICE_NAME")
        named = service or "service.name=" in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
        self.resource = Resource.create({} if named else {"service.name": "toolrooms"})
        self.provider = _Provider(resource=self.resource, shutdown_on_exit=False)
        self._tracer = self.provider.get_tracer("toolrooms")
        self.commands, self.spans, self.lag = CommandCounts(), SpanCounts(), LoopLag()
        self.shutdowns: list[Callable[[], object]] = [self.provider.shutdown]
        """Each sends what one exporter has queued."""
        if otlp_wanted("TRACES"):
            from toolrooms.engine.observability.span_export import SpanExport

            try:
                self.provider.add_span_processor(SpanExport(self.spans))
            except ValueError as error:
                raise SetupError(f"An OTEL_* variable is wrong: {error}") from None

    def begin(
        self,
        name: str,
        attributes: dict[str, Any] | None = None,
        kind: SpanKind = SpanKind.INTERNAL,
        traceparent: str | None = None,
    ) -> OpenSpan:
        """Start a span under the open one. A SERVER span starts a trace, or joins `traceparent`."""
        parent, context = (None, _NO_TRACE) if kind is _SERVER else (OPEN_SPAN.get(), None)
        if parent:
            context = trace.set_span_in_context(parent.span)
        elif traceparent:
            context = TraceContextTextMapPropagator().extract({"traceparent": traceparent})
        start_ns = time_ns()
        # Only an exporter reads them, and the SDK's check of them is a third of a span's cost.
        given = attributes if self.provider.exporting else None
        span = self._tracer.start_span(name, context, kind, given, start_time=start_ns)
        return OpenSpan(span, name, start_ns, parent)

    @contextmanager
    def span(
        self,
        name: str,
        attributes: dict[str, Any] | None = None,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Iterator[Span]:
        """A child span. Only the kind of a failure is recorded: its message may be private."""
        opened = self.begin(name, attributes, kind)
        try:
            yield opened.span
        except BaseException as error:
            opened.outcome = error.kind if isinstance(error, Failure) else type(error).__name__
            raise
        finally:
            opened.finish(opened.outcome)

    def fail(self, outcome: str) -> None:
        """Mark the open child span as failed, although nothing is raised in it."""
        if opened := OPEN_SPAN.get():
            opened.outcome = outcome

    def close(self) -> None:
        """Send what is queued, without letting a dead collector hold up the exit."""
        deadline = monotonic() + FLUSH_SECONDS
        threads = [threading.Thread(target=shutdown, daemon=True) for shutdown in self.shutdowns]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0.0, deadline - monotonic()))


def otlp_wanted(signal: str) -> bool:
    """Whether the standard variables ask for OTLP export of TRACES or METRICS."""

    def otlp(name: str) -> str | None:
        general = os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")
        return os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}_{name}") or general

    exporter = os.environ.get(f"OTEL_{signal}_EXPORTER", "")
    if exporter == "none" or not (exporter == "otlp" or otlp("ENDPOINT")):
        return False
    if (protocol := otlp("PROTOCOL")) not in (None, "", "http/protobuf"):
        raise SetupError(
            f"OTEL_EXPORTER_OTLP_PROTOCOL is {protocol}, but only http/protobuf is supported. "
            "Use the collector's HTTP port, usually 4318."
        )
    return True
