"""Toolrooms' public names. Each is imported when first used, so the command starts quickly."""

from importlib import import_module
from typing import Any

_HOMES = {
    "server": "Server",
    "engine.settings": "Settings load_settings",
    "engine.failures": (
        "SetupError Failure UnknownCommand NotHere Usage Denied NotFound RateLimited Unconfigured "
        "SpendCap TimeLocked TooLarge ScriptFailed Forbidden SourceFailure Throttled Blocked "
        "OutOfCredit BadKey Unreadable Unreachable TimedOut Outage Rejected Skipped"
    ),
    "world.spec": "WorldSpec RoomSpec",
    "world.rooms": "search_room search_tool_commands",
    "world.verb": "verb Verb Args Word Text Number Bound",
    "world.view": "Result Said Line Chart",
    "world.call": "Call",
    "engine.tools": "Tools",
    "engine.research": (
        "research Brief Dossier Evidence Source capture_evidence validate_evidence "
        "replay_evidence check_line is_date_strict"
    ),
    "engine.search_providers.provider": "Provider Query Hit",
    "engine.web.client": "Http",
    "engine.web.service": "Service",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'toolrooms' has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
