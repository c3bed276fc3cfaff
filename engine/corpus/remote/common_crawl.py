"""`cc-news:2026-01-01..2026-01-07`: the WARC files of Common Crawl's news crawl for those days."""

import re
from bisect import bisect_right
from datetime import UTC, date, datetime, time, timedelta
from math import ceil

from toolrooms.engine.corpus.remote.files import (
    PATIENCE_SECONDS,
    FileClient,
    RemoteFile,
    length_of,
)
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import SetupError, Unreadable
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.compression import coding_of, decompress

HOST = "https://data.commoncrawl.org"
FIRST_DAY = date(2016, 8, 1)
MAX_MEASURED = 120
"""The most files whose size is requested. The rest are estimated, as sizes vary little."""
MAX_LISTING_BYTES = 2**23
_SERVICE = Service("commoncrawl", patience=PATIENCE_SECONDS)
_PATH = re.compile(r"(?m)^(crawl-data/CC-NEWS/[\d/]+CC-NEWS-(\d{14})-\d+\.warc\.gz)\s*$")
_DAY = timedelta(days=1)


async def files(text: str, client: FileClient, report: Reporter) -> list[RemoteFile]:
    start, end = _period(text)
    listed: list[tuple[datetime, str]] = []
    month = start.replace(day=1)
    while month < min(end, client.http.clock.now()):
        if not (of_month := await _month(month, client)):
            report.warn(f"Common Crawl lists no news for {month:%Y-%m}.")
        listed += of_month
        month = (month + 31 * _DAY).replace(day=1)
    # A file is named for when it was begun, so the one before the first day runs into that day.
    if not listed or listed[0][0] > start:
        listed[:0] = await _month(start.replace(day=1) - _DAY, client)
    first = max(0, bisect_right(listed, start, key=lambda entry: entry[0]) - 1)
    chosen = [(begun, path) for begun, path in listed[first:] if start - 2 * _DAY < begun < end]
    if not chosen:
        raise SetupError(f"{text}: Common Crawl has no news files for those days.")
    if listed[-1][0] < end - _DAY:
        report.warn(f"Common Crawl's news ends for now on {listed[-1][0].date()}.")
    paths = [path for _, path in chosen]
    sizes = await _sizes(paths[:: ceil(len(paths) / MAX_MEASURED)], client, report)
    mean = sum(sizes.values()) // max(1, len(sizes))
    return [
        RemoteFile(
            f"{HOST}/{path}",
            path.rpartition("/")[2],
            _SERVICE,
            sizes.get(path),
            version=path,  # A published file never changes.
            likely_size=0 if path in sizes else mean,
            period=(start, end),
        )
        for path in paths
    ]


def _period(text: str) -> tuple[datetime, datetime]:
    """From the start of the first day to the end of the last."""
    first, dots, last = text.partition(":")[2].partition("..")
    try:
        days = date.fromisoformat(first), date.fromisoformat(last if dots else first)
        start, end = (datetime.combine(day, time.min, UTC) for day in (days[0], days[1] + _DAY))
    except (ValueError, OverflowError):
        raise SetupError(
            f"{text}: give a day, or the first and the last, as in cc-news:2026-01-01..2026-01-07."
        ) from None
    if days[0] > days[1]:
        raise SetupError(f"{text}: the first day is later than the last.")
    if days[0] < FIRST_DAY:
        raise SetupError(f"{text}: Common Crawl's news begins in {FIRST_DAY:%B %Y}.")
    return start, end


async def _month(month: datetime, client: FileClient) -> list[tuple[datetime, str]]:
    """When each of a month's files was begun, and its path."""
    url = f"{HOST}/crawl-data/CC-NEWS/{month:%Y/%m}/warc.paths.gz"
    response = await client.ask(_SERVICE, url)
    if response.status == 404:
        return []
    response.check()
    body, cut = response.body, response.capped
    if coding := coding_of(body):
        body, cut = decompress(body, coding, MAX_LISTING_BYTES)
    text = body.decode(errors="replace")
    found = _PATH.findall(text)
    if cut or len(found) != len(text.split()):
        raise Unreadable(f"its list of files for {month:%Y-%m} is damaged")
    return sorted((datetime.strptime(f"{at}Z", "%Y%m%d%H%M%S%z"), path) for path, at in found)


async def _sizes(paths: list[str], client: FileClient, report: Reporter) -> dict[str, int]:
    sizes = {}
    for done, path in enumerate(paths):
        report.progress("Measuring", done, len(paths))
        head = await client.ask(_SERVICE, f"{HOST}/{path}", "HEAD")
        if head.status == 200 and (size := length_of(head)):
            sizes[path] = size
    return sizes
