"""`toolrooms corpus follow`, `unfollow` and `update`: feeds, sitemaps and pages into a corpus."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from toolrooms.cli.corpus_setup import Name, opened
from toolrooms.cli.flags import DataFlag, JsonFlag, warn
from toolrooms.corpus import Corpus
from toolrooms.engine.bounds import iso
from toolrooms.engine.corpus.following.follow_file import Followed
from toolrooms.engine.text import clean

MAX_NAMED = 20
_URLS = typer.Argument(metavar="URL...", help="RSS or Atom feeds, sitemaps, or single pages.")


def follow(
    name: Name, urls: Annotated[list[str] | None, _URLS] = None, as_json: JsonFlag = False
) -> None:
    """Follow feeds, sitemaps and pages. With no URL, list what is followed."""
    corpus = Corpus(name)
    new = corpus.follow(*urls) if urls else []
    sources = corpus.following()
    if as_json:
        print(json.dumps([source._asdict() for source in sources], default=iso))
    elif urls:
        counts = f"Followed by {name}: {len(sources):,}, of which new: {len(new):,}."
        print(f"{counts} Next: toolrooms corpus update {name}")
    else:
        print("\n".join(map(_described, sources)) or f"The corpus {name} follows nothing.")


def unfollow(name: Name, urls: Annotated[list[str], _URLS]) -> None:
    """Stop following. What was captured stays in the corpus."""
    corpus = Corpus(name)
    corpus.unfollow(*urls)
    print(f"Still followed by {name}: {len(corpus.following()):,}.")


def update(name: Name, as_json: JsonFlag = False, data: DataFlag = None) -> None:
    """Capture what is new or changed. Exits 1 if a followed address could not be read."""
    with opened(name, data) as corpus:
        done = corpus.update()
    if as_json:
        print(json.dumps(asdict(done)))
    else:
        for url, why in list(done.unread.items())[:MAX_NAMED]:
            warn(f"Left out {url}: {why}")
        for url, why in done.failed.items():
            warn(f"Cannot read {url}: {why}")
        counts = {
            "unchanged": done.unchanged,
            "embedded": done.embedded,
            "left out": len(done.unread),
            "left for the next update": done.waiting,
            "followed but not read": len(done.failed),
        }
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        print(f"Updated {name}: {done.captured:,} new or changed{others}.")
    raise typer.Exit(1 if done.failed else 0)


def _described(source: Followed) -> str:
    read = f"{source.kind}, last read {iso(source.answered)}" if source.answered else "not read yet"
    if source.failures:
        read += f"; failures in a row: {source.failures} ({source.error})"
    elif source.unread:
        read += f"; pages left out in a row: {source.unread} ({source.error})"
    return clean(f"{source.url}  {read}")
