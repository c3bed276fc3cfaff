import pytest

from tests.support.reading import PROSE
from toolrooms.engine.reading.extraction import examine


def read(body):
    return examine(
        f"<html><body>{body}</body></html>".encode(), "text/html", "https://example.org/"
    )


def article(inner):
    return read(f"<article><p>{PROSE * 2}</p>{inner}<p>{PROSE}Again.</p></article>").content.text


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("4×10<sup>6</sup> and 10<sup>&minus;3</sup>", "4×10⁶ and 10⁻³"),
        ("It cost $25<sup>3</sup>.", "It cost $25 ³."),
        ('In <b>1990</b><sup><a href="#n">12</a></sup> too', "In 1990¹² too"),
        ("The 4<sup>th</sup>, 2<sup>n+1</sup>, 101<sub>2</sub>", "The 4th, 2^(n+1), 101₂"),
        ("a_b *c* <b>d</b>", "a_b *c* d"),
    ],
)
def test_raised_text_never_joins_a_figure(html, shown):
    assert f"\n\n{shown}\n\n" in article(f"<p>{html}</p>")


def test_headings_paragraphs_and_columns_survive():
    text = article(
        "<h2>Trade</h2><p>It grew.</p><table><tr><th>Port<th>Goods<th>Tons"
        "<tr><td rowspan=2>Eastby<td><ul><li>Timber<li>Slate</ul><td>7<tr><td>Coal<td>9</table>"
    )
    assert text.split("\n\n")[1:4] == [
        "## Trade",
        "It grew.",
        "| Port | Goods | Tons |\n|---|---|---|\n| Eastby | Timber; Slate | 7 |\n|  | Coal | 9 |",
    ]


def test_a_streamed_article_is_put_in_its_place():
    found = read(
        '<main><!--$?--><template id="B:0"></template><p>Loading...</p><!--/$--></main>'
        f'<div hidden id="S:0"><article><p>{PROSE}</p>'
        '<template id="P:1"></template></article></div>'
        '<div hidden id="S:1"><p>It rose 4 m.</p></div><script>$RC("B:0","S:0")</script>'
    )
    assert (found.stub, found.content.text) == ("", f"{PROSE.strip()}\n\nIt rose 4 m.")


@pytest.mark.parametrize(
    "words",
    [
        "You are about to be forwarded to our new site.",
        'You are being <a href="/x">redirected</a>.',
        'You will be automatically redirected in 5 seconds. If not, <a href="/x">click here</a>.',
        "Please wait while we forward you to the publisher.",
        "Sie werden in Kürze weitergeleitet.",
    ],
)
def test_a_forwarding_notice_is_a_stub_only_on_its_own(words):
    assert read(f"<p>{words}</p>").stub == "shell"
    assert read(f"<p>{PROSE * 2}</p><p>{words}</p>").stub == ""
