"""Numbers, initials, hyphens and languages match as people write them."""

import json
from pathlib import Path

import pytest

from tests.support.corpora import build, ids, jsonl, run, search
from toolrooms.engine.tokens import tokeniser

GERMAN = "Nach mehreren Zinserhöhungen liegt der Zins für 100.000 Kunden bei 3,5 Prozent."
RUSSIAN = "Центральный банк России сохранил ключевую ставку на прежнем уровне."


@pytest.mark.parametrize(
    ("one", "other", "unlike"),
    [
        ("$100,000", "100000", "100 or 000"),
        ("25,000.", "25000", "25.000"),
        ("1\xa0250\u202f000", "12,50,000", "250"),
        ("3.5%", "3.5", "5.3"),
        ("0.5", ".5", "5"),
        ("U.S.", "US", "U.K."),
        ("U.K.'s", "UK", "U.S."),
        ("cease-fire", "ceasefire", "peace"),
        ("Covid‑19", "covid19", "covid18"),
        ("1987-88", "88", "198788"),
    ],
)
def test_each_spelling_finds_the_other(one, other, unlike):
    filler = "Nothing happens in the town. " * 20
    texts = {"one": one, "other": other, "unlike": unlike}
    build("c", {docid: f"{filler}It said {text} then. {filler}" for docid, text in texts.items()})
    for query in (one, other):
        hits = search("c", query, "--copies")["results"]
        assert sorted(hit["docid"] for hit in hits) == ["one", "other"]
        assert all("It said" in hit["snippet"][:80] for hit in hits)


@pytest.mark.parametrize("phrase", ["new ceasefire talks", "new cease-fire talks"])
def test_a_phrase_holds_across_a_hyphen(phrase):
    texts = [
        "new cease-fire talks",
        "new ceasefire talks",
        "talks new cease-fire",
        "new ceasefire or talks",
    ]
    build("c", dict(enumerate(texts)))
    plain = {hit["docid"]: hit["score"] for hit in search("c", phrase)["results"]}
    quoted = search("c", f'"{phrase}"')["results"]
    assert {hit["docid"] for hit in quoted if hit["score"] > plain[hit["docid"]]} == {"0", "1"}


@pytest.mark.parametrize(
    ("text", "language", "queries"),
    [
        (GERMAN, "de", ["Zinserhöhung", "zinserhohung", "3.5", "100000"]),
        (RUSSIAN, "ru", ["Россия"]),
    ],
)
def test_the_language_is_detected_and_additions_keep_it(text, language, queries):
    assert f"taken to be {language}" in build("c", {"a": text}).out
    Path("more").write_text(jsonl([{"id": "b", "text": f"The news and the rest: {text}"}]))
    run("add", "c", "more")
    assert [ids("c", query, "--copies") for query in queries] == [["a", "b"]] * len(queries)
    assert json.loads(run("list", "--json").out)[0]["language"] == language


def test_the_language_is_that_of_most_files_or_the_one_given():
    Path("de").write_text(jsonl({"id": n, "text": GERMAN} for n in range(3)))
    Path("en").write_text(jsonl([{"id": "x", "text": "The word is Zinserhöhungen."}]))
    run("build", "most", "en", "de")
    run("build", "given", "en", "--language", "DE")
    run("build", "english", "en")
    found = [len(ids(name, "Zinserhöhung", "--copies")) for name in ("most", "given", "english")]
    assert found == [4, 1, 0]
    assert "no stemmer" in run("build", "c", "en", "--language", "xx").err


@pytest.mark.parametrize(
    "text", ["1" * 10**5, "1," * 10**5, "a." * 10**5, "a-" * 10**5, "-" * 10**5 + "x"], ids=len
)
def test_a_long_run_with_no_blank_is_cut_into_short_terms(text):
    assert 0 < max(map(len, tokeniser().terms(text))) <= 100
