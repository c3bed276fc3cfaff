"""Metrics over OTLP. Imported only when export is on, since the metrics SDK is slow to load."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import AlwaysOffExemplarFilter, MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader

from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.tracing import Telemetry

LATENCY_BUCKETS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class Instrument(NamedTuple):
    name: str
    unit: str
    description: str
    labels: tuple[str, ...]
    read: Callable[[], Sequence[tuple[tuple[str, ...], float]]]
    """Each value with its labels' values. It is called on the event loop."""
    counter: bool = False


class MetricsExport:
    """Exports metrics. Its thread reads only copies, so it never touches the live world."""

    def __init__(self, telemetry: Telemetry, instruments: Sequence[Instrument]) -> None:
        self._instruments = instruments
        self.copy()
        try:
            reader = PeriodicExportingMetricReader(OTLPMetricExporter())
        except ValueError as error:
            raise SetupError(f"An OTEL_* variable is wrong: {error}") from None
        # An exemplar would name the SDK's current span, which is never set.
        provider = MeterProvider(
            [reader], telemetry.resource, AlwaysOffExemplarFilter(), shutdown_on_exit=False
        )
        telemetry.shutdowns.append(provider.shutdown)
        meter = provider.get_meter("toolrooms")
        for one in instruments:
            callbacks = [partial(self._observe, one)]
            if one.counter:
                meter.create_observable_counter(one.name, callbacks, one.unit, one.description)
            else:
                meter.create_observable_gauge(one.name, callbacks, one.unit, one.description)
        self._latency = meter.create_histogram(
            "toolrooms.command.duration",
            "s",
            "Time from the start of a command to its reply",
            explicit_bucket_boundaries_advisory=LATENCY_BUCKETS,
        )
        telemetry.commands.on_command = self._record
        telemetry.lag.on_sample = self.copy

    def copy(self) -> None:
        self._copies = {one.name: one.read() for one in self._instruments}

    def _observe(self, one: Instrument, _: CallbackOptions) -> list[Observation]:
        return [
            Observation(value, dict(zip(one.labels, labels, strict=True)))
            for labels, value in self._copies[one.name]
        ]

    def _record(self, verb: str, took_ns: int) -> None:
        self._latency.record(took_ns / 1e9, {"verb": verb})
