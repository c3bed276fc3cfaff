"""Wikipedia's addresses, as people paste them and as we write them."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

from toolrooms.engine.failures import Usage

_ADDRESS = (
    r"(?i)(?:https?://)?(?!www\.)(?P<lang>simple|[a-z]{2,3}(?:-[a-z]{1,9}){0,2})(?:\.m)?\.wikipedia\.org/"
    r"(?:wiki/(?P<title>[^?#]+)|w/index\.php)?(?:\?(?P<query>[^#]*))?(?:#.*)?"
)


class Address(NamedTuple):
    """An article by its title, or one revision by its number."""

    lang: str
    title: str = ""
    revid: str = ""

    @property
    def url(self) -> str:
        site = f"https://{self.lang}.wikipedia.org"
        if self.revid:
            return f"{site}/w/index.php?oldid={self.revid}"  # No title: it would be today's.
        return f"{site}/wiki/{quote(self.title.replace(' ', '_'), safe='(),:/')}"


def address_of(url: str) -> Address | None:
    """What an address on any Wikipedia, mobile or not, points to; None for other pages."""
    if not (found := re.fullmatch(_ADDRESS, url)):
        return None
    lang, params = found["lang"].lower(), dict(parse_qsl(found["query"] or ""))
    if "diff" in params or params.get("action", "view") != "view":
        return None
    if re.fullmatch("[0-9]+", revid := params.get("oldid", "")):
        return Address(lang, revid=revid)
    title = unquote(found["title"] or "") or params.get("title", "")
    return Address(lang, title.replace("_", " ")) if title and "|" not in title else None


def article_url(typed: str, lang: str = "") -> str:
    """The usual address of an article, from its title or a pasted address."""
    address = address_of(typed)
    if address is None and re.match("https?://", typed, re.IGNORECASE):
        raise Usage("That is no address of a Wikipedia article. Give the article's title.")
    address = address or Address(lang or "en", typed.partition("#")[0])
    if address.revid:
        return address.url
    name = " ".join(address.title.replace("_", " ").split())
    if not name or re.search(r"[|\[\]{}<>]", name) or len(name.encode()) > 255:
        raise Usage("A title has 1 to 255 bytes and none of | [ ] { } < >.")
    # The first letter of a title ignores case.
    return address._replace(title=name[0].upper() + name[1:] if name[0].isascii() else name).url
