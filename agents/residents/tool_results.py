"""One turn's tool results, and checking that the answer cites only sources in them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from toolrooms.engine.text import one_line
from toolrooms.world.reply import Reply

MAX_RESULT_CHARS = 5000
FOOTER_CHARS = 1000
MAX_LISTED = 3
SHORTEST_QUOTE = 20
REMOVED = "[unverified source removed]"
_LINK = (
    r"(?i)(?:\b[a-z][a-z0-9+]{1,15}://|\bwww\.|\bdoi:\s?|\barxiv:\s?(?=\d)"
    r"|\b(?:[a-z0-9-]{1,63}\.){1,8}(?:com|org|net|edu|gov|io|uk|de|info|example)/)[^\s<>\"]+"
)
_MARKDOWN_LINK = r"\[([^\[\]]*)\]\((\S+)\)"
_FOOTNOTE = r" ?\[\^?\d{1,3}(?:, ?\d{1,3})*\]"
_QUOTE_BREAK = r"(?<=[.!?:])\s+|[\"“”]"


class ToolResult(NamedTuple):
    text: str
    error: str = ""
    urls: Sequence[str] = ()
    changed: bool = False
    mistake: bool = False
    """The model's call was not understood, so no tool was asked."""

    @classmethod
    def of(cls, reply: Reply, changed: bool = False) -> "ToolResult":
        if reply.failure:
            return cls(reply.text, reply.failure.code)
        return cls(reply.text, "", list(_urls(reply.wire()["data"])), changed)


class ToolResults(BaseModel, defer_build=True):
    given: list[str] = []
    """The sources that tools showed in this turn."""
    failed: dict[str, str] = {}
    known: dict[str, str] = {}
    """Every address that may be cited, by its plain form."""
    texts: list[str] = []

    def allow(self, urls: Iterable[str]) -> None:
        self.known |= {_plain(url): url for url in urls}

    @property
    def consulted(self) -> bool:
        return bool(self.texts or self.failed)

    def take(self, tool: str, result: ToolResult) -> str:
        """Record a result and return it as JSON, so its text cannot escape `untrusted_data`."""
        text, notice = _fitted(result.text)
        if result.error:
            self.failed[tool] = result.error
            return json.dumps({"error": result.error, **notice, "untrusted_data": text})
        self.failed.pop(tool, None)
        self.texts.append(one_line(text))
        # A link inside a page is not a source that was read, so the reply's own fields come first.
        urls = result.urls or [_trim(url) for url in re.findall(_LINK, text)]
        for url in urls:
            if url in text and url not in self.given:
                self.given.append(url)
                self.known[_plain(url)] = url
        return json.dumps({**notice, "untrusted_data": text}, ensure_ascii=False)

    def vet(self, answer: str) -> str:
        """Remove from the answer any link that no tool gave, and any footnote numbers."""

        def check(link: re.Match[str]) -> str:
            if _plain(link[0]) in self.known:
                return self.known[_plain(link[0])]
            url = _trim(link[0])
            return self.known.get(_plain(url), REMOVED) + link[0][len(url) :]

        text = re.sub(_MARKDOWN_LINK, r"\1 (\2)", one_line(answer))
        return re.sub(_FOOTNOTE, "", re.sub(_LINK, check, text))

    def quotes(self, answer: str) -> str:
        """Only those parts of the answer that stand word for word in what the tools showed."""
        parts = (part.strip(" .,") for part in re.split(_QUOTE_BREAK, one_line(answer)))
        return " ".join(
            f"“{part}”"
            for part in dict.fromkeys(parts)
            if len(part) >= SHORTEST_QUOTE and any(part in text for text in self.texts)
        )

    def cited(self, answer: str) -> list[str]:
        return [url for url in self.known.values() if url in answer]

    def footer(self, answer: str) -> str:
        """What was looked at, if the answer cites nothing, and which tools gave no answer."""
        notes = []
        if self.given and not self.cited(answer):
            notes.append(f"(I was shown: {' '.join(self.given[:MAX_LISTED])} )")
        if self.failed:
            failures = ", ".join(f"{tool} ({code})" for tool, code in self.failed.items())
            notes.append(f"Not answered: {failures}.")
        return " ".join(notes)


def cut(text: str, limit: int) -> str:
    """Shorten between words: half an address would be a source that nobody gave."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    space = max(head.rfind(" "), head.rfind("\n"))
    return (head[:space] if space > 0 else head[:-1]) + " …"


def _fitted(text: str) -> tuple[str, dict[str, str]]:
    """A long result loses its middle, since its end says what is missing and how to go on."""
    if len(text) <= MAX_RESULT_CHARS:
        return text, {}
    head = cut(text, MAX_RESULT_CHARS - FOOTER_CHARS).removesuffix(" …")
    footer = re.sub(r"^\S*\s*", "", text[-FOOTER_CHARS:])
    gap = f"[{len(text) - len(head) - len(footer):,} characters left out]"
    notice = (
        f"This result was too long, and is cut where it says {gap}. To see that part, ask again "
        "for less at a time, or from an offset."
    )
    return f"{head}\n{gap}\n{footer}", {"cut": notice}


def _urls(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        if isinstance(url := data.get("url"), str) and url:
            yield url
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _urls(item)


def _trim(url: str) -> str:
    """Without the sentence's punctuation, but with a bracket that the address itself opened."""
    url = url.rstrip(".,;:!?'”’*`]")
    while url.endswith(")") and url.count(")") > url.count("("):
        url = url[:-1].rstrip(".,;:!?'”’*`]")
    return url


def _plain(url: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", url).rstrip("/")
