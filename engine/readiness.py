"""What works, what does not, and how to mend it. A check looks at state; it asks nobody."""

from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import BaseModel


class Check(BaseModel, frozen=True):
    name: str
    state: Literal["ok", "degraded", "off"]
    detail: str = ""
    fix: str = ""


Checker = Callable[[], Iterable[Check]]
