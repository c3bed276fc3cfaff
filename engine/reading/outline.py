"""What an HTML page is made of, measured without regard to its wording."""

import re
from collections import Counter
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser

_UNSEEN = "script, style, template, noscript, noframes, iframe, svg, object"
_HIDDEN = (
    'body [hidden], body [style*="display:none"], body [style*="display: none"], dialog:not([open])'
)
_FURNITURE = (
    "nav, footer, aside, select, button, label, textarea, [role=navigation], [role=contentinfo], "
    "[role=dialog], div[id*=cookie i], div[class*=cookie-banner i], div#footer, div.footer"
)
_QUOTED = "pre, code, blockquote, q, samp"
_BLOCKS = "p, div, li, td, br, h1, h2, h3, h4, h5, h6"
_MOUNTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #react-root, #svelte, app-root, [ng-view], main"
)
# What the common bot-mitigation products serve on an interstitial, and not on the pages behind it.
_CHALLENGE_ELEMENTS = (
    'form[action*="__cf_chl"], form[action*="/cdn-cgi/l/chk"], #cf-error-details, '
    "#challenge-running, #challenge-error-text, .cf-browser-verification, #px-captcha, "
    'iframe[src*="_Incapsula_Resource"], iframe[src*="captcha-delivery.com"], '
    'script[src*="captcha-delivery.com"], #anubis_challenge, #sec-if-cpt-container, #ddg-captcha, '
    '#distilIdentificationBlock, form[action*="/anomaly.js"], form[action*="validateCaptcha" i]'
)
_CHALLENGE_NAMES = ("_cf_chl_opt", "gokuProps", "sucuri_cloudproxy_js")
_SCRIPTS = "script:not([type*=json])"
_GUARD_SCRIPTS = (
    'script[src*="_Incapsula_Resource"], script[src*="challenge" i], script[src*=awswaf]'
)
_CAPTCHAS = (
    ".g-recaptcha, .h-captcha, .cf-turnstile, [data-sitekey], img[src*=captcha i], "
    "iframe[src*=captcha i], input[name*=captcha i]:not([type=hidden]), form[action*=captcha i], "
    "div[id*=captcha i]"
)
_FIELDS = (
    "textarea:not([name*=captcha i]), input[type=email], input[type=password], input[type=tel], "
    "input[name*=mail i]:not([type=hidden])"
)
_NOT_FOUND = 'body.error404, body.error-404, meta[name="prerender-status-code"][content="404"]'
_WAITING = re.compile(r"(?:loading|please wait)?\W*", re.IGNORECASE)
_ASCII = bytes(range(128))
_NOT_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalpha())
_DENSE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
PARAGRAPH = 100


def size(text: str) -> int:
    """The amount of writing, in letters. A Chinese, Japanese or Korean character counts as 3."""
    data = text.encode(errors="replace")  # Bytes are counted far faster than patterns match.
    letters = len(data.translate(None, _NOT_LETTERS))
    if text.isascii():
        return letters
    other = data.translate(None, _ASCII).decode()
    return letters + sum(map(str.isalpha, other)) + 2 * len(_DENSE.findall(other))


@dataclass(slots=True)
class Outline:
    title: str
    message: str
    """What the page itself says: no menus, footers, links, hidden parts or quotations."""
    prose: int
    """The size of the message with its quotations."""
    paragraphs: int
    """How much of the prose is a run of real paragraphs, as against scattered teasers."""
    visible: int
    headings: list[str] = field(default_factory=list)
    linked: int = 0
    """The size of the prose with its links."""
    unseen: int = 0
    """The size of the paragraphs that are hidden, or shown only without JavaScript."""
    noscript: str = ""
    scripts: bool = False
    script_chars: int = 0
    media: bool = False
    empty_mount: bool = False
    """It has the empty element that a JavaScript application fills."""
    challenge: bool = False
    guard_script: bool = False
    captcha: bool = False
    """It has a captcha, and no form that the captcha could be there to protect."""
    password: bool = False
    noindex: bool = False
    refresh: bool = False
    marked_missing: bool = False


