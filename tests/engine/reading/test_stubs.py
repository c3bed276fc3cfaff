"""The pages written here are model-labelled."""

import gzip
import re

import pytest

from bench import extraction
from tests.support.process import sample, shared
from tests.support.reading import PROSE
from toolrooms.engine.reading.extraction import examine
from toolrooms.engine.reading.outline import outline_html

MENU = "<nav>" + '<a href="/a">World news and more</a>' * 30 + "</nav>"
FOOTER = f"<footer><p>{PROSE * 8}</p></footer>"
ARTICLE = "".join(f"<p>{n}. {PROSE}</p>" for n in range(12))
TEASERS = f"<div><a href=/b>Tides</a><p>{PROSE}</p></div>" * 12
SCRIPT = '<script src="/app.js"></script>'
NOINDEX = '<meta name="robots" content="noindex">'
CAPTCHA = '<div class="g-recaptcha" data-sitekey="k"></div>'


def judged(title, body, head=""):
    html = f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body>"
    return examine(html.encode(), "text/html", "https://example.org/a").stub


STUBS = [
    ("wall", "Access Denied", "<h1>Access Denied</h1>You don't have permission to access / here."),
    ("wall", "Request Rejected", "The requested URL was rejected. Your support ID is: 123"),
    ("wall", "Shop", f"<h1>Pardon Our Interruption</h1><p>It made us think you were a bot.{PROSE}"),
    ("wall", "Shop", "<p>Our systems have detected unusual traffic from your network.</p>"),
    ("captcha", "shop.fr", '<iframe src="https://geo.captcha-delivery.com/x"></iframe>'),
    ("wall", "Один момент", f"<p>{PROSE}</p><script>window._cf_chl_opt={{}}</script>"),
    ("wall", "Making sure you're not a bot!", f'<script id="anubis_challenge"></script>{PROSE}'),
    ("captcha", "Vahvistus", f"<form>{CAPTCHA}<button>Jatka</button></form>"),
    ("captcha", "News", f"{MENU}<h1>Are you a robot?</h1>{CAPTCHA}{FOOTER}"),
    ("login", "Sign in | Club", '<form><input name="u"><input type="password"></form>'),
    ("shell", "Shop", f'{MENU}<div id="app"></div>{FOOTER}{SCRIPT}'),
    ("shell", "Shop", f"<app-root>Loading...</app-root>{SCRIPT}"),
    ("shell", "Shop", f'<div id="x"></div>{SCRIPT}'),
    ("shell", "Shop", f"<p>Please enable JavaScript to use this site.</p>{SCRIPT}"),
    ("shell", "Films", f"<a href=/a>About</a><script>{'go();' * 20000}</script>"),
    ("shell", "", '<meta http-equiv="refresh" content="0; url=/b">'),
    ("soft_404", "Page not found - News", f"{MENU}<h1>Oops!</h1><p>Try a search.</p>{FOOTER}"),
    ("soft_404", "News", f"{MENU}<h1>404</h1><p>It seems that we lost it.</p>{FOOTER}"),
    ("soft_404", "News", f"{MENU}<p>The page you were looking for doesn’t exist.</p>{FOOTER}"),
    (
        "soft_404",
        "News",
        f"<h1>Page Not Found</h1><p>Sorry, we can't find that page.</p><p>{PROSE * 3}",
    ),
    ("soft_404", "Seite nicht gefunden | Amt", f"{MENU}<p>Bitte prüfen Sie die Adresse.</p>"),
    ("soft_404", "404 Not Found", "<center><h1>404 Not Found</h1></center><hr>nginx"),
    ("soft_404", "Error 404 (Not Found)!!1", "<p>404. The requested URL /a was not found here."),
    ("soft_404", "Not found", f"<p>Sorry, we couldn't find that page.</p>{TEASERS}"),
    ("error_page", "503 Service Unavailable", "<h1>Service Unavailable</h1>"),
]
PAGES = [
    ("Notice", "<p>Closed on Monday.</p>"),
    ("Notice", f"{MENU}<main><p>Closed on Monday.</p></main>{SCRIPT}"),
    ("Notice", f"<p>Closed on Monday.</p><noscript>Please enable JavaScript</noscript>{SCRIPT}"),
    ("Notice", f"<p>Closed on Monday.</p><h2 hidden>Something went wrong</h2>{SCRIPT}"),
    (
        "Notice",
        "<p>Closed on Monday.</p><script src='/_Incapsula_Resource'></script>",
    ),
    (
        "Notice",
        f"<h1>Hours</h1><p>Nine to five, and closed on Monday.</p><div id='app'></div>{SCRIPT}",
    ),
    (
        "Contact",
        f'<p>Write to us.</p><form><input type="email"><textarea></textarea>{CAPTCHA}</form>',
    ),
    (
        "Tides",
        f"<p>{PROSE}</p><div class='grecaptcha-badge'><iframe src='/recaptcha/a'></iframe></div>",
    ),
    ("Tides", f"<p>{PROSE}</p><div><h3>Sign in</h3><form><input type='password'></form></div>"),
    ("Index of /", MENU + SCRIPT),
    (
        "HTTP 404 - Encyclopedia",
        f"<h1>HTTP 404</h1><p>The page you asked for was not found.{ARTICLE}",
    ),
    ("404 Not Found - HTTP | Docs", "<h1>404 Not Found</h1><p>This status code indicates a gap."),
    (
        "404 Not Found",
        "<h1>404 Not Found</h1><p>A 404 means that the requested page was not found.",
    ),
    ("Why we show a 404", '<p>Ours says "the page you wanted does not exist", and no more.</p>'),
    ("Reset", "<p>Press and hold the red button, and note your reference ID.</p>"),
    ("Room 404", "<h1>Room 404</h1><p>The seminar meets here on Fridays.</p>"),
    ("Just a moment", f"<h1>Just a moment</h1><p>{PROSE}</p>"),
    ("Captcha", "<p>A captcha is a test that asks you to prove you are human.</p>"),
    ("Beating walls", f"<pre>&lt;script&gt;window._cf_chl_opt&lt;/script&gt;</pre><p>{PROSE}</p>"),
    ("Are you a robot?", f"<p>Sites ask you to verify you are human.</p>{ARTICLE}{CAPTCHA}"),
    ("Streamed", f'<div id="root"></div><div hidden id="S:1">{ARTICLE}</div>{SCRIPT}'),
    ("Forum", f'<div id="app"></div><noscript>{ARTICLE}</noscript>{SCRIPT}'),
    ("お知らせ", f"<main><p>月曜日は休館です。</p></main>{SCRIPT}"),
]


