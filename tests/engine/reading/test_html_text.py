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


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("It closes on <time>4 May 2024</time> at ten.", "It closes on 4 May 2024 at ten."),
        ('Shares hit <b><span class="share-price">£4</span></b> today.', "Shares hit £4 today."),
        ('<span>By noon, </span><span class="timestamp">12:04</span>', "By noon, 12:04"),
        ("Press <button>Send</button> by <label>Name</label>.", "Press Send by Name."),
        ('It rose<span class="icon hidden"> (open the menu)</span> again.', "It rose again."),
        ('It was <a href="/a">confirmed by the ministry</a>.', "It was confirmed by the ministry."),
        (f'<a href="/a">{"The wall fell, " * 9}it said.</a>', f"{'The wall fell, ' * 9}it said."),
        ("Now <del>£80</del> £70", "Now ~~£80~~ £70"),
        ("Now <s><b>£</b>80 <strike>net</strike></s> £70", "Now ~~£80 net~~ £70"),
        ('Now <span style="text-decoration: line-through">£80</span> £70', "Now ~~£80~~ £70"),
    ],
)
def test_inline_markup_loses_neither_text_nor_meaning(html, shown):
    assert f"\n\n{shown}\n\n" in article(f"<p>{html}</p>")


def test_cells_and_items_keep_dates_and_struck_text():
    text = article(
        "<table><tr><th>Day<th>Fare<tr><td><time>4 May</time><td><del>£8</del> £7</table>"
        "<del><ul><li>Ferry at <time>ten</time><li>Bus at noon</ul></del>"
    )
    assert "| 4 May | ~~£8~~ £7 |" in text
    assert "- ~~Ferry at ten~~\n- ~~Bus at noon~~" in text


def test_a_link_to_another_story_is_still_left_out():
    assert "Otters" not in article(f'<p>More: <a href="/a">{"Otters at the quay " * 7}</a></p>')


@pytest.mark.parametrize(
    ("shape", "kept"),
    [
        ("<ul>{}</ul>", False),
        ("<table><tr><td>Ports</td><td><ul>{}</ul></td></tr></table>", True),
    ],
)
def test_a_list_of_links_is_a_menu_unless_a_cell_holds_it(shape, kept):
    links = "".join(f'<li><a href="/{n}">Quay {n}</a></li>' for n in range(6))
    text = read(f"<div><p>{PROSE * 2}</p>{shape.format(links)}<p>{PROSE}</p></div>").content.text
    assert PROSE.strip() in text
    assert ("Quay 5" in text) == kept


def test_a_list_with_figures_beside_its_links_is_no_menu():
    items = "".join(f'<li><a href="/{n}">Quay</a> took {n},500 tons of it</li>' for n in range(6))
    body = f'<div class="post-content"><p>{PROSE * 2}</p><ul>{items}</ul><p>{PROSE}</p></div>'
    assert "5,500 tons" in read(body).content.text


def test_an_article_inside_an_unclosed_menu_is_found():
    assert PROSE.strip() in read(f"<nav><a href=/>Home</a><p>{PROSE * 2}</p>").content.text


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
        "Please wait while you are connected to the site. This may take a moment.",
        "Hold on a second while we connect you to example.org.",
        "One moment, please, while your connection is being secured.",
        "Sie werden in Kürze weitergeleitet.",
    ],
)
def test_a_forwarding_notice_is_a_stub_only_on_its_own(words):
    assert read(f"<p>{words}</p>").stub == "shell"
    assert read(f"<p>{PROSE * 2}</p><p>{words}</p>").stub == ""
