import pytest

from toolrooms.engine.snippets import snippet_for
from toolrooms.engine.words import coverage, has_all, has_phrase


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("100000", "$100,000"),
        ("US", "U.S."),
        ("ceasefire", "cease-fire"),
        ("covid19", "Covid-19"),
        ("rates 3.5", "rate 3.5%"),
    ],
)
def test_either_spelling_finds_the_other(one, other):
    for query, text in ((one, f"the {other} talks"), (other, f"the {one} talks")):
        assert coverage(query, text) == 1 and has_all(query, text)
        assert has_phrase(f"{query} talks", text) and not has_phrase(f"talks {query}", text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("25,000", "25 of 100,000"),
        ("3.5", "5.3 or 13.5"),
        ("U.K.", "U.S. K"),
        ("US", "Russia used"),
    ],
)
def test_another_figure_or_country_is_no_match(query, text):
    assert coverage(query, text) == 0 and not has_all(query, text)


def test_a_snippet_is_whole_sentences_also_of_hard_wrapped_text():
    fact = (
        "Mr. Jones of the U.S. Treasury said on Oct. 21 that the company known as\n"
        "Texaco would pay 3.5 billion dlrs."
    )
    filler = "Other things happened on that day as well. " * 30
    snippet = snippet_for("Texaco", f"{filler}{fact} {filler}")
    assert snippet.startswith(fact.replace("\n", " ")) and snippet.endswith("as well.")
    assert 250 <= len(snippet) <= 340


def test_a_snippet_cut_from_an_endless_sentence_says_so():
    snippet = snippet_for("Texaco", f"{'word ' * 500}Texaco {'word ' * 500}")
    assert snippet[0] == snippet[-1] == "…" and "Texaco" in snippet and len(snippet) <= 302


@pytest.mark.parametrize(
    ("query", "text", "held"),
    [
        ("汐表", "今日の潮汐表は", True),
        ("潮表", "今日の潮汐表は", False),
        ("潮汐", "潮、汐", False),
        ("tides 潮", "満潮tide表", True),
        ("ガス", "都市ｶﾞｽ料金", True),
        ("カス", "都市ガス料金", False),
        ("น้ำ", "ระดับน้ำทะเล", True),
        ("조력", "시화호조력발전소는", True),
    ],
)
def test_a_word_is_found_inside_an_unspaced_script(query, text, held):
    assert has_all(query, text) == held == (coverage(query, text) == 1)
