"""Each feature through each interface that offers it, on a small and a large input.

    uv run --all-extras python -m bench.interfaces [WORD ...] [--seed N] [--size small|large]

With words, only the features whose names hold one run. Another seed draws other documents, notes
and queries. A figure is the median of up to five calls, in milliseconds, and no two calls ask the
same. The command line's is a whole process. The others are warm: one call has gone before. If any
call fails, the exit status is 1. It needs Chromium and the data sets in `../shared`.
"""

import argparse
import asyncio
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir
from itertools import count
from math import isnan, nan
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from bench.interfaces.callers import Caller, command_line, mcp, page, python
from bench.interfaces.features import FEATURES, Feature
from bench.interfaces.inputs import SIZES, Inputs
from bench.interfaces.served import play_services, served
from tests.support.upstream import Upstream
from toolrooms import Failure, SetupError

INTERFACES = ("Command line", "Python", "MCP", "Page")
MAX_CALLS = 5
ENOUGH_SECONDS = 0.8
"""No more calls of a feature are made once they have taken this long."""

Figures = dict[tuple[str, str], float]
"""Milliseconds, by feature and interface. NaN stands for a failure."""


async def milliseconds(caller: Caller, feature: Feature, numbers: Iterator[int]) -> float:
    if caller.warm:
        await caller.seconds(feature, next(numbers))
    times: list[float] = []
    while len(times) < MAX_CALLS and sum(times) < ENOUGH_SECONDS:
        times.append(await caller.seconds(feature, next(numbers)))
    return 1000 * median(times)


async def measure(features: list[Feature], size: str, seed: int) -> Figures:
    figures: Figures = {}
    numbers = {feature.name: count(1) for feature in features}

    async def time_all(interface: str, caller: Caller) -> None:
        for feature in filter(caller.offers, features):
            try:
                figure = await milliseconds(caller, feature, numbers[feature.name])
            except (AssertionError, Failure, SetupError) as error:
                print(error, file=sys.stderr)
                figure = nan
            figures[feature.name, interface] = figure
            print(f"{size}, {interface}: {feature.name} {figure:,.1f} ms", file=sys.stderr)

    async with Upstream() as site:
        inputs = Inputs(SIZES[size], seed, site.base)
        with patch.dict(os.environ, play_services(site, inputs)):
            await inputs.write()
            async with served(inputs, {feature.needs for feature in features}) as (port, token):
                async with mcp(inputs, port, token) as caller:
                    await time_all("MCP", caller)
                async with page(inputs, port) as caller:
                    await time_all("Page", caller)
            # These two open the store themselves, so the server has to be stopped.
            await time_all("Command line", command_line(inputs))
            async with python(inputs) as caller:
                await time_all("Python", caller)
    return figures


def table(features: list[Feature], by_size: Mapping[str, Figures]) -> Iterator[str]:
    def cell(key: tuple[str, str]) -> str:
        found = [figures[key] for figures in by_size.values() if key in figures]
        return " / ".join(f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}" for ms in found)

    yield f"| Milliseconds, {' / '.join(by_size)} | {' | '.join(INTERFACES)} |"
    yield "|---|" + "--:|" * len(INTERFACES)
    for feature in features:
        cells = (cell((feature.name, interface)) for interface in INTERFACES)
        yield f"| {feature.name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", choices=SIZES)
    given = parser.parse_args()
    words = given.words or [""]
    features = [feature for feature in FEATURES if any(word in feature.name for word in words)]
    if not features:
        parser.error(f"the features are: {'; '.join(feature.name for feature in FEATURES)}")
    by_size = {}
    for size in [given.size] if given.size else SIZES:
        with TemporaryDirectory() as scratch, chdir(scratch):
            by_size[size] = asyncio.run(measure(features, size, given.seed))
    print("\n".join(table(features, by_size)))
    for size in by_size:
        print(f"\n{size.capitalize()}: {SIZES[size]}.")
    failed = {name for found in by_size.values() for (name, _), ms in found.items() if isnan(ms)}
    if failed:
        raise SystemExit(f"Failed: {'; '.join(sorted(failed))}")


if __name__ == "__main__":
    logging.disable(logging.INFO)  # The MCP client would log each request.
    main()
