"""The plain text of a snippet of HTML."""

from selectolax.lexbor import LexborHTMLParser


def plain(html: str | None) -> str:
    if not html:
        return ""
    return LexborHTMLParser(html.replace("<p>", " <p>")).text().strip()