@pytest.mark.parametrize(("kind", "title", "body"), STUBS, ids=range(len(STUBS)))
def test_a_stub_is_named(kind, title, body):
    assert judged(title, body) == kind


@pytest.mark.parametrize(("title", "body"), PAGES, ids=range(len(PAGES)))
@pytest.mark.parametrize("head", ["", NOINDEX], ids=["indexed", "noindex"])
def test_a_page_that_resembles_one_is_a_page(title, body, head):
    assert judged(title, body, head) == ""


def test_the_saved_pages_are_read_and_the_saved_walls_caught():
    assert extraction.pages(shared("data/pages"))
    assert extraction.walls(shared("data/walls"))


def test_walls_are_caught_without_their_vendors_marks():
    marks = rb"cf[-_]|cdn-cgi|challenge-|validateCaptcha|gokuProps|Incapsula|awswaf"
    for wall in shared("data/walls").glob("*.gz"):
        body = re.sub(marks, b"other", gzip.decompress(wall.read_bytes()))
        assert not outline_html(body.decode(errors="replace")).challenge
        assert bool(examine(body, "text/html", "").stub) != ("real" in wall.name), wall.name


@pytest.mark.parametrize(
    ("name", "is_stub"),
    [
        ("duckduckgo/html-anomaly.html", True),
        ("searxng/local-error-403-json-disabled.html", True),
        ("wayback/replay_archived_429.html", True),
        ("wayback/replay_200.html", False),
        ("duckduckgo/html-results-direct-links.html", False),
        ("duckduckgo/lite-results-with-ad.html", False),
    ],
)
def test_recorded_replies(name, is_stub):
    assert bool(examine(sample(name), "text/html", "").stub) == is_stub
