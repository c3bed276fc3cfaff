"""Logging to stderr: readable on a terminal, JSON otherwise, with the trace id on each line."""

import logging
import sys
from collections.abc import MutableMapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from toolrooms.engine.observability.tracing import OPEN_SPAN
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import clean

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger


class _LazyLogger:
    """structlog is slow to import, and a command such as `corpus search` logs nothing."""

    @cached_property
    def _logger(self) -> "BoundLogger":
        import structlog

        return structlog.stdlib.get_logger("toolrooms")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._logger, name)


log = cast("BoundLogger", _LazyLogger())


def configure_logging(settings: Settings, *, in_library: bool = False) -> None:
    """Send our lines, and our libraries' warnings, through one formatter.

    `in_library`, the program is someone else's, so its own logging is left as it is.
    """
    import structlog

    if in_library and structlog.is_configured():
        return

    def add_trace(_: Any, __: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        if opened := OPEN_SPAN.get():
            line.setdefault("trace_id", opened.trace_id)
        return line

    def scrub(_: Any, __: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        return {k: settings.redact(clean(v)) if isinstance(v, str) else v for k, v in line.items()}

    renderer = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso", utc=True),
                structlog.processors.format_exc_info,
                add_trace,
                scrub,
                renderer,
            ]
        )
    )
    if in_library:
        ours = logging.getLogger("toolrooms")
        ours.handlers, ours.propagate = [handler], False
    else:
        logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("toolrooms").setLevel(settings.log_level.upper())
    # It warns once for each odd byte that a stranger sends.
    logging.getLogger("telnetlib3").setLevel(logging.ERROR)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
    )
