"""What handlers return: typed data that can lay itself out as lines, with no colour codes."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

Tone = Literal["plain", "title", "dim", "warn", "verbatim"]
_BARS = "▁▂▃▄▅▆▇█"
GAP = "  "


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
    spoken: str | None = None
    """What a screen reader gets in its place; "" for nothing."""


class Aligned(Line):
    """A line in columns, which a terminal fits to its width from the cells."""

    cells: Sequence[str]
    widths: Sequence[int]
    """The `column_widths` of all the lines that it is aligned with."""

    @classmethod
    def of(cls, line: Line, cells: Sequence[str], widths: Sequence[int]) -> Self:
        aligned = cls(*line)
        aligned.cells, aligned.widths = cells, widths
        return aligned


class Row(Aligned):
    """A line of a table, which the page draws from its cells."""

    heading = False


class PageText(Line):
    """Part of a page, whose Markdown a terminal renders."""


class Link(NamedTuple):
    """An address. Under a bound the page opens the dated read, and never today's page."""

    url: str
    bound: datetime | None = None
    number: int = 1
    """The N of the `read N` that opens it."""


class Markdown(NamedTuple):
    """A page's text, in the form of `engine.reading.markdown`."""

    text: str


class Prose(NamedTuple):
    """A builder's text, whose examples can be clicked."""

    text: str


class Citing(NamedTuple):
    """A line in which each `[N]` leads to the link of that number."""

    line: Line
    links: Sequence[Link]
    claim: str = ""
    """Quoted text before the line. An `[N]` in it is the source's own, and is not linked."""


class Diff(NamedTuple):
    """A text diff: removals are struck through, and additions underlined."""

    parts: Sequence[tuple[Literal["same", "removed", "added"], str]]


class Picture(NamedTuple):
    about: str
    image: str = ""
    """In base64."""
    mime_type: str = ""
    url: str = ""
    """Where the server fetches it from, if there is no `image`."""


class Chart(NamedTuple):
    points: Sequence[tuple[date, float]]
    """Oldest first."""
    percent: bool = False
    """The values are shares, from 0 to 1."""


class Waterfall(NamedTuple):
    trace: BaseModel


class Item(NamedTuple):
    """One thing of a list, such as a hit or a market."""

    title: str
    link: Link | None = None
    number: int | None = None
    figure: str = ""
    about: str = ""
    tags: Sequence[str] = ()
    body: "Sequence[View]" = ()


class Card(NamedTuple):
    body: "Sequence[View]"


class Folded(NamedTuple):
    """Detail that is one click away."""

    label: str
    body: "Sequence[View]"


class Buttons(NamedTuple):
    choices: Sequence[tuple[str, str]]
    """Each one's label, and the command that it runs."""


class Download(NamedTuple):
    """Text that is shown as it is, and can be copied or saved under a file's name."""

    name: str
    text: str


class Moment(NamedTuple):
    at: datetime
    who: str
    what: str
    cost: str = ""
    body: "Sequence[View]" = ()


class Moments(NamedTuple):
    moments: Sequence[Moment]
    """Oldest first."""


_Text = Line | Markdown | Prose | Citing | Diff | Download
View = _Text | Picture | Chart | Waterfall | Item | Card | Folded | Buttons | Moments


class Result(BaseModel):
    """Its fields are the reply's `data`, and its lines the reply's `text`."""

    model_config = ConfigDict(defer_build=True)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "lines" in vars(cls) and "as_views" not in vars(cls):
            # Inherited views would omit whatever the subclass's `lines` adds.
            cls.as_views = Result.as_views  # type: ignore[method-assign]

    def lines(self) -> Sequence[Line]:
        raise TypeError(f"{type(self).__name__} must define lines()")

    def as_views(self) -> Sequence[View]:
        """What the page draws. It must show all that `lines` does."""
        return [*pictures(self), *self.lines()]

    def next_steps(self) -> Sequence[str]:
        """Commands worth typing next."""
        return ()

    def is_bulky(self) -> bool:
        """Whether it may hold megabytes or thousands of values: doors lay those out in a thread."""
        return False


class Said(Result):
    """A reply that is only words."""

    text: str = Field(exclude=True)

    def lines(self) -> Sequence[Line]:
        return [Line(self.text)]


def pictures(result: Result, about: str = "A picture") -> list[Picture]:
    """A result's pictures, from its `image` and `mime_type` fields or its `images` list."""
    several = getattr(result, "images", None)
    found = []
    for one in several if several and isinstance(several, list) else [result]:
        fields = one if isinstance(one, dict) else getattr(one, "__dict__", {})
        image, kind = fields.get("image"), fields.get("mime_type")
        if image and isinstance(image, str) and isinstance(kind, str):
            found.append(Picture(about, image, kind))
    return found


def in_words(line: Line) -> Line:
    """A line without its sparkline or its columns, to stand beside a chart."""
    return Line(line.text.strip() if line.spoken is None else line.spoken, line.tone)


def column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """What the widest cell of each column takes on a screen."""
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from wcwidth import wcswidth

    return max(wcswidth(cell), len(cell))


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Line]:
    """Columns for the eye, labelled lines for a screen reader."""
    widths = column_widths([headers, *rows])

    def columns(cells: Sequence[str]) -> str:
        return GAP.join(map(str.ljust, cells, widths)).rstrip()

    def labelled(cells: Sequence[str]) -> str:
        pairs = zip(headers, cells, strict=True)
        return "; ".join(f"{h}: {c.strip()}" if h else c.strip() for h, c in pairs if c)

    top = Row.of(Line(columns(headers), "dim", ""), headers, widths)
    top.heading = True
    return [top, *(Row.of(Line(columns(r), spoken=labelled(r)), r, widths) for r in rows)]


def sparkline(values: Sequence[float]) -> str:
    low, span = min(values), max(values) - min(values)
    if not 0 < span < float("inf"):
        return _BARS[3] * len(values)
    return "".join(_BARS[round((value - low) / span * 7)] for value in values)
