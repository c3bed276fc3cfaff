"""What handlers return: typed data that can lay itself out as lines, with no colour codes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

Tone = Literal["plain", "title", "dim", "warn", "verbatim"]
_BARS = "▁▂▃▄▅▆▇█"


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
    spoken: str | None = None
    """What a screen reader gets in its place; "" for nothing."""


class Result(BaseModel):
    """Its fields are the reply's `data`, and its lines the reply's `text`."""

    model_config = ConfigDict(defer_build=True)

    def lines(self) -> Sequence[Line]:
        raise TypeError(f"{type(self).__name__} must define lines()")

    def next_steps(self) -> Sequence[str]:
        """Commands worth typing next."""
        return ()


class Said(Result):
    """A reply that is only words."""

    text: str = Field(exclude=True)

    def lines(self) -> Sequence[Line]:
        return [Line(self.text)]


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Line]:
    """Columns for the eye, labelled lines for a screen reader."""
    widths = [max(map(len, column)) for column in zip(headers, *rows, strict=True)]

    def columns(cells: Sequence[str]) -> str:
        return "  ".join(map(str.ljust, cells, widths)).rstrip()

    def labelled(cells: Sequence[str]) -> str:
        return "; ".join(f"{h}: {c.strip()}" for h, c in zip(headers, cells, strict=True) if c)

    return [
        Line(columns(headers), "dim", ""),
        *(Line(columns(r), spoken=labelled(r)) for r in rows),
    ]


def sparkline(values: Sequence[float]) -> str:
    low, span = min(values), max(values) - min(values)
    if not 0 < span < float("inf"):
        return _BARS[3] * len(values)
    return "".join(_BARS[round((value - low) / span * 7)] for value in values)
