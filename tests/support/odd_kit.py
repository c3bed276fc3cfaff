"""Verbs whose replies try the page's choice of view."""

import base64
import struct
import zlib
from datetime import date

from toolrooms.world.call import Call
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Chart, Line, Result


def png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = chunk(b"IHDR" + struct.pack(">IIBBBBB", 3, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT" + zlib.compress(bytes(4))) + chunk(b"IEND")


class Shot(Result):
    image: str = base64.b64encode(png()).decode()
    mime_type: str = "image/png"

    def lines(self):
        return [Line("A picture.")]


class Lookalike(Result):
    views: int = 3
    markets: list = [{"probability": "high", "history": 3}]  # noqa: RUF012

    def lines(self):
        return [Line("Only words: javascript:alert(1) and https://example.org/a_(b).")]


@verb("shot")
async def shot(call: Call, args: Args) -> Shot:
    """A picture."""
    return Shot()


@verb("lookalike")
async def lookalike(call: Call, args: Args) -> Lookalike:
    """Data with the keys of a market."""
    return Lookalike()


class Plot(Result):
    shares: dict[date, float]

    def lines(self):
        return [Line(f"{len(self.shares)} months.")]

    def as_views(self):
        return [*self.lines(), Chart(list(self.shares.items()), percent=True)]


class PlotArgs(Args):
    shares: Text


@verb("plot")
async def plot(call: Call, args: PlotArgs) -> Plot:
    """A share for each month of 2024, or x for none."""
    given = enumerate(args.shares.split(), 1)
    return Plot(shares={date(2024, n, 1): float(share) for n, share in given if share != "x"})


def kit():
    return [shot, lookalike, plot]
