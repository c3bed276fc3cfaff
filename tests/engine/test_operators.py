import pytest

from toolrooms.engine.operators import Operators, parse_operators


@pytest.mark.parametrize(
    "typed",
    [
        "the Dow fell -3% to -$4.5 or +2000, +/- 5",
        "cease-fire - what next -- and --force or ls -l",
        'a "rm -rf site:x.org" phrase',
        "the crash site: rescuers and C++ on a website:x",
    ],
)
def test_prose_stays_prose(typed):
    assert parse_operators(typed) == Operators(typed)


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("Texaco -Pennzoil", Operators("Texaco", forbidden=("Pennzoil",))),
        ('-"chapter 11" -U.S. oil', Operators("oil", forbidden=("chapter 11", "U.S."))),
        (
            "oil +“price  cut” +OPEC?",
            Operators("oil “price cut” OPEC?", required=("price cut", "OPEC")),
        ),
        ("Site:WWW.A.org oil -site:b.org,.gov", Operators("oil", ("a.org",), ("b.org", "gov"))),
        ("oil (site:a.org OR site:https://b.org/)", Operators("oil", ("a.org", "b.org"))),
        ("oil site:a.org/news", Operators("oil", ("a.org",), paths=("a.org/news",))),
    ],
)
def test_operators_are_taken_out_of_the_text(typed, parsed):
    assert parse_operators(typed) == parsed
