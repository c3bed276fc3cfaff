"""The plain text of a snippet of HTML."""


def plain(html: str | None) -> str:
    from selectolax.lexbor import LexborHTMLParser

    if not html:
        return ""
    return LexborHTMLParser(html.replace("<p>", " <p>")).text().strip()