def outline_html(html: str) -> Outline:
    tree = LexborHTMLParser(html)

    def has(selector: str) -> bool:
        return tree.css_first(selector) is not None

    page = Outline(_title(tree), "", 0, 0, 0)
    scripts = tree.css(_SCRIPTS)
    page.scripts, page.script_chars = bool(scripts), sum(len(node.text()) for node in scripts)
    page.challenge = _challenged(tree)
    page.guard_script = has(_GUARD_SCRIPTS)
    drop(tree, ".grecaptcha-badge, [data-size=invisible]")  # These ask nothing of a visitor.
    page.captcha = has(_CAPTCHAS) and not has(_FIELDS)
    page.noindex = has("meta[name=robots i][content*=noindex i]")
    page.refresh = has("meta[http-equiv=refresh i]")
    page.marked_missing = has(_NOT_FOUND)
    page.noscript = " ".join(node.text(separator=" ") for node in tree.css("noscript"))
    with_hidden = _paragraphs(tree)
    drop(tree, f"{_UNSEEN}, {_HIDDEN}")
    page.unseen = with_hidden - _paragraphs(tree)
    page.media = has("img, video, audio, canvas, embed")
    page.empty_mount = any(_WAITING.fullmatch(node.text().strip()) for node in tree.css(_MOUNTS))
    for node in tree.css(_BLOCKS):
        node.insert_after("\n")
    page.visible = size(_text(tree))
    drop(tree, _FURNITURE)
    page.linked = size(_text(tree))
    page.password = has("input[type=password]")
    drop(tree, "a[href]")
    page.headings = [text for node in tree.css("h1, h2, h3")[:20] if (text := node.text().strip())]
    page.prose = size(_text(tree))
    # Long lines stand in where a page marks no paragraphs, or wraps each in a box of its own.
    marked, lines = _paragraphs(tree), _long(_text(tree).split("\n"))
    page.paragraphs = max(marked, lines // 3) if marked else lines
    drop(tree, _QUOTED)
    page.message = " ".join(_text(tree).split())
    return page


def outline_text(title: str, text: str) -> Outline:
    """For plain text or Markdown, in which only the amount of writing shows the structure."""
    visible = size(text := re.sub(r"\]\([^()\s]*\)", "]", text))
    text = re.sub(r"\[[^\[\]]*\]", " ", text)
    blocks = text.split("\n\n")
    first = text.strip().partition("\n")[0].strip("#=* ")
    return Outline(title, " ".join(text.split()), size(text), _long(blocks), visible, [first])


def paragraphs_in(tree: LexborHTMLParser) -> int:
    """No more than the `paragraphs` of its outline, at far less cost. Changes the tree."""
    drop(tree, f"{_UNSEEN}, {_HIDDEN}, {_FURNITURE}, a[href]")
    return _paragraphs(tree)


def has_challenge(html: str) -> bool:
    return _challenged(LexborHTMLParser(html))


def _challenged(tree: LexborHTMLParser) -> bool:
    code = " ".join(node.text() for node in tree.css(_SCRIPTS))
    return any(name in code for name in _CHALLENGE_NAMES) or bool(tree.css(_CHALLENGE_ELEMENTS))


def title_of(tree: LexborHTMLParser) -> str:
    shared, heading = tree.css_first('meta[property="og:title"]'), tree.css_first("h1")
    found = _title(tree) or (shared and shared.attrs.get("content")) or (heading and heading.text())
    return " ".join((found or "").split())


def plain_text(tree: LexborHTMLParser) -> str:
    drop(tree, _UNSEEN)
    return " ".join(tree.body.text(separator=" ").split()) if tree.body else ""


def _paragraphs(tree: LexborHTMLParser) -> int:
    """The most that any one element holds in paragraphs."""
    held: Counter[int] = Counter()
    for node in tree.css("p, pre, dd"):
        held[node.parent.mem_id if node.parent else 0] += _long([node.text()])
    return max(held.values(), default=0)


def _long(blocks: list[str]) -> int:
    amounts = (size(block) for block in blocks if 3 * len(block) >= PARAGRAPH)
    return sum(amount for amount in amounts if amount >= PARAGRAPH)


def _title(tree: LexborHTMLParser) -> str:
    node = tree.css_first("title:not(svg title)")
    return node.text().strip() if node else ""


def _text(tree: LexborHTMLParser) -> str:
    return tree.body.text() if tree.body else ""


def drop(tree: LexborHTMLParser, selector: str) -> None:
    for node in reversed(tree.css(selector)):
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)
