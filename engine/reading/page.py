"""A page that was read, or the reason that it was not."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from toolrooms.engine.text import Clean, OneLine

TEXT_FORM = 2
"""Part of a page's cache key. Raise it when the same document would give another text."""
MAX_VERSIONS = 50
"""How many of a page's versions are listed."""

Status = Literal["read", "empty", "stub", "refused", "unreachable", "forbidden"]


class Page(BaseModel, frozen=True, defer_build=True):
    status: Status
    url: OneLine
    title: OneLine = ""
    text: Clean = ""
    published: datetime | None = None
    captured: datetime | None = None
    """When an archive or a revision history fixed this text; None for a live page."""
    capped: bool = False
    source: str = "web"
    note: OneLine = ""
    """Why it could not be read, or what a reader should know about the text."""
    reason: str = ""
    """Why it could not be read, as a word for programs: a kind of stub or of failure."""
    retry_after: float | None = None


class PageVersion(BaseModel, frozen=True, defer_build=True):
    date: datetime
    url: OneLine
    """Read as of `date`, it gives this version."""


class Shot(BaseModel, frozen=True, defer_build=True):
    """One visit with a browser."""

    page: Page
    image: str = ""
    """A PNG in base64; empty if nothing was shown."""
    width: int = 0
    height: int = 0
