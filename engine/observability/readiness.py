"""What works, what does not, and how to fix it. A check reads state and sends no request."""

from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import BaseModel, Field


class Check(BaseModel, frozen=True, defer_build=True):
    name: str
    state: Literal["ok", "degraded", "off"]
    detail: str = ""
    fix: str = ""
    room: str = Field(default="", exclude=True)
    """The room that it is about. Whoever may not see into that is not shown it."""


Checker = Callable[[], Iterable[Check]]


def run_checks(checkers: Iterable[Checker]) -> list[Check]:
    return [check for checker in list(checkers) for check in checker()]


def summary(checks: Iterable[Check]) -> dict[str, str]:
    """The names in each state, as the fields of one log line."""
    names: dict[str, list[str]] = {"ok": [], "degraded": [], "off": []}
    for check in checks:
        names[check.state].append(check.name)
    fields = {"active": names["ok"], "degraded": names["degraded"], "off": names["off"]}
    return {field: ", ".join(listed) for field, listed in fields.items() if listed}
