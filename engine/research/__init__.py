"""One pipeline (plan, search, read, quote, verify), and the judgements that are built on it."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Brief": "brief",
    "Dossier": "dossier",
    "Evidence": "evidence",
    "Source": "evidence",
    "capture_evidence": "evidence",
    "validate_evidence": "evidence",
    "replay_evidence": "dossier",
    "check_line": "citations",
    "is_date_strict": "specs",
    "research": "pipeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Loaded on first use, since start-up needs only `specs`."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
