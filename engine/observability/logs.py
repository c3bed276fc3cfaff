"""Logging to stderr: readable on a terminal, JSON otherwise, with the trace id on each line.

Imports structlog on first use, since that is slow and many commands log nothing.
"""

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

_LEVELS = ("debug", "info", "warning", "error")


class _LazyLogger:
    def __init__(self) -> None:
        self._unapplied_level = ""

    def set_level(self, level: str) -> None:
        self._unapplied_level = level
        if "structlog" in sys.modules:
            self._apply(level)

    def _apply(self, level: str) -> None:
        import structlog

        structlog.configure(
            processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
            logger_factory=structlog.stdlib.LoggerFactory(),
            wrapper_class=structlog.make_filtering_bound_logger(level),
        )
        self._unapplied_level = ""

    @cached_property
    def _logger(self) -> "BoundLogger":
        import structlog

        return structlog.stdlib.get_logger("toolrooms")

    def __getattr__(self, name: str) -> Any:
        if level := self._unapplied_level:
            if name in _LEVELS[: _LEVELS.index(level)]:
                return lambda *args, **fields: None
            self._apply(level)
        return getattr(self._logger, name)


_lazy = _LazyLogger()
log = cast("BoundLogger", _lazy)


class _LazyFormatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        return self._formatter.format(record)

    @cached_property
    def _formatter(self) -> logging.Formatter:
        import structlog

        renderer = (
            structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
            if sys.stderr.isatty()
            else structlog.processors.JSONRenderer()
        )
        return structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso", utc=True),
                structlog.processors.format_exc_info,
                _add_trace,
                self._scrub,
                renderer,
            ]
        )

    def _scrub(self, _: Any, __: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        redact = self._settings.redact
        return {k: redact(clean(v)) if isinstance(v, str) else v for k, v in line.items()}


def _add_trace(_: Any, __: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    if opened := OPEN_SPAN.get():
        line.setdefault("trace_id", opened.trace_id)
    return line


def configure_logging(settings: Settings, *, in_library: bool = False) -> None:
    """Send our lines, and our libraries' warnings, through one formatter.

    With `in_library`, the host program's own logging is left as it is.
    """
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LazyFormatter(settings))
    if in_library:
        import structlog

        if structlog.is_configured():
            return
        ours = logging.getLogger("toolrooms")
        ours.handlers, ours.propagate = [handler], False
    else:
        logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("toolrooms").setLevel(settings.log_level.upper())
    # It warns once for each odd byte that a stranger sends.
    logging.getLogger("telnetlib3").setLevel(logging.ERROR)
    _lazy.set_level(settings.log_level)
