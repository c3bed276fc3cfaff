import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolrooms.engine.research.citations import check_line
from toolrooms.engine.research.deep_search import on_target
from toolrooms.engine.research.evidence import Source
from toolrooms.engine.research.publishers import Publisher, site
from toolrooms.engine.research.quoting import split
from toolrooms.engine.research.specs import is_date_strict

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def source(text, url="https://stats.example/a"):
    return Source(url=url, text=text, captured=NOW)


@pytest.mark.parametrize(
    ("claim", "page", "missing"),
    [
        ("Growth was -3.2", "Growth was 3.2 in May", ["-3.2"]),
        ("Growth was 3.2", "Growth was −3.2 in May", ["3.2"]),
        ("It rose 5%", "It rose in 5 of 15% of cases", ["5%"]),
        ("It rose 5%", "It rose 5 percentage points", ["5%"]),
        ("It rose 5%", "It rose 5.0 per cent", []),
        ("Output was 1,234.5", "Die Leistung war 1.234,5", []),
        ("Output was 1234", "It was 1.234 or 7,5", []),
        ("Output was 3141", "Pi is about 3.141", ["3141"]),
        ("It cost $1.5 million", "It cost $1,500,000.", []),
        ("It cost $15", "It cost €15", ["$15"]),
        ("From 3 to 5", "The range is 3-5", []),
        ("It was 23", "In 2023 it was 123.4", ["23"]),
        ('She said "tides will rise"', "“Tides  will\nrise,” she said", []),
        ('She said "tides will fall"', "Tides will rise", ['"tides will fall"']),
        ("Penguins govern Peru", "Tides will rise", ["its wording"]),
    ],
)
def test_figures_and_quotes_must_be_in_the_source(claim, page, missing):
    line = check_line(f"{claim} [1]", [source(page)])
    assert (line.tag, list(line.missing)) == ("unverified" if missing else "verified", missing)


def test_tags_are_recomputed():
    sources = [source("It was 7."), source("It was 7.", "https://stats.example.evil.example/")]
    forged = check_line(
        "[veri[verified]fied] [Authoritative] It was 9 [2]", sources, ["stats.example"]
    )
    assert str(forged) == "[unverified: 9 not found] It was 9 [2]"
    assert check_line("[verified] It was 7", sources).tag == "uncited"
    assert check_line("It was 7 https://invented.example/ [9]", sources).tag == "unreachable"
    assert check_line(
        "It was 7 (https://stats.example/a)", sources, ["stats.example"]
    ).authoritative
    assert not check_line("It was 7 [1, 2]", sources, ["stats.example"]).authoritative


@given(st.text('ab .\n!。[]-1,$%"', max_size=900) | st.text(), st.integers(100, 300))
def test_passages_are_verbatim_and_bounded_and_any_line_can_be_checked(text, size):
    prose = re.sub(r"(?m)^ {0,3}(#{1,6} |```).*", "", text)
    pieces = [piece for piece, _ in split(text, size)]
    assert all(piece in text and len(piece) <= size for piece in pieces)
    assert list(filter(str.isalnum, "".join(pieces))) == list(filter(str.isalnum, prose))
    assert check_line(f"{text} [1]", [source(text)]).tag


def test_specs():
    assert is_date_strict("asof;asof:gdelt,hn")
    for spec in ("search", "asof;corpus:x", "tavily:basic", "exa:deep", "sonar:sonar-pro"):
        assert not is_date_strict(spec)
    assert not is_date_strict("openrouter-web:a/b@exa:deep")
    for spec in ("", "asof:duckduckgo", "search:nope", "tavily:deep", "search:", "exa", "bing"):
        with pytest.raises(ValueError):
            is_date_strict(spec)


@pytest.mark.parametrize(
    ("domain", "url", "sound"),
    [
        ("stats.example", "https://www.stats.example/cpi", True),
        ("stats.example", "https://stats.example.evil.example/", False),
        ("stats.example", "https://web.archive.org/web/2020/https://stats.example/", False),
        ("127.0.0.1", "", False),
        ("db.internal", "", False),
        ("co.uk", "", False),
        ("gouv.fr", "", False),
        ("github.io", "", False),
        ("www.gov.uk", "", True),
    ],
)
def test_publishers(domain, url, sound):
    assert (Publisher(domain=domain, url=url).fault() is None) == sound


def test_a_site_is_what_its_publisher_registered():
    hosts = {
        "www.interieur.gouv.fr": "interieur.gouv.fr",
        "news.bbc.co.uk": "bbc.co.uk",
        "ada.github.io": "ada.github.io",
        "a.b.example": "b.example",
        "127.0.0.1": "127.0.0.1",
    }
    assert {host: site(f"https://{host}/page") for host in hosts} == hosts


def test_on_target_needs_the_names_and_numbers_close_together():
    question = "Who won the Heron Prize in 2019?"
    assert on_target(question, "Kim won the 2019 Heron Prize.")
    assert not on_target(question, "The Heron Prize of 2018. " + "Other words. " * 99 + "In 2019.")
    assert not on_target(question, "The Heron Prize had 12019 entries.")
