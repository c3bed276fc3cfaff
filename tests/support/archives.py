"""WARC files and wiki dumps of our own making, with no library to keep them well formed."""

import gzip
from xml.sax.saxutils import escape

FILLER = (
    "The harbour board met on Tuesday and heard that the dredging would take another month. "
    "Several owners of small boats said that they had not been consulted about the moorings. "
)


def article(title, words=FILLER):
    paragraphs = f"<p>{title}. {words}</p><p>{words} It ends here.</p>"
    return (
        f"<html><head><title>{title}</title>"
        '<meta property="article:published_time" content="2001-01-01"></head>'
        f'<body><nav><a href="/">Horoscopes</a></nav><article>{paragraphs}</article></body></html>'
    )


def record(url, when, block, kind="response", content_type="application/http", extra=""):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: {when}\r\n{extra}"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def response(url, when, body, status=200, headers="Content-Type: text/html", **more):
    body = body.encode() if isinstance(body, str) else body
    return record(url, when, f"HTTP/1.1 {status} X\r\n{headers}\r\n\r\n".encode() + body, **more)


def warc_gz(records):
    return b"".join(map(gzip.compress, records))


def _comment(words):
    return (
        '<comment deleted="deleted"/>' if words is None else f"<comment>{escape(words)}</comment>"
    )


def wiki_dump(pages, namespaces=(), redirects=()):
    """`pages` maps a title to its revisions: (timestamp, wikitext or None if deleted[, comment]).

    `namespaces` has pairs of a number and a name, and `redirects` the titles that redirect now.
    """
    spaces = "".join(f'<namespace key="{key}">{name}</namespace>' for key, name in namespaces)
    xml = [
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo>'
        f"<base>https://wiki.example/wiki/Main_Page</base><namespaces>{spaces}</namespaces></siteinfo>"
    ]
    for number, (title, revisions) in enumerate(pages.items()):
        namespace = 1 if title.startswith("Talk:") else 0
        xml.append(f"<page><title>{title}</title><ns>{namespace}</ns><id>{number}</id>")
        if title in redirects:
            xml.append('<redirect title="Elsewhere"/>')
        for when, text, *comment in revisions:
            body = '<text deleted="deleted"/>' if text is None else f"<text>{escape(text)}</text>"
            body = "".join(map(_comment, comment)) + body
            xml.append(f"<revision><id>1</id><timestamp>{when}</timestamp>{body}</revision>")
        xml.append("</page>")
    return "\n".join([*xml, "</mediawiki>"]).encode()
