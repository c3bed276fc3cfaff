import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolrooms.engine.failures import Usage
from toolrooms.world.dispatch.arguments import Parser
from toolrooms.world.dispatch.syntax import split_options
from toolrooms.world.rooms.search.finding import search

NAMES = ("before", "engine", "limit")
words = st.lists(st.from_regex(r"[a-zé+]{1,6}(:[a-z/.]{0,6})?", fullmatch=True), min_size=1)


@pytest.mark.parametrize(
    ("line", "text", "options"),
    [
        ("site:x.org C++: https://a.b/c:d", "site:x.org C++: https://a.b/c:d", {}),
        ('a ASOF:"30 Sep 2026" b engines:hn', "a b", {"before": "30 Sep 2026", "engine": "hn"}),
        ("limit:3 -- limit:4  -- x", "limit:4  -- x", {"limit": "3"}),
        ('"the limit:3 case" x', '"the limit:3 case" x', {}),
    ],
)
def test_options_and_text(line, text, options):
    assert split_options(line, NAMES) == (text, options)


@pytest.mark.parametrize(
    "line", ["a before: 2024-01-01", "a asof:2020-01-01 before:2024-01-01", "a limit:0", ""]
)
def test_a_doubtful_line_is_refused(line):
    with pytest.raises(Usage):
        Parser(search).line(line)


@given(words, st.data())
def test_an_option_may_stand_anywhere(text, data):
    text = [f"x{word}" for word in text]
    at = data.draw(st.integers(0, len(text)))
    line = " ".join([*text[:at], "limit:5", *text[at:]])
    assert split_options(line, NAMES) == (" ".join(text), {"limit": "5"})


@given(st.text())
def test_everything_after_two_dashes_is_text(text):
    assert split_options(f"-- {text}", NAMES) == (text.strip(), {})


@given(
    st.lists(st.sampled_from(["before:", "limit:", '"', " ", "--", "2024-01-01", "9"]) | st.text())
)
def test_any_line_parses_or_is_a_usage_error(parts):
    try:
        assert Parser(search).line("".join(parts)).limit >= 1
    except Usage as error:
        assert error.message


def test_typed_text_is_never_read_for_options():
    args = Parser(search).named({"query": "a before:2020-01-01", "asof": None})
    assert (args.query, args.before) == ("a before:2020-01-01", None)
